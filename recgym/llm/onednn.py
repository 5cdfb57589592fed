"""Faster linear layers on x86 processors, through oneDNN.

Weights are laid out ahead of time, and layers that read the same input share one product. In int8, each token's
activations are scaled by themselves, so that a score does not depend on what else is in the batch.
"""

import platform
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import nn

# Architectures that use their linear layers only by calling them, and the layers of a block that share an input.
_ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3", "gemma", "gemma3_text"}
_GROUPS = (
    ("self_attn", "q_proj k_proj v_proj"),
    ("self_attn", "o_proj"),
    ("mlp", "gate_proj up_proj"),
    ("mlp", "down_proj"),
)
_TYPICAL_ROWS = 64
_ZERO = 128  # of unsigned activations
SAMPLE = (  # of what recgym asks, to measure the layers' inputs on
    "About me: 41, a teacher who likes thrillers and comedy.\n"
    "My favorite movies: Rear Window, The Third Man, Seven Samurai, 12 Angry Men, Paddington 2,\n"
    "My favorite artists: Nina Simone, Radiohead, Björk, AC/DC. Books (1965): Dune; Stoner.\n"
    'Review: "The cable broke after a week, and nobody answered!" Sentiment: negative\n'
    "Would you try this restaurant? Give your reason, and then answer Yes or No.\n"
    "Reason: it is close, cheap and busy, so I gave it 4 stars out of 5.\nAnswer: Yes\n"
)
Product = Callable[[torch.Tensor], torch.Tensor]


def has_bfloat16() -> bool:
    """Whether the processor has instructions for it, and oneDNN may use them."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def supports(model: Any) -> bool:
    on_x86 = model.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    native = model.dtype == torch.float32 or (model.dtype == torch.bfloat16 and has_bfloat16())
    return on_x86 and native and model.config.model_type in _ARCHITECTURES


def prepare_linear_layers(model: Any, sample: torch.Tensor | None = None) -> None:
    """Replace the layers in place; in int8 if given a `sample` of tokens. The model can then be run, but not saved."""
    groups = [(getattr(block, part), names.split()) for block in model.base_model.layers for part, names in _GROUPS]
    groups.append((model, ["lm_head"]))
    peaks = (
        {} if sample is None else _input_peaks(model, [getattr(parent, names[0]) for parent, names in groups], sample)
    )
    for parent, names in groups:
        layers = [getattr(parent, name) for name in names]
        weight = torch.cat([layer.weight.detach() for layer in layers])
        bias = None if layers[0].bias is None else torch.cat([layer.bias.detach() for layer in layers])
        product = _quantized(weight, bias, peaks.pop(layers[0])) if peaks else laid_out(weight, bias)
        shared = _Shared(product, [layer.out_features for layer in layers])
        for place, name in enumerate(names):
            setattr(parent, name, _Part(shared, place))


def laid_out(weight: torch.Tensor, bias: torch.Tensor | None) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
    return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")


def _quantized(weight: torch.Tensor, bias: torch.Tensor | None, peaks: torch.Tensor) -> Product:
    """A few input channels are far larger than the rest. Half of that is moved into the weights (SmoothQuant)."""
    smoothing = (weight.abs().amax(dim=0).clamp(min=1e-5) / peaks.clamp(min=1e-5)).sqrt()
    weight /= smoothing
    top = 127 if _sums_exactly() else 63
    scales = weight.abs().amax(dim=1).clamp(min=1e-12) / top
    packed = torch.ops.onednn.qlinear_prepack(
        (weight / scales[:, None]).round_().to(torch.int8), [_TYPICAL_ROWS, len(peaks)]
    )
    offset = torch.tensor(_ZERO + 0.5)  # a cast rounds down

    def product(inputs: torch.Tensor) -> torch.Tensor:
        smooth = inputs * smoothing
        steps = torch.maximum(smooth.amax(-1, keepdim=True), -smooth.amin(-1, keepdim=True)).clamp_(min=1e-12) / 127
        whole = torch.addcmul(offset, smooth, steps.reciprocal(), out=smooth).to(torch.uint8)
        outputs = _whole_product(whole, packed, scales).mul_(steps)
        return outputs if bias is None else outputs.add_(bias)

    return product


@cache
def _sums_exactly() -> bool:
    """Without VNNI, pairs of products are summed in 16 bits, which holds weights of 7 bits only."""
    weight = torch.ops.onednn.qlinear_prepack(torch.full((64, 64), 127, dtype=torch.int8), [_TYPICAL_ROWS, 64])
    inputs = torch.full((_TYPICAL_ROWS, 64), 255, dtype=torch.uint8)
    return bool((_whole_product(inputs, weight, torch.ones(64)) == 64 * 127 * (255 - _ZERO)).all())


def _whole_product(inputs: torch.Tensor, packed: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    zeros = torch.zeros(len(scales), dtype=torch.long)
    return torch.ops.onednn.qlinear_pointwise(
        inputs, 1.0, _ZERO, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


def _input_peaks(model: Any, layers: Sequence[nn.Module], sample: torch.Tensor) -> dict[nn.Module, torch.Tensor]:
    """The largest size of each input channel. A text's first token is left out: it is unlike all others."""
    peaks: dict[nn.Module, torch.Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        peaks[layer] = inputs[0][0, 1:].abs().amax(dim=0).float()

    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    with torch.no_grad():
        model(sample[None], use_cache=False)
    for hook in hooks:
        hook.remove()
    return peaks


class _Shared:
    """The product is computed for the first layer that gets an input, and handed out to the others."""

    def __init__(self, product: Product, sizes: list[int]) -> None:
        self._product, self._sizes = product, sizes
        self._inputs: torch.Tensor | None = None
        self._outputs: dict[int, torch.Tensor] = {}

    def __call__(self, inputs: torch.Tensor, place: int) -> torch.Tensor:
        if inputs is not self._inputs or place not in self._outputs:
            self._inputs, self._outputs = inputs, dict(enumerate(self._product(inputs).split(self._sizes, dim=-1)))
        self._inputs = inputs if len(self._outputs) > 1 else None
        return self._outputs.pop(place)


class _Part(nn.Module):
    def __init__(self, shared: _Shared, place: int) -> None:
        super().__init__()
        self._shared, self._place = shared, place

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._shared(inputs, self._place)
