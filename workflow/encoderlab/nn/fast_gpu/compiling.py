"""Compile a transformer's layers for a long pretraining, which fuses their small operations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad
from transformers.modeling_layers import GradientCheckpointingLayer

# Below this many tokens for one GPU, compiling takes longer than it saves.
MIN_TOKENS = 100_000_000
ALIGNMENT = 64  # The fastest matrix products need sizes that are multiples of this.

Loss = Callable[[Tensor, Tensor], Tensor]


def compile_layers(model: nn.Module) -> None:
    """Compile each layer in place. They share their code, so only the first takes time."""
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.compile(dynamic=False)


def compiled_loss(loss: Loss) -> Loss:
    """Compile a loss for any number of rows, so that its logits are never stored in fp32."""
    return torch.compile(loss, dynamic=True)


def align_vocabulary(model: Any) -> None:
    """Pad the vocabulary inside the output layer's product. Weights and logits keep their size."""
    layer = model.get_output_embeddings()
    if type(layer) is not nn.Linear or not (extra := -layer.out_features % ALIGNMENT):
        return

    def forward(input: Tensor) -> Tensor:
        bias = None if layer.bias is None else pad(layer.bias, (0, extra))
        return linear(input, pad(layer.weight, (0, 0, 0, extra)), bias)[..., :-extra]

    layer.forward = forward  # type: ignore[method-assign]


@contextmanager
def for_pass(is_training: bool) -> Iterator[None]:
    """Use the compiled layers inside the block, unless it is one of the few passes that evaluate.

    A layer that cannot be compiled, as on a machine without a C compiler, runs as it is.
    """
    stance = "default" if is_training else "force_eager"
    with torch.compiler.set_stance(stance), torch._dynamo.config.patch(suppress_errors=True):
        yield
