"""Opening a trained policy's folder. That runs no code from it."""

import json
import os
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load

from recgym.data import Catalog
from recgym.models.weights import part
from recgym.policies.afl.trained import ProposalPolicy
from recgym.policies.agent4rec.trained import PagePolicy
from recgym.policies.agentcf.trained import ShelfPolicy
from recgym.policies.agentsociety.trained import RankPolicy, ReviewPolicy
from recgym.policies.trained import FORMAT, MANIFEST, WEIGHTS, TrainedPolicy
from recgym.utils.checks import InputError

_KINDS = (PagePolicy, ProposalPolicy, ShelfPolicy, ReviewPolicy, RankPolicy)
TRAINED: dict[str, type[TrainedPolicy]] = {kind.family: kind for kind in _KINDS}


def load_policy(folder: str | os.PathLike[str]) -> TrainedPolicy:
    """Open a folder that `recgym.train` wrote. It needs neither the data, the cache nor a language model."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; a trained policy is the folder that recgym train wrote")
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds no trained policy: it has no {MANIFEST}. If training stopped early, resume it"
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (found := manifest.pop("format")) != FORMAT:
            raise InputError(f"{folder} is in policy format {found}, and this recgym reads {FORMAT}; upgrade recgym")
        arrays = load((folder / WEIGHTS).read_bytes())
        catalog = Catalog(**manifest.pop("catalog") | part(arrays, "catalog"))
        kind = TRAINED[manifest.pop("family")]
        base = kind.base_class.restore(catalog, manifest.pop("base"), part(arrays, "base"))
        return kind(**manifest, weights=part(arrays, "policy"), base=base)
    except (OSError, KeyError, TypeError, json.JSONDecodeError, SafetensorError) as error:
        raise InputError(f"the policy in {folder} is damaged ({type(error).__name__}: {error})") from error
