"""Linear layers with their weights laid out ahead of time for oneDNN, as torch.compile's freezing does.

A float32 product on an x86 processor otherwise rearranges the weights on every call, which is a third of the time
that one page of one visit takes.
"""

import platform
from typing import Any

import torch
from torch import nn

# Architectures that use their linear layers only by calling them.
_ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3", "gemma", "gemma3_text"}
_TYPICAL_ROWS = 64


class _PreparedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_ROWS)
        self._bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")


def prepare_linear_layers(model: Any) -> None:
    """Replace the layers in place where that gains. The model can then be run, but not trained or saved."""
    on_x86 = model.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    if on_x86 and model.dtype == torch.float32 and model.config.model_type in _ARCHITECTURES:
        for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
            model.set_submodule(name, _PreparedLinear(model.get_submodule(name)))
