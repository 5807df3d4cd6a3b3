"""Spans: a tag for each unit."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from encoderlab.models import batching, inputs
from encoderlab.models.cutting import CutText, Integers, windows_of
from encoderlab.models.description import Network
from encoderlab.models.neural import POSITIONS_PER_PASS, NeuralModel
from encoderlab.models.outputs import OUTPUTS
from encoderlab.text.examples import Answer
from encoderlab.text.tags import TagSet


class Tagger(NeuralModel):
    def __init__(self, description: Network, dropout: float = 0.0) -> None:
        super().__init__(description, dropout)
        self.tags = TagSet(description.labels)
        self.output = OUTPUTS[description.layers.output](self.context.width, self.tags)

    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        scores: Tensor = self.output(states)
        return scores

    def targets(self, answer: Answer, text: CutText) -> list[Integers]:
        whole = np.array(self.tags.encode(text.units, answer.spans or []), np.int64)
        return [whole[window.first : window.first + len(window.anchors)] for window in text.windows]

    def cost(self, scores: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        return self.output.loss(scores, targets, mask)

    def decode(self, texts: Sequence[CutText]) -> list[Answer]:
        """One search over each whole text, so a span is found whole across windows' edges."""
        by_window = self.scores(windows_of(texts))
        scores = [
            np.concatenate([by_window[w][w.owned] for w in text.windows] or [np.empty(0)])
            for text in texts
        ]
        lengths = [len(rows) for rows in scores]
        answers = [Answer(spans=[]) for _ in texts]
        readable = (index for index, length in enumerate(lengths) if length)
        for group in batching.bounded(readable, lengths, POSITIONS_PER_PASS):
            batch = inputs.padded([scores[index] for index in group])
            paths = self.output.decode(batch, inputs.mask([lengths[index] for index in group]))
            for index, path in zip(group, paths, strict=True):
                answers[index] = Answer(spans=self.tags.decode(texts[index].units, path))
        return answers
