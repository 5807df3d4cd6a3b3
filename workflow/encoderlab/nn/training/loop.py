"""Train a network, score it on dev after each epoch, and save checkpoints at timed intervals."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from encoderlab import stopping
from encoderlab.encoders import batching
from encoderlab.encoders.windowing import Integers, Window, sizes
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn.fast_cpu import memory
from encoderlab.nn.micro_batches import MicroBatcher
from encoderlab.nn.network import Network
from encoderlab.nn.training.optimiser import Optimiser, learning_rate_factor, mean_loss, seed_torch
from encoderlab.progress import Progress, say
from encoderlab.runs.events import Events
from encoderlab.runs.results import Epoch, Outcome
from encoderlab.runs.resuming import ResumeFile, Resumer
from encoderlab.scoring.metrics import Scores, selecting

# Passes of these sizes stay in a CPU's cache.
CPU_VALUES_PER_PASS = 8192 * 768  # in the widest layer
CPU_POSITIONS_PER_TUNING_PASS = 2048
STEPS_AHEAD = 8  # that the host queues on a GPU before it waits for their losses


class TrainingLoop:
    def __init__(
        self,
        settings: NetworkSettings,
        model: Network,
        windows: Sequence[Window],
        targets: Sequence[Integers],
        lower_is_better: bool = False,
        resume: ResumeFile | None = None,
        events: Path | None = None,
    ) -> None:
        rate, seed = settings.learning_rate, settings.seed
        self._outcome = Outcome(learning_rate=rate, seed=seed, lower_is_better=lower_is_better)
        self._settings, self._schedule = settings, settings.schedule
        self._model, self._device = model, model.device
        self._windows, self._targets, self._sizes = windows, targets, sizes(windows)
        self._examples = model.examples(windows)
        self._lengths = [sum(self._sizes[at] for at in example) for example in self._examples]
        self._steps_per_epoch = math.ceil(len(self._examples) / settings.schedule.batch_size)
        self._weights = {name: value.detach() for name, value in model.named_parameters()}
        on_cpu = CPU_VALUES_PER_PASS // model.widest
        self._passes = MicroBatcher.for_training(
            model.device,
            CPU_POSITIONS_PER_TUNING_PASS if settings.tunes_transformer else on_cpu,
            weights=sum(value.numel() for value in self._weights.values()),
            values=model.widest + model.input.tuned_values,
        )
        # With the weights, what follows is all that a restart needs, as of the last whole step.
        schedule = settings.schedule
        head, factor = list[Tensor](), 1.0
        if rate and schedule.head_learning_rate:
            head, factor = model.head_weights(), schedule.head_learning_rate / rate
        self.optimiser = Optimiser(
            model, schedule.weight_decay, model.device, schedule.precision, head, factor
        )
        self._epochs: list[Epoch] = []
        self._best: dict[str, Tensor] = {}
        self._random: dict[str, Tensor] = {}
        self.resumer = Resumer(settings.name, resume, self._capture)
        self._events = Events(events)

    def run(self, evaluate: Callable[[], Scores]) -> Outcome:
        """Train, and leave the model with the weights of its best epoch on dev."""
        name = self._settings.name
        if stored := self.resumer.load():
            self._restore(stored)
        progress = Progress(name, self._steps_per_epoch * self._schedule.epochs, self._step)
        with self.resumer.saving_when_stopped(), self._device.settings():
            while not self._is_over():
                self.resumer.pause_if_due(self._outcome.model_copy(update={"epochs": self._epochs}))
                self._train_epoch(progress)
                if self.optimiser.diverged:
                    epoch = len(self._epochs) + 1
                    say(f"{name}: diverged in epoch {epoch}, so this learning rate loses")
                    lost = {"diverged": True, "epochs": self._epochs}
                    return self._outcome.model_copy(update=lost)
                last = self._record(evaluate())
                self.resumer.save_if_due()
                scores = f"loss {last.loss:.3f}, dev score {selecting(last.dev):.2f}"
                progress.show(f"epoch {len(self._epochs)}, {scores}")
            self._adopt(self._best)
        dev = self._epochs[self._best_epoch - 1].dev
        best = {"best_epoch": self._best_epoch, "dev": dev, "epochs": self._epochs}
        return self._outcome.model_copy(update=best)

    def run_without_dev(self, epochs: int) -> Outcome:
        """Train for the schedule's first `epochs`, and leave the model with its last weights."""
        if stored := self.resumer.load():
            self._restore(stored)
        progress = Progress(self._settings.name, self._steps_per_epoch * epochs, self._step)
        with self.resumer.saving_when_stopped(), self._device.settings():
            while len(self._epochs) < epochs and not self.optimiser.diverged:
                self._train_epoch(progress)
                with stopping.deferred():
                    self._end_epoch({})
        return self._outcome.model_copy(update={"diverged": self.optimiser.diverged})

    @property
    def _step(self) -> int:
        return self._steps_per_epoch * len(self._epochs) + self.optimiser.steps

    @property
    def _best_epoch(self) -> int:
        """Return the best epoch on dev, counted from 1. Of equal ones, the earliest wins."""
        scores = [self._outcome.merit(epoch.dev) for epoch in self._epochs]
        return len(scores) if self._settings.keeps_last_epoch else scores.index(max(scores)) + 1

    def _is_over(self) -> bool:
        done, schedule = len(self._epochs), self._schedule
        stale = done - self._best_epoch if done else 0
        return done >= schedule.epochs or stale >= (schedule.patience or math.inf)

    def _train_epoch(self, progress: Progress) -> None:
        seed, optimiser, epoch = self._settings.seed, self.optimiser, len(self._epochs)
        seed_torch(seed, epoch)
        if optimiser.steps:
            self._device.set_random_state(self._random)
        self._model.train()
        batches = self.batches(epoch)
        ahead = STEPS_AHEAD if self._device.is_gpu else 1
        while optimiser.steps < len(batches) and not optimiser.diverged:
            self._train_step(batches[optimiser.steps])
            # The first loss shows at once whether the model fits into fp16.
            if optimiser.steps in (1, len(batches)) or len(optimiser.unread) >= ahead:
                with stopping.deferred():
                    optimiser.read_losses()
            progress.advance(1)
            self.resumer.save_if_due()

    def _train_step(self, batch: list[int]) -> None:
        def afresh(positions: int) -> Tensor:
            self.optimiser.zero_grad()
            return self.accumulate_gradients(batch, positions)

        spare = self._model.input.free_spare_memory
        loss = self._passes.attempt(afresh, self.lengths_in(batch), spare)
        with stopping.deferred():
            self.optimiser.step(loss, self._rate(self._step))
            self._random = self._device.random_state()

    def batches(self, epoch: int) -> list[list[int]]:
        """Return an epoch's batches of examples, which depend only on the seed and the epoch."""
        size, seed = self._schedule.batch_size, self._settings.seed
        return batching.epoch_batches(self._lengths, size, seed, epoch)

    def lengths_in(self, batch: list[int]) -> list[int]:
        return [self._sizes[at] for index in batch for at in self._examples[index]]

    def accumulate_gradients(self, batch: list[int], positions: int) -> Tensor:
        """Backpropagate a batch's mean loss in passes of `positions`, and return its sum."""
        optimiser, losses = self.optimiser, []
        for piece in batching.token_budget_batches(batch, self._lengths, positions):
            own = [at for index in piece for at in self._examples[index]]
            windows = [self._windows[at] for at in own]
            targets = [self._targets[at] for at in own]
            parts = self._model.losses(windows, targets, optimiser.precision, positions)
            for loss, is_reported in parts:
                optimiser.backward(loss / len(batch))
                if is_reported:
                    losses.append(loss.detach())
        return torch.stack(losses).sum()

    def _rate(self, step: int) -> float:
        schedule = self._schedule
        steps = self._steps_per_epoch * schedule.epochs
        cooldown = None if schedule.decay == "linear" else 0
        factor = learning_rate_factor(step, steps, schedule.warmup, cooldown)
        return (self._settings.learning_rate or 0) * factor

    def _end_epoch(self, dev: Scores) -> None:
        total = (mean_loss(self.optimiser.losses) or 0) * self._steps_per_epoch
        self._epochs.append(Epoch(loss=total / len(self._examples), dev=dev))
        self.optimiser.losses = []
        figures = {"loss": self._epochs[-1].loss, "learning_rate": self._rate(self._step - 1)}
        self._events.add(self._step, figures | {f"dev/{name}": x for name, x in dev.items()})

    def _record(self, dev: Scores) -> Epoch:
        with stopping.deferred():
            self._end_epoch(dev)
            if self._best_epoch == len(self._epochs):
                self._best.clear()  # or two copies would be held
                if self._settings.tunes_transformer:
                    memory.release()
                self._best = {name: v.to("cpu", copy=True) for name, v in self._weights.items()}
        return self._epochs[-1]

    def _adopt(self, weights: dict[str, Tensor]) -> None:
        self._model.train()  # A transformer then forgets the weights that it packed for predicting.
        for name, value in self._weights.items():
            value.copy_(weights[name])

    def _capture(self) -> dict[str, Any]:
        return self.optimiser.capture() | {
            "weights": self._weights,
            "best": self._best,
            "epochs": [epoch.model_dump() for epoch in self._epochs],
            "random": self._random,
        }

    def _restore(self, stored: dict[str, Any]) -> None:
        self._adopt(stored.pop("weights"))
        self.optimiser.restore(stored)
        self._best = stored.pop("best")
        self._epochs, self._random = [Epoch(**e) for e in stored["epochs"]], stored["random"]
        place = f"epoch {len(self._epochs)} and {self.optimiser.steps} steps"
        say(f"{self._settings.name}: resuming after {place}")
