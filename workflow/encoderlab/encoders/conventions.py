"""An encoder's input and output conventions are saved with a model, to predict as in training."""

from operator import not_
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from encoderlab.encoders import prompts, search_prompts, sentence_encoders, special_tokens, traits
from encoderlab.encoders.sentence_encoders import SentenceEncoder
from encoderlab.errors import InputError
from encoderlab.files import Record


class Conventions(Record):
    """Conventions say how an encoder reads a text. The defaults fit models of formats 1 to 3."""

    exact_tokenizer: bool = False  # follow the SentencePiece file and `add_prefix_space`
    decoder: bool = False  # a word is read at its last token, and a pair has a separator
    prompt: str = ""
    sentence: SentenceEncoder | None = None  # set if the encoder pools a text into one vector
    # A single text gets its own special tokens, where a pair's differ. Up to format 4 it did not.
    single_template: Annotated[bool, Field(exclude_if=not_)] = False
    # The prompt holds special tokens, which are read as such. Up to format 4 they were text.
    special_prompt: Annotated[bool, Field(exclude_if=not_)] = False
    # Set if it searches documents. `prompt` is then for queries.
    document_prompt: Annotated[str | None, Field(exclude_if=lambda own: own is None)] = None

    @classmethod
    def of(
        cls, folder: Path, name: object, per_text: bool = False, prompt: str | None = None
    ) -> "Conventions":
        """Read an encoder's conventions, with its own pooling and prompt if `per_text` is set."""
        require_standard_code(folder, name)
        pools = per_text and sentence_encoders.is_sentence_encoder(folder)
        sentence = sentence_encoders.read(folder, name) if pools else None
        if prompt is None:
            prompt = prompts.for_classification(folder, name) if pools else ""
        return cls(
            exact_tokenizer=True,
            decoder=traits.is_decoder(folder),
            prompt=prompt,
            sentence=sentence,
            single_template=special_tokens.differ_for_pairs(folder),
            special_prompt=bool(prompt) and any(x in prompt for x in special_tokens.listed(folder)),
        )

    @classmethod
    def for_search(
        cls,
        folder: Path,
        name: object,
        per_text: bool,
        is_tuned: bool,
        prompt: str | None,
        document_prompt: str | None,
    ) -> "Conventions":
        """Read an encoder's conventions for queries and documents. Any given prompt holds.

        Vectors have unit length, unless an untuned encoder declares the plain dot product.
        """
        own, prompts, is_dot = cls.of(folder, name, per_text, ""), ("", ""), False
        if own.sentence:
            prompts = search_prompts.for_search(folder, name, must_know=prompt is None)
            is_dot = not is_tuned and sentence_encoders.takes_dot_product(folder, name)
        prompt = prompts[0] if prompt is None else prompt
        document_prompt = prompts[1] if document_prompt is None else document_prompt
        sentence, both = own.sentence or SentenceEncoder(pooling=["mean"]), prompt + document_prompt
        changes = {
            "prompt": prompt,
            "document_prompt": document_prompt,
            "special_prompt": bool(both) and any(x in both for x in special_tokens.listed(folder)),
            "sentence": sentence if is_dot else sentence.model_copy(update={"normalised": True}),
        }
        return own.model_copy(update=changes)

    @property
    def searches(self) -> bool:
        return self.document_prompt is not None

    def for_probe(self) -> "Conventions":
        """Return the encoder's own pooling, or else the mean of its tokens, at unit length."""
        sentence = self.sentence or SentenceEncoder(pooling=["mean"])
        sentence = sentence.model_copy(update={"normalised": True, "dimensions": None})
        return self.model_copy(update={"sentence": sentence})

    def agree_with(self, saved: dict[str, Any] | None) -> bool:
        """Tell whether a model was saved with these. One of formats 1 to 3 has recorded fewer."""
        unrecorded = {} if saved else {"exact_tokenizer": False, "decoder": False}
        return self.model_copy(update=unrecorded) == Conventions(**saved or {})


def require_standard_code(folder: Path, name: object) -> None:
    if own := traits.remote_code_class(folder):
        raise InputError(
            f"The encoder {name} needs its own code ({own}), and encoderlab runs none. The class "
            "that transformers has for its model_type would compute something else. Name a "
            "version of it that loads without trust_remote_code."
        )
