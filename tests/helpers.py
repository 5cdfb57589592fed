import json
import zlib

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from recgym.agents.agent4rec import Reactions
from recgym.envs.agent4rec.actions import SIGNALS
from recgym.llm.local import LocalModel

SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
ZERO = np.zeros(len(SIGNALS))

_SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.2}
_LLAMA = _SHAPE | {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
ARCHITECTURES = {
    "llama": _LLAMA,
    "qwen2": _LLAMA,
    "qwen3": _LLAMA,
    "mistral": _LLAMA | {"sliding_window": 5},
    "gemma": _LLAMA,
    "gemma2": _LLAMA | {"sliding_window": 5, "attn_implementation": "eager"},
    "gemma3_text": _LLAMA | {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]},
    "gpt2": _SHAPE,
    "bloom": _SHAPE,
    "lfm2": _LLAMA | {"layer_types": ["conv", "full_attention"]},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
}


def tiny_model(architecture, tokenizer, device="cpu"):
    torch.manual_seed(0)
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
    config = AutoConfig.for_model(architecture, **ARCHITECTURES[architecture], **tokens)
    return LocalModel(AutoModelForCausalLM.from_config(config).to(device), tokenizer)


class Hashing:
    """A language model that takes no time: its scores are noise, up to `spread` nats."""

    offers = frozenset({"likelihood", "generation"})

    def __init__(self, spread=1):
        self.spread, self.fingerprint = spread, f"hashing {spread}"

    def score(self, queries):
        return np.array([-self.spread * zlib.crc32(repr(query).encode()) / 2**32 for query in queries])

    def generate(self, chats, max_tokens):
        return ["Why not."] * len(chats)

    def chat(self, conversations):
        return [f"I heard: {conversation.messages[-1][1]}" for conversation in conversations]


class Spy:
    """A language model that notes what it is asked."""

    def __init__(self, llm):
        self.llm, self.asked = llm, []
        self.fingerprint, self.offers = llm.fingerprint, llm.offers

    def score(self, queries):
        self.asked += queries
        return self.llm.score(queries)

    def generate(self, chats, max_tokens):
        self.asked += chats
        return self.llm.generate(chats, max_tokens)


class Scripted:
    """Watches what `fits(users, items)` puts at a half or more, and gives `stars(users, items)`."""

    def __init__(self, fits, stars=lambda users, items: 4):
        self.fits, self.stars = fits, stars

    def arrive(self, arrivals):
        return [arrival.user for arrival in arrivals]

    def react(self, visits, pages):
        users = np.array(visits)[:, None]
        fits = np.broadcast_to(self.fits(users, pages.items), pages.items.shape).astype(float)
        ratings = (fits >= 0.5) * self.stars(users, pages.items)
        return Reactions(ratings, np.zeros(len(visits), bool), {"align_probability": fits})


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        # Gymnasium spreads a dict over lanes where we keep it whole.
        for name in ours.keys() - {"reasons", "_reasons"}:
            assert_same(ours[name], theirs[name])
    elif isinstance(ours, str | None):
        assert ours == theirs
    elif isinstance(ours, tuple | list) or getattr(ours, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == pytest.approx(theirs, abs=1e-4)


def first_users(dataset, count):
    return dataset.select(dataset.rows.users < count)


def visit(env, seed=0, actions=None, **options):
    """The reset's (observation, info), then each step's tuple. The action is zero unless a list of them is given."""
    steps = [env.reset(seed=seed, options=options)]
    for action in [np.zeros(env.action_space.shape, np.float32)] * 100 if actions is None else actions:
        steps.append(env.step(action))
        if steps[-1][2]:
            break
    return steps


def films(dataset, *titles):
    return np.array([dataset.titles.index(title) for title in titles])


NEVER_LEAVES = {"patience": (1000, 1000, 1000)}


def platform_folder(path, without=(), changed=()):
    """In the challenge's form: user uN reviews the items iN to iN+3, of 30. Pairs in `changed` get another review."""
    reviews = [
        {"review_id": f"{user}-{item}", "user_id": user, "item_id": item, "date": f"2020-01-0{visit + 1} 10:00:00"}
        | {"stars": 1.0 + (number + visit * 5 + ((user, item) in changed)) % 5}
        | {"text": "Something else." if (user, item) in changed else f"Visit {visit} of {user}."}
        for number in range(40)
        for visit in range(4)
        if ((user := f"u{number}"), (item := f"i{(number + visit) % 30}")) not in without
    ]

    def summary(key, name, mean):
        stars = [review["stars"] for review in reviews if review[key] == name]
        return {key: name, "review_count": len(stars), mean: float(np.mean(stars)), "source": "yelp"}

    places = [
        {"name": f"Place {n}", "categories": f"Food, Kind {n // 5}", "latitude": n / 50, "longitude": 0}
        for n in range(30)
    ]
    files = {
        "user": [summary("user_id", f"u{n}", "average_stars") for n in range(40)],
        "item": [summary("item_id", f"i{n}", "stars") | place for n, place in enumerate(places)],
        "review": reviews,
    }
    path.mkdir(exist_ok=True)
    for name, records in files.items():
        (path / f"{name}.json").write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def task_folder(path, tasks):
    for number, pair in enumerate(tasks):
        for folder, stem, content in zip(("tasks", "groundtruth"), ("task", "groundtruth"), pair, strict=True):
            (path / folder).mkdir(exist_ok=True)
            (path / folder / f"{stem}_{number}.json").write_text(json.dumps(content))
    return path
