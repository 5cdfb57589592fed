import os
from pathlib import Path

import faiss
import gymnasium as gym
import pytest
import torch
from helpers import SMALL_LLM, tiny_model
from hypothesis import settings
from transformers import AutoTokenizer

from recgym.data import Dataset, load_dataset
from recgym.data.demo import demo_frames
from recgym.llm import load_llm

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The workers of one run share it, and take a thread each."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
        torch.set_num_threads(1)
        faiss.omp_set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECGYM_CACHE", str(folder / "cache"))
        yield


@pytest.fixture(scope="session")
def real_folder():
    """A real data set's folder. Tests never download one."""

    def find(name):
        home = os.environ.get("RECGYM_DATA")
        if not home or not (Path(home) / name).is_dir():
            pytest.skip(f"{name} is not under RECGYM_DATA")
        return Path(home) / name

    return find


@pytest.fixture(scope="session")
def demo():
    return load_dataset("demo")


@pytest.fixture(scope="session")
def small_data():
    return Dataset.from_frames(*demo_frames(n_users=60))


@pytest.fixture(scope="session")
def tokenizer():
    return AutoTokenizer.from_pretrained(SMALL_LLM)


@pytest.fixture(scope="session")
def real_llm():
    return load_llm(SMALL_LLM, device="cpu", dtype="float32")


@pytest.fixture(scope="session")
def tiny_llm(tokenizer):
    """Random weights: for what must hold whatever the model says."""
    return tiny_model("llama", tokenizer)


@pytest.fixture(scope="session")
def make(demo, tiny_llm):
    def make(**settings):
        return gym.make("Agent4Rec-v0", **({"data": demo, "llm": tiny_llm} | settings))

    return make
