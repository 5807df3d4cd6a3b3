"""Predict on raw texts with a trained model, after the preprocessing that its task had."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, product, tee
from os import PathLike
from pathlib import Path
from typing import Any, Self

import regex

from encoderlab import methods
from encoderlab.errors import InputError
from encoderlab.inference import saved_files
from encoderlab.inference.model_location import ModelLocation
from encoderlab.methods.ensemble.model import single_models
from encoderlab.methods.retrieval.variants import retrievers
from encoderlab.models.base import PAIR, QUESTION, TEXT, TOKENS, FittedModel
from encoderlab.nn.fast_cpu import memory
from encoderlab.progress import say
from encoderlab.retrieval.documents import Documents, GivenDocuments
from encoderlab.runs.results import split_read
from encoderlab.scoring.ranking import TOP
from encoderlab.text import markup
from encoderlab.text.examples import Input, Prediction
from encoderlab.text.markup import EditedText
from encoderlab.text.preparation import PREPARATION, WITHOUT_PREPARATION, Preparation
from encoderlab.text.units import (
    GRAPHEME,
    UNSPACED_LANGUAGES,
    has_units,
    tokens_of,
    without_surrogates,
)

_LEADING_SPACE = regex.compile(r"\A\s+")

WANTED = {
    TEXT: "a string",
    PAIR: "a pair of strings, as this model needs",
    TOKENS: "a string, or a list of tokens",
    QUESTION: "a question and its passage, as a pair of strings",
}

Texts = Iterable[str | Sequence[str]]


class Predictor:
    """A predictor preprocesses raw texts as in training, and passes them to a trained model."""

    def __init__(self, model: FittedModel, preparation: Preparation) -> None:
        self.model, self._preparation = model, preparation
        self.language, self.segmented = model.description.text_format()
        self.roles, self.columns = model.description.roles, preparation.columns
        self.file_keys = preparation.file_keys
        self.training_rows: Callable[[], Sequence[Input]] = tuple  # if they are still at hand
        choices = getattr(model.description, "choices", None)
        self.classes: list[str] = choices.options if choices else []
        self.retrievers = retrievers(model)
        self.top = TOP  # the documents that a model for retrieval returns for a query

    @classmethod
    def load(cls, location: ModelLocation, device: str | None = None) -> Self:
        memory.limit_kernel_caches()
        model = methods.load_model(location.model, location.project, device)
        if not (path := location.model / PREPARATION).is_file():
            say(f"{location.run or location.model}: {WITHOUT_PREPARATION}")
        predictor = cls(model, Preparation.read(path) if path.is_file() else Preparation())
        if location.run:
            predictor.training_rows = partial(split_read, location.run, location.project, "train")
        return predictor

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model into a folder that `encoderlab.load` opens.

        It replaces only files that an earlier `save` wrote there, and that are unchanged.
        """
        if getattr(self.model.description, "bundled", False):
            raise InputError("This model is an export, with its encoder. Copy its folder instead.")
        with saved_files.writing(Path(folder)) as scratch:
            self.model.save(scratch)
            self._preparation.write(scratch / PREPARATION)

    def search_in(self, documents: GivenDocuments, **columns: str) -> Self:
        """Let a model for retrieval search these documents from now on, and return it.

        They are a file in any format, texts, or a mapping from ids to texts. `columns` name a
        file's `id`, `title` and `text`, if those have unusual names.
        """
        from encoderlab.retrieval.reading import given_collection  # The readers import slowly.

        if not self.retrievers:
            raise InputError("This model searches no documents. Leave the documents out.")
        collection = given_collection(documents, columns, self.language)
        for retriever in self.retrievers:
            retriever.index(collection)
        return self

    def predict(self, texts: Texts, probabilities: bool = False) -> list[dict[str, Any]]:
        """Return a prediction for each text, pair, list of tokens, or (question, passage).

        Offsets refer to the text as it was passed. With `probabilities`, each prediction also has
        the probability of every class, label, or aspect's polarity. An empty text gets no answer:
        its prediction has `empty`, and None or an empty collection under each usual key.
        """
        return list(self.stream(texts, probabilities))

    def stream(self, texts: Texts, probabilities: bool = False) -> Iterator[dict[str, Any]]:
        """Yield a prediction for each text or pair, and hold only a few in memory at a time."""
        if isinstance(texts, str):
            raise TypeError("predict takes a list of texts. Write predict([text]).")
        if probabilities and not self.classes:
            raise InputError("Only a model of labels or aspects has a probability for each class.")
        result = partial(_result, self.classes if probabilities else [])
        if self.retrievers:
            result = partial(_with_documents, self.retrievers[0].searched(), self.top, result)
        raw, to_prepare = tee(self._input(*item) for item in enumerate(texts))
        edits, inputs = tee(prepare(one, self._preparation, self.segmented) for one in to_prepare)
        predictions = methods.predict_in_chunks(self.model, (prepared for prepared, _ in inputs))
        return map(result, predictions, raw, (edited for _, edited in edits))

    def warm_up(self) -> None:
        """Load every part of the model, some of which would wait for a text that needs them."""
        for model, text in product(single_models(self.model), ("a", "a " * 100)):
            item = text if self.roles in (TEXT, TOKENS) else ("a", text)
            model.predict([self._input(0, item)])

    def _input(self, index: int, item: object) -> Input:
        match item:
            case str() if self.roles == TOKENS:
                return self._input(index, self.tokens_of(without_surrogates(item)))
            case [*given] if self.roles == TOKENS and all(isinstance(x, str) for x in given):
                tokens = [without_surrogates(str(token)) for token in given]
                return Input.of_tokens(tokens, self.language in UNSPACED_LANGUAGES)
            case [str(question), str(text)] if self.roles == QUESTION:
                return Input(
                    text=without_surrogates(text), question=without_surrogates(question).strip()
                )
            case str() if self.roles == TEXT:
                return Input(text=without_surrogates(item))
            case [str(text), str(pair)]:
                return Input(
                    text=without_surrogates(text), text_pair=without_surrogates(pair) or None
                )
        raise TypeError(
            f"Item {index} is of type {type(item).__name__}. Pass {WANTED[self.roles]}."
        )

    def tokens_of(self, text: str) -> list[str]:
        by_character = self.model.description.tags_characters
        return tokens_of(text, self.language, self.segmented, by_character)


