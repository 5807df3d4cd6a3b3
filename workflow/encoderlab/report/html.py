"""Render self-contained HTML pages. Every value is escaped, and no script may run."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from encoderlab.text.examples import Span

CHARACTERS_SHOWN, LABELS_SHOWN = 400, 200


class Piece(NamedTuple):
    text: str
    label: str | None = None
    shared: bool = False  # the other answer has this span too


def pieces(text: str, spans: list[Span] | None, others: list[Span] | None) -> Iterator[Piece]:
    """Split a text at its spans. A long text starts just before the first differing span."""
    spans, other = spans or [], set(others or [])
    first = min((span.start for span in set(spans) ^ other), default=0)
    at = max(0, min(first - CHARACTERS_SHOWN // 4, len(text) - CHARACTERS_SHOWN))
    end = at + CHARACTERS_SHOWN
    yield Piece("… " if at else "")
    for span in (span for span in spans if span.end > at and span.start < end):
        yield Piece(text[at : span.start])
        yield Piece(text[max(at, span.start) : min(span.end, end)], span.label, span in other)
        at = span.end
    yield Piece(text[at:end] + (" …" if end < len(text) else ""))


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("encoderlab.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["pieces"] = pieces
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.filters["count"] = "{:,}".format
    environment.filters["share"] = lambda part, whole: f"{part / whole:.1%}" if whole else "–"
    return environment.get_template(template).render(values)
