"""Sums and maxima over all tag sequences, for a whole batch at each step.

Scores are (rows, units, tags), and each row is real up to its length. This is numpy, since a
step is too small to pay for a call into torch. Beside a GPU it only decodes.
"""

from typing import NamedTuple

import numpy as np

from encoderlab.nn.windowing import Floats, Integers

WIDEST_GAP = 200  # between two transitions, for products of probabilities to stay within float64


class Transitions(NamedTuple):
    start: Floats
    steps: Floats  # (from, to)
    end: Floats


def viterbi(scores: Floats, lengths: Integers, moves: Transitions) -> Integers:
    """Viterbi's search. Tags past a row's length mean nothing."""
    rows, units, tags = scores.shape
    sources = np.zeros((units, rows, tags), np.int32)
    best, stay = scores[:, 0] + moves.start, np.arange(tags)
    for at in range(1, units):
        onward, real = best[:, :, None] + moves.steps, (at < lengths)[:, None]
        sources[at] = np.where(real, onward.argmax(1), stay)
        best = np.where(real, onward.max(1) + scores[:, at], best)
    paths, every = np.empty((rows, units), np.int64), np.arange(rows)
    paths[:, -1] = (best + moves.end).argmax(1)
    for at in range(units - 1, 0, -1):
        paths[:, at - 1] = sources[at, every, paths[:, at]]
    return paths


class ForwardBackward:
    """The forward and backward passes, in probabilities that are rescaled at each step."""

    def __init__(self, scores: Floats, lengths: Integers, moves: Transitions) -> None:
        rows, units, _ = scores.shape
        self.real = np.arange(units) < lengths[:, None]
        scores = scores.astype(np.float64)
        scores[:, 0] += moves.start
        scores[np.arange(rows), lengths - 1] += moves.end
        peaks, top = scores.max(2), float(moves.steps.max())
        # The floor leaves a way on where the likeliest tag is a forbidden one.
        likely = np.exp(scores - peaks[..., None]).clip(min=1e-280)
        self._steps = np.exp(moves.steps.astype(np.float64) - top)
        self._before, self._after = np.empty_like(likely), np.ones_like(likely)
        scales = np.empty((rows, units))
        for at in range(units):
            now = self._before[:, at - 1] @ self._steps * likely[:, at] if at else likely[:, 0]
            scales[:, at] = now.sum(1)
            self._before[:, at] = now / scales[:, at, None]
        for at in range(units - 1, 0, -1):
            now = (likely[:, at] * self._after[:, at]) @ self._steps.T
            np.divide(
                now, now.sum(1)[:, None], out=self._after[:, at - 1], where=self.real[:, at, None]
            )
        self._from_here = likely * self._after
        self.log_sums = (np.log(scales) + peaks).sum(1, where=self.real) + top * (lengths - 1)

    def marginals(self) -> Floats:
        """Each tag's probability at each unit, and zero on padding."""
        return _shares(self._before * self._after) * self.real[..., None]

    def expected_steps(self) -> Floats:
        """How often each tag follows each other, summed over the batch."""
        real = self.real[:, 1:]
        before, after = self._before[:, :-1][real], self._from_here[:, 1:][real]
        totals = (before @ self._steps * after).sum(1, keepdims=True)
        counts: Floats = before.T @ (after / totals) * self._steps
        return counts

    def onward(self, paths: Integers) -> Floats:
        """Each tag's probability at each unit, given the path's tag before it."""
        later = _shares(self._steps[paths[:, :-1]] * self._from_here[:, 1:])
        return np.concatenate([_shares(self._from_here[:, :1]), later], axis=1)


def _shares(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(-1, keepdims=True)
    return shares
