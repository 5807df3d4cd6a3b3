"""Train a masked language model, in one process or in each of torchrun's."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from encoderlab import files, stopping
from encoderlab.config.schema import Pretraining
from encoderlab.errors import InputError
from encoderlab.nn.fast_cpu import kernels
from encoderlab.nn.fast_gpu import compiling
from encoderlab.nn.micro_batches import MicroBatcher
from encoderlab.nn.training.optimiser import Optimiser, learning_rate_factor, mean_loss, seed_torch
from encoderlab.pretrain import CPU_TOKENS_PER_PASS, encoder
from encoderlab.pretrain.blocks import Blocks, CorpusTokens, MaskedBatch, stacked
from encoderlab.pretrain.curve import Curve, CurvePoint
from encoderlab.pretrain.masked_loss import MaskedLoss
from encoderlab.pretrain.processes import Processes
from encoderlab.progress import Progress, say
from encoderlab.runs.pretraining import CURVE, LAST_GOOD, SNAPSHOTS, snapshot_step
from encoderlab.runs.resuming import ResumeFile, Resumer

POINTS_ON_CURVE, HELD_OUT_POINTS = 1000, 20  # at most


class Outputs(NamedTuple):
    """These say what a pretraining writes while it runs."""

    folder: Path  # for its curve, its snapshots and its last good state
    events: Path
    snapshots: int = 0


class PretrainingLoop:
    def __init__(
        self,
        name: str,
        settings: Pretraining,
        model: Any,
        tokenizer: Any,
        corpora: Sequence[CorpusTokens],
        processes: Processes,
        resume: ResumeFile | None = None,
        outputs: Outputs | None = None,
    ) -> None:
        self._name, self._settings, self._tokenizer = name, settings, tokenizer
        self._processes, self._device = processes, processes.device
        self._outputs = outputs if processes.is_first else None
        self.blocks = Blocks(corpora, tokenizer, settings)
        if not self.blocks.steps_per_epoch:
            raise InputError(
                f"encoders.{name}: its text does not fill one batch. "
                "Add text, or lower 'batch_size' or 'block'."
            )
        if any(
            x and not size for x, size in zip(self.blocks.shares, self.blocks.sizes, strict=True)
        ):
            raise InputError(
                f"encoders.{name}: a corpus with a weight does not fill one block. Take it out."
            )
        self._held_out = self.blocks.held_out()
        self._steps = math.ceil(self.blocks.steps_per_epoch * settings.epochs)
        if settings.output_bias == "frequencies":
            frequencies = torch.from_numpy(self.blocks.frequencies())
            model.get_output_embeddings().bias.data.copy_(frequencies.log())
        self._model = MaskedLoss(model).to(self._device.place)
        processes.broadcast_weights(self._model)
        own_tokens = self._steps * settings.batch_size * settings.block // processes.count
        self._is_compiled = self._device.compiles and own_tokens >= compiling.MIN_TOKENS
        if self._is_compiled:
            self._model.speed_up()
        rate = settings.embedding_learning_rate
        self.optimiser = Optimiser(
            model,
            settings.weight_decay,
            self._device,
            settings.precision,
            faster=[model.get_input_embeddings().weight] if rate else [],
            factor=(rate or 0) / settings.learning_rate,
            beta2=settings.beta2,
        )
        config, masking = model.config, max(settings.train_masking or [settings.masking])
        logits = round(masking * config.vocab_size / 5)  # each takes a fifth as much
        self._passes = MicroBatcher.for_training(
            self._device,
            CPU_TOKENS_PER_PASS,
            weights=model.num_parameters(),
            values=config.num_hidden_layers * config.hidden_size + logits,
        )
        own = self._outputs
        self.curve = Curve(own.folder / CURVE, own.events) if own else Curve()
        self._norms: list[float] = []  # of the gradient in each step since the curve's last point
        self._last_good: tuple[int, dict[str, Tensor]] | None = None  # a step, and its weights
        self._busy = self._busy_at_point = 0.0  # seconds spent in steps
        self._upcoming: MaskedBatch | None = None
        self._parent = os.getppid()
        self.resumer = Resumer(name, resume, self._capture, writes=processes.is_first)

    @property
    def tokens_per_second(self) -> int:
        return round(self.curve.points[-1].tokens / self._busy)

    def run(self) -> None:
        if stored := self.resumer.load():
            self._restore(stored)
        self.curve.start([CurvePoint(**point) for point in stored["curve"]] if stored else [])
        self._remember_weights()
        progress = Progress(self._name, self._steps, self.optimiser.steps)
        # Several processes stop only together, or the first would wait for those that have gone.
        together = stopping.deferred() if self._processes.count > 1 else nullcontext()
        with self.resumer.saving_when_stopped(), together, self._device.settings():
            self._measure_if_due(progress)
            while self.optimiser.steps < self._steps:
                any_must_stop = self._step(self.optimiser.steps)
                if self._processes.is_first:
                    progress.advance(1)
                self._measure_if_due(progress)
                self.resumer.save_if_due()
                if any_must_stop:
                    raise stopping.Stopped

    def _step(self, step: int) -> bool:
        """Take a step, with one wait for the device. Return whether a process was told to stop."""
        settings, processes, optimiser = self._settings, self._processes, self.optimiser
        started, batch = time.monotonic(), self._upcoming or self._batch(step)
        seed_torch(settings.seed, step, processes.index)
        # Processes mask different numbers of tokens, so each divides by the count over all.
        count = self._total(int(batch.chosen.sum())).clamp(min=1)
        self._model.train()

        def accumulate_gradients(positions: int) -> Tensor:
            optimiser.zero_grad()
            total = torch.zeros_like(count)
            for loss in self._losses(batch, positions):
                optimiser.backward(loss / count)
                total += loss.detach()
            return total

        total = self._passes.attempt(accumulate_gradients, [settings.block] * len(batch.inputs))
        processes.sum_gradients(self._model)
        with stopping.deferred():
            norm = optimiser.step(processes.sum(total) / count, self._rate(step))
            self._upcoming = self._batch(step + 1)  # while the device works
            # torchrun's processes are in sessions of their own, and outlive a killed run.
            orphaned = processes.count > 1 and os.getppid() != self._parent
            stops, size = optimiser.read_losses(self._total(stopping.requested() or orphaned), norm)
            self._norms.append(size)
            self._busy += time.monotonic() - started
            if optimiser.diverged:  # A stop that was put off must not save this state.
                raise self._divergence()
        return bool(stops)

    def _rate(self, step: int) -> float:
        own = self._settings
        return own.learning_rate * learning_rate_factor(step, self._steps, own.warmup, own.cooldown)

    def _measure_if_due(self, progress: Progress) -> None:
        """Take any snapshot of this step, and add its point to the curve if it has one."""
        done, points = self.optimiser.steps, self.curve.points
        if points and points[-1].step == done:
            return
        holds_out, is_due = (
            done == self._steps or done % math.ceil(self._steps / count) == 0
            for count in (HELD_OUT_POINTS, POINTS_ON_CURVE)
        )
        loss = self._held_out_loss() if holds_out else None
        if not math.isfinite(loss or 0):
            raise self._divergence()
        if holds_out:
            self._remember_weights()
        with stopping.deferred():
            self._take_snapshots()
            if holds_out or is_due:
                self.curve.add(self._point(loss))
                self._norms, self._busy_at_point = [], self._busy
        if done and loss is not None and self._processes.is_first:
            progress.show(f"held-out loss {loss:.3f}, {self.tokens_per_second:,} tokens/s")

    def _point(self, held_out_loss: float | None) -> CurvePoint:
        done, tokens = self.optimiser.steps, self._settings.batch_size * self._settings.block
        if not done:
            return CurvePoint(step=0, tokens=0, held_out_loss=held_out_loss)
        steps = len(self._norms)
        return CurvePoint(
            step=done,
            tokens=done * tokens,
            loss=mean_loss(self.optimiser.losses[-steps:]),
            held_out_loss=held_out_loss,
            learning_rate=self._rate(done - 1),
            gradient_norm=mean_loss(self._norms),
            tokens_per_second=round(steps * tokens / (self._busy - self._busy_at_point)),
        )

    def _take_snapshots(self) -> None:
        if own := self._outputs:
            for number in range(1, own.snapshots + 1):
                if snapshot_step(number, own.snapshots, self._steps) == self.optimiser.steps:
                    self._save(own.folder / SNAPSHOTS / str(number))

    def _remember_weights(self) -> None:
        if self._outputs:
            self._last_good = None  # or two copies would be held
            weights = self._model.named_parameters()
            copies = {name: value.detach().to("cpu", copy=True) for name, value in weights}
            self._last_good = self.optimiser.steps, copies

    def _divergence(self) -> InputError:
        """Save the last weights that gave a finite loss, and return the error that ends the run."""
        message = f"encoders.{self._name}: diverged at step {self.optimiser.steps:,}."
        if self._outputs and self._last_good:
            (step, weights), folder = self._last_good, self._outputs.folder / LAST_GOOD
            self._model.load_state_dict(weights, strict=False)
            files.remove(folder)
            self._save(folder)
            self.curve.write(folder / CURVE)
            message += f" The encoder of step {step:,} is in {folder}, and can be a 'base'."
        return InputError(f"{message} Lower 'learning_rate'.")

    def _save(self, folder: Path) -> None:
        encoder.save(folder, self._model.model, self._tokenizer)

    @torch.no_grad()
    def _held_out_loss(self) -> float | None:
        self._model.eval()
        loss, count = 0.0, sum(int(row.chosen.sum()) for row in self._held_out)
        own = sorted(self._processes.share(self._held_out), key=lambda row: row.inputs.size)
        for length, rows in groupby(own, lambda row: row.inputs.size):
            batch = stacked(list(rows))
            measure = partial(self._summed_losses, batch)
            loss += self._passes.attempt(measure, [length] * len(batch.inputs))
        return float(self._total(loss)) / count if count else None

    def _summed_losses(self, batch: MaskedBatch, positions: int) -> float:
        return sum(map(float, self._losses(batch, positions)))

    def _batch(self, step: int) -> MaskedBatch:
        """Return this process's share of a step's blocks."""
        first, last = self._settings.train_masking or [self._settings.masking] * 2
        share = first + (last - first) * step / self._steps
        return self.blocks.masked(self._processes.share(self.blocks.batch(step)), share)

    def _losses(self, batch: MaskedBatch, positions: int) -> Iterator[Tensor]:
        """Yield the summed loss of each pass."""
        device, rows = self._device, max(1, positions // self._settings.block)
        for start in range(0, len(batch.inputs), rows):
            inputs, originals, chosen = (array[start : start + rows] for array in batch)
            arrays = inputs, np.flatnonzero(chosen), originals[chosen]
            with device.autocast(self.optimiser.precision), kernels.training(device), self._mode():
                loss: Tensor = self._model(*map(device.send, arrays))
            yield loss

    def _mode(self) -> AbstractContextManager[object]:
        return compiling.for_pass(self._model.training) if self._is_compiled else nullcontext()

    def _total(self, value: float) -> Tensor:
        """Return the sum over all processes, on the device."""
        return self._processes.sum(self._device.send(torch.tensor(value, dtype=torch.float32)))

    def _capture(self) -> dict[str, Any]:
        return self.optimiser.capture() | {
            "weights": self._model.state_dict(),
            "curve": [point.model_dump() for point in self.curve.points],
            "norms": self._norms,
            "busy": [self._busy, self._busy_at_point],
        }

    def _restore(self, stored: dict[str, Any]) -> None:
        self._model.load_state_dict(stored.pop("weights"))
        self.optimiser.restore(stored)
        self._norms, (self._busy, self._busy_at_point) = stored["norms"], stored["busy"]
        if self._processes.is_first:
            say(f"{self._name}: resuming after step {self.optimiser.steps:,}")
