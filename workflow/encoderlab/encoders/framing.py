"""Turn windows into the arrays that a network reads. Torch and ONNX Runtime get the same ones."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from encoderlab.encoders.batching import pad_batch
from encoderlab.encoders.templates import Template
from encoderlab.encoders.windowing import Integers, Window
from encoderlab.files import Record

PLACES_IN_TOKEN = 4
Mask = NDArray[np.bool_]


class Framing(Record):
    """A framing says which special tokens a transformer needs, and where its answers then lie."""

    gives: Literal["scores", "vector", "tokens"]  # for each window
    single: Template
    pair: Template
    padding: int  # the id
    has_types: bool  # It tells a pair's texts apart by token types.
    leading: int = 0  # special tokens before a window's ids, whose vectors are read too
    unpooled_prompt: int | None = None  # its tokens, if a sentence encoder pools what follows them

    def vectors_of(self, window: Window) -> int:
        return 1 if self.gives == "vector" else self.leading + len(window.ids)

    def length(self, window: Window) -> int:
        template = self._template(window)
        return len(template.before) + len(window.ids) + len(template.after)

    def inputs(self, windows: Sequence[Window], length: int | None = None) -> Integers:
        """Return the ids, the attention mask and any token types: (inputs, windows, length)."""
        length = length or max(map(self.length, windows))
        batch = np.zeros((2 + self.has_types, len(windows), length), np.int64)
        batch[0] = self.padding
        for row, window in enumerate(windows):
            before, _, after, _ = self._template(window)
            ids = np.concatenate([before, window.ids, after])
            batch[0, row, : len(ids)], batch[1, row, : len(ids)] = ids, 1
            if self.has_types and window.second:
                batch[2, row, len(before) + window.second :] = 1
        return batch

    def pooled(self, windows: Sequence[Window], inputs: Integers) -> Mask:
        """Mark the tokens that a sentence encoder pools."""
        real: Mask = inputs[1] > 0
        if self.unpooled_prompt is None:
            return real
        starts = [[len(self._template(x).before) + self.unpooled_prompt] for x in windows]
        return real & (np.arange(real.shape[1]) >= np.array(starts))

    def first(self, window: Window) -> int:
        """Return where a window's token vectors start in the output."""
        return len(self._template(window).before) - self.leading

    def positions(self, windows: Sequence[Window]) -> Integers:
        """Return where each window's token vectors lie in the output: (windows, vectors)."""
        steps = np.arange(max(map(self.vectors_of, windows)))
        places: Integers = np.add.outer(list(map(self.first, windows)), steps)
        return places.clip(max=max(map(self.length, windows)) - 1)

    def _template(self, window: Window) -> Template:
        return self.single if window.second is None else self.pair


def unit_mask(windows: Sequence[Window]) -> Mask:
    """Return the mask of a batch's units, which is false on padding."""
    counts = np.array([[len(window.anchors)] for window in windows])
    mask: Mask = np.arange(counts.max()) < counts
    return mask


def places_in_token(windows: Sequence[Window]) -> Integers:
    """Return each unit's place among the units that share its token."""
    places = [np.arange(len(w.anchors)) - w.anchors.searchsorted(w.anchors) for w in windows]
    return pad_batch(places).clip(max=PLACES_IN_TOKEN - 1)
