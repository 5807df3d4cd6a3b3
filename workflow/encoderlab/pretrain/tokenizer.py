"""Extend a tokenizer, or train a byte-level BPE from scratch."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.pretrain import vocabulary_extension
from encoderlab.pretrain.tokenizer_statistics import measure
from encoderlab.runs.pretraining import TokenizerStatistics

MAX_CHARACTERS = 200_000_000  # that the pipeline gives a tokenizer, from all corpora together
MEASURED_EVERY = 20  # passages; those are not learned from
_BEFORE_SPACE = re.compile("(?<!▁)(?=▁)")
ROLES = {"<s>": "bos", "<pad>": "pad", "</s>": "eos", "<unk>": "unk", "<mask>": "mask"}

Passages = Callable[[], Iterator[str]]  # starts the corpus anew at each call


class TokenizerReport(Record):
    before: TokenizerStatistics | None
    after: TokenizerStatistics


def train_tokenizer(
    passages: Passages, base: Any, special: list[str], entries: int
) -> tuple[Any, TokenizerReport]:
    """Extend the tokenizer `base` by special tokens and learned entries, or train a new one."""
    if base is None:
        tokenizer = _from_scratch(passages, special, entries)
    else:
        tokenizer = _extended(passages, base, special, entries)
    before, after = (
        x and measure(x, _passages(passages, measured=True)) for x in (base, tokenizer)
    )
    return tokenizer, TokenizerReport(before=before, after=after)


@contextmanager
def saving_into(folder: Path) -> Iterator[Path]:
    """Yield a folder for `save_pretrained`, from which each file then moves here whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".tmp", ".", folder) as scratch:
        yield Path(scratch)
        for path in Path(scratch).iterdir():
            files.sync(path)
            path.replace(folder / path.name)


def with_special(backend: Tokenizer, special: list[str], roles: dict[str, Any]) -> Any:
    """Add special tokens and wrap the tokenizer for transformers, with each in its usual role."""
    backend.add_special_tokens([_added(token) for token in special])
    named = {token.lower().replace("[", "<").replace("]", ">"): token for token in special}
    new = {f"{ROLES[name]}_token": _added(token) for name, token in named.items() if name in ROLES}
    return PreTrainedTokenizerFast(tokenizer_object=backend, **roles | new)  # type: ignore[no-untyped-call]


def _added(token: str) -> AddedToken:
    """Return a special token. The mask token also takes in the space before it, as a word does."""
    return AddedToken(token, special=True, lstrip=token == "<mask>", normalized=False)


def _passages(passages: Passages, measured: bool) -> Iterator[str]:
    for index, passage in enumerate(passages(), 1):
        if (index % MEASURED_EVERY == 0) == measured:
            yield passage


def _from_scratch(passages: Passages, more: list[str], entries: int) -> Any:
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    special = list(dict.fromkeys([*ROLES, *more]))
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=len(special) + len(alphabet) + entries,
        min_frequency=vocabulary_extension.MIN_COUNT,
        special_tokens=[_added(token) for token in special],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    backend.train_from_iterator(_passages(passages, measured=False), trainer)
    backend.post_processor = processors.RobertaProcessing(
        ("</s>", special.index("</s>")), ("<s>", special.index("<s>")), add_prefix_space=False
    )
    return with_special(backend, special, {})


def _extended(passages: Passages, base: Any, special: list[str], entries: int) -> Any:
    if not base.is_fast:
        raise InputError("its base has no tokenizer.json. Name a base that has one.")
    backend, old = base.backend_tokenizer, base.get_vocab()
    stored = json.loads(backend.to_str())
    model = stored["model"]
    # Added tokens are numbered after the model's own, so they must join it before it grows.
    added = sorted((token for token in old if old[token] >= len(model["vocab"])), key=old.get)
    for token in [*added, *(token for token in special if token not in old)]:
        vocabulary_extension.append(model, token)
    if entries:
        vocabulary_extension.learn(model, backend, _words(passages, backend), entries)
    roles = {
        role: base.added_tokens_decoder.get(old[token], token)
        for role, token in base.special_tokens_map.items()
    }
    tokenizer = with_special(Tokenizer.from_str(json.dumps(stored)), special, roles)
    tokenizer.model_input_names = base.model_input_names
    tokenizer.init_kwargs["model_input_names"] = base.model_input_names
    if not old.items() <= tokenizer.get_vocab().items():
        raise InputError("the ids of its base have gaps, so they would move. Name another base.")
    return tokenizer


def _words(passages: Passages, backend: Tokenizer) -> Counter[str]:
    words: Counter[str] = Counter()
    pre_tokenizer = backend.pre_tokenizer or pre_tokenizers.Metaspace(prepend_scheme="never")
    for passage in _passages(passages, measured=False):
        text = backend.normalizer.normalize_str(passage) if backend.normalizer else passage
        pieces = (piece for piece, _ in pre_tokenizer.pre_tokenize_str(text))
        # A rebuilt SentencePiece model may leave the words of a passage together.
        words.update(word for piece in pieces for word in _BEFORE_SPACE.split(piece) if word)
    return words
