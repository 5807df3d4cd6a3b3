"""Parse cells into labels, spans and aspects. A bad value raises a ValueError with the remedy."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from encoderlab.errors import excerpt
from encoderlab.io.data_file import MAX_TEXT_CHARACTERS
from encoderlab.text.examples import TARGET, Aspects, Span
from encoderlab.text.tags import TAG, prefixed
from encoderlab.text.units import characters

USUAL_SEPARATORS = "、，,;；|/"  # between the targets of one cell
_COUNTING = (
    "Count code points from 0, the end exclusive, or say under 'offsets' how a task's file counts"
)
_UNLABELLED_SPAN_KEYS = {"start", "end", "text", "id", "confidence", "score"}
_PREFIXES = str.maketrans("MLU", "IES")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LIST = re.compile(r"""\[\s*["'].*\]$|\[\]$""", re.S)
_PACKED_TAGS = re.compile(r"\[[-\d\s,]+\]|(O|[BIES]-[^\s,]+)(, ?(O|[BIES]-[^\s,]+))+")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_MAPPING = re.compile(r"""\{\s*["']""")
_INDICATORS = {"0": False, "1": True, "false": False, "true": True}
_BRACED = re.compile(r"\{([^{}]*)\}")
# ViSFD writes {CAMERA#Positive}, and UIT-ABSA {ROOMS#CLEANLINESS, positive}.
_POLARITY = re.compile(r"(.*?)(?:,([^,]*)|#(positive|negative|neutral))?", re.I)

Item = dict[str, Any]  # a span as a file gives it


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


def is_list(value: Any) -> bool:
    """Tell whether a cell is a list of strings, or such a list written out."""
    if isinstance(value, str) and _LIST.match(value):
        value = parse_literal(value)
    return isinstance(value, list)


def bare_items(cell: str) -> list[str]:
    """Return the items of a list without quotes, as in [1, 0] or in numpy's [1 0]."""
    return cell.strip("[]").replace(",", " ").split()


def words(value: Any, role: str) -> list[str]:
    if role == "tags" and isinstance(value, str) and _PACKED_TAGS.fullmatch(value):
        return bare_items(value)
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


def span_items(value: Any) -> list[Item]:
    """Return a cell's spans under the keys start, end, label and text, with offsets as given."""
    if isinstance(value, str) and value.startswith("{"):
        value = parse_literal(value) or value
    if isinstance(value, dict):  # spaCy's {"entities": […]}, or CLUENER's {label: {text: […]}}
        value = value["entities"] if "entities" in value else _cluener(value)
    items = (
        item for item in _list([] if value is None else value, "spans") if not _is_choice(item)
    )
    return [_span_item(item) for item in items]


def _cluener(labels: dict[str, Any]) -> list[Item]:
    try:
        return [
            {"start": start, "end": int(last) + 1, "label": label, "text": text}
            for label, texts in labels.items()
            for text, places in texts.items()
            for start, last in places
        ]
    except (AttributeError, TypeError, ValueError):
        raise ValueError("the spans are not a list. Write them as a JSON list") from None


def _is_choice(item: Any) -> bool:
    return isinstance(item, dict) and "choices" in item


def _span_item(given: Any) -> Item:
    item = given
    if isinstance(item, list | tuple) and len(item) == 3:  # as doccano and spaCy write them
        item = dict(zip(("start", "end", "label"), item, strict=True))
    try:
        item = {key.removesuffix("_offset"): value for key, value in item.items()}
        [name] = item.get("labels") or [item.get("label", None if "labels" in item else TARGET)]
        span = Span(
            start=item["start"], end=item["end"], label=str(name) if type(name) is int else name
        )
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ValueError(
            f'{excerpt(given)} is not a span. Write each as {{"start": 0, "end": 2, "label": …}}, '
            "with one label"
        ) from None
    if not {"label", "labels"} & item.keys() and (
        other := sorted(item.keys() - _UNLABELLED_SPAN_KEYS)
    ):
        raise ValueError(f"a span has '{other[0]}' but no 'label'. Rename it, or add a label")
    return dict(span) | {"text": item.get("text")}


def spans(value: Any, text: str, may_overlap: bool = False) -> list[Span]:
    found: dict[Span, None] = {}
    for item in span_items(value):
        span = Span(start=item["start"], end=item["end"], label=item["label"])
        if span.end > len(text) or not characters(span.of(text)):
            raise ValueError(
                f"the span {span.start}–{span.end} is empty or outside a text of {len(text)} "
                f"characters. {_COUNTING}"
            )
        if not is_quoted_rightly(item, text):
            raise ValueError(
                f"the span {span.start}–{span.end} is {excerpt(span.of(text))}, and its 'text' "
                f"says {excerpt(item['text'])}. {_COUNTING}"
            )
        found[_trimmed(span, text)] = None  # a span that is given twice counts once
    ordered = sorted(found, key=lambda span: span.start)
    for left, right in pairwise(ordered):
        if right.start < left.end and not may_overlap:
            raise ValueError(
                f"the spans at {left.start} and {right.start} overlap. "
                "Keep one, or set 'overlaps: longest' in the task"
            )
    return ordered


def is_quoted_rightly(item: Item, text: str) -> bool:
    """Tell whether a span's own text, if it has one, is what its offsets point at."""
    quoted = item["text"]
    return not isinstance(quoted, str) or _letters(quoted) == _letters(
        text[item["start"] : item["end"]]
    )


def _letters(text: str) -> str:
    return "".join(unit.text for unit in characters(text)).casefold().replace("_", "")


def spans_from_tags(tokens: list[str], tags: list[str], glue: str) -> list[Span]:
    """Convert IOB1, IOB2, BIOES, BMES or BILOU tags to spans of the tokens joined by `glue`."""
    from seqeval.metrics.sequence_labeling import get_entities  # slow: it imports scikit-learn

    tags = list(map(prefixed, tags))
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


def labels(value: Any) -> list[str]:
    """Return a cell's labels. doccano writes a list, and Label Studio {"choices": […]}."""
    if isinstance(value, str) and value.startswith(('{"choices"', "{'choices'")):
        value = parse_literal(value) or value
    if _is_choice(value):
        value = value["choices"]
    if marked := marks(value):
        return [name for name, is_set in marked.items() if is_set]
    if isinstance(value, list):
        chosen = (item for item in value if not (isinstance(item, dict) and "start" in item))
        return [name for item in chosen for name in labels(item)]
    name = json.dumps(value) if isinstance(value, bool) else string(value, "label").strip()
    return [name] if name else []


def marks(value: Any) -> dict[str, bool]:
    """Return whether each label is set, if the cell gives each a 0 or a 1, as spaCy's cats do."""
    if isinstance(value, str) and _MAPPING.match(value):
        value = parse_literal(value)
    own = (
        dict(zip(value, truth_values(value.values()), strict=False)) if type(value) is dict else {}
    )
    return {str(name): is_set for name, is_set in own.items()}


def truth_values(cells: Iterable[Any]) -> list[bool]:
    """Return zeros and ones as truth values, or nothing if there is anything else among them."""
    found = [_INDICATORS.get(str(x).lower().removesuffix(".0").removesuffix(".")) for x in cells]
    return [] if None in found else list(map(bool, found))


def label(value: Any) -> str:
    if len(found := labels(value)) > 1:
        raise ValueError("it has several labels, which is multi-label classification. Give one")
    return found[0] if found else ""


def aspects(value: Any) -> Aspects:
    """Return each aspect's polarity. Where a row gives an aspect several, the first is kept."""
    found: Aspects = {}
    for aspect, polarity in aspect_pairs(value):
        found.setdefault(aspect, polarity)
    return found


def aspect_pairs(value: Any) -> list[tuple[str, str | None]]:
    """Return each aspect with each polarity that a cell gives it. A tuple holds several."""
    if isinstance(value, str) and _MAPPING.match(value):
        if not isinstance(parsed := parse_literal(value), dict):
            raise ValueError(f"{excerpt(value)} is not a JSON object. Correct it")
        value = parsed
    if isinstance(value, dict):
        pairs = [
            (string(name, "aspect"), string(polarity, "polarity"))
            for name, given in value.items()
            for polarity in (given if isinstance(given, tuple) else [given])
        ]
    else:
        cell = string(value, "aspects")
        if _BRACED.sub("", cell).strip(" ,;"):
            raise ValueError(
                f"{excerpt(cell)} are not aspects. Write a JSON object, or {{ASPECT, polarity}}"
            )
        items = (_POLARITY.fullmatch(" ".join(item.split())) for item in _BRACED.findall(cell))
        pairs = [(item[1], item[2] or item[3] or "") for item in items if item and item[0]]
    if not all(aspect.strip() for aspect, _ in pairs):
        raise ValueError("an aspect has no name. Write one, or remove it")
    return [(aspect.strip(), polarity.strip() or None) for aspect, polarity in pairs]
