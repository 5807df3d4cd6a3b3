"""Choose the documents that each training query is contrasted with.

Only documents that the training split judges take part, so no other split's answers are learned
as wrong ones.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from encoderlab.retrieval.documents import Documents
from encoderlab.retrieval.own_documents import own_documents
from encoderlab.text.examples import Example

MINED = 30  # the best wrong documents of a query, from which its negative is drawn

Drawn = list[list[int]]  # each query's positive, and then any negative


class TextIndex(Protocol):
    def best(self, query: str, depth: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the places and the scores of a query's best texts."""


class Triples(NamedTuple):
    """Documents go by their place in `documents`, where equal texts are one."""

    queries: list[str]
    documents: list[str]
    # Each query's documents with their grades. The query itself has 0, and is never drawn.
    relevant: list[dict[int, float]]
    negatives: list[list[int]]

    @classmethod
    def of(
        cls,
        train: Sequence[Example],
        collection: Documents,
        index_of: Callable[[list[str]], TextIndex],
    ) -> Self:
        """Gather the queries that have a document. Equal queries share their answers.

        `index_of` indexes the judged texts, among which hard negatives are then searched.
        """
        texts = collection.texts({key for example in train for key in example.documents or {}})
        places = {text: at for at, text in enumerate(dict.fromkeys(texts.values()))}
        judged: dict[str, dict[int, float]] = {}
        itself: dict[str, dict[int, float]] = {}  # for a query that is a document too
        for example, as_document in zip(train, own_documents(train, collection), strict=True):
            if as_document and as_document in texts:
                itself.setdefault(example.text, {})[places[texts[as_document]]] = 0
            own = judged.setdefault(example.text, {})
            for key, grade in (example.documents or {}).items():
                if key in texts:
                    own[places[texts[key]]] = max(grade, own.get(places[texts[key]], 0))
        judged = {query: own for query, own in judged.items() if any(own.values())}
        relevant = [
            itself.get(query, {}) | {at: grade for at, grade in own.items() if grade}
            for query, own in judged.items()
        ]
        if not judged:
            return cls([], [*places], [], [])
        index, negatives = index_of([*places]), []
        for (query, own), known in zip(judged.items(), relevant, strict=True):
            best, _ = index.best(query, MINED + len(known))
            candidates = dict.fromkeys([*own, *map(int, best)])
            negatives.append([at for at in candidates if at not in known][:MINED])
        return cls([*judged], [*places], relevant, negatives)

    def draw(self, random: np.random.Generator) -> Drawn:
        """Draw a positive for each query, by its grade, and one of its negatives."""
        drawn = []
        for own, negatives in zip(self.relevant, self.negatives, strict=True):
            grades = np.array([*own.values()])
            drawn.append([int(random.choice([*own], p=grades / grades.sum()))])
            drawn[-1] += [int(random.choice(negatives))] if negatives else []
        return drawn

    def batch(
        self, queries: Sequence[int], drawn: Drawn
    ) -> tuple[list[int], NDArray[np.int64], NDArray[np.bool_]]:
        """Return a batch's documents, each query's place among them, and which it competes with.

        The last is (queries, documents), and false for a query's other known answers.
        """
        columns = list(dict.fromkeys(at for query in queries for at in drawn[query]))
        places = {at: place for place, at in enumerate(columns)}
        allowed = np.ones((len(queries), len(columns)), bool)
        for row, query in enumerate(queries):
            others = places.keys() & self.relevant[query].keys() - {drawn[query][0]}
            allowed[row, [places[at] for at in others]] = False
        return columns, np.array([places[drawn[query][0]] for query in queries]), allowed