def prepare(raw: Input, preparation: Preparation, segmented: bool) -> tuple[Input, EditedText]:
    """Return the model's input, and the edits that map its spans back to the raw text."""
    first = _prepared(raw.text, preparation) if raw.tokens is None else EditedText(raw.text)
    pair = raw.text_pair and _prepared(raw.text_pair, preparation).text
    is_same = (first.text, pair) == (raw.text, raw.text_pair)
    prepared = raw if is_same else raw.model_copy(update={"text": first.text, "text_pair": pair})
    return prepared.unjoined() if segmented else prepared, first


def _prepared(raw: str, preparation: Preparation) -> EditedText:
    text = EditedText(raw)
    if preparation.clean:
        # Every model reads its units in NFC by itself. Cleaning needs the whole text in that form.
        if not unicodedata.is_normalized("NFC", raw):
            text.replace(GRAPHEME, lambda found: unicodedata.normalize("NFC", found[0]))
        markup.clean_markup_in_place(text, preparation.boilerplate)
    elif preparation.trim:
        text.replace(_LEADING_SPACE, "")
    return text


def _result(
    classes: list[str], prediction: Prediction, raw: Input, edited: EditedText
) -> dict[str, Any]:
    result = prediction.model_dump(exclude={"parts", "probabilities", "truncated"})
    for span, confidence in zip(result.get("spans", []), prediction.parts, strict=False):
        start, end = edited.origin(span["start"], span["end"])
        span |= {"start": start, "end": end, "text": raw.text[start:end], "confidence": confidence}
    for answer in result.get("answers", []):
        start, end = edited.origin(answer["start"], answer["end"])
        answer |= {"start": start, "end": end, "text": raw.text[start:end]}
    if prediction.labels is not None:
        result["label_confidence"] = dict(zip(prediction.labels, prediction.parts, strict=True))
    if prediction.tags is not None:
        result = {"tokens": raw.tokens, **result, "tag_confidence": prediction.parts}
    if prediction.aspects is not None:
        result["aspect_confidence"] = dict(zip(prediction.aspects, prediction.parts, strict=True))
    if classes:
        result["probabilities"] = dict(zip(classes, prediction.probabilities, strict=True))
    if not has_units(edited.text) or (raw.question is not None and not has_units(raw.question)):
        return {key: _blank(value) for key, value in result.items()} | {"empty": True}
    return result | ({"truncated": True} if prediction.truncated else {})


def _with_documents(
    documents: Documents, top: int, result: Callable[..., dict[str, Any]], *arguments: Any
) -> dict[str, Any]:
    """Return a result with a list of its best documents, in place of their scores by id."""
    found = result(*arguments)
    best = dict(islice(found["documents"].items(), top))
    texts = documents.texts(best)
    return found | {"documents": [{"id": x, "score": best[x], "text": texts[x]} for x in best]}


def _blank(value: object) -> object:
    return type(value)() if isinstance(value, list | dict) else None
