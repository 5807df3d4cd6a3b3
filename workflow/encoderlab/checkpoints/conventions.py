"""An encoder's input and output conventions are saved with a model, to predict as in training."""

from pathlib import Path

from encoderlab.checkpoints import sentence_encoders, traits
from encoderlab.checkpoints.sentence_encoders import SentenceEncoder
from encoderlab.errors import InputError
from encoderlab.files import Record


class Conventions(Record):
    """The defaults describe every model that was saved in format 3 or earlier."""

    exact_tokenizer: bool = False  # follow the SentencePiece file and `add_prefix_space`
    decoder: bool = False  # a word is read at its last token, and a pair has a separator
    prompt: str = ""
    sentence: SentenceEncoder | None = None  # set if the encoder pools a text into one vector

    @classmethod
    def of(
        cls, folder: Path, name: object, per_text: bool = False, prompt: str | None = None
    ) -> "Conventions":
        """Read a checkpoint's conventions, with its own pooling and prompt if `per_text` is set."""
        require_standard_code(folder, name)
        pools = per_text and sentence_encoders.is_sentence_encoder(folder)
        if prompt is None:
            prompt = sentence_encoders.prompt(folder) if pools else ""
        return cls(
            exact_tokenizer=True,
            decoder=traits.is_decoder(folder),
            prompt=prompt,
            sentence=sentence_encoders.read(folder, name) if pools else None,
        )


def require_standard_code(folder: Path, name: object) -> None:
    if own := traits.remote_code_class(folder):
        raise InputError(
            f"The encoder {name} needs its own code ({own}), and encoderlab runs none. The class "
            "that transformers has for its model_type would compute something else. Name a "
            "version of it that loads without trust_remote_code."
        )
