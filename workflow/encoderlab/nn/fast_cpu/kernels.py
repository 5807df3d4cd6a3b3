"""Replace some of torch's functions with versions that are faster on a CPU.

Most take effect inside a `with` block, so they serve any architecture and change no module.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from encoderlab.nn import fast_cpu
from encoderlab.nn.devices import Device

_LEVELS = 2**16


class Replacing(TorchFunctionMode):
    """Inside the block, each of torch's functions among the keys is replaced by its value."""

    def __init__(self, functions: dict[Any, Any]) -> None:
        super().__init__()
        self._functions = functions

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._functions.get(func, func)(*args, **kwargs or {})


def training(device: Device) -> AbstractContextManager[Any]:
    """Return a context for a training pass, in which dropout and attention are the fast ones."""
    fast = {functional.dropout: dropout, functional.scaled_dot_product_attention: attention}
    return Replacing(fast) if device.uses_fast_cpu else nullcontext()


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Apply dropout with 16 random bits an element, where torch draws a double in one thread.

    The seed comes from torch's generator, so its state still decides every mask.
    """
    if not (training and (dropped := min(round(p * _LEVELS), _LEVELS - 1))):
        return input
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = generator.random_raw(-(-input.numel() // 4)).view(np.uint16)[: input.numel()]
    kept = torch.from_numpy((bits >= dropped).view(np.uint8)).view(input.shape)
    return (input * kept).mul_(_LEVELS / (_LEVELS - dropped))


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    **more: Any,
) -> Tensor:
    """Compute attention with dropout in the inputs' precision, where torch would go to fp32."""
    if not dropout_p or is_causal or any(more.values()):
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, **more
        )
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    if attn_mask is not None:
        if attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, 0, torch.finfo(scores.dtype).min)
        scores = scores + attn_mask.to(scores.dtype)
    return dropout(scores.softmax(-1), dropout_p) @ value


def inference(device: Device) -> AbstractContextManager[Any]:
    """Return a reusable context for bf16 passes over weights that no longer change.

    Each matrix is rounded and laid out for oneDNN once, instead of in every pass.
    """
    onednn = torch.ops.mkldnn
    usable = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled  # type: ignore[no-untyped-call]
    if not (device.uses_fast_cpu and usable and onednn._is_mkldnn_bf16_supported()):
        return nullcontext()
    packed: dict[Tensor, tuple[Tensor, Tensor | None]] = {}

    def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if not isinstance(weight, nn.Parameter):
            return functional.linear(input, weight, bias)
        if weight not in packed:
            rounded = None if bias is None else bias.bfloat16()
            packed[weight] = onednn._reorder_linear_weight(weight.bfloat16(), 1024), rounded
        output: Tensor = onednn._linear_pointwise(input.bfloat16(), *packed[weight], "none", [], "")
        return output

    return Replacing({functional.linear: linear})


def flush_denormals() -> None:
    """Round denormal floats to zero. A saturated LSTM's tiny gradients slow some CPUs greatly."""
    if fast_cpu.enabled():
        torch.set_flush_denormal(True)
