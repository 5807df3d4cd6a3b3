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

from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Precision
from encoderlab.downloads import hub_models
from encoderlab.errors import InputError, first_line, is_out_of_memory
from encoderlab.nn import batching
from encoderlab.nn.devices import Device
from encoderlab.nn.encoders import loading, tokenization
from encoderlab.nn.encoders.sentence_pooling import SentencePooling
from encoderlab.nn.encoders.tokenization import Template, load, load_tokenizer, unusable
from encoderlab.nn.fast_cpu import kernels
from encoderlab.nn.fast_gpu import graphs
from encoderlab.nn.windowing import Floats, Window

CPU_TOKENS_PER_BATCH = 1024
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")

_LOADING = threading.Lock()  # transformers changes torch's defaults while it loads


class Transformer:
    """A transformer is a checkpoint's tokenizer and its network, which is loaded on first use."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        reading: InputSettings,
        conventions: Conventions,
        device: Device,
        precision: Precision,
        token_level: bool,
        classes: int = 0,
        exported: bool = False,
    ) -> None:
        """Read a checkpoint. With `classes`, it gets transformers' own classification head.

        That head is new, unless the checkpoint is the model's own export.
        """
        self._has_new_head = bool(classes) and not exported
        self._checkpoint, self._reading, self._classes = checkpoint, reading, classes
        self.conventions, self.device = conventions, device
        self._precision: Precision = precision
        self.folder = hub_models.folder_of(checkpoint)
        self._config = load(transformers.AutoConfig, self.folder, checkpoint)
        if not (width := getattr(self._config, "hidden_size", None)):
            raise self._no_encoder("it is made of several models")
        self.summed_width: int = width * getattr(self._config, "num_hidden_layers", 1)
        self._pooling = None
        if conventions.sentence:
            self._pooling = SentencePooling(conventions.sentence, self.folder, width, device)
        self.width: int = self._pooling.width if self._pooling else width
        self.tokenizer = load_tokenizer(self.folder, checkpoint, conventions.exact_tokenizer)
        self._template = Template.of(self.tokenizer)
        self.special_tokens = {*self._template.before, *self._template.after}
        self.windower = tokenization.windower_for(self.tokenizer, reading, conventions, token_level)
        self._graphs: graphs.TrainingGraphs | None = None
        self.expect_changes()

    @property
    def network(self) -> Any:
        with _LOADING:
            return self._network

    @cached_property
    def _network(self) -> Any:
        config, kind = self._config, loading.auto_class(self._config)
        if self._classes:
            kind = transformers.AutoModelForSequenceClassification
            config.num_labels, config.problem_type = self._classes, None
        network = loading.load_strict(
            kind, self.folder, self._checkpoint, new_head=self._has_new_head, config=config
        )
        try:
            rows = len(network.get_input_embeddings().weight)
        except (NotImplementedError, AttributeError):
            raise self._no_encoder("it has no table of token embeddings") from None
        if len(self.tokenizer) > rows:
            raise unusable(self._checkpoint, "its tokenizer has more entries than embeddings")
        special = len(self._template.before + self._template.after)
        if self._reading.questions or not self.windower.token_level:
            special += len(self.windower.between)
        if self._reading.window > (limit := loading.max_length(network) - special):
            raise InputError(
                f"seq_len {self._reading.window} is more than {self._checkpoint} can see. "
                f"Set the table's 'seq_lens' to at most {limit}, and likewise any task's 'seq_len'."
            )
        if hasattr(network, "pooler") and not self._classes:
            network.pooler = None
        if self.device.is_gpu:
            loading.use_sync_free_attention(network)
        return network.to(self.device.place)

    def check(self) -> None:
        """Refuse, before any work is done, a network that gives no vector for each token."""
        network, ids = self.network, np.full(min(8, self._reading.window), len(self.tokenizer) // 2)
        windows = [Window(own, np.arange(len(own)), 0, slice(None)) for own in (ids, ids[1:])]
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

    def _no_encoder(self, reason: str) -> InputError:
        return InputError(
            f"{self._checkpoint}, of the family '{self._config.model_type}', cannot serve as a "
            f"text encoder: {reason}. Name an encoder such as BERT, a T5, or a decoder of text."
        )

    @property
    def pooling_weights(self) -> list[Tensor]:
        return self._pooling.weights if self._pooling else []

    def vectors_of(self, window: Window) -> int:
        return 1 if self._pooling else self.windower.leading + len(window.ids)

    def outputs(self, windows: Sequence[Window]) -> Tensor:
        """Return the head's scores, or else (windows, vectors, width).

        The vectors are those of the tokens without the special ones, or a sentence encoder's one.
        For questions, the leading special tokens have theirs too.
        """
        before, _, after, typed = self._template
        rows = [np.concatenate([before, w.ids, after]).astype(np.int64) for w in windows]
        ids = batching.pad_batch(rows)
        longest, replayed = ids.shape[1], self._graphs_for(ids.size)
        if replayed is not None:
            length = min(graphs.padded_length(longest), self._max_length)
            ids = np.pad(ids, [(0, 0), (0, length - longest)])
        steps = np.arange(ids.shape[1])
        real = steps < np.array([[len(row)] for row in rows])
        ids[~real] = self.tokenizer.pad_token_id or 0
        batch = [ids, real]
        if typed and getattr(self._config, "type_vocab_size", 0) > 1:
            seconds = [[len(before) + w.second if w.second else len(steps)] for w in windows]
            batch.append(steps >= np.array(seconds))
        sent = self.device.send(np.stack(batch))
        output = self._forward(self.network, sent) if replayed is None else replayed(sent)
        if self._classes:
            return output
        if self._pooling:
            pooled = self.device.send(real & (steps >= self._unpooled))
            return self._pooling(output, pooled)[:, None]
        return output[:, len(before) - self.windower.leading : longest - len(after)]

    def _forward(self, network: Callable[..., Any], inputs: Tensor) -> Tensor:
        unused = {"use_cache": False} if self.conventions.decoder else {}
        output = network(**dict(zip(_INPUTS, inputs, strict=False)), **unused)
        found: Tensor = output.logits if self._classes else output.last_hidden_state
        return found

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Replay small training passes from graphs inside the block, if the device has them."""
        if self.device.new_recorder and self._config.model_type in graphs.FAMILIES:
            recorder = self.device.new_recorder()
            self._graphs = graphs.TrainingGraphs(self.network, self._forward, recorder)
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

    @cached_property
    def _unpooled(self) -> int:
        """Return the number of tokens at a text's start that a sentence encoder leaves out."""
        sentence, prompt = self.conventions.sentence, self.conventions.prompt
        if not (sentence and prompt) or sentence.pools_prompt:
            return 0
        return len(self._template.before + self.tokenizer.encode(prompt, add_special_tokens=False))

    def expect_changes(self) -> None:
        """Discard the packed weights that `predict` has cached, since training will change them."""
        is_bf16 = self.arithmetic == "bf16"
        self._kernels = kernels.inference(self.device) if is_bf16 else nullcontext()

    @torch.no_grad()
    def predict(self, windows: Sequence[Window]) -> Tensor:
        """Return `outputs` without dropout. A network that overflows in fp16 goes on in fp32."""
        self.network.eval()
        with self.device.autocast(self._precision), self._kernels:
            found = self.outputs(windows)
        if self.arithmetic == "fp16" and not found.isfinite().all():
            self._precision = "fp32"
            return self.predict(windows)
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
            raise unusable(self._checkpoint, "its output is not finite in 16 bits")
        return np.asarray(states.cpu())
