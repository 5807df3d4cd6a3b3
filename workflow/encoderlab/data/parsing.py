"""Parse cells into labels, spans and aspects. A bad value raises a ValueError with the remedy."""

import ast
import json
import re
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from encoderlab.errors import excerpt
from encoderlab.io.decoding import MAX_TEXT_CHARACTERS
from encoderlab.text.examples import TARGET, Aspects, Span
from encoderlab.text.tags import TAG
from encoderlab.text.units import characters

USUAL_SEPARATORS = "、，,;；|/"  # between the targets of one cell
_UNLABELLED_SPAN_KEYS = {"start", "end", "text", "id", "confidence", "score"}
_PREFIXES = str.maketrans("MLU", "IES")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LIST = re.compile(r"""\[\s*["'].*\]$|\[\]$""", re.S)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_MAPPING = re.compile(r"""\{\s*["']""")
_BRACED = re.compile(r"\{([^{}]*)\}")
# ViSFD writes {CAMERA#Positive}, and UIT-ABSA {ROOMS#CLEANLINESS, positive}.
_POLARITY = re.compile(r"(.*?)(?:,([^,]*)|#(positive|negative|neutral))?", re.I)


def string(value: Any, role: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise ValueError(f"the {role} is {excerpt(value)}. Write it as a string")
    if len(value) > MAX_TEXT_CHARACTERS:
        raise ValueError(
            f"the {role} has {len(value):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Split it into several rows"
        )
    if _SURROGATE.search(value):
        raise ValueError(
            f"the {role} holds half of an escaped character, or bytes in another encoding. "
            "Delete them, or save the whole file as UTF-8"
        )
    return value


def parse_literal(cell: str) -> Any:
    """Parse a list or dict written as JSON or by pandas or numpy. Return None if that fails."""
    if cell.startswith("[") and not _QUOTED.sub("", cell).strip("[] \r\n"):
        cell = f"[{', '.join(_QUOTED.findall(cell))}]"  # Python would concatenate them
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return None


def _list(value: Any, role: str) -> list[Any]:
    if isinstance(value, str):
        value = parse_literal(value or "[]")
    if not isinstance(value, list):
        raise ValueError(f"the {role} are not a list. Write them as a JSON list")
    return value


def words(value: Any, role: str) -> list[str]:
    if isinstance(value, str) and not _LIST.match(value):
        return value.split()
    return [string(item, role[:-1]) for item in _list(value, role)]


def targets(value: Any, separator: str | list[str] | None) -> list[str]:
    if isinstance(value, str) and _LIST.match(value):
        value = _list(value, "targets")
    cells = [string(cell, "target") for cell in (value if isinstance(value, list) else [value])]
    for delimiter in [separator] if isinstance(separator, str) else separator or []:
        cells = [name for cell in cells for name in cell.split(delimiter)]
    return [name.strip() for name in cells if name.strip()]


def spans(value: Any, text: str, may_overlap: bool = False) -> list[Span]:
    found = []
    for item in _list([] if value is None else value, "spans"):
        if isinstance(item, list | tuple) and len(item) == 3:  # as doccano and spaCy write them
            item = dict(zip(("start", "end", "label"), item, strict=True))
        try:
            span = Span(start=item["start"], end=item["end"], label=item.get("label", TARGET))
        except (ValueError, TypeError, KeyError):
            raise ValueError(
                f'{excerpt(item)} is not a span. Write each as {{"start": 0, "end": 2, "label": …}}'
            ) from None
        if "label" not in item and (other := sorted(item.keys() - _UNLABELLED_SPAN_KEYS)):
            raise ValueError(f"a span has '{other[0]}' but no 'label'. Rename it, or add a label")
        if span.end > len(text) or not characters(span.of(text)):
            raise ValueError(
                f"the span {span.start}–{span.end} is empty or outside a text of {len(text)} "
                "characters. Count code points from 0, the end exclusive"
            )
        quoted = item.get("text")
        if isinstance(quoted, str) and _letters(quoted) != _letters(span.of(text)):
            raise ValueError(
                f"the span {span.start}–{span.end} is {excerpt(span.of(text))}, and its 'text' "
                f"says {excerpt(quoted)}. Count code points from 0, the end exclusive"
            )
        found.append(_trimmed(span, text))
    found.sort(key=lambda span: span.start)
    for left, right in pairwise(found):
        if right.start < left.end and not may_overlap:
            raise ValueError(f"the spans at {left.start} and {right.start} overlap. Keep one")
    return found


def _letters(text: str) -> str:
    return "".join(unit.text for unit in characters(text)).casefold().replace("_", "")


def spans_from_tags(tokens: list[str], tags: list[str], glue: str) -> list[Span]:
    """Convert IOB1, IOB2, BIOES, BMES or BILOU tags to spans of the tokens joined by `glue`."""
    from seqeval.metrics.sequence_labeling import get_entities  # slow: it imports scikit-learn

    tags = [tag[:1].upper() + tag[1:] for tag in tags]
    if len(tokens) != len(tags):
        raise ValueError(f"{len(tokens)} tokens have {len(tags)} tags. Give each token one tag")
    if bad := [tag for tag in tags if not TAG.fullmatch(tag)]:
        raise ValueError(f"{excerpt(bad[0])} is not a tag. Write O, B-LABEL or I-LABEL")
    tags = [tag[0].translate(_PREFIXES) + tag[1:] for tag in tags]
    typed = [tag if tag == "O" or "-" in tag else f"{tag}-{TARGET}" for tag in tags]
    text = glue.join(tokens)
    starts = [0, *accumulate(len(token) + len(glue) for token in tokens)]
    return [
        _trimmed(Span(start=starts[first], end=starts[last + 1] - len(glue), label=label), text)
        for label, first, last in get_entities(typed)
    ]


def _trimmed(span: Span, text: str) -> Span:
    """Strip spaces and invisible characters from a span's edges, since no model can tag them."""
    if not (units := characters(span.of(text))):
        return span
    return Span(start=span.start + units[0].start, end=span.start + units[-1].end, label=span.label)


def label(value: Any) -> str:
    if isinstance(value, list):  # as doccano writes it
        if len(value) > 1:
            raise ValueError("it has several labels. Give one, or declare them as aspects")
        value = value[0] if value else None
    return json.dumps(value) if isinstance(value, bool) else string(value, "label").strip()


def aspects(value: Any) -> Aspects:
    if isinstance(value, str) and _MAPPING.match(value):
        if not isinstance(parsed := parse_literal(value), dict):
            raise ValueError(f"{excerpt(value)} is not a JSON object. Correct it")
        value = parsed
    if isinstance(value, dict):
        pairs = [(string(name, "aspect"), string(v, "polarity")) for name, v in value.items()]
    else:
        cell = string(value, "aspects")
        if _BRACED.sub("", cell).strip(" ,;"):
            raise ValueError(
                f"{excerpt(cell)} are not aspects. Write a JSON object, or {{ASPECT, polarity}}"
            )
        items = (_POLARITY.fullmatch(" ".join(item.split())) for item in _BRACED.findall(cell))
        pairs = [(item[1], item[2] or item[3] or "") for item in items if item and item[0]]
    found: Aspects = {}
    for aspect, polarity in pairs:
        # An aspect has one polarity; where a row gives two, the first is kept.
        if not aspect.strip():
            raise ValueError("an aspect has no name. Write one, or remove it")
        found.setdefault(aspect.strip(), polarity.strip() or None)
    return found
