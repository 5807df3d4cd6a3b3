"""What every part works with: the device, the models' size, and instruments on the device."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from encoderlab.gpu_check.parts import Figures, Skipped
from encoderlab.nn import devices
from encoderlab.nn.devices import Device


class ModelSize(NamedTuple):
    layers: int
    width: int
    heads: int
    entries: int
    block: int
    warm_up: int  # steps before a timing
    seconds: float  # that it lasts


SIZES = {
    "base": ModelSize(12, 768, 12, 30_522, 512, 5, 8),
    "miniature": ModelSize(2, 32, 2, 300, 32, 1, 0.3),
}


@dataclass(frozen=True)
class Bench:
    device: Device
    size: ModelSize
    shelf: Path  # holds the stand-in checkpoints from one part to the next
    known: Figures  # of the machine

    @classmethod
    def on_this_machine(
        cls, shelf: Path, size: str | None, known: Figures, may_simulate: bool
    ) -> "Bench":
        """Without a GPU, the device is the simulated one or else the CPU."""
        wanted = os.environ.get(devices.VARIABLE, "").lower()
        device = devices.find("cpu" if wanted == "simulated" else None)
        usual = "base" if device.is_gpu else "miniature"
        if may_simulate and not device.is_gpu:
            device = devices.find("simulated")
        device.release_memory()
        return cls(device, SIZES[size or usual], shelf, known)

    @property
    def is_simulated(self) -> bool:
        return self.device.place.type == "simulated"

    @contextmanager
    def waits(self) -> Iterator[Callable[[], int] | None]:
        """Yield a function that counts the host's waits so far, unless torch cannot tell them."""
        if self.is_simulated:
            yield lambda: len(_simulated_machine().waits)
        elif self.device.place.type == "cuda":
            with warnings.catch_warnings(record=True, action="always") as caught:
                torch.cuda.set_sync_debug_mode("warn")
                try:
                    yield lambda: sum("called a synchronizing" in str(w.message) for w in caught)
                finally:
                    torch.cuda.set_sync_debug_mode("default")
        else:
            yield None

    def reset_peak_memory(self) -> int:
        """Return the bytes that are held now."""
        if self.is_simulated:
            _simulated_machine().peak = _simulated_machine().held
        elif self.device.place.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        return self.device.peak_memory()

    def limit_memory(self, limit: int | None) -> None:
        """Let allocations fail beyond `limit` bytes, as if others had taken the rest."""
        if self.is_simulated:
            machine = _simulated_machine()
            machine.capacity = limit or type(machine).capacity
        elif self.device.place.type == "cuda":
            self.device.release_memory()
            total = torch.cuda.mem_get_info()[1]
            torch.cuda.set_per_process_memory_fraction(min(1.0, (limit or total) / total))
        else:
            raise Skipped("Apple's GPU shares the system's memory, so it is not filled.")

    @contextmanager
    def without_bf16(self) -> Iterator[Device]:
        """Yield the device as a T4 or V100 would be."""
        if self.device.fastest == "fp32":
            raise Skipped("This device computes in fp32.")
        older = replace(self.device, fastest="fp16")
        if self.is_simulated:  # torch's loss scaling needs fp64, which those GPUs have
            with patch.object(_simulated_machine(), "has_float64", True):
                yield older
        else:
            yield older


def _simulated_machine() -> Any:
    from encoderlab.nn.simulated_device import machine  # importing it changes torch

    return machine


@contextmanager
def jobs_on(device: Device) -> Iterator[None]:
    """Inside the block, jobs take this device and write no periodic checkpoint."""
    with (
        patch.object(devices, "find", lambda _name=None: device),
        patch.dict(os.environ, ENCODERLAB_CHECKPOINT_SECONDS="inf"),
    ):
        yield


def after_each_step(function: Callable[[], object]) -> AbstractContextManager[object]:
    """Inside the block, any optimiser calls `function` after each of its steps."""
    return register_optimizer_step_post_hook(lambda *_: function())  # type: ignore[arg-type]
