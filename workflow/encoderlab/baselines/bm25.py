"""The baseline for retrieval is BM25, with the settings of bm25s that MTEB uses for English."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import bm25s
import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

from encoderlab import files
from encoderlab.config.input_settings import InputSettings
from encoderlab.models.base import Baseline, SimpleConfig
from encoderlab.retrieval.documents import Documents
from encoderlab.retrieval.retriever import Hits, IndexSummary, Retriever
from encoderlab.text import units
from encoderlab.text.examples import Example

logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.

FOLDER = "bm25"  # of its index, in a saved model
_WORD, _LONG_WORD = regex.compile(r"\w+"), regex.compile(r"\w\w+")
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
)


@cache
def term_splitter(language: str) -> Callable[[str], list[str]]:
    """Return the function that gives a text's terms: its stems, words or pairs of characters."""
    if language == "zh":
        return lambda text: [
            word.text for word in units.chinese_words(text.lower()) if _WORD.match(word.text)
        ]
    if language in units.UNSPACED_LANGUAGES | units.KOREAN:
        return _pairs_and_words
    is_english, stems = language in units.ENGLISH, list
    with suppress(KeyError):  # Snowball has no stemmer for it.
        stems = Stemmer.Stemmer(language).stemWords
    stop_words = frozenset(bm25s.stopwords.STOPWORDS_EN if is_english else ())
    words = (_LONG_WORD if is_english else _WORD).findall
    return lambda text: stems([x for x in words(text.lower()) if x not in stop_words])


def _pairs_and_words(text: str) -> list[str]:
    runs = _UNSPACED.findall(text)
    pairs = [x for run in runs for x in [*map("".join, pairwise(run))] or [run]]
    return [*pairs, *_WORD.findall(_UNSPACED.sub(" ", text).lower())]


class TermIndex:
    """This index finds texts by their terms, and calls them by their places in its input."""

    def __init__(self, index: Any, language: str) -> None:
        self.index, self.language = index, language

    @classmethod
    def of(cls, texts: Iterable[str], language: str) -> Self:
        split, numbers = term_splitter(language), defaultdict[str, int](count().__next__)
        # bm25s needs a term in some text, and no query has the empty one.
        rows = [[numbers[term] for term in split(text) or [""]] for text in texts]
        (index := bm25s.BM25()).index((rows, dict(numbers)), show_progress=False)
        return cls(index, language)

    def best(self, query: str, depth: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the places and the scores of the best texts that share a term with the query."""
        terms = self.index.get_tokens_ids(term_splitter(self.language)(units.nfc(query)))
        scores = self.index.get_scores_from_ids(terms)
        least = np.partition(scores, -depth)[-depth] if len(scores) > depth else 0
        places = np.flatnonzero((scores >= least) & (scores > 0))
        places = places[np.argsort(-scores[places], kind="stable")[:depth]]
        return places, scores[places]


class Bm25Config(SimpleConfig):
    input: str = "bm25"

    def summary(self) -> str:
        return "BM25 ranks the documents that share words with a query."

    def disclosures(self) -> Iterator[str]:
        yield "BM25 has learned nothing, and an export holds no document."


class Bm25(Retriever, Baseline):
    CONFIG = Bm25Config
    description: Bm25Config
    _terms: TermIndex

    @classmethod
    def fit(
        cls, train: Sequence[Example], dev: Sequence[Example], reading: InputSettings, seed: int
    ) -> Self:
        """Return a model without documents. No query has a part in it."""
        return cls(Bm25Config(language=reading.language))

    def index(self, documents: Documents, encoded: Sequence[Path] = ()) -> None:
        self.documents = documents
        self._terms = TermIndex.of((one.text for one in documents), self.description.language)

    def hits(self, queries: Sequence[str], depth: int) -> list[Hits]:
        return [Hits(*self._terms.best(query, depth)) for query in queries]

    def write_index(self, folder: Path) -> IndexSummary:
        with TemporaryDirectory() as scratch:  # bm25s writes in place, which a link would show.
            self._terms.index.save(scratch, show_progress=False)
            files.link_all(Path(scratch), folder / FOLDER)
        return IndexSummary(documents=len(self.searched()), files=[FOLDER])

    def read_index(self, folder: Path, summary: IndexSummary) -> None:
        index = bm25s.BM25.load(folder / FOLDER, mmap=True, show_progress=False)
        self._terms = TermIndex(index, self.description.language)

    @classmethod
    def load(cls, stored: dict[str, Any], folder: Path) -> Self:
        (model := super().load(stored, folder)).open_documents(folder)
        return model

    def save(self, folder: Path) -> None:
        self.save_documents(folder)
        super().save(folder)
