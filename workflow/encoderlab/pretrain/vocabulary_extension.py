"""Learning more entries for a tokenizer. They go after the old ones, so no old id moves.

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
    """`words` are counted as the base's pre-tokenizer cuts them."""
    pieces = {word: [token.id for token in base.model.tokenize(word)] for word in words}
    if model["type"] != "BPE":
        _add_words(model, base, words, pieces, entries)
    elif model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"):
        raise InputError("a BPE that marks its subwords cannot learn entries. Remove 'entries'.")
    else:
        _add_merges(model, base, words, pieces, entries)


def _add_merges(
    model: Model, base: Tokenizer, words: Counter[str], pieces: dict[str, list[int]], entries: int
) -> None:
    """BPE training goes on from where the base stopped, with each old token as one symbol.

    A word is cut at an unknown token, since an entry with that would match any unknown character.
    """
    unknown = base.token_to_id(model["unk_token"]) if model.get("unk_token") else None
    spelled: Counter[str] = Counter()
    for word, ids in pieces.items():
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


def _add_words(
    model: Model, base: Tokenizer, words: Counter[str], pieces: dict[str, list[int]], entries: int
) -> None:
    """For WordPiece and Unigram: the whole words that save most tokens, or that were unknown."""
    unknown = (
        model["unk_id"] if model["type"] == "Unigram" else base.token_to_id(model["unk_token"])
    )
    gains = {
        word: count * (len(pieces[word]) - 1 + (unknown in pieces[word]))
        for word, count in words.items()
        if count >= MIN_COUNT and base.token_to_id(word) is None
    }
    total = words.total()
    for word in sorted(gains, key=lambda word: (-gains[word], word))[:entries]:
        append(model, word, math.log(words[word] / total))
