"""Tell whether a text is like those that a model has learned from.

A text is familiar if its vector lies near the mean of some class. A model keeps only those means,
each of several different texts, and the distance within which nearly all known texts lie.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from encoderlab.encoders.windowing import Floats, WindowedText
from encoderlab.files import Record
from encoderlab.text.examples import Example, Prediction
from encoderlab.text.wording import grouped

CENTRES = "centres"  # among a saved model's weights
FEWEST_PER_CENTRE = 3  # Smaller classes share one centre.
SHARE_LOST = 0.04  # of known texts
_ROUNDING = 1e-6


class Familiarity(Record):
    shape: tuple[int, int]  # of the centres
    reach: float  # the largest squared distance of a familiar text from a centre

    def mark(self, predictions: Sequence[Prediction], vectors: Any, centres: Floats) -> None:
        """Set `familiar` in predictions that nothing else has seen yet. Copying them is slow."""
        are_near = (_distances(vectors, centres).min(1) <= self.reach).tolist()
        for prediction, is_near in zip(predictions, are_near, strict=True):
            vars(prediction)["familiar"] = is_near


def learn(vectors: Any, groups: Sequence[Hashable]) -> tuple[Familiarity, Floats] | None:
    """Return the centres of these vectors, which have unit length and may be sparse.

    The reach is set with each text left out of its own centre.
    """
    sizes = Counter(groups)
    merged = (group if sizes[group] >= FEWEST_PER_CENTRE else None for group in groups)
    every = grouped((group, at) for at, group in enumerate(merged)).values()
    if not (members := [rows for rows in every if len(rows) >= FEWEST_PER_CENTRE]):
        return None
    centres = np.array([np.ravel(vectors[rows].mean(0)) for rows in members], np.float32)
    distances = _distances(vectors, centres)
    for at, rows in enumerate(members):
        distances[rows, at] *= (len(rows) / (len(rows) - 1)) ** 2
    return Familiarity(shape=centres.shape, reach=_reach(distances)), centres


def reach_for(held_out: Any, centres: Floats) -> float:
    """Return the reach that keeps nearly all texts like these."""
    return _reach(_distances(held_out, centres))


def group_of(example: Example) -> Hashable:
    return tuple(example.label_names[:1])


def sample(examples: Sequence[Example], per_group: int | None = None) -> list[int]:
    """Return the indices of different texts, with at most so many from all over each group."""
    distinct = {example.whole_text: at for at, example in enumerate(examples)}.values()
    groups = grouped((group_of(examples[at]), at) for at in distinct).values()
    return [at for rows in groups for at in rows[:: -(-len(rows) // (per_group or len(rows)))]]


def text_vectors(texts: Sequence[WindowedText]) -> Floats:
    """Return the vectors that a network has left on the texts' windows, one for each text."""
    each: list[Any] = [[window.vector for window in text.windows] for text in texts]
    return unit_length(np.array([sum(own[1:], own[0]) for own in each], np.float32))


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return scaled


def _distances(vectors: Any, centres: Floats) -> NDArray[Any]:
    """Return the squared distance of each vector from each centre."""
    return np.asarray(1 - 2 * (vectors @ centres.T) + np.square(centres).sum(1))


def _reach(distances: Floats) -> float:
    nearest = np.sort(distances.min(1))[::-1]
    return float(nearest[max(0, int(SHARE_LOST * (len(nearest) + 1)) - 1)]) + _ROUNDING
