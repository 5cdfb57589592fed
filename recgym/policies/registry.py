"""Policies by name."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from recgym.models import MF, ItemKNN, LightGCN, MultVAE, Popularity, RandomScores, Ranker, SASRec
from recgym.policies.protocol import InteractivePolicy, Policy
from recgym.utils.checks import InputError, one_of

RANKERS: dict[str, Callable[[], Ranker]] = {
    "random": RandomScores,
    "pop": Popularity,
    "itemknn": ItemKNN,
    "mf": MF,
    "lightgcn": LightGCN,
    "multvae": MultVAE,
    "sasrec": SASRec,
}
PolicySpec = str | Policy | Callable[[], Policy]


def load_policies(specs: PolicySpec | Sequence[PolicySpec] | Mapping[str, PolicySpec]) -> dict[str, Policy]:
    """Named policies from built-in names, `module:name` paths, classes or objects; a mapping gives the names."""
    if not isinstance(specs, Mapping):
        listed: list[Any] = list(specs) if isinstance(specs, list | tuple) else [specs]
        names = [spec if isinstance(spec, str) else getattr(spec, "__name__", type(spec).__name__) for spec in listed]
        if len(set(names)) < len(names):
            raise InputError(f"two policies have the same name in {names}; list each once, or name them in a dict")
        specs = dict(zip(names, listed, strict=True))
    if not specs:
        raise InputError("give at least one policy")
    return {name: _load(name, spec) for name, spec in specs.items()}


def _load(name: str, spec: object) -> Policy:
    if isinstance(spec, str) and ":" in spec:
        try:
            spec = pkgutil.resolve_name(spec)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"could not load the policy {spec!r}: {error}") from error
    elif isinstance(spec, str):
        spec = RANKERS[one_of("a policy that is no module:name", spec, RANKERS)]
    if isinstance(spec, type) or (callable(spec) and not isinstance(spec, Ranker | InteractivePolicy)):
        try:
            spec = spec()
        except TypeError as error:
            raise InputError(f"the policy {name} could not be made without arguments: {error}") from error
    if not isinstance(spec, Ranker | InteractivePolicy):
        raise InputError(
            f"the policy {name} needs a method score(histories, candidates), "
            "or a method act(observations, words) and an attribute action"
        )
    return spec
