"""Compile a transformer's layers for a long pretraining, which fuses their small operations."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn
from transformers.modeling_layers import GradientCheckpointingLayer

# Below this many tokens for one GPU, compiling takes longer than it saves.
MIN_TOKENS = 100_000_000


def compile_layers(model: nn.Module) -> None:
    """Compile each layer in place. They share their code, so only the first takes time."""
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.compile(dynamic=False)


@contextmanager
def for_pass(is_training: bool) -> Iterator[None]:
    """Use the compiled layers inside the block, unless it is one of the few passes that evaluate.

    A layer that cannot be compiled, as on a machine without a C compiler, runs as it is.
    """
    stance = "default" if is_training else "force_eager"
    with torch.compiler.set_stance(stance), torch._dynamo.config.patch(suppress_errors=True):
        yield
