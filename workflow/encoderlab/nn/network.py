"""Every neural model has an input layer and a context layer, and is saved in the same way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from encoderlab import files
from encoderlab.config.schema import Precision
from encoderlab.encoders import framing, windowers
from encoderlab.encoders.windowing import (
    Floats,
    Integers,
    Tokenize,
    Window,
    WindowedText,
    keep_vectors,
)
from encoderlab.models.base import DESCRIPTION, PAIR, WEIGHTS, DevChoices
from encoderlab.models.decoding.base import AnswerCheck, Decoder, Logits
from encoderlab.models.decoding.selection import DECODING_WEIGHTS, decoder_for
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn import context_layers, input_layers
from encoderlab.nn.devices import Device
from encoderlab.nn.fast_cpu import kernels, threads
from encoderlab.nn.micro_batches import MicroBatcher
from encoderlab.nn.probe.input_layer import ProbeInput
from encoderlab.text.examples import Answer, Input, Prediction, chunks

ENCODER = "input.encoder."  # starts the names of a tuned transformer's weights

T = TypeVar("T")


class Network(nn.Module, ABC):
    """Each kind of task subclasses this network, adding its head, targets and loss."""

    TOKEN_LEVEL: ClassVar[bool] = False  # each unit gets an answer, and not the whole text
    gives_marginals = False  # If so, an answer for each unit lists its likely alternatives too.

    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        super().__init__()
        self.description, self.device = description, device
        self._passes = MicroBatcher(device)
        self._tokenize, self.input = _input(description, device, self.TOKEN_LEVEL)
        self.dropout = nn.Dropout(dropout)
        context = context_layers.CONTEXTS[description.layers.context]
        self.context = context(self.input.width, description.layers.hidden, dropout)

    @abstractmethod
    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return each window's logits, from states of shape (windows, units, width)."""

    @abstractmethod
    def targets_of(self, answer: Answer, text: WindowedText) -> list[Integers]:
        """Return the training target of each of the text's windows."""

    @abstractmethod
    def loss(self, scores: Tensor, targets: Sequence[Integers], mask: Tensor) -> Tensor:
        """Return the negative log-likelihood, summed over windows."""

    @property
    def widest(self) -> int:
        """Return the most values that any layer holds for one unit."""
        return max(self.input.width, 2 * self.description.layers.hidden)

    def parameter_count(self) -> int:
        """Return the number of weights that predict, frozen ones too. Tied ones count once."""
        return sum(weight.numel() for weight in [*self.parameters(), *self.input.frozen_weights()])

    def head_weights(self) -> list[Tensor]:
        """Return the weights outside the tuned transformer, which no pretraining has set."""
        assert isinstance(self.input, input_layers.EncoderWithHead)
        pretrained = set(self.input.encoder.base_model.parameters())
        return [weight for weight in self.parameters() if weight not in pretrained]

    def tokenize(self, inputs: Sequence[Input]) -> list[WindowedText]:
        assert self._tokenize, "a network over cached features has no tokenizer"
        return [text for chunk in chunks(inputs) for text in self._tokenize(chunk)]

    def targets(self, answers: Sequence[Answer], texts: Sequence[WindowedText]) -> list[Integers]:
        """Return the targets of all training windows, or [] if there is nothing to learn."""
        pairs = zip(answers, texts, strict=True)
        rows = [row for answer, text in pairs for row in self.targets_of(answer, text)]
        return rows if any((row > 0).any() for row in rows) else []

    def start_from(self, targets: Sequence[Integers]) -> None:
        """Set any first weights that follow from the training targets."""

    def decoder(self) -> Decoder:
        """Return what turns this network's logits into predictions, with its present weights."""
        return decoder_for(self.description, self.decoding_weights(), self.gives_marginals)

    def decoding_weights(self) -> dict[str, Floats]:
        every = [*self.named_parameters(), *self.named_buffers(recurse=False)]
        return {x: own.numpy(force=True) for x, own in every if x.startswith(DECODING_WEIGHTS)}

    def share_encoder_of(self, other: "Network") -> None:
        """Read the frozen encoder of another network, so that only one is loaded."""
        self.input.transformer = other.input.transformer

    def give_features(self, texts: Sequence[WindowedText]) -> None:
        """Give each window the output of the frozen encoder, for all networks that share it."""
        assert isinstance(self.input, input_layers.FrozenEncoder)
        self.input.encode(texts)

    def choose_thresholds(
        self, texts: Sequence[WindowedText], logits: Logits, answers: Sequence[Answer], metric: str
    ) -> None:
        """Choose on dev, after an epoch, any thresholds with which this metric is best."""

    def calibrate(
        self, texts: Sequence[WindowedText], logits: Logits, are_right: AnswerCheck
    ) -> list[Prediction]:
        """Calibrate the confidences on held-out texts, and return their predictions."""
        decoder = self.decoder()
        decoder.calibrate(texts, logits, are_right)
        self.sharpen(decoder.sharpness)
        return decoder.decode(texts, logits)

    def sharpen(self, sharpness: float) -> None:
        self.description = self.description.model_copy(update={"sharpness": sharpness})

    def dev_choices(self) -> DevChoices:
        return self.description.dev_choices()

    def adopt(self, choices: DevChoices) -> None:
        """Decode with what dev chose for other models, such as those of the folds."""
        self.description = self.description.with_choices(choices)

    def forward(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """Return the logits, and the mask that is false on padding."""
        return self._through(self.head, windows)

    def _through(
        self, head: Callable[[Tensor, Tensor], T], windows: Sequence[Window]
    ) -> tuple[T, Tensor]:
        mask = self.device.send(framing.unit_mask(windows))
        vectors = self.dropout(self.input(windows))
        if self.device.is_gpu:  # under any autocast, cuDNN would run an LSTM in fp16
            with self.device.autocast("fp32"):
                return head(self.context(vectors.float(), mask), mask), mask
        return head(self.context(vectors, mask), mask), mask

    def outputs(self, states: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """Return what predicting needs: the logits, and then any vector of each window."""
        return (self.head(states, mask),)

    def forward_loss(
        self, windows: Sequence[Window], targets: Sequence[Integers], precision: Precision = "fp32"
    ) -> Tensor:
        scores, mask = self.training_scores(windows, precision)
        return self.loss(scores, targets, mask)

    def training_scores(self, windows: Sequence[Window], precision: Precision) -> list[Tensor]:
        """Return the logits and the mask, from a forward pass in the precision of training."""
        with self.device.autocast(precision), kernels.training(self.device):
            return list(self(windows))

    def examples(self, windows: Sequence[Window]) -> list[range]:
        """Return the range of window indices of each training example; by default, one window."""
        return [range(at, at + 1) for at in range(len(windows))]

    def losses(
        self, windows: list[Window], targets: list[Integers], precision: Precision, positions: int
    ) -> Iterator[tuple[Tensor, bool]]:
        """Yield each loss to backpropagate, and whether it adds to the loss that is reported.

        The windows fit into `positions`, unless they are those of a single example.
        """
        yield self.forward_loss(windows, targets, precision), True

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        return self.predict_tokenized(self.tokenize(inputs))

    def predict_tokenized(self, texts: Sequence[WindowedText]) -> list[Prediction]:
        return self.decoder().predict(texts, self.scores(texts))

    def scores(self, texts: Sequence[WindowedText]) -> Logits:
        """Return the logits of each of the texts' windows, without dropout or gradients."""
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
        outputs, _ = self._through(self.outputs, batch)
        return keep_vectors(batch, [np.array(own.numpy(force=True)) for own in outputs])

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
        """Return the weights to save. A tied weight, as in T5, is saved under its first name."""
        every = dict(self.named_parameters(remove_duplicate=False))
        aliases = every.keys() - dict(self.named_parameters()).keys()
        return {
            name: value
            for name, value in self.state_dict().items()
            if name not in aliases and not (self.description.bundled and name.startswith(ENCODER))
        }


def _input(
    config: NetworkConfig, device: Device, token_level: bool
) -> tuple[Tokenize | None, input_layers.InputLayer]:
    """Build the input layer, and the function that tokenizes texts for it."""
    reading = config.reading
    if table := config.table:
        fixed = len(table.entries) + 1 - table.learned
        windower = windowers.of_table(
            table.entries, config.input == "vectors", reading, token_level
        )
        return windower.each, input_layers.EmbeddingInput(table.learned, fixed, table.width, device)
    if config.feature_width:
        return None, input_layers.FrozenEncoder(None, config.feature_width, device)

    from encoderlab.nn.pretrained.transformer import Transformer  # transformers is slow to import

    assert config.checkpoint
    classes = config.outputs if config.own_head else 0
    settings = config.checkpoint, reading, config.conventions, device, config.precision
    encoder = Transformer(*settings, token_level, classes, config.bundled, config.depth)
    if config.probe:
        has_pairs = config.roles == PAIR
        tokenize = partial(windowers.for_probe, encoder.windower, has_pairs)
        return tokenize, ProbeInput(encoder, config.layers.frozen, has_pairs)
    if config.layers.frozen:
        return encoder.windower.each, input_layers.FrozenEncoder(encoder, encoder.width, device)
    layer = input_layers.EncoderWithHead if classes else input_layers.TunedEncoder
    return encoder.windower.each, layer(encoder)
