"""Write spans as BIO files: one token a line with its tags, and an empty line after each text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from encoderlab.text.spans import Span
from encoderlab.text.tags import TagSet
from encoderlab.text.units import Unit, unit_splitter

Columns = list[list[str]]  # the tokens, and then a column of tags for each list of spans


def tagged(text: str, language: str, *layers: Sequence[Span], exact: bool = False) -> Columns:
    """Tag a text's tokens. With `exact`, a token is cut where a span starts or ends inside it."""
    units = unit_splitter(language)(text)
    if exact:
        borders = {at for spans in layers for span in spans for at in (span.start, span.end)}
        units = [piece for unit in units for piece in _pieces(text, unit, borders)]
    tags = TagSet(sorted({span.label for spans in layers for span in spans}))
    columns = ([tags.names[tag] for tag in tags.encode(units, spans)] for spans in layers)
    return [[unit.text for unit in units], *columns]


def lines(texts: Iterable[Columns]) -> Iterator[str]:
    for columns in texts:
        yield from map("\t".join, zip(*columns, strict=True))
        yield ""


def _pieces(text: str, unit: Unit, borders: set[int]) -> list[Unit]:
    if not (inside := [at for at in range(unit.start + 1, unit.end) if at in borders]):
        return [unit]
    return [Unit(a, b, text[a:b]) for a, b in pairwise([unit.start, *inside, unit.end])]
