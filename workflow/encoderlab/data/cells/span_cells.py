"""Rewrite all of a file's tags or spans in one form, which only the whole file shows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from encoderlab.data.cells import offsets, parsing
from encoderlab.data.reading import ReadingSettings
from encoderlab.io.roles import listed
from encoderlab.io.tokens import Characters
from encoderlab.text.mentions import without_overlaps
from encoderlab.text.tags import DASH, TAG, are_span_tags, prefixed


def standardise_tags(rows: list[dict[str, Any]], names: Mapping[str, str]) -> None:
    """Name tags that are numbers, and prefix those of a file that has no prefixes."""
    tagged = []
    for row in rows:
        with suppress(KeyError, ValueError):  # reading the row reports it
            tagged.append((row, parsing.words(row["tags"], "tags")))
    rewrite = _tag_reader((tag for _, tags in tagged for tag in tags), names)
    for row, tags in tagged:
        row["tags"] = list(map(rewrite, tags))
        if isinstance(text := row.get("tokens"), str) and len(text.split()) < len(tags) == len(
            text
        ):
            row["tokens"] = Characters(text)


def numbered(names: Mapping[str, str]) -> dict[str, str]:
    """Return a task's `labels` with each name under its number too, unless they give numbers."""
    if any(map(str.isdigit, names)):
        return dict(names)
    return {str(number): name for number, name in enumerate(names.values())} | dict(names)


def _tag_reader(tags: Iterable[str], names: Mapping[str, str]) -> Callable[[str], str]:
    """Return the function that rewrites each of a file's `tags`, or raise a ValueError.

    `names` is the task's `labels`: the name of each number, or the names in the numbers' order.
    """
    names = numbered(names)
    counts = Counter(names.get(tag, tag) for tag in tags)
    numbers = sorted((tag for tag in counts if tag.isdigit()), key=lambda tag: (len(tag), tag))
    if numbers and (names or len(numbers) == len(counts)):
        raise ValueError(
            f"the tags {listed(numbers)} have no names. List all names in the order of their "
            "numbers: 'labels: [O, B-PER, I-PER]' in the task, or --labels O,B-PER,I-PER. If "
            "they mark no spans, choose the kind 'tags'"
        )
    names, kinds = {DASH: "O"} | dict(names), counts.keys() - {"O", DASH}
    if 2 * sum(bool(TAG.fullmatch(prefixed(tag))) for tag in kinds) >= len(kinds):
        return lambda tag: names.get(tag, tag)
    if not are_span_tags(list(counts.elements())):
        raise ValueError(
            f"tags such as {listed(tag for tag, _ in counts.most_common(3))} mark no spans, since "
            "few tokens or none are O. For one tag for each token, choose the kind 'tags'. If "
            "another column has tags such as B-PER, name it as the tags"
        )
    return lambda tag: "O" if (name := names.get(tag, tag)) in ("O", "o") else f"I-{name}"


def standardise_offsets(rows: list[dict[str, Any]], settings: ReadingSettings) -> list[str]:
    """Count offsets in code points, and apply `labels` and `overlaps`. Return any findings."""
    given = []
    for row in rows:
        with suppress(KeyError, ValueError):  # reading the row reports it
            given.append(
                (row, parsing.string(row["text"], "text"), parsing.span_items(row["spans"]))
            )
    spans = [(text, item) for _, text, items in given for item in items]
    counting = settings.offsets or offsets.recognise(
        spans, settings.language, settings.may_be_utf16
    )
    if settings.offsets:
        offsets.check_given(spans, counting, settings.language)
    else:
        moved = [(text, offsets.converted(text, item, counting)) for text, item in spans]
        offsets.check_words(moved, settings.language)
    names, lost = dict(settings.tag_names), 0
    for row, text, items in given:
        renamed = (item | {"label": names.get(item["label"], item["label"])} for item in items)
        row["spans"] = [offsets.converted(text, item, counting) for item in renamed]
        if settings.overlaps == "longest":
            with suppress(ValueError):
                every = parsing.spans(row["spans"], text, may_overlap=True)
                row["spans"] = list(map(dict, without_overlaps(every)))
                lost += len(every) - len(row["spans"])
    return (
        [f"Spans that overlap a longer one are left out: {lost:,} of {len(spans):,}"]
        if lost
        else []
    )
