"""`encoderlab verify` recomputes the table in a bundle, and says what that does not show."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from encoderlab.errors import InputError
from encoderlab.text.wording import counted, printable

_MOST_LISTED = 20
# These columns of the CSV cannot be found without the texts or the models.
_RECORDED = {
    "learning_rate": "learning rates",
    "truncated": "counts of cut texts",
    "contaminated": "which texts were pretrained on",
    "parameters": "parameters",
    "texts_per_second": "speeds",
    "minutes": "minutes",
    "published": "published figures",
}


def command(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="A table's bundle.")],
    max_megabytes: Annotated[
        float | None, Option(min=0, help="The most that it may unpack to, instead of 500.")
    ] = None,
) -> None:
    """Recompute a bundle's table from its gold answers and predictions, and fail if it differs."""
    from encoderlab.bundles import verifying
    from encoderlab.bundles.archive import MOST_MEGABYTES, Archive
    from encoderlab.bundles.contents import PRINTED, Software

    archive = Archive(file, MOST_MEGABYTES if max_megabytes is None else max_megabytes)
    hint = _other_software(str(archive.manifest.software), str(Software.running()))
    try:
        record, scores, differences = verifying.verify(archive)
    except InputError as error:
        raise InputError("\n".join([printable(str(error)), *hint])) from None
    if differences:
        problem = f"{file} does not hold:"
        raise InputError("\n".join([problem, *listing(differences), *hint]))
    values = [score for score in scores if score.value is not None]
    averages = sum(score.is_average for score in values)
    what = counted(len(values) - averages, "score")
    what += f" and {counted(averages, 'average')}" if averages else ""
    print(printable(f"The table {record.spec.name} holds, in {', '.join(PRINTED.values())}."))
    print(
        f"Recomputed from gold answers and predictions: {what}, with their dev scores, spreads, "
        "intervals, p-values and marks, and the sizes of the splits."
    )
    recorded = [
        words
        for column, words in _RECORDED.items()
        if any(getattr(score, column) is not None for score in scores)
    ]
    recorded += ["cautions"] if record.findings else []
    print(f"Only compared with the bundle's own records: {', '.join([*recorded, 'settings'])}.")
    print("No bundle can show that its gold is genuine, or that its models made its predictions.")


def listing(differences: list[str]) -> Iterator[str]:
    """Yield the first differences, in a form in which a stranger's names steer no terminal."""
    yield from (f"  - {printable(difference)}" for difference in differences[:_MOST_LISTED])
    if len(differences) > _MOST_LISTED:
        yield f"  - There are {len(differences) - _MOST_LISTED} more."


def _other_software(theirs: str, ours: str) -> list[str]:
    made = printable(f"Its manifest says that it was made with {theirs}, and you have {ours}.")
    remedy = "If only wording or last digits differ, try those versions."
    return [f"{made} {remedy}"] if theirs != ours else []
