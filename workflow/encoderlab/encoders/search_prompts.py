"""Find the prefixes that a sentence encoder's authors put before a query and before a document."""

import re
from pathlib import Path

from encoderlab.encoders.model_cards import Card
from encoderlab.encoders.prompts import configured
from encoderlab.errors import InputError

_OF_QUERIES = re.compile(r"""["'`]((?:search_)?query: )""")
_OF_DOCUMENTS = re.compile(r"""["'`]((?:search_)?(?:passage|document): )""")


def for_search(folder: Path, name: object, must_know: bool = True) -> tuple[str, str]:
    """Return both prefixes, which may be "". If one is needed and is not known, raise an error.

    The encoder's settings come first, read as sentence-transformers does, and then its card.
    """
    named, default = configured(folder)
    card = Card.read(folder)
    query = named.get("query", default)
    document = next(filter(None, map(named.get, ["document", "passage", "corpus"])), default)
    if query or document:
        return query, document
    text = "\n".join([*card.affirmations, *card.code])
    queries, documents = ({*pattern.findall(text)} for pattern in (_OF_QUERIES, _OF_DOCUMENTS))
    if len(queries) == len(documents) == 1:
        return queries.pop(), documents.pop()
    if must_know and (demand := card.demand_for_prefix(on_queries=True)):
        raise InputError(
            f'The card of the sentence encoder {name} mentions a prefix ("{demand[:200]}"), and '
            "its files give none for search. Set the model's 'prompt' to the card's prefix for "
            "queries, with any space at its end, or to \"\" for none. Set 'document_prompt' if "
            "documents need one too."
        )
    return "", ""
