from dataclasses import replace

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM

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


def first_users(dataset, count):
    keep = dataset.rows.users < count
    return replace(
        dataset,
        user_ids=dataset.user_ids[:count],
        rows=replace(dataset.rows.select(keep), n_users=count),
        views=dataset.views[keep],
        demographics=dataset.demographics.iloc[:count],
    )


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
