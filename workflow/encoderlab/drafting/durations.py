"""Estimate how long a drafted comparison takes on this machine, and keep it short."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from encoderlab.runs import race_rules

BUDGET = 600  # seconds for a first comparison
BASE_TOKENS_PER_SECOND = 750  # that two cores encode at base size, without bf16
HEAD_TOKENS_PER_SECOND = 40_000  # that two cores train small layers on
BF16_GAIN, GPU_GAIN = 2.5, 20  # for a transformer; the second is a guess for a modest GPU
MOST_CORES = 16  # that one job is given
LAYERS_AT_BASE_SIZE, STUDENT_EPOCHS = 12, 6
PASSES_PER_STEP = 3.5  # a training step's cost, in forward passes
SECONDS_TO_START, SECONDS_PER_MODEL, SECONDS_PER_TRIAL = 15, 5, 2

Work = dict[str, float]  # the seconds of each thing that a model needs; others may share some


class Machine(NamedTuple):
    cores: int = 2
    has_bf16: bool = False
    has_gpu: bool = False

    @classmethod
    def here(cls, has_gpu: bool) -> Self:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        flags = path.read_text() if (path := Path("/proc/cpuinfo")).is_file() else ""
        return cls(cores or 1, "avx512_bf16" in flags or "amx_bf16" in flags, has_gpu)

    def model_seconds(self, tokens: float, epochs: int = 0, folds: int | None = None) -> float:
        """Estimate the time to encode this many tokens at base size, and to tune for `epochs`."""
        passes = 2.0 if folds else 1.2
        if epochs:
            fits = 1 + 0.7 * folds if folds else 0.7  # in multiples of all rows
            passes += fits * (1 + PASSES_PER_STEP * epochs)
        gain = self._gain_of_cores * (BF16_GAIN if self.has_bf16 else 1)
        gain = max(gain, GPU_GAIN) if self.has_gpu else gain
        return SECONDS_PER_MODEL + passes * tokens / BASE_TOKENS_PER_SECOND / gain

    def head_seconds(self, tokens: float, folds: int | None) -> float:
        """Estimate the training of small layers on this many tokens, summed over the epochs."""
        return (1 + 0.7 * (folds or 0)) * tokens / HEAD_TOKENS_PER_SECOND * 2

    def student_seconds(
        self, tokens: float, is_cached: bool, has_layer: bool, folds: int | None
    ) -> float:
        """Estimate how long a student takes, whose teacher may have its vectors cached."""
        fits = 1 + (folds or 0)
        asking = self.model_seconds(tokens) * (1 if is_cached else fits)
        layer = self.model_seconds(tokens / LAYERS_AT_BASE_SIZE, STUDENT_EPOCHS) if has_layer else 0
        return asking + fits * (layer + STUDENT_EPOCHS * tokens / HEAD_TOKENS_PER_SECOND)

    def race_seconds(self, tokens: float, rates: int, seeds: int) -> float:
        """Estimate a race of a head over these tokens, in which the losers train about half."""
        jobs, trainings = seeds + len(race_rules.CHECKS) * rates, seeds + (rates - 1) / 2
        pace = HEAD_TOKENS_PER_SECOND * min(self._gain_of_cores, seeds + 1)
        return jobs * SECONDS_PER_TRIAL + trainings * tokens / pace

    @property
    def _gain_of_cores(self) -> float:
        return float((min(self.cores, MOST_CORES) / 2) ** 0.8)


def total(work: Mapping[str, Work], models: Collection[str]) -> float:
    shared = {name: seconds for model in models for name, seconds in work[model].items()}
    return SECONDS_TO_START + sum(shared.values())


def within_budget(work: Mapping[str, Work], required: Collection[str]) -> list[str]:
    """Return the required models and, from the quickest on, all others that still fit."""
    kept = set(required)
    for model in sorted(work, key=lambda model: total(work, [model])):
        if total(work, [*kept, model]) <= BUDGET:
            kept.add(model)
    return [model for model in work if model in kept]
