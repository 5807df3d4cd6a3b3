"""Load an encoder's tokenizer, and build the windower that prepares texts with it."""

import inspect
from pathlib import Path
from typing import Any

import transformers
from tokenizers import models, pre_tokenizers
from transformers.models.auto import tokenization_auto

from encoderlab.config.input_settings import InputSettings
from encoderlab.encoders import traits
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.templates import Template, complete_pair
from encoderlab.encoders.windowers import of_transformer
from encoderlab.encoders.windowing import Windower
from encoderlab.errors import InputError

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def unusable(name: object, reason: str) -> InputError:
    return InputError(
        f"The encoder {name} does not load whole: {reason}. Name a complete "
        "encoder, with its tokenizer, that transformers loads without remote code."
    )


def load(kind: Any, folder: Path, name: object, **options: Any) -> Any:
    try:
        return kind.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # each weight and tokenizer format raises its own kind
        raise unusable(name, str(error).strip().partition("\n")[0]) from error


def load_tokenizer(folder: Path, name: object, conventions: Conventions | None = None) -> Any:
    """Load the tokenizer as its files have it, where transformers would rebuild it otherwise.

    With the `conventions` of a saved model, it is loaded as it was when that model was trained.
    """
    exact = conventions.exact_tokenizer if conventions else True
    tokenizer = _as_saved(folder, name) or load(transformers.AutoTokenizer, folder, name)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise unusable(name, "it has no tokenizer")
    if exact and tokenizer.is_fast and (pieces := traits.sentencepiece_file(folder)):
        from encoderlab.encoders import sentencepiece_tokenizers  # few encoders need it

        try:
            return sentencepiece_tokenizers.rebuild_tokenizer(pieces, tokenizer)
        except ValueError as error:
            raise unusable(name, str(error)) from error
    if exact and traits.lacks_prefix_space(folder):
        steps = tokenizer.backend_tokenizer.pre_tokenizer
        first = steps[0] if isinstance(steps, pre_tokenizers.Sequence) else steps
        first.add_prefix_space = True
    if tokenizer.is_fast and (conventions.single_template if conventions else True):
        complete_pair(tokenizer)
    return tokenizer


def _as_saved(folder: Path, name: object) -> Any:
    """Return a BPE from tokenizer.json itself if the config's class would make another of it.

    BamiBERT's byte-level BPE and ViSoBERT's are both under XLM-R's class, which is a Unigram.
    """
    stored = traits.read_json(folder / "tokenizer.json")
    if (stored.get("decoder") or {}).get("type") == "ByteLevel":
        tokenizer = load(transformers.PreTrainedTokenizerFast, folder, name)
        # Older encoders leave their special tokens to the class.
        return tokenizer if tokenizer.all_special_ids else None
    if stored.get("model", {}).get("type") != "BPE":
        return None
    named = traits.read_json(folder / "tokenizer_config.json").get("tokenizer_class")
    family = traits.read_json(folder / "config.json").get("model_type")
    named = named or tokenization_auto.TOKENIZER_MAPPING_NAMES.get(family)
    kind = tokenization_auto.tokenizer_class_from_name(named) if named else None
    if getattr(kind, "model", None) is not models.Unigram:
        return None
    tokenizer = load(transformers.PreTrainedTokenizerFast, folder, name)
    usual, entries = inspect.signature(kind).parameters, tokenizer.get_vocab()  # type: ignore[arg-type]
    for role in tokenizer.SPECIAL_TOKENS_ATTRIBUTES:
        if role in usual and not getattr(tokenizer, role) and usual[role].default in entries:
            setattr(tokenizer, role, usual[role].default)
    return tokenizer


def windower_for(
    tokenizer: Any, reading: InputSettings, conventions: Conventions, token_level: bool
) -> Windower:
    """Return the windower that prepares texts for a transformer with this tokenizer."""
    before, between, *_ = Template.of(tokenizer, pair=True)
    if conventions.decoder and not between:  # its tokenizer joins a pair's texts as they are
        special = [tokenizer.sep_token_id, tokenizer.eos_token_id, tokenizer.bos_token_id]
        between = [token for token in special if token is not None][:1]
        between = between or tokenizer.encode("\n", add_special_tokens=False)
    leading = len(before) if reading.questions else 0
    return of_transformer(tokenizer, reading, conventions, token_level, between, leading)
