"""Read a tokenizer.json without transformers, which takes seconds to import."""

from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from encoderlab.errors import InputError


class SavedTokenizer:
    """This has the part of a fast tokenizer's interface that a windower uses."""

    is_fast, all_special_tokens = True, ()  # All of those are among its added tokens.

    def __init__(self, path: Path) -> None:
        try:
            self._path, self._plain = path, Tokenizer.from_file(str(path))
        except Exception as error:  # tokenizers raises no other class
            raise InputError(f"{path} does not load ({error}). Copy it again.") from None
        self._plain.encode_special_tokens = True
        self.added_tokens_decoder = self._plain.get_added_tokens_decoder()

    def __call__(
        self, texts: list[str], return_offsets_mapping: bool, **_: bool
    ) -> dict[str, list[Any]]:
        """Encode texts in which a special token's spelling is only text."""
        if not return_offsets_mapping:
            found = self._plain.encode_batch_fast(texts, add_special_tokens=False)
            return {"input_ids": [one.ids for one in found]}
        found = [self._plain.encode(text, add_special_tokens=False) for text in texts]
        return {"input_ids": [x.ids for x in found], "offset_mapping": [x.offsets for x in found]}

    def encode(self, text: str, split_special_tokens: bool = False, **_: bool) -> list[int]:
        backend = self._plain if split_special_tokens else self._with_special_tokens
        return list(backend.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: list[int]) -> str:
        return str(self._plain.decode(ids, skip_special_tokens=False))

    @cached_property
    def _with_special_tokens(self) -> Tokenizer:
        return Tokenizer.from_file(str(self._path))
