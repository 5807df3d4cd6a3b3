"""Using the model that a run chose."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from encoderlab.errors import InputError
from encoderlab.models.saved import open_model
from encoderlab.text.examples import Question
from encoderlab.training.results import Selection, model_folder

TEXTS_AT_ONCE = 1024  # bounds the features that are held in memory


class Predictor:
    def __init__(self, run: Path) -> None:
        if not (path := run / "selection.json").is_file():
            raise InputError(f"{run} is no run. Give a folder from the 'run' column of a table.")
        self._model = open_model(model_folder(run, Selection.read(path).best_seed))

    def predict(self, texts: Iterable[str | tuple[str, str]]) -> list[dict[str, Any]]:
        """The answer to each text or pair. Offsets refer to the text exactly as it was passed."""
        if isinstance(texts, str):
            raise TypeError("predict takes a list of texts. Write predict([text]).")
        results, questions = [], map(_question, texts)
        while chunk := list(islice(questions, TEXTS_AT_ONCE)):
            for question, answer in zip(chunk, self._model.answers(chunk), strict=True):
                results.append(result := answer.model_dump())
                for span in result.get("spans", []):
                    span["text"] = question.text[span["start"] : span["end"]]
        return results


def _question(text: str | tuple[str, str]) -> Question:
    return (
        Question(text=text) if isinstance(text, str) else Question(text=text[0], text_pair=text[1])
    )
