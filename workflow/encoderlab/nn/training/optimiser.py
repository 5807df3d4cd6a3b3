"""Fine-tuning and pretraining share this optimiser and learning-rate schedule."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from encoderlab.config.schema import Precision
from encoderlab.nn.devices import Device
from encoderlab.progress import say

MAX_GRADIENT_NORM = 1.0


class Optimiser:
    """The optimiser is AdamW with gradient clipping and, in fp16, loss scaling.

    Only `read_losses` synchronises with the device. The host can therefore queue further steps
    while the device is busy, but notices a divergence a few steps late.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        weight_decay: float,
        device: Device,
        precision: Precision,
        faster: Sequence[Tensor] = (),
        factor: float = 1,
        beta2: float = 0.999,
    ) -> None:
        """Any weights among `faster`, such as a new head's, get `factor` times the rate."""
        self._parameters, self._device = list(model.parameters()), device
        apart = set(faster)
        groups = _by_decay([p for p in self._parameters if p not in apart], weight_decay)
        if faster:
            groups += [own | {"factor": factor} for own in _by_decay(faster, weight_decay)]
        self._adamw = torch.optim.AdamW(groups, betas=(0.9, beta2), fused=True)
        self._compute_in(precision)
        self.losses: list[float] = []  # NaN for a step that overflowed in fp16 and was skipped
        self.unread: list[Tensor] = []
        self.diverged = False

    def _compute_in(self, precision: Precision) -> None:
        self.precision = precision
        needs_scaling = self._device.arithmetic(precision) == "fp16"
        self._scaler = torch.amp.GradScaler(self._device.place.type, enabled=needs_scaling)

    @property
    def steps(self) -> int:
        return len(self.losses) + len(self.unread)

    def zero_grad(self) -> None:
        self._adamw.zero_grad()

    def backward(self, loss: Tensor) -> None:
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]

    def step(self, loss: Tensor, learning_rate: float) -> Tensor:
        """Update the weights, and note the step's loss. Return the gradient's norm, unclipped."""
        self._scaler.unscale_(self._adamw)
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        if not self._scaler.is_enabled():  # the scaler itself skips a step that overflows
            loss = loss.where(norm.isfinite(), math.nan)
        for group in self._adamw.param_groups:
            group["lr"] = learning_rate * group.get("factor", 1)
        self._scaler.step(self._adamw)
        self._scaler.update()
        self.zero_grad()
        self.unread.append(loss)
        return norm

    def read_losses(self, *more: Tensor) -> list[float]:
        """Move pending losses to `losses`, and return the values of `more` from the same sync."""
        tensors, count = [*self.unread, *more], len(self.unread)
        values: list[float] = torch.stack(tensors).tolist() if tensors else []
        self.losses += [loss if math.isfinite(loss) else math.nan for loss in values[:count]]
        self.unread = []
        if not all(map(math.isfinite, values[:count])):
            if self._scaler.is_enabled():  # models pretrained in bf16, such as T5, can overflow
                say("The model's values overflow in fp16, so it goes on in fp32")
                self._compute_in("fp32")
            else:
                self.diverged = True
        return values[count:]

    def capture(self) -> dict[str, Any]:
        self.read_losses()
        return {
            "optimizer": self._adamw.state_dict(),
            "scaler": self._scaler.state_dict(),
            "precision": self.precision,
            "losses": self.losses,
            "diverged": self.diverged,
        }

    def restore(self, stored: dict[str, Any]) -> None:
        """Load saved state. A checkpoint from another device or release may lack some keys."""
        self._adamw.load_state_dict(stored.pop("optimizer"))
        self._compute_in(stored.get("precision", self.precision))
        if stored.get("scaler"):
            self._scaler.load_state_dict(stored["scaler"])
        self.losses, self.diverged = stored["losses"], stored.get("diverged", False)


def _by_decay(weights: Sequence[Tensor], weight_decay: float) -> list[dict[str, Any]]:
    """Return AdamW's groups, in which biases and norms do not decay."""
    return [
        {"params": [p for p in weights if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in weights if p.ndim <= 1], "weight_decay": 0.0},
    ]


def mean_loss(losses: list[float]) -> float | None:
    """Return the mean over the steps that were not skipped."""
    finite = list(filter(math.isfinite, losses))
    return sum(finite) / len(finite) if finite else None


def learning_rate_factor(
    step: int, steps: int, warmup: float, cooldown: float | None = None
) -> float:
    """Return the learning-rate multiplier at `step` (from 0): it rises, is level, and falls.

    It falls over the share `cooldown` of the steps, and without one over all that follow warm-up.
    """
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    falling = steps - rising if cooldown is None else cooldown * steps
    return min(1.0, (steps - step) / falling) if falling else 1.0


def seed_torch(*keys: int) -> None:
    """Seed torch from keys such as the seed and the step, independently of earlier draws."""
    torch.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))
