"""Run a pretrained transformer on batches of windows."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Precision
from encoderlab.downloads import hub_models
from encoderlab.encoders import batching, tokenization
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.framing import Framing
from encoderlab.encoders.templates import Template
from encoderlab.encoders.tokenization import load, load_tokenizer, unusable
from encoderlab.encoders.windowing import Floats, Window, Windower
from encoderlab.errors import InputError, first_line, is_out_of_memory
from encoderlab.nn.devices import Device
from encoderlab.nn.fast_cpu import kernels
from encoderlab.nn.fast_gpu import graphs
from encoderlab.nn.pretrained import loading
from encoderlab.nn.pretrained.sentence_pooling import SentencePooling

CPU_TOKENS_PER_BATCH = 1024
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")

_LOADING = threading.Lock()  # transformers changes torch's defaults while it loads


class Transformer:
    """A transformer is an encoder's tokenizer and its network, which is loaded on first use."""

    def __init__(
        self,
        files: EncoderFiles,
        reading: InputSettings,
        conventions: Conventions,
        device: Device,
        precision: Precision,
        token_level: bool,
        classes: int = 0,
        exported: bool = False,
        depth: int | None = None,
    ) -> None:
        """Read an encoder's files. With `classes`, it gets transformers' own classification head.

        That head is new, unless the files are the model's own export. With `depth`, only so many
        of its first layers are loaded.
        """
        self._depth = depth
        self._has_new_head = bool(classes) and not exported
        self._files, self._reading, self._classes = files, reading, classes
        self.conventions, self.device = conventions, device
        self._precision: Precision = precision
        self.folder = hub_models.folder_of(files)
        self._config = load(transformers.AutoConfig, self.folder, files)
        if not (width := getattr(self._config, "hidden_size", None)):
            raise self._no_encoder("it is made of several models")
        if depth is not None:
            loading.keep_first_layers(self._config, depth, files)
        self.summed_width: int = width * getattr(self._config, "num_hidden_layers", 1)
        self.pooling = None
        if conventions.sentence:
            self.pooling = SentencePooling(conventions.sentence, self.folder, width, device)
        self.width: int = self.pooling.width if self.pooling else width
        self.tokenizer = load_tokenizer(self.folder, files, conventions)
        self._token_level = token_level
        self._by_prompt: dict[str, tuple[Windower, Framing]] = {}
        self.use_prompt(conventions.prompt)
        templates = self.framing.single, self.framing.pair
        self.special_tokens = {token for own in templates for token in [*own.before, *own.after]}
        self._graphs: graphs.TrainingGraphs | None = None
        self.expect_changes()

    def use_prompt(self, prompt: str) -> None:
        """Tokenize and pool the next texts with this prompt before them."""
        if prompt not in self._by_prompt:
            own = self.conventions.model_copy(update={"prompt": prompt})
            cutter = tokenization.windower_for(
                self.tokenizer, self._reading, own, self._token_level
            )
            self._by_prompt[prompt] = cutter, self._framing(own, cutter.leading)
        self.windower, self.framing = self._by_prompt[prompt]

    def _framing(self, conventions: Conventions, leading: int) -> Framing:
        tokenizer, unpooled = self.tokenizer, None
        pair, sentence = Template.of(tokenizer, pair=True), conventions.sentence
        if sentence and conventions.prompt and not sentence.pools_prompt:
            unpooled = len(tokenizer.encode(conventions.prompt, add_special_tokens=False))
        return Framing(
            gives="scores" if self._classes else "vector" if sentence else "tokens",
            single=Template.of(tokenizer) if conventions.single_template else pair,
            pair=pair,
            padding=tokenizer.pad_token_id or 0,
            has_types=pair.typed and getattr(self._config, "type_vocab_size", 0) > 1,
            leading=leading,
            unpooled_prompt=unpooled,
        )

    @property
    def network(self) -> Any:
        try:
            with _LOADING:
                return self._network
        except InputError as error:
            raise self._needs_a_layer() or error from error.__cause__

    @cached_property
    def _network(self) -> Any:
        config, source = self._config, (self.folder, self._files)
        if self._classes:
            kind = transformers.AutoModelForSequenceClassification
            config.num_labels, config.problem_type = self._classes, None
            network = loading.load_strict(kind, *source, self._has_new_head, config=config)
        else:
            network = loading.load_body(*source, config)
        try:
            rows = len(network.get_input_embeddings().weight)
        except (NotImplementedError, AttributeError):
            raise self._no_encoder("it has no table of token embeddings") from None
        if len(self.tokenizer) > rows:
            raise unusable(self._files, "its tokenizer has more entries than embeddings")
        single, pair = self.framing.single, self.framing.pair
        special = len(single.before + single.after)
        may_read_pairs = not (self.windower.token_level or self.conventions.searches)
        if self._reading.questions or may_read_pairs:
            special = max(special, len([*pair.before, *self.windower.between, *pair.after]))
        if self._reading.window > (limit := loading.max_length(network) - special):
            raise InputError(
                f"seq_len {self._reading.window} is more than {self._files} can see. "
                f"Lower it to at most {limit}. A config sets it in a table's 'seq_lens' or a "
                "task's 'seq_len'."
            )
        if hasattr(network, "pooler") and not self._classes:
            network.pooler = None
        if self.device.is_gpu:
            loading.use_sync_free_attention(network)
        return network.to(self.device.place)

    def check(self) -> None:
        """Refuse, before any work is done, a network that gives no vector for each token."""
        network, ids = self.network, np.full(min(8, self._reading.window), len(self.tokenizer) // 2)
        second = 1 if self._reading.questions else None
        windows = [Window(x, np.arange(len(x)), 0, slice(None), second) for x in (ids, ids[1:])]
        try:
            with torch.no_grad(), self.device.settings():
                network.eval()
                shape = self.outputs(windows).shape
        except Exception as error:  # each family fails in its own way
            if is_out_of_memory(error):
                raise
            raise self._no_encoder(f"it fails on a plain text ({first_line(error)})") from error
        if not self._classes and shape[1:] != (self.vectors_of(windows[0]), self.width):
            raise self._no_encoder("it does not give one vector of its width for each token")

    def _needs_a_layer(self) -> InputError | None:
        """Return the error for a student of depth 0, whose teacher shows that all else works."""
        problem = f"transformers cannot run the family '{self._config.model_type}' without layers"
        return InputError(f"{problem}. Give the student 'depth: 1'.") if self._depth == 0 else None

    def _no_encoder(self, reason: str) -> InputError:
        return self._needs_a_layer() or InputError(
            f"{self._files}, of the family '{self._config.model_type}', cannot serve as a "
            f"text encoder: {reason}. Name an encoder such as BERT, a T5, or a decoder of text."
        )

    @property
    def pooling_weights(self) -> list[Tensor]:
        return self.pooling.weights if self.pooling else []

    def vectors_of(self, window: Window) -> int:
        return self.framing.vectors_of(window)

    def outputs(self, windows: Sequence[Window], with_vector: bool = False) -> Tensor:
        """Return the head's scores, or else (windows, vectors, width).

        The vectors are those of the tokens without the special ones, or a sentence encoder's one.
        For questions, the leading special tokens have theirs too. `with_vector` appends the mean of
        the last layer to a head's scores.
        """
        framing, send = self.framing, self.device.send
        length = max(map(framing.length, windows))
        if (replayed := self._graphs_for(len(windows) * length)) is not None:
            length = min(graphs.padded_length(length), self._max_length)
        sent = send(inputs := framing.inputs(windows, length))
        output = (
            self.forward(self.network, sent, with_vector) if replayed is None else replayed(sent)
        )
        if self._classes:
            return output
        if self.pooling:
            return self.pooling(output, send(framing.pooled(windows, inputs)))[:, None]
        positions = framing.positions(windows)
        if (positions == positions[0]).all():
            return output[:, positions[0, 0] : positions[0, -1] + 1]
        return output.take_along_dim(send(positions)[..., None], dim=1)

    def forward(
        self, network: Callable[..., Any], inputs: Tensor, with_vector: bool = False
    ) -> Tensor:
        options = {"use_cache": False} if self.conventions.decoder else {}
        if reads_layers := (with_vector if self._classes else self._reading.upper_layers):
            options["output_hidden_states"] = True
        output = network(**dict(zip(_INPUTS, inputs, strict=False)), **options)
        found: Tensor = output.logits if self._classes else output.last_hidden_state
        if not reads_layers:
            return found
        layers, mask = output.hidden_states, inputs[1][..., None]
        if self._classes:
            return torch.cat([found.float(), (layers[-1].float() * mask).sum(1) / mask.sum(1)], 1)
        return torch.stack([own.float() for own in layers[(len(layers) + 1) // 2 :]]).mean(0)

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Replay small training passes from graphs inside the block, if the device has them."""
        if self.device.new_recorder and self._config.model_type in graphs.FAMILIES:
            recorder = self.device.new_recorder()
            self._graphs = graphs.TrainingGraphs(self.network, self.forward, recorder)
        try:
            yield
        finally:
            self.stop_replaying()

    def stop_replaying(self) -> bool:
        """Go on without graphs, and return whether any held memory."""
        held, self._graphs = bool(self._graphs), None
        return held

    def _graphs_for(self, tokens: int) -> graphs.TrainingGraphs | None:
        return self._graphs if torch.is_grad_enabled() and tokens <= graphs.MAX_TOKENS else None

    @cached_property
    def _max_length(self) -> int:
        return loading.max_length(self.network)

    def expect_changes(self) -> None:
        """Discard the packed weights that `predict` has cached, since training will change them."""
        is_bf16 = self.arithmetic == "bf16"
        self._kernels = kernels.inference(self.device) if is_bf16 else nullcontext()

    @torch.no_grad()
    def predict(self, windows: Sequence[Window], with_vector: bool = False) -> Tensor:
        """Return `outputs` without dropout. A network that overflows in fp16 goes on in fp32."""
        self.network.eval()
        with self.device.autocast(self._precision), self._kernels:
            found = self.outputs(windows, with_vector)
        if self.arithmetic == "fp16" and not found.isfinite().all():
            self._precision = "fp32"
            return self.predict(windows, with_vector)
        return found

    @property
    def arithmetic(self) -> str:
        return self.device.arithmetic(self._precision)

    def batches(self, group: list[Window]) -> list[list[Window]]:
        if self.device.is_gpu:
            return [group]
        return batching.split_evenly(group, CPU_TOKENS_PER_BATCH // len(group[0].ids))

    def features(self, group: list[Window]) -> Floats:
        """Return a frozen encoder's padded output for one group of shards, in 16-bit floats."""
        states = torch.cat([self.predict(batch).half() for batch in self.batches(group)])
        if not states.sum(dtype=torch.float32).isfinite():
            raise unusable(self._files, "its output is not finite in 16 bits")
        return np.asarray(states.cpu())
