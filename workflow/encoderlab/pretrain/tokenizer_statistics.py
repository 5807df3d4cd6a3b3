"""Measure how well a tokenizer suits some passages."""

import re
from collections.abc import Iterable
from typing import Any

import regex

from encoderlab.corpora.words import batches
from encoderlab.runs.pretraining import TokenizerStatistics

# A word stands between spaces. In a script without them, each character counts as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?=[{_UNSPACED}])\X|[^\s{_UNSPACED}]+")
_SPACE = re.compile(r"\s+")


def measure(tokenizer: Any, passages: Iterable[str]) -> TokenizerStatistics:
    """Count tokens, unknown tokens, and the passages that decoding gives back apart from spaces."""
    tokens = unknown = words = intact = count = 0
    for batch in batches(passages):
        rows = tokenizer(batch, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        for passage, ids in zip(batch, rows, strict=True):
            decoded = tokenizer.decode(ids, clean_up_tokenization_spaces=False)
            intact += _SPACE.sub("", decoded) == _SPACE.sub("", passage)
            tokens, unknown = tokens + len(ids), unknown + ids.count(tokenizer.unk_token_id)
            words, count = words + len(_WORD.findall(passage)), count + 1
    return TokenizerStatistics(
        entries=len(tokenizer),
        tokens_per_word=round(tokens / words, 3) if words else None,
        unknown_share=unknown / tokens if tokens else None,
        round_trip_share=intact / count if count else None,
    )
