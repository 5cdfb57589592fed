"""Models by name. Each is loaded once per process, from safetensors, without running code from its repository."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from recgym.data import Catalog
from recgym.llm.base import LanguageModel
from recgym.llm.embedding import Embedder
from recgym.llm.local import LocalModel
from recgym.llm.onednn import has_bfloat16
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError, one_of
from recgym.utils.progress import say

DEFAULT_LLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16, "int8": torch.float32}


def load_llm(
    llm: str | os.PathLike[str] | LanguageModel, device: str | None = None, dtype: str | None = None
) -> LanguageModel:
    """A server's URL, or a Hugging Face name or folder: by default on the best device, in its fastest dtype."""
    if isinstance(llm, LanguageModel):
        return llm
    if not isinstance(llm, str | os.PathLike):
        raise InputError(f"llm must be a Hugging Face model's name or folder, or a URL; got {type(llm).__name__}")
    if str(llm).lower().startswith(("http://", "https://")):
        if device or dtype:
            raise InputError("a server has its own device and dtype; leave them out")
        return _server_model(str(llm))
    place = _device("cpu" if dtype == "int8" and device is None else device)
    return _local_model(os.fspath(llm), place, one_of("dtype", dtype or _dtype(place), _DTYPES))


@cache
def load_embedder() -> Embedder:
    return Embedder(*pretrained("AutoModel", EMBEDDER, torch.device("cpu"), torch.float32))


def title_vectors(catalog: Catalog) -> np.ndarray:
    """The sentence vector of every item's title and genres."""

    def embed() -> Arrays:
        say(f"Embedding {len(catalog):,} titles")
        return {"vectors": load_embedder().embed([catalog.describe(item) for item in range(len(catalog))])}

    return cached("titles", fingerprint(EMBEDDER, catalog.fingerprint), embed)["vectors"]


@cache
def _local_model(name: str, device: torch.device, dtype: str) -> LanguageModel:
    from transformers.utils import cached_file, extract_commit_hash

    model, tokenizer = pretrained("AutoModelForCausalLM", name, device, _DTYPES[dtype])
    revision = extract_commit_hash(cached_file(name, "config.json", local_files_only=True), None)
    return _NamedModel(model, tokenizer, owns=True, revision=revision, int8=dtype == "int8")


class _NamedModel(LocalModel):
    def __reduce__(self) -> tuple:
        """Another process loads it by its name, on the best device there."""
        name = self.model.name_or_path
        where = str(Path(name).resolve()) if Path(name).is_dir() else name
        return _same_model, (where, self.dtype, self.fingerprint)


def _same_model(name: str, dtype: str, weights: str) -> LanguageModel:
    if (model := load_llm(name, dtype=dtype)).fingerprint != weights:
        raise InputError(f"a worker has other weights for {name}; give all machines the same revision")
    return model


def _server_model(url: str) -> LanguageModel:
    try:
        from recgym.llm.server import connect
    except ModuleNotFoundError as error:
        raise InputError('a server needs the openai client: in a clone of recgym, pip install ".[openai]"') from error
    return connect(url)


def pretrained(kind: str, name: str, device: torch.device, dtype: torch.dtype) -> tuple[Any, Any]:
    import transformers  # it takes seconds, and not every command needs it

    try:
        # On a GPU, transformers would otherwise download and run kernels from the Hub.
        model = getattr(transformers, kind).from_pretrained(
            name, dtype=dtype, device_map=device, use_safetensors=True, trust_remote_code=False, use_kernels=False
        )
        return model, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"could not load the model {name!r}: {error}") from error


def _device(name: str | None) -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    available = ["cpu", accelerator.type] if accelerator else ["cpu"]
    if name is None:
        return torch.device(available[-1])
    numbered = [f"{available[-1]}:{number}" for number in range(torch.accelerator.device_count() if accelerator else 1)]
    one_of("device on this machine", str(name), available + numbered)
    return torch.device(name)


def _dtype(device: torch.device) -> str:
    """bfloat16 where the hardware has instructions for it; elsewhere it is several times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and has_bfloat16()
    return "bfloat16" if native else "float32"
