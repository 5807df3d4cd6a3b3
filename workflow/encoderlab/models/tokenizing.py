"""A checkpoint's tokenizer, and the special tokens that it puts around a text."""

import json
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import transformers

from encoderlab.errors import InputError
from encoderlab.models.cutting import Cutter, Subwords, Tokenizer, WordByWord
from encoderlab.plan.model_jobs import Reading
from encoderlab.text import rdrsegmenter, segmented
from encoderlab.text.units import smallest_units_of

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def unusable(name: object, reason: str) -> InputError:
    return InputError(
        f"The encoder {name} does not load whole: {reason}. Name a complete "
        "checkpoint, with its tokenizer, that transformers loads without remote code."
    )


def load(kind: Any, folder: Path, name: object, **options: Any) -> Any:
    try:
        return kind.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # each weight and tokenizer format raises its own kind
        raise unusable(name, str(error).strip().partition("\n")[0]) from error


def load_tokenizer(folder: Path, name: object) -> Any:
    """A byte-level BPE is taken as its file has it, whatever class the config names.

    BamiBERT's names XLM-R's class, which would rebuild it as another model.
    """
    path = folder / "tokenizer.json"
    decoder = json.loads(path.read_bytes()).get("decoder") if path.is_file() else None
    tokenizer = None
    if decoder and decoder["type"] == "ByteLevel":
        tokenizer = load(transformers.PreTrainedTokenizerFast, folder, name)
    # Older checkpoints leave their special tokens to the class.
    if tokenizer is None or not tokenizer.all_special_ids:
        tokenizer = load(transformers.AutoTokenizer, folder, name)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise unusable(name, "it has no tokenizer")
    return tokenizer


class Template(NamedTuple):
    """The special tokens before, between and after the texts of a pair."""

    before: list[int]
    between: list[int]
    after: list[int]
    typed: bool  # whether the second text has a token type of its own

    @classmethod
    def of(cls, tokenizer: Any) -> "Template":
        probe = tokenizer("a", "a", return_special_tokens_mask=True)
        marked = zip(probe["input_ids"], probe["special_tokens_mask"], strict=True)
        runs = [(special, [i for i, _ in run]) for special, run in groupby(marked, lambda x: x[1])]
        before = runs.pop(0)[1] if runs[0][0] else []
        after = runs.pop()[1] if runs[-1][0] else []
        between = next((ids for special, ids in runs if special), [])
        return cls(before, between, after, any(probe.get("token_type_ids", [])))


def cutter_for(tokenizer: Any, reading: Reading) -> Cutter:
    segment = smallest_units_of(reading.language)
    tokens: Tokenizer
    if reading.keeps_words:
        tokens = WordByWord(
            lambda text: segment(segmented.spaced(text)), segmented.words, tokenizer
        )
    elif reading.segmenter or not tokenizer.is_fast:
        tokens = WordByWord(
            segment, rdrsegmenter.words if reading.segmenter else segment, tokenizer
        )
    else:
        tokens = Subwords(segment, tokenizer)
    return Cutter(tokens, reading, Template.of(tokenizer).between)
