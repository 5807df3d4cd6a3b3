"""Pretraining by masked language modelling, in one process or under torchrun."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.models import devices
from encoderlab.models.optimising import MAX_GRADIENT_NORM, adamw, rate_factor, seed_torch
from encoderlab.plan import board
from encoderlab.plan.pretrain_jobs import Pretrain
from encoderlab.pretrain import packing, starting
from encoderlab.pretrain.blocks import Blocks, Masked
from encoderlab.pretrain.tokenizer import save_into
from encoderlab.progress import Progress, say

CHECKPOINT = "checkpoint.pt"
SECONDS_BETWEEN_CHECKPOINTS = 600
POINTS_ON_CURVE = 20
TOKENS_PER_PASS = {"cpu": 2048, "cuda": 16_384}  # a larger batch accumulates its gradients


class Point(Record):
    step: int
    tokens: int
    loss: float | None  # the mean since the point before
    held_out_loss: float


class Report(Record):
    parameters: int
    steps: int
    held_out_loss: float | None
    tokens_per_second: int | None
    processes: int
    peak_memory_mb: int  # of the first process, on its GPU if it has one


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


def pretrain(job: Pretrain) -> None:
    if job.processes > 1 and "LOCAL_RANK" not in os.environ:
        return _launch(job)
    tokenizer = packing.encoder_tokenizer(job.tokens)
    model = starting.initial_model(job, tokenizer)
    loop = Loop(job, model, tokenizer) if job.settings.epochs else None
    speed = loop.run() if loop else None
    if int(os.environ.get("RANK", 0)) == 0:
        curve = loop.curve if loop else []
        frame = pd.DataFrame(map(dict, curve), columns=list(Point.model_fields))
        save_into(job.folder, model, tokenizer)
        files.write_lines(job.folder / "curve.csv", frame.to_csv(index=False).splitlines())
        Report(
            parameters=model.num_parameters(),
            steps=curve[-1].step if curve else 0,
            held_out_loss=curve[-1].held_out_loss if curve else None,
            tokens_per_second=speed,
            processes=loop.accelerator.num_processes if loop else 1,
            peak_memory_mb=devices.peak_memory() // 10**6,
        ).write(job.output)
        (job.folder / CHECKPOINT).unlink(missing_ok=True)
    if loop:
        loop.accelerator.end_training()
    return None


def _launch(job: Pretrain) -> None:
    say(f"{job.name}: starting {job.processes} processes")
    threads = max(1, torch.get_num_threads() // job.processes)
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={job.processes}"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += ["-m", "encoderlab.step", str(board.path_of(Pretrain, job.key))]
    if subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": str(threads)}).returncode:
        raise InputError(f"encoders.{job.name}: a process failed. Its message is above.")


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

    def run(self) -> int | None:
        """Trains to the end, and returns the tokens a second."""
        checkpoint, main = self._job.folder / CHECKPOINT, self.accelerator.is_main_process
        if checkpoint.is_file():
            self._restore(checkpoint)
        else:
            self._measure()
        first, per_step = len(self._losses), self._settings.batch_size * self._settings.block
        progress, saved = Progress(self._job.name, self._steps, first), time.monotonic()
        spent, speed = 0.0, None
        for done in range(first + 1, self._steps + 1):
            started = time.monotonic()
            self._losses.append(self._step(done - 1))
            spent += time.monotonic() - started
            speed = round((done - first) * per_step / spent)
            at_point = done == self._steps or done % math.ceil(self._steps / POINTS_ON_CURVE) == 0
            if at_point:
                self._measure()
            if not main:
                continue
            progress.advance(1)
            if at_point:
                progress.show(
                    f"held-out loss {self.curve[-1].held_out_loss:.3f}, {speed:,} tokens/s"
                )
            if time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
                self._save(checkpoint)
                saved = time.monotonic()
        return speed

    def _step(self, step: int) -> float:
        accelerator, settings = self.accelerator, self._settings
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
        self._optimizer.step()
        self._optimizer.zero_grad()
        return mean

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
        with devices.autocast(self._settings.precision):
            loss: Tensor = model(*(torch.from_numpy(a).to(self.accelerator.device) for a in piece))
        return loss

    def _sum(self, value: float) -> float:
        own = torch.tensor(value, dtype=torch.float64, device=self.accelerator.device)
        return float(self.accelerator.reduce(own, "sum"))

    def _save(self, path: Path) -> None:
        stored = {
            "weights": self._plain.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "losses": self._losses,
            "curve": [point.model_dump() for point in self.curve],
        }
        with files.replacing(path) as scratch, scratch.open("wb") as file:
            torch.save(stored, file)

    def _restore(self, path: Path) -> None:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        self._plain.load_state_dict(stored["weights"])
        self._optimizer.load_state_dict(stored["optimizer"])
        self._losses, self.curve = stored["losses"], [Point(**p) for p in stored["curve"]]
        say(f"{self._job.name}: resuming after step {len(self._losses):,}")
