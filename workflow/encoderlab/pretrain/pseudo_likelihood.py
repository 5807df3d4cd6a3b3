"""Score texts with a masked language model, in a unit that does not depend on its tokenizer.

Each token is predicted with itself and the rest of its word masked, as Kauf and Ivanova (2023)
propose. Otherwise a word's other pieces would give it away, and more pieces would look better.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from encoderlab.corpora.words import Words
from encoderlab.downloads import hub_models
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.templates import Template
from encoderlab.nn import devices
from encoderlab.nn.pretrained.loading import load_strict, max_length
from encoderlab.pretrain.blocks import MaskedBatch
from encoderlab.pretrain.masked_loss import MaskedLoss
from encoderlab.pretrain.packing import encoder_tokenizer

TOKENS_PER_PASS = 4096
BITS_PER_UNKNOWN_BYTE = 8  # An unknown token is easy to predict, and says nothing of its text.


@torch.no_grad()
def bits_per_byte(encoder: EncoderFiles, texts: Sequence[str]) -> tuple[float, Any]:
    """Return the negative pseudo-log-likelihood for each byte of UTF-8, and the tokenizer."""
    tokenizer, device = encoder_tokenizer(encoder), devices.find()
    model = load_strict(transformers.AutoModelForMaskedLM, hub_models.folder_of(encoder), encoder)
    loss, bits = MaskedLoss(model).to(device.place).eval(), 0.0
    for text in texts:
        found = tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        ids, offsets = np.array(found["input_ids"], np.int64), found["offset_mapping"]
        unknown = (offsets[at] for at in np.flatnonzero(ids == tokenizer.unk_token_id))
        bits += BITS_PER_UNKNOWN_BYTE * sum(len(text[a:b].encode()) for a, b in unknown)
        words = _word_of_each_token(text, offsets)
        for inputs, originals, chosen in _passes(ids, words, tokenizer, max_length(model)):
            arrays = inputs, np.flatnonzero(chosen), originals[chosen]
            bits += float(loss(*map(device.send, arrays))) / math.log(2)
    return bits / sum(len(text.encode()) for text in texts), tokenizer


def _word_of_each_token(text: str, offsets: Sequence[tuple[int, int]]) -> np.ndarray:
    """Number the words by the text alone, since tokenizers differ in what they take for one."""
    return np.diff(Words([text[:end] for _, end in offsets]).word_offsets)


def _passes(ids: np.ndarray, words: np.ndarray, tokenizer: Any, most: int) -> Iterator[MaskedBatch]:
    """Yield a row for each known token. A text that is too long is read in equal windows."""
    before, _, after, _ = Template.of(tokenizer)
    windows = math.ceil(len(ids) / (most - len(before) - len(after)))
    for window in np.array_split(np.arange(len(ids)), windows) if windows else []:
        own, place = words[window], np.arange(len(window))
        targets = place[ids[window] != tokenizer.unk_token_id, None]
        margins = (0, 0), (len(before), len(after))
        masked = np.pad((own == own[targets]) & (place >= targets), margins)
        chosen = np.pad(place == targets, margins)
        row = np.concatenate([before, ids[window], after]).astype(np.int64)
        originals, size = np.broadcast_to(row, chosen.shape), max(1, TOKENS_PER_PASS // len(row))
        inputs = np.where(masked, tokenizer.mask_token_id, originals)
        for start in range(0, len(targets), size):
            rows = slice(start, start + size)
            yield MaskedBatch(inputs[rows], originals[rows], chosen[rows])
