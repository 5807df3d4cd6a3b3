"""Extend a tokenizer's vocabulary. New entries go after the old ones, so no old id changes.

Each function changes the "model" part of a tokenizer.json in place.
"""

import json
import math
from collections import Counter
from itertools import groupby
from typing import Any

from tokenizers import Tokenizer, models, trainers

from encoderlab.errors import InputError

_FIRST_SYMBOL = 0x10000  # ids become characters from here on, clear of the surrogates
MIN_COUNT = 2

Model = dict[str, Any]


def append(model: Model, entry: str, score: float = 0.0) -> None:
    if model["type"] == "Unigram":
        model["vocab"].append([entry, score])
    else:
        model["vocab"][entry] = len(model["vocab"])


def learn(model: Model, base: Tokenizer, words: Counter[str], entries: int) -> None:
    """Add up to `entries` entries, learned from counts of the base's pre-tokenized words."""
    if model["type"] != "BPE":
        _add_words(model, base, words, entries)
    elif model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"):
        raise InputError("a BPE that marks its subwords cannot learn entries. Remove 'entries'.")
    else:
        _add_merges(model, base, words, entries)


def _add_merges(model: Model, base: Tokenizer, words: Counter[str], entries: int) -> None:
    """Continue BPE training from the base's merges, treating each old token as one symbol.

    Words are split at unknown tokens, since an entry with one would match any unknown character.
    """
    unknown = base.token_to_id(model["unk_token"]) if model.get("unk_token") else None
    spelled: Counter[str] = Counter()
    for word in words:
        ids = [token.id for token in base.model.tokenize(word)]
        for is_unknown, run in groupby(ids, lambda piece: piece == unknown):
            if not is_unknown and len(symbols := [chr(_FIRST_SYMBOL + piece) for piece in run]) > 1:
                spelled["".join(symbols)] += words[word]
    learner = Tokenizer(models.BPE())
    alphabet = len(set().union(*spelled))
    # Some merges spell an entry that exists already, so more are learned than are needed.
    trainer = trainers.BpeTrainer(
        vocab_size=alphabet + 2 * entries, min_frequency=MIN_COUNT, show_progress=False
    )
    learner.train_from_iterator(spelled.elements(), trainer)
    size = len(model["vocab"]) + entries
    for merge in json.loads(learner.to_str())["model"]["merges"]:
        if len(model["vocab"]) == size:
            break
        left, right = (
            "".join(str(base.id_to_token(ord(symbol) - _FIRST_SYMBOL)) for symbol in side)
            for side in merge
        )
        model["merges"].append([left, right])
        if left + right not in model["vocab"]:
            append(model, left + right)


def _add_words(model: Model, base: Tokenizer, words: Counter[str], entries: int) -> None:
    """Add to a WordPiece or Unigram model the words that save most tokens or were unknown."""
    unknown = model["unk_id"] if "unk_id" in model else base.token_to_id(model["unk_token"])
    gains = {}
    for word, count in words.items():
        if count >= MIN_COUNT and base.token_to_id(word) is None:
            ids = [token.id for token in base.model.tokenize(word)]
            gains[word] = count * (len(ids) - 1 + (unknown in ids))
    total = words.total()
    for word in sorted(gains, key=lambda word: (-gains[word], word))[:entries]:
        append(model, word, math.log(words[word] / total))
