"""`encoderlab verify` recomputes the table in a bundle, and says what that does not show."""

from collections.abc import Iterator
from pathlib import Path

from encoderlab.bundles import verifying
from encoderlab.bundles.archive import MOST_MEGABYTES, Archive
from encoderlab.bundles.contents import PRINTED, Software
from encoderlab.errors import InputError
from encoderlab.text.wording import counted

_MOST_LISTED = 20
# These columns of the CSV cannot be found without the texts or the models.
_RECORDED = {
    "learning_rate": "learning rates",
    "truncated": "counts of cut texts",
    "parameters": "parameters",
    "texts_per_second": "speeds",
    "minutes": "minutes",
    "published": "published figures",
}


def verify(path: Path, most_megabytes: float | None = None) -> Iterator[str]:
    """Yield what was checked, or raise an error that names each changed cell."""
    archive = Archive(path, MOST_MEGABYTES if most_megabytes is None else most_megabytes)
    try:
        record, scores, differences = verifying.verify(archive)
    except InputError as error:
        raise InputError("\n".join([_printable(str(error)), *_other_software(archive)])) from None
    if differences:
        problem = f"{path} does not hold:"
        raise InputError("\n".join([problem, *listing(differences), *_other_software(archive)]))
    values = [score for score in scores if score.value is not None]
    averages = sum(score.is_average for score in values)
    what = counted(len(values) - averages, "score")
    what += f" and {counted(averages, 'average')}" if averages else ""
    yield _printable(f"The table {record.spec.name} holds, in {', '.join(PRINTED.values())}.")
    yield (
        f"Recomputed from gold answers and predictions: {what}, with their dev scores, spreads, "
        "intervals, p-values and marks, and the sizes of the splits."
    )
    recorded = [
        words
        for column, words in _RECORDED.items()
        if any(getattr(score, column) is not None for score in scores)
    ]
    recorded += ["cautions"] if record.findings else []
    yield f"Only compared with the bundle's own records: {', '.join([*recorded, 'settings'])}."
    yield "No bundle can show that its gold is genuine, or that its models made its predictions."


def listing(differences: list[str]) -> Iterator[str]:
    yield from (f"  - {_printable(difference)}" for difference in differences[:_MOST_LISTED])
    if len(differences) > _MOST_LISTED:
        yield f"  - There are {len(differences) - _MOST_LISTED} more."


def _other_software(archive: Archive) -> Iterator[str]:
    if (theirs := str(archive.manifest.software)) != (ours := str(Software.running())):
        yield _printable(
            f"Its manifest says that it was made with {theirs}, and you have {ours}. "
            "If only wording or last digits differ, try those versions."
        )


def _printable(text: str) -> str:
    """Remove what would steer a terminal, since a bundle's names are a stranger's."""
    return "".join(filter(str.isprintable, text))
