"""Tables of sizes and of tokenizers describe data, and have no scores."""

from collections.abc import Callable
from typing import NamedTuple

from encoderlab.report.spec import TableSpec
from encoderlab.runs.pretraining import TokenizerStatistics
from encoderlab.text.wording import grouped, listed

_FIGURES = {  # Each field of the statistics has a heading, a factor and a format.
    "tokens_per_word": ("Tokens/word", 1, ".2f"),
    "unknown_share": ("Unknown", 100, ".2f"),
    "round_trip_share": ("Round trip", 100, ".1f"),
}


class Description(NamedTuple):
    sentences: list[str | None]  # of the caption
    stub: str  # the heading of the names
    columns: list[tuple[str, str]]  # the group and heading of each
    rows: list[tuple[str, list[str | None]]]
    records: list[dict[str, object]]  # the rows of the CSV


def sizes(spec: TableSpec) -> Description:
    counts = [(task, task.sizes()) for task in spec.tasks]
    return Description(
        ["Examples in each split", *dict.fromkeys(task.note for task in spec.tasks)],
        "Data set",
        [("", split.capitalize()) for split in spec.tasks[0].splits],
        [(task.title, [f"{size:,}" for size in own.values()]) for task, own in counts],
        [{"task": task.name, **own} for task, own in counts],
    )


def tokenizers(spec: TableSpec) -> Description:
    measured = [(cell, TokenizerStatistics.read(cell.measurement)) for cell in spec.tokenizers]
    by_tokenizer = grouped(((cell.tokenizer, cell.title), own) for cell, own in measured)
    texts = [x.text_title for x in spec.tokenizers if x.tokenizer == spec.tokenizers[0].tokenizer]
    learned = grouped((cell.text_title, cell.title) for cell in spec.tokenizers if cell.has_learned)
    columns = [(title, heading) for title in texts for heading, *_ in _FIGURES.values()]
    return Description(
        [
            "Tokens for each word, the share of unknown tokens (%), and the share of texts that "
            "decoding gives back unchanged apart from spaces (%)",
            "In a script without spaces, each character counts as a word",
            *(f"{listed(own)} learned from {text}" for text, own in learned.items()),
        ],
        "Tokenizer",
        [("", "Entries"), *columns],
        [(title, _cells(own)) for (_, title), own in by_tokenizer.items()],
        [{"tokenizer": x.tokenizer, "text": x.text} | own.model_dump() for x, own in measured],
    )


def _cells(measured: list[TokenizerStatistics]) -> list[str | None]:
    """Return a tokenizer's row. One that is learned for each task may have several sizes."""
    entries = sorted(own.entries for own in measured)
    figures = (
        None if (value := getattr(own, field)) is None else f"{factor * value:{form}}"
        for own in measured
        for field, (_, factor, form) in _FIGURES.items()
    )
    return ["–".join(dict.fromkeys([f"{entries[0]:,}", f"{entries[-1]:,}"])), *figures]


LAYOUTS: dict[str, Callable[[TableSpec], Description]] = {"sizes": sizes, "tokenizers": tokenizers}
