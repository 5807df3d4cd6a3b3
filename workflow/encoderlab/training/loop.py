"""The one training loop. Every epoch ends with a dev score and a checkpoint."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from encoderlab import files
from encoderlab.catalogue.entries import Schedule
from encoderlab.models import batching
from encoderlab.models.cutting import Integers, Window, sizes
from encoderlab.models.neural import NeuralModel
from encoderlab.models.optimising import MAX_GRADIENT_NORM, adamw, rate_factor, seed_torch
from encoderlab.plan.model_jobs import Train
from encoderlab.progress import Progress, say
from encoderlab.scoring.counts import Scores, selecting
from encoderlab.training.results import Epoch, Outcome

CHECKPOINT = "checkpoint.pt"
# A larger batch is worked through in pieces whose gradients add up.
POSITIONS_PER_PASS = 65_536
POSITIONS_PER_TUNING_PASS = 4096


@dataclass
class State:
    """All that a restart needs: randomness follows from the seed and the epoch."""

    weights: dict[str, Tensor]
    optimizer: torch.optim.Optimizer
    best: dict[str, Tensor] = field(default_factory=dict)
    epochs: list[Epoch] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        """Counted from 1; the earliest of equals."""
        scores = [selecting(epoch.dev) for epoch in self.epochs]
        return scores.index(max(scores)) + 1

    def record(self, epoch: Epoch) -> None:
        self.epochs.append(epoch)
        if self.best_epoch == len(self.epochs):
            self.best = {name: value.to("cpu", copy=True) for name, value in self.weights.items()}

    def is_over(self, schedule: Schedule) -> bool:
        stale = len(self.epochs) - self.best_epoch if self.epochs else 0
        return len(self.epochs) >= schedule.epochs or stale >= (schedule.patience or math.inf)

    def adopt(self, weights: dict[str, Tensor]) -> None:
        for name, value in self.weights.items():
            value.copy_(weights[name])

    def save(self, path: Path) -> None:
        stored = {
            "weights": self.weights,
            "optimizer": self.optimizer.state_dict(),
            "best": self.best,
            "epochs": [epoch.model_dump() for epoch in self.epochs],
        }
        with files.replacing(path) as scratch, scratch.open("wb") as file:
            torch.save(stored, file)

    def restore(self, path: Path) -> None:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        self.adopt(stored["weights"])
        self.optimizer.load_state_dict(stored["optimizer"])
        self.best, self.epochs = stored["best"], [Epoch(**epoch) for epoch in stored["epochs"]]


def fit(
    job: Train,
    model: NeuralModel,
    windows: Sequence[Window],
    targets: Sequence[Integers],
    evaluate: Callable[[], Scores],
) -> Outcome:
    """Trains, and leaves the model with the weights of its best epoch on dev."""
    schedule, lengths = job.schedule, sizes(windows)
    weights = {name: parameter.detach() for name, parameter in model.named_parameters()}
    state = State(weights, adamw(model, schedule.weight_decay))
    if (checkpoint := job.folder / CHECKPOINT).is_file():
        state.restore(checkpoint)
        say(f"{job.name}: resuming after epoch {len(state.epochs)}")
    steps = math.ceil(len(windows) / schedule.batch_size)
    progress = Progress(job.name, steps * schedule.epochs, steps * len(state.epochs))
    budget = POSITIONS_PER_TUNING_PASS if job.tunes_transformer else POSITIONS_PER_PASS
    outcome = Outcome(learning_rate=job.learning_rate, seed=job.seed)

    while not state.is_over(schedule):
        epoch, total = len(state.epochs), 0.0
        seed_torch(job.seed, epoch)
        model.train()
        batches = batching.shuffled(lengths, schedule.batch_size, job.seed, epoch)
        for step, batch in enumerate(batches, epoch * steps):
            for group in state.optimizer.param_groups:
                group["lr"] = job.learning_rate * rate_factor(
                    step, steps * schedule.epochs, schedule.warmup, schedule.decay == "linear"
                )
            for piece in batching.bounded(batch, lengths, budget):
                loss = model.loss([windows[i] for i in piece], [targets[i] for i in piece])
                (loss / len(batch)).backward()  # type: ignore[no-untyped-call]
                total += loss.item()
            norm = torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
            if not (math.isfinite(total) and norm.isfinite()):
                say(f"{job.name}: diverged in epoch {epoch + 1}, so this learning rate loses")
                return outcome.model_copy(update={"diverged": True, "epochs": state.epochs})
            state.optimizer.step()
            state.optimizer.zero_grad()
            progress.advance(1)
        state.record(last := Epoch(loss=total / len(windows), dev=evaluate()))
        state.save(checkpoint)
        progress.show(f"epoch {epoch + 1}, loss {last.loss:.3f}, dev F1 {selecting(last.dev):.2f}")

    state.adopt(state.best)
    dev = state.epochs[state.best_epoch - 1].dev
    return outcome.model_copy(
        update={"best_epoch": state.best_epoch, "dev": dev, "epochs": state.epochs}
    )
