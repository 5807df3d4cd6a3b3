"""What all neural models share: an input layer, a context layer, and a saved form."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from encoderlab import files
from encoderlab.config.schema import Precision
from encoderlab.models.base import DESCRIPTION, WEIGHTS
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn import batching, context_layers, input_layers
from encoderlab.nn.devices import Device
from encoderlab.nn.fast_cpu import kernels, threads
from encoderlab.nn.micro_batches import MicroBatcher
from encoderlab.nn.windowing import Floats, Integers, Vocabulary, Window, WindowedText, Windower
from encoderlab.text import units
from encoderlab.text.examples import Answer, Input, Prediction

ENCODER = "input.encoder."  # starts the names of a tuned transformer's weights


class Network(nn.Module, ABC):
    """A kind of task adds its output layer, its targets, its loss and its decoding."""

    TOKEN_LEVEL: ClassVar[bool] = False  # each unit gets an answer, and not the whole text

    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        super().__init__()
        self.description, self.device = description, device
        self._passes = MicroBatcher.for_predicting(device)
        self._windower, self.input = _input(description, device, self.TOKEN_LEVEL)
        self.dropout = nn.Dropout(dropout)
        layers = description.layers
        self.context = context_layers.CONTEXTS[layers.context](
            self.input.width, layers.hidden, dropout
        )

    @abstractmethod
    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        """Scores for each window, from (windows, units, width)."""

    @abstractmethod
    def targets_of(self, answer: Answer, text: WindowedText) -> list[Integers]:
        """What each window of the text should give."""

    @abstractmethod
    def loss(self, scores: Tensor, targets: Sequence[Integers], mask: Tensor) -> Tensor:
        """The negative log-likelihood, summed over windows."""

    @abstractmethod
    def decode(self, texts: Sequence[WindowedText]) -> list[Prediction]: ...

    @property
    def widest(self) -> int:
        """The most values that a layer holds for one unit."""
        return max(self.input.width, 2 * self.description.layers.hidden)

    def tokenize(self, questions: Sequence[Input]) -> list[WindowedText]:
        assert self._windower, "a network over cached features has no tokenizer"
        return [self._windower(question) for question in questions]

    def targets(self, answers: Sequence[Answer], texts: Sequence[WindowedText]) -> list[Integers]:
        """The targets of all of the training split's windows, or none if they teach nothing."""
        pairs = zip(answers, texts, strict=True)
        rows = [row for answer, text in pairs for row in self.targets_of(answer, text)]
        return rows if any((row > 0).any() for row in rows) else []

    def forward(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """Scores, and the mask of real units."""
        mask = input_layers.mask([len(window.anchors) for window in windows], self.device)
        vectors = self.dropout(self.input(windows))
        if self.device.is_gpu:  # under any autocast, cuDNN would run an LSTM in fp16
            with self.device.autocast("fp32"):
                return self.head(self.context(vectors.float(), mask), mask), mask
        return self.head(self.context(vectors, mask), mask), mask

    def forward_loss(
        self, windows: Sequence[Window], targets: Sequence[Integers], precision: Precision = "fp32"
    ) -> Tensor:
        scores, mask = self.training_scores(windows, precision)
        return self.loss(scores, targets, mask)

    def training_scores(
        self, windows: Sequence[Window], precision: Precision
    ) -> tuple[Tensor, Tensor]:
        with self.device.autocast(precision), kernels.training(self.device):
            found: tuple[Tensor, Tensor] = self(windows)
        return found

    def examples(self, windows: Sequence[Window]) -> list[range]:
        """Return the runs of windows that each have one loss. A batch is made of these."""
        return [range(at, at + 1) for at in range(len(windows))]

    def losses(
        self,
        windows: Sequence[Window],
        targets: Sequence[Integers],
        precision: Precision,
        positions: int,
    ) -> Iterator[tuple[Tensor, bool]]:
        """Yield what to take the gradients of, and whether each adds to the loss that is reported.

        The windows fit into `positions`, unless they are those of a single example.
        """
        yield self.forward_loss(windows, targets, precision), True

    def predict(self, questions: Sequence[Input]) -> list[Prediction]:
        return self.predict_tokenized(self.tokenize(questions))

    def predict_tokenized(self, texts: Sequence[WindowedText]) -> list[Prediction]:
        return [
            guess.model_copy(update={"truncated": True}) if text.truncated else guess
            for text, guess in zip(texts, self.decode(texts), strict=True)
        ]

    def scores(self, texts: Sequence[WindowedText]) -> dict[Window, Floats]:
        self.eval()
        batches = list(self.input.passes(texts))[::-1]  # so no thread is left with a long one
        score = partial(self._passes.map, self._scored)
        with self.device.settings():
            if len(batches) == 1:  # one text gets every thread
                return score(batches[0])
            scored = threads.side_by_side(self.device, score, batches)
            return {window: rows for batch in scored for window, rows in batch.items()}

    @torch.no_grad()
    def _scored(self, batch: list[Window]) -> Floats:
        return np.array(self(batch)[0].numpy(force=True))

    def by_unit(
        self, texts: Sequence[WindowedText], budget: int
    ) -> Iterator[tuple[list[int], Floats, Integers]]:
        """Batches of the texts that have units: their indices, padded scores and lengths."""
        by_window = self.scores(texts)
        scores = [
            np.concatenate([by_window[w][w.owned] for w in text.windows] or [np.empty(0)])
            for text in texts
        ]
        return batching.padded_batches(scores, budget)

    def save(self, folder: Path) -> None:
        weights = {name: value.cpu().contiguous() for name, value in self._stored().items()}
        with files.replacing_with_usual_mode(folder / WEIGHTS) as scratch:
            safetensors.torch.save_file(weights, scratch)
        self.description.write(folder / DESCRIPTION)

    def restore(self, folder: Path) -> None:
        stored = self._stored()
        # These are the model's own tensors, so an alias keeps what its first name was given.
        others = {name: v for name, v in self.state_dict().items() if name not in stored}
        self.load_state_dict(others | safetensors.torch.load_file(folder / WEIGHTS))

    def _stored(self) -> dict[str, Tensor]:
        """A weight with several names, as T5's embeddings have, is stored under the first."""
        every = dict(self.named_parameters(remove_duplicate=False))
        aliases = every.keys() - dict(self.named_parameters()).keys()
        return {
            name: value
            for name, value in self.state_dict().items()
            if name not in aliases and not (self.description.bundled and name.startswith(ENCODER))
        }


def _input(
    config: NetworkConfig, device: Device, token_level: bool
) -> tuple[Windower | None, input_layers.InputLayer]:
    """Build the input layer, and what cuts texts into windows for it."""
    reading = config.reading
    if table := config.table:
        by_word = config.input == "vectors"
        segment = units.word_splitter(reading.language) if by_word else units.characters
        fixed = len(table.entries) + 1 - table.learned
        windower = Windower(Vocabulary(segment, table.entries), reading, token_level)
        return windower, input_layers.EmbeddingInput(table.learned, fixed, table.width, device)
    if config.feature_width:
        return None, input_layers.FrozenEncoder(None, config.feature_width, device)

    from encoderlab.nn.encoders.transformer import Transformer  # transformers is slow to import

    assert config.checkpoint
    classes = config.choices.outputs if config.choices and config.own_head else 0
    settings = config.checkpoint, reading, config.conventions, device, config.precision
    transformer = Transformer(*settings, token_level, classes, config.bundled)
    if config.layers.frozen:
        return transformer.windower, input_layers.FrozenEncoder(
            transformer, transformer.width, device
        )
    layer = input_layers.EncoderWithHead if classes else input_layers.TunedEncoder
    return transformer.windower, layer(transformer)
