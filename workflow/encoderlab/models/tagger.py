"""The neural tagger: any input layer, then any context layer, then any output layer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from encoderlab import files
from encoderlab.models import batching, contexts, devices, inputs
from encoderlab.models.cutting import (
    CutText,
    Floats,
    Integers,
    Subwords,
    Tokenizer,
    Vocabulary,
    Window,
    cut,
    windows_of,
)
from encoderlab.models.description import DESCRIPTION, WEIGHTS, Network
from encoderlab.models.outputs import OUTPUTS
from encoderlab.text import units
from encoderlab.text.spans import Span
from encoderlab.text.tags import TagSet

POSITIONS_PER_PASS = 4096  # when predicting


class Tagger(nn.Module):
    def __init__(self, description: Network, dropout: float = 0.0) -> None:
        super().__init__()
        self.description, self.tags = description, TagSet(description.labels)
        self._tokenizer, self.input = _input(description)
        self.dropout = nn.Dropout(dropout)
        self.context = contexts.context(description.layers, self.input.width, dropout)
        self.output = OUTPUTS[description.layers.output](self.context.width, self.tags)
        self.to(devices.device())

    @classmethod
    def load(cls, description: Network, folder: Path) -> Self:
        tagger = cls(description)
        tagger.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
        return tagger

    def save(self, folder: Path) -> None:
        weights = {name: value.cpu().clone() for name, value in self.state_dict().items()}
        with files.replacing(folder / WEIGHTS) as scratch:
            scratch.write_bytes(safetensors.torch.save(weights))
        self.description.write(folder / DESCRIPTION)

    def cut(self, texts: Sequence[str]) -> list[CutText]:
        return [cut(text, self._tokenizer, self.description.reading) for text in texts]

    def forward(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """Scores (windows, units, tags), and the mask of real units."""
        mask = _mask([len(window.anchors) for window in windows]).to(devices.device())
        return self.output(self.context(self.dropout(self.input(windows)), mask)), mask

    def loss(self, windows: Sequence[Window], tags: Sequence[Integers]) -> Tensor:
        with devices.autocast(self.description.precision):
            scores, mask = self(windows)
        return self.output.loss(scores, inputs.padded(tags), mask)

    def spans(self, texts: Sequence[str]) -> list[list[Span]]:
        return self.decode(self.cut(texts))

    @torch.no_grad()
    def decode(self, texts: Sequence[CutText]) -> list[list[Span]]:
        """One search over each whole text, so a span is found whole across windows' edges."""
        self.eval()
        by_window = self._scores(windows_of(texts))
        scores = [
            np.concatenate([by_window[w][w.owned] for w in text.windows] or [np.empty(0)])
            for text in texts
        ]
        lengths = [len(rows) for rows in scores]
        spans: list[list[Span]] = [[] for _ in texts]
        readable = (index for index, length in enumerate(lengths) if length)
        for group in batching.bounded(readable, lengths, POSITIONS_PER_PASS):
            batch = inputs.padded([scores[index] for index in group])
            paths = self.output.decode(batch, _mask([lengths[index] for index in group]))
            for index, path in zip(group, paths, strict=True):
                spans[index] = self.tags.decode(texts[index].units, path)
        return spans

    def _scores(self, windows: Sequence[Window]) -> dict[Window, Floats]:
        self.input.prepare(windows)
        scores: dict[Window, Floats] = {}
        for group in batching.bounded(range(len(windows)), sizes(windows), POSITIONS_PER_PASS):
            batch = [windows[index] for index in group]
            scores.update(zip(batch, self(batch)[0].cpu().numpy(), strict=True))
        return scores


def sizes(windows: Sequence[Window]) -> list[int]:
    """The positions that each window takes in a batch."""
    return [max(len(window.ids), len(window.anchors)) for window in windows]


def _mask(lengths: list[int]) -> Tensor:
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def _input(network: Network) -> tuple[Tokenizer, inputs.Input]:
    language = network.reading.language
    if table := network.table:
        segment = units.characters if network.input == "characters" else units.words_of(language)
        fixed = len(table.entries) + 1 - table.learned
        return Vocabulary(segment, table.entries), inputs.Table(table.learned, fixed, table.width)
    from encoderlab.models.transformer import Transformer  # transformers is slow to import

    assert network.checkpoint
    transformer = Transformer(network.checkpoint, network.reading)
    tokenizer = Subwords(units.smallest_units_of(language), transformer.tokenizer)
    if network.layers.frozen:
        return tokenizer, inputs.Frozen(transformer, network.precision)
    return tokenizer, inputs.Tuned(transformer)
