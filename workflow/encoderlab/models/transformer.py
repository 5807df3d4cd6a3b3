"""A pretrained transformer with its tokenizer."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from transformers.models.auto import modeling_auto

from encoderlab.catalogue.entries import Precision
from encoderlab.errors import InputError
from encoderlab.models import batching, devices, hub, kernels
from encoderlab.models.cutting import Floats, Window
from encoderlab.models.tokenizing import Template, cutter_for, load, load_tokenizer, unusable
from encoderlab.plan.model_jobs import Checkpoint, Reading

TOKENS_PER_BATCH = {"cpu": 1024, "cuda": batching.TOKENS_PER_SHARD}

_LOADING = threading.Lock()  # transformers changes torch's defaults while it loads


class Transformer:
    """The weights load on first use, which a trial on cached features never reaches."""

    def __init__(
        self, checkpoint: Checkpoint, reading: Reading, precision: Precision, classes: int = 0
    ) -> None:
        """With `classes`, it has the head that transformers gives it for classifying."""
        self._checkpoint, self._reading, self._classes = checkpoint, reading, classes
        self._precision: Precision = precision
        self._folder = hub.folder_of(checkpoint)
        self._config = load(transformers.AutoConfig, self._folder, checkpoint)
        self.width: int = self._config.hidden_size
        self.tokenizer = load_tokenizer(self._folder, checkpoint)
        self._template = Template.of(self.tokenizer)
        self.marks = {*self._template.before, *self._template.after}  # ids around every window
        self.cutter = cutter_for(self.tokenizer, reading)
        self.expect_changes()

    @property
    def network(self) -> Any:
        with _LOADING:
            return self._network

    @cached_property
    def _network(self) -> Any:
        kind: Any = transformers.AutoModel
        if self._classes:
            kind = transformers.AutoModelForSequenceClassification
            self._config.num_labels = self._classes
        network = load_whole(
            kind, self._folder, self._checkpoint, new_head=bool(self._classes), config=self._config
        )
        if len(self.tokenizer) > network.get_input_embeddings().num_embeddings:
            raise unusable(self._checkpoint, "its tokenizer has more entries than embeddings")
        before, between, after, _ = self._template
        special = len(before + after) + (len(between) if self._reading.kind != "spans" else 0)
        if self._reading.window > (limit := positions(network) - special):
            raise InputError(
                f"seq_len {self._reading.window} is more than {self._checkpoint} can see. "
                f"Set the table's 'seq_lens' to at most {limit}."
            )
        if hasattr(network, "pooler") and not self._classes:
            network.pooler = None
        return network.to(devices.device())

    def outputs(self, windows: Sequence[Window]) -> Tensor:
        """The head's scores, or the last layer as (windows, tokens, width) without the marks."""
        before, _, after, typed = self._template
        rows = [torch.tensor([*before, *window.ids.tolist(), *after]) for window in windows]
        padding = self.tokenizer.pad_token_id or 0
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        steps = torch.arange(ids.shape[1])
        batch = {"input_ids": ids, "attention_mask": steps < torch.tensor([[len(r)] for r in rows])}
        if typed and getattr(self._config, "type_vocab_size", 0) > 1:
            seconds = [[len(before) + w.second if w.second else len(steps)] for w in windows]
            batch["token_type_ids"] = steps >= torch.tensor(seconds)
        output = self.network(**{k: v.to(devices.device(), torch.long) for k, v in batch.items()})
        own = slice(len(before), ids.shape[1] - len(after))
        found: Tensor = output.logits if self._classes else output.last_hidden_state[:, own]
        return found

    def expect_changes(self) -> None:
        """Forgets what `predicting` has prepared from the weights."""
        rounded = devices.effective(self._precision) == "bf16"
        self._kernels = kernels.inference() if rounded else nullcontext()

    @contextmanager
    def predicting(self) -> Iterator[None]:
        self.network.eval()
        with torch.no_grad(), devices.autocast(self._precision), self._kernels:
            yield

    def batches(self, shard: list[Window]) -> list[list[Window]]:
        tokens = TOKENS_PER_BATCH[devices.device().type]
        return batching.evenly(shard, tokens // len(shard[0].ids))

    def features(self, shard: list[Window]) -> Floats:
        """A frozen encoder's output for windows of one length, as it is stored."""
        with self.predicting():
            parts = [self.outputs(batch).half() for batch in self.batches(shard)]
        states = torch.cat(parts)
        if not states.sum(dtype=torch.float32).isfinite():
            raise unusable(self._checkpoint, "its output is not finite in 16 bits")
        return np.asarray(states.cpu())


def has_own_head(checkpoint: Checkpoint) -> bool:
    """Whether it is an encoder for which transformers has a classifier."""
    config = load(transformers.AutoConfig, hub.folder_of(checkpoint), checkpoint)
    return (
        config.model_type in modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
        and config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        and not config.is_encoder_decoder
    )


def load_whole(
    kind: Any, folder: Path, name: object, new_head: bool = False, **options: Any
) -> Any:
    """A missing weight is an error, never a random one. A pooler counts as part of a head."""
    options |= {"output_loading_info": True, "ignore_mismatched_sizes": new_head}
    network, report = load(kind, folder, name, dtype=torch.float32, **options)
    random = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    body = f"{network.base_model_prefix}." if new_head else ""
    if missing := sorted(key for key in random if key.startswith(body) and "pooler" not in key):
        raise unusable(
            name, f"{len(missing)} of its weights, such as {missing[0]}, would be random"
        )
    return network


def positions(network: Any) -> int:
    """How many tokens a network can see, special ones included."""
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)  # RoBERTa counts positions from after it
    total: int = getattr(network.config, "max_position_embeddings", None) or sys.maxsize
    return total if padding is None else total - int(padding) - 1
