"""In some collections, such as ArguAna, each query is a document too, and must not find itself.

BEIR tells such a document by its id alone. Here it also needs the query's text, since the ids of
queries and of documents may both be counted from 1.
"""

from collections.abc import Sequence

from encoderlab.retrieval.documents import Documents
from encoderlab.text.examples import Example, Input


def own_documents(queries: Sequence[Input], documents: Documents) -> list[str | None]:
    """Return each query's id if a document has that id and its text, and is not relevant."""
    ids = [
        one.id if isinstance(one, Example) and not (one.documents or {}).get(one.id) else None
        for one in queries
    ]
    texts = documents.texts(filter(None, ids))
    return [
        key if key and key in texts and _is_same(one.text, texts[key]) else None
        for one, key in zip(queries, ids, strict=True)
    ]


def _is_same(query: str, document: str) -> bool:
    """Tell whether a document has a query's words, after a title that is no longer than those."""
    asked, words = query.split(), document.split()
    return words[-len(asked) :] == asked and len(words) <= 2 * len(asked)
