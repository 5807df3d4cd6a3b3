"""The one training loop. Every epoch ends with a dev score and a checkpoint."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from encoderlab import memory, stopping
from encoderlab.catalogue.entries import Schedule
from encoderlab.models import batching, devices
from encoderlab.models.cutting import Integers, Window, sizes
from encoderlab.models.neural import NeuralModel
from encoderlab.models.optimising import MAX_GRADIENT_NORM, adamw, rate_factor, seed_torch
from encoderlab.models.resuming import Resumer
from encoderlab.plan.model_jobs import Train
from encoderlab.progress import Progress, say
from encoderlab.scoring.counts import Scores, selecting
from encoderlab.scoring.outcomes import Epoch, Outcome

# A larger batch is worked through in pieces whose gradients add up.
VALUES_PER_PASS = {"cpu": 8192 * 768, "cuda": 65_536 * 768}  # in the widest layer
POSITIONS_PER_TUNING_PASS = {"cpu": 2048, "cuda": 4096}


@dataclass
class State:
    """All that a restart needs, as of the last whole step."""

    weights: dict[str, Tensor]
    optimizer: torch.optim.Optimizer
    best: dict[str, Tensor] = field(default_factory=dict)
    answers: list[str] = field(default_factory=list)  # the best epoch's on dev, as JSON Lines
    epochs: list[Epoch] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # of each step of the epoch under way
    random: dict[str, Tensor] = field(default_factory=dict)

    @property
    def best_epoch(self) -> int:
        """Counted from 1; the earliest of equals."""
        scores = [selecting(epoch.dev) for epoch in self.epochs]
        return scores.index(max(scores)) + 1

    def step(self, loss: float) -> None:
        with stopping.deferred():
            self.optimizer.step()
            self.optimizer.zero_grad()
            self.losses.append(loss)
            self.random = devices.random_state()

    def record(self, epoch: Epoch, answers: list[str]) -> None:
        with stopping.deferred():
            self.epochs.append(epoch)
            self.losses = []
            if self.best_epoch == len(self.epochs):
                self.best.clear()  # or two copies would be held
                self.best = {name: v.to("cpu", copy=True) for name, v in self.weights.items()}
                self.answers = answers

    def is_over(self, schedule: Schedule) -> bool:
        stale = len(self.epochs) - self.best_epoch if self.epochs else 0
        return len(self.epochs) >= schedule.epochs or stale >= (schedule.patience or math.inf)

    def adopt(self, weights: dict[str, Tensor]) -> None:
        for name, value in self.weights.items():
            value.copy_(weights[name])

    def capture(self) -> dict[str, Any]:
        return vars(self) | {
            "optimizer": self.optimizer.state_dict(),
            "epochs": [epoch.model_dump() for epoch in self.epochs],
        }

    def restore(self, stored: dict[str, Any]) -> None:
        self.adopt(stored.pop("weights"))
        self.optimizer.load_state_dict(stored.pop("optimizer"))
        self.best, self.epochs = stored.pop("best"), [Epoch(**e) for e in stored["epochs"]]
        self.losses, self.random = stored["losses"], stored["random"]
        self.answers = stored["answers"]


class Fitted(NamedTuple):
    outcome: Outcome
    answers: list[str]
    seconds: float


def fit(
    job: Train,
    model: NeuralModel,
    windows: Sequence[Window],
    targets: Sequence[Integers],
    evaluate: Callable[[], tuple[Scores, list[str]]],
) -> Fitted:
    """Trains, and leaves the model with the weights of its best epoch on dev."""
    schedule, lengths = job.schedule, sizes(windows)
    steps = math.ceil(len(windows) / schedule.batch_size)
    weights = {name: parameter.detach() for name, parameter in model.named_parameters()}
    state = State(weights, adamw(model, schedule.weight_decay))
    resumer = Resumer(job, state.capture)
    if stored := resumer.load():
        state.restore(stored)
        say(f"{job.name}: resuming after epoch {len(state.epochs)} and {len(state.losses)} steps")
    done = steps * len(state.epochs) + len(state.losses)
    progress = Progress(job.name, steps * schedule.epochs, done)
    budget = _positions_per_pass(job, model)
    outcome = Outcome(learning_rate=job.learning_rate, seed=job.seed)

    with resumer.saving_when_stopped():
        while not state.is_over(schedule):
            epoch, first = len(state.epochs), len(state.losses)
            seed_torch(job.seed, epoch)
            if first:
                devices.set_random_state(state.random)
            model.train()
            batches = batching.shuffled(lengths, schedule.batch_size, job.seed, epoch)
            for step, batch in enumerate(batches[first:], epoch * steps + first):
                total = 0.0
                for piece in batching.bounded(batch, lengths, budget):
                    loss = model.loss([windows[i] for i in piece], [targets[i] for i in piece])
                    (loss / len(batch)).backward()  # type: ignore[no-untyped-call]
                    total += loss.item()
                norm = torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
                if not (math.isfinite(total) and norm.isfinite()):
                    say(f"{job.name}: diverged in epoch {epoch + 1}, so this learning rate loses")
                    lost = {"diverged": True, "epochs": state.epochs}
                    return Fitted(outcome.model_copy(update=lost), [], resumer.seconds)
                for group in state.optimizer.param_groups:
                    group["lr"] = job.learning_rate * rate_factor(
                        step, steps * schedule.epochs, schedule.warmup, schedule.decay == "linear"
                    )
                state.step(total)
                progress.advance(1)
                resumer.save_if_due()
            dev, answers = evaluate()
            if job.tunes_transformer:
                memory.release()  # room for a copy of the best weights
            state.record(last := Epoch(loss=sum(state.losses) / len(windows), dev=dev), answers)
            resumer.save()
            score = selecting(last.dev)
            progress.show(f"epoch {epoch + 1}, loss {last.loss:.3f}, dev F1 {score:.2f}")

    state.adopt(state.best)
    dev = state.epochs[state.best_epoch - 1].dev
    best = {"best_epoch": state.best_epoch, "dev": dev, "epochs": state.epochs}
    return Fitted(outcome.model_copy(update=best), state.answers, resumer.seconds)


def _positions_per_pass(job: Train, model: NeuralModel) -> int:
    kind = devices.device().type
    if job.tunes_transformer:
        return POSITIONS_PER_TUNING_PASS[kind]
    return VALUES_PER_PASS[kind] // model.widest
