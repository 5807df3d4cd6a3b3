"""Coordinate the processes of a pretraining: those that torchrun started, or a single one.

Gradients are summed once per step, after all micro-batches. Each process can therefore size its
micro-batches for its own GPU, and restart a step when it runs out of memory.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

from encoderlab.nn import devices
from encoderlab.nn.devices import Device

T = TypeVar("T")


@dataclass(frozen=True)
class Processes:
    device: Device
    index: int = 0
    count: int = 1

    @property
    def is_first(self) -> bool:
        return self.index == 0

    def share(self, blocks: list[T]) -> list[T]:
        return blocks[self.index :: self.count]

    def sum(self, values: Tensor) -> Tensor:
        """Add up a tensor over all processes, in place."""
        if self.count > 1:
            distributed.all_reduce(values)
        return values

    def sum_gradients(self, model: nn.Module) -> None:
        if self.count > 1:
            gradients = [p.grad for p in model.parameters() if p.grad is not None]
            total = self.sum(torch.cat([gradient.flatten() for gradient in gradients]))
            parts = torch.split(total, [gradient.numel() for gradient in gradients])
            for gradient, part in zip(gradients, parts, strict=True):
                gradient.copy_(part.view_as(gradient))

    def broadcast_weights(self, model: nn.Module) -> None:
        """Broadcast the first process's weights, since a seed's draws vary between CPUs."""
        if self.count > 1:
            for parameter in model.parameters():
                distributed.broadcast(parameter.detach(), 0)


@contextmanager
def process_group() -> Iterator[Processes]:
    device = devices.find()
    if "LOCAL_RANK" not in os.environ:
        yield Processes(device)
        return
    device = devices.find(f"{device.place.type}:{os.environ['LOCAL_RANK']}")
    with device.settings():
        distributed.init_process_group(device.distributed_backend)
        yield Processes(device, distributed.get_rank(), distributed.get_world_size())
        distributed.destroy_process_group()
