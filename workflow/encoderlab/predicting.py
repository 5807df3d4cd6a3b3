"""Using the model that a run chose."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from encoderlab.errors import InputError
from encoderlab.models.saved import open_model
from encoderlab.training.results import Selection, model_folder

TEXTS_AT_ONCE = 1024  # bounds the features that are held in memory


class Predictor:
    def __init__(self, run: Path) -> None:
        if not (path := run / "selection.json").is_file():
            raise InputError(f"{run} is no run. Give a folder from the 'run' column of a table.")
        self._model = open_model(model_folder(run, Selection.read(path).best_seed))

    def predict(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """The spans of each text, with offsets into it exactly as it was passed."""
        if isinstance(texts, str):
            raise TypeError("predict takes a list of texts. Write predict([text]).")
        answers, rest = [], iter(texts)
        while chunk := list(islice(rest, TEXTS_AT_ONCE)):
            answers += [
                {"spans": [span.model_dump() | {"text": span.of(text)} for span in spans]}
                for text, spans in zip(chunk, self._model.spans(chunk), strict=True)
            ]
        return answers
