"""A pretrained transformer with its tokenizer."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from encoderlab.catalogue.entries import Precision
from encoderlab.errors import InputError
from encoderlab.models import devices, hub
from encoderlab.models.cutting import Floats, Window
from encoderlab.plan.model_jobs import Checkpoint, Reading

TOKENS_PER_BATCH = 1024
FEATURE_TYPE = np.float16

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


class Transformer:
    """The weights load on first use, which a trial on cached features never reaches."""

    def __init__(self, checkpoint: Checkpoint, reading: Reading) -> None:
        self._checkpoint, self._seq_len = checkpoint, reading.window
        self._folder = hub.folder_of(checkpoint)
        self._config = self._load(transformers.AutoConfig)
        self.width: int = self._config.hidden_size
        self.tokenizer = self._load(transformers.AutoTokenizer)
        if not self.tokenizer.is_fast or len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise self._unusable("it has no tokenizer that gives offsets")
        probe = self.tokenizer("a", return_special_tokens_mask=True)
        ids, special = probe["input_ids"], probe["special_tokens_mask"]
        self._before: list[int] = ids[: special.index(0)]
        self._after: list[int] = ids[len(ids) - special[::-1].index(0) :]

    @cached_property
    def network(self) -> nn.Module:
        network, report = self._load(
            transformers.AutoModel, dtype=torch.float32, output_loading_info=True
        )
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise self._unusable(
                f"{len(missing)} of its weights, such as {missing[0]}, would be random"
            )
        if len(self.tokenizer) > network.get_input_embeddings().num_embeddings:
            raise self._unusable("its tokenizer has more entries than it has embeddings")
        self._check_length(network)
        if hasattr(network, "pooler"):
            network.pooler = None
        module: nn.Module = network.to(devices.device())
        return module

    def states(self, windows: Sequence[Window]) -> Tensor:
        """The last layer as (windows, tokens, width), from each window's first own token."""
        rows = [torch.tensor([*self._before, *w.ids.tolist(), *self._after]) for w in windows]
        padding = self.tokenizer.pad_token_id or 0
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
        device = devices.device()
        output = self.network(input_ids=ids.to(device), attention_mask=mask.long().to(device))
        states: Tensor = output.last_hidden_state
        return states[:, len(self._before) : ids.shape[1] - len(self._after)]

    def features(self, batch: Sequence[Window], precision: Precision) -> Floats:
        """A frozen encoder's output for one of `equal_batches`, as it is stored."""
        self.network.eval()
        with torch.no_grad(), devices.autocast(precision):
            states = self.states(batch).to(torch.float16)
        if not states.isfinite().all():
            raise self._unusable("its output is not finite in 16 bits")
        return states.cpu().numpy()

    def _check_length(self, network: Any) -> None:
        if not (positions := getattr(self._config, "max_position_embeddings", None)):
            return
        table = getattr(getattr(network, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1  # RoBERTa counts positions from after its padding id
        if self._seq_len > (limit := positions - len(self._before) - len(self._after)):
            raise InputError(
                f"seq_len {self._seq_len} is more than {self._checkpoint} can see. "
                f"Set the table's 'seq_lens' to at most {limit}."
            )

    def _load(self, auto: Any, **options: Any) -> Any:
        try:
            return auto.from_pretrained(self._folder, trust_remote_code=False, **options)
        except Exception as error:  # each weight and tokenizer format raises its own kind
            raise self._unusable(str(error).strip().partition("\n")[0]) from error

    def _unusable(self, reason: str) -> InputError:
        return InputError(
            f"The encoder {self._checkpoint} does not load whole: {reason}. Name a complete "
            "checkpoint, with its tokenizer, that transformers loads without remote code."
        )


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
