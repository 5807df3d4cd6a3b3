"""Predicting on raw texts with a trained model."""

from collections.abc import Iterable, Iterator
from itertools import tee
from os import PathLike
from pathlib import Path
from typing import Any, Self

from encoderlab import methods
from encoderlab.inference.model_location import ModelLocation
from encoderlab.inference.preprocessing import Prepared, prepare
from encoderlab.models.base import FittedModel
from encoderlab.progress import say
from encoderlab.text.examples import Input, Prediction
from encoderlab.text.preparation import PREPARATION, WITHOUT_PREPARATION, Preparation

Texts = Iterable[str | tuple[str, str]]


class Predictor:
    """A trained model, which first does to a text whatever its task did to the training texts."""

    def __init__(self, model: FittedModel, preparation: Preparation) -> None:
        self.model, self._preparation = model, preparation
        self.language, self.segmented = model.description.text_format()
        self.takes_pairs = model.description.takes_pairs

    @classmethod
    def load(cls, location: ModelLocation, device: str | None = None) -> Self:
        model = methods.load_model(location.model, location.project, device)
        if (path := location.model / PREPARATION).is_file():
            return cls(model, Preparation.read(path))
        say(f"{location.run or location.model}: {WITHOUT_PREPARATION}")
        return cls(model, Preparation())

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model into a folder that `encoderlab.load` opens."""
        self.model.save(Path(folder))
        self._preparation.write(Path(folder, PREPARATION))

    def predict(self, texts: Texts) -> list[dict[str, Any]]:
        """The answer to each text or pair. Offsets refer to the text exactly as it was passed."""
        return list(self.stream(texts))

    def stream(self, texts: Texts) -> Iterator[dict[str, Any]]:
        """The same for any number of texts, of which few are held at a time."""
        if isinstance(texts, str):
            raise TypeError("predict takes a list of texts. Write predict([text]).")
        passed, asked = tee(self._question(*item) for item in enumerate(texts))
        prepared, read = tee(prepare(q, self._preparation, self.segmented) for q in asked)
        guesses = methods.predict_in_chunks(self.model, (text.question for text in read))
        return map(_result, guesses, passed, prepared)

    def _question(self, index: int, item: object) -> Input:
        match item:
            case str() if not self.takes_pairs:
                return Input(text=_whole(item))
            case [str(text), str(pair)]:
                return Input(text=_whole(text), text_pair=_whole(pair) or None)
        wanted = "a pair of strings, as this model needs" if self.takes_pairs else "a string"
        raise TypeError(f"Item {index} is of type {type(item).__name__}. Pass {wanted}.")


def _whole(text: str) -> str:
    """Half of an emoji, as a cut in UTF-16 leaves it, becomes a question mark."""
    return text.encode(errors="replace").decode()


def _result(guess: Prediction, raw: Input, prepared: Prepared) -> dict[str, Any]:
    result = guess.model_dump(exclude={"parts", "truncated"})
    for span, confidence in zip(result.get("spans", []), guess.parts, strict=False):
        start, end = prepared.first.origin(span["start"], span["end"])
        span |= {"start": start, "end": end, "text": raw.text[start:end], "confidence": confidence}
    if guess.aspects is not None:
        result["aspect_confidence"] = dict(zip(guess.aspects, guess.parts, strict=True))
    return result | ({"truncated": True} if guess.truncated else {})
