"""In some collections, such as ArguAna, each query is a document too, and must not find itself.

BEIR tells such a document by its id alone. Here it also needs the query's text, since the ids of
queries and of documents may both be counted from 1.
"""

from collections.abc import Sequence

from encoderlab.retrieval.documents import Documents
from encoderlab.text.examples import Example, Input


def own_documents(queries: Sequence[Input], documents: Documents) -> set[str]:
    """Return the ids of the queries that are documents too, after any title, and not relevant."""
    examples = [one for one in queries if isinstance(one, Example)]
    unjudged = [one for one in examples if not (one.documents or {}).get(one.id)]
    texts = documents.texts(one.id for one in unjudged)
    same_id = (one for one in unjudged if one.id in texts)
    return {one.id for one in same_id if _spaced(texts[one.id]).endswith(_spaced(one.text))}


def _spaced(text: str) -> str:
    return " ".join(["", *text.split()])
