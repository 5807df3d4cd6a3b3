"""The loop of masked language modelling, in one process or in each of torchrun's."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from encoderlab import stopping
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.models import devices, kernels
from encoderlab.models.optimising import MAX_GRADIENT_NORM, adamw, rate_factor, seed_torch
from encoderlab.models.resuming import Resumer
from encoderlab.plan.pretrain_jobs import TOKENS_PER_PASS, Pretrain
from encoderlab.pretrain import packing
from encoderlab.pretrain.blocks import Blocks, Masked
from encoderlab.progress import Progress, say

POINTS_ON_CURVE = 20


class Point(Record):
    step: int
    tokens: int
    loss: float | None  # the mean since the point before
    held_out_loss: float


class MaskedLoss(nn.Module):
    """The summed loss, with the vocabulary projected only at the chosen positions."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Tensor, originals: Tensor, chosen: Tensor) -> Tensor:
        def keep_chosen(_module: nn.Module, _arguments: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[chosen][None]

        with self.model.base_model.register_forward_hook(keep_chosen):
            logits = self.model(input_ids=inputs).logits[0]
        return nn.functional.cross_entropy(logits.float(), originals[chosen], reduction="sum")


class Loop:
    def __init__(self, job: Pretrain, model: Any, tokenizer: Any) -> None:
        self._job, self._settings = job, job.settings
        self._blocks = Blocks(packing.tokens(job.tokens), tokenizer, job.settings)
        if not self._blocks.steps_per_epoch:
            raise InputError(
                f"encoders.{job.name}: its text does not fill one batch. "
                "Add text, or lower 'batch_size' or 'block'."
            )
        self._steps = self._blocks.steps_per_epoch * job.settings.epochs
        self.accelerator = Accelerator(
            cpu=devices.device().type == "cpu",
            kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)],
        )
        self._plain = MaskedLoss(model)
        self._model = self.accelerator.prepare(self._plain)
        self._optimizer = adamw(model, job.settings.weight_decay)
        self.curve: list[Point] = []
        self._losses: list[float] = []  # of every step so far
        self._busy = 0.0  # seconds spent in steps
        self.resumer = Resumer(job, self._capture, writes=self.accelerator.is_main_process)

    @property
    def tokens_per_second(self) -> int:
        return round(self.curve[-1].tokens / self._busy)

    def run(self) -> None:
        if stored := self.resumer.load():
            self._restore(stored)
        progress = Progress(self._job.name, self._steps, len(self._losses))
        # Several processes stop only together, or the first would wait for those that have gone.
        alone, parent = self.accelerator.num_processes == 1, os.getppid()
        with self.resumer.saving_when_stopped(), nullcontext() if alone else stopping.deferred():
            self._measure_if_due(progress)
            while len(self._losses) < self._steps:
                self._step(len(self._losses))
                if self.accelerator.is_main_process:
                    progress.advance(1)
                self._measure_if_due(progress)
                self.resumer.save_if_due()
                # torchrun's processes are in sessions of their own, and outlive a killed run.
                if not alone and self._sum(stopping.requested() or os.getppid() != parent):
                    raise stopping.Stopped

    def _measure_if_due(self, progress: Progress) -> None:
        done = len(self._losses)
        due = done == self._steps or done % math.ceil(self._steps / POINTS_ON_CURVE) == 0
        if due and not (self.curve and self.curve[-1].step == done):
            self._measure()
            if done and self.accelerator.is_main_process:
                loss = self.curve[-1].held_out_loss
                progress.show(f"held-out loss {loss:.3f}, {self.tokens_per_second:,} tokens/s")

    def _step(self, step: int) -> None:
        accelerator, settings, started = self.accelerator, self._settings, time.monotonic()
        seed_torch(settings.seed, step, accelerator.process_index)
        pieces = list(self._pieces(self._blocks.batch(step), step // self._blocks.steps_per_epoch))
        # Processes mask different numbers of tokens, so each divides by the count over all.
        count = max(1.0, self._sum(sum(int(piece.chosen.sum()) for piece in pieces)))
        self._model.train()
        total = 0.0
        for piece in pieces:
            with nullcontext() if piece is pieces[-1] else accelerator.no_sync(self._model):
                loss = self._loss(self._model, piece)
                (loss * accelerator.num_processes / count).backward()
            total += loss.item()
        if not math.isfinite(mean := self._sum(total) / count):
            raise InputError(
                f"encoders.{self._job.name}: diverged at step {step + 1}. Lower 'learning_rate'."
            )
        nn.utils.clip_grad_norm_(self._plain.parameters(), MAX_GRADIENT_NORM)
        for group in self._optimizer.param_groups:
            group["lr"] = settings.learning_rate * rate_factor(step, self._steps, settings.warmup)
        with stopping.deferred():
            self._optimizer.step()
            self._optimizer.zero_grad()
            self._losses.append(mean)
            self._busy += time.monotonic() - started

    @torch.no_grad()
    def _measure(self) -> None:
        self._plain.eval()
        pieces = list(self._pieces(self._blocks.held_out(), epoch=0))
        loss = self._sum(sum(self._loss(self._plain, piece).item() for piece in pieces))
        count = self._sum(sum(int(piece.chosen.sum()) for piece in pieces))
        step, recent = len(self._losses), self._losses[self.curve[-1].step if self.curve else 0 :]
        point = Point(
            step=step,
            tokens=step * self._settings.batch_size * self._settings.block,
            loss=sum(recent) / len(recent) if recent else None,
            held_out_loss=loss / max(1.0, count),
        )
        self.curve.append(point)

    def _pieces(self, blocks: list[int], epoch: int) -> Iterator[Masked]:
        """This process's share of the blocks."""
        own = blocks[self.accelerator.process_index :: self.accelerator.num_processes]
        size = max(1, TOKENS_PER_PASS[self.accelerator.device.type] // self._settings.block)
        for start in range(0, len(own), size):
            yield self._blocks.masked(own[start : start + size], epoch)

    def _loss(self, model: nn.Module, piece: Masked) -> Tensor:
        with devices.autocast(self._settings.precision), kernels.training():
            loss: Tensor = model(*(torch.from_numpy(a).to(self.accelerator.device) for a in piece))
        return loss

    def _sum(self, value: float) -> float:
        own = torch.tensor(value, dtype=torch.float64, device=self.accelerator.device)
        return float(self.accelerator.reduce(own, "sum"))

    def _capture(self) -> dict[str, Any]:
        return {
            "weights": self._plain.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "losses": self._losses,
            "curve": [point.model_dump() for point in self.curve],
            "busy": self._busy,
        }

    def _restore(self, stored: dict[str, Any]) -> None:
        self._plain.load_state_dict(stored.pop("weights"))
        self._optimizer.load_state_dict(stored.pop("optimizer"))
        self._losses, self.curve = stored["losses"], [Point(**p) for p in stored["curve"]]
        self._busy = stored["busy"]
        if self.accelerator.is_main_process:
            say(f"{self._job.name}: resuming after step {len(self._losses):,}")
