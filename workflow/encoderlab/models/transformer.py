"""A pretrained transformer with its tokenizer."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from encoderlab.catalogue.entries import Precision
from encoderlab.errors import InputError
from encoderlab.models import devices, hub
from encoderlab.models.cutting import Cutter, Floats, Subwords, Window, WordByWord
from encoderlab.models.tokenizing import Template, load, load_tokenizer, unusable
from encoderlab.plan.model_jobs import Checkpoint, Reading
from encoderlab.text import rdrsegmenter
from encoderlab.text.units import smallest_units_of

TOKENS_PER_BATCH = 1024
FEATURE_TYPE = np.float16


class Transformer:
    """The weights load on first use, which a trial on cached features never reaches."""

    def __init__(self, checkpoint: Checkpoint, reading: Reading) -> None:
        self._checkpoint, self._reading = checkpoint, reading
        self._folder = hub.folder_of(checkpoint)
        self._config = load(transformers.AutoConfig, self._folder, checkpoint)
        self.width: int = self._config.hidden_size
        self._tokenizer = tokenizer = load_tokenizer(self._folder, checkpoint)
        self._template = Template.of(tokenizer)
        self.marks = {*self._template.before, *self._template.after}  # ids around every window
        segment = smallest_units_of(reading.language)
        words = rdrsegmenter.words if reading.segmenter else segment
        whole = tokenizer.is_fast and not reading.segmenter
        tokens = Subwords(segment, tokenizer) if whole else WordByWord(segment, words, tokenizer)
        self.cutter = Cutter(tokens, reading, self._template.between)

    @cached_property
    def network(self) -> nn.Module:
        network = load_whole(transformers.AutoModel, self._folder, self._checkpoint)
        if len(self._tokenizer) > network.get_input_embeddings().num_embeddings:
            raise unusable(self._checkpoint, "its tokenizer has more entries than embeddings")
        before, between, after, _ = self._template
        special = len(before + after) + (len(between) if self._reading.kind != "spans" else 0)
        if self._reading.window > (limit := positions(network) - special):
            raise InputError(
                f"seq_len {self._reading.window} is more than {self._checkpoint} can see. "
                f"Set the table's 'seq_lens' to at most {limit}."
            )
        if hasattr(network, "pooler"):
            network.pooler = None
        module: nn.Module = network.to(devices.device())
        return module

    def states(self, windows: Sequence[Window]) -> Tensor:
        """The last layer as (windows, tokens, width), from each window's first own token."""
        before, _, after, typed = self._template
        rows = [torch.tensor([*before, *window.ids.tolist(), *after]) for window in windows]
        padding = self._tokenizer.pad_token_id or 0
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        steps = torch.arange(ids.shape[1])
        batch = {"input_ids": ids, "attention_mask": steps < torch.tensor([[len(r)] for r in rows])}
        if typed and getattr(self._config, "type_vocab_size", 0) > 1:
            seconds = [[len(before) + w.second if w.second else len(steps)] for w in windows]
            batch["token_type_ids"] = steps >= torch.tensor(seconds)
        output = self.network(**{k: v.to(devices.device(), torch.long) for k, v in batch.items()})
        states: Tensor = output.last_hidden_state
        return states[:, len(before) : ids.shape[1] - len(after)]

    def features(self, batch: Sequence[Window], precision: Precision) -> Floats:
        """A frozen encoder's output for one of `equal_batches`, as it is stored."""
        self.network.eval()
        with torch.no_grad(), devices.autocast(precision):
            states = self.states(batch).to(torch.float16)
        if not states.isfinite().all():
            raise unusable(self._checkpoint, "its output is not finite in 16 bits")
        return states.cpu().numpy()


def load_whole(kind: Any, folder: Path, name: object, **options: Any) -> Any:
    """A missing weight is an error, never a random one. No model here uses the pooler."""
    network, report = load(
        kind, folder, name, dtype=torch.float32, output_loading_info=True, **options
    )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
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


def equal_batches(windows: Sequence[Window]) -> list[list[Window]]:
    """Fixed batches without padding, which would cost time and, in bf16, change the output."""
    by_length = defaultdict(list)
    for window in windows:
        by_length[len(window.ids)].append(window)
    return [
        group[start : start + size]
        for length, group in sorted(by_length.items())
        for size in [max(1, TOKENS_PER_BATCH // length)]
        for start in range(0, len(group), size)
    ]
