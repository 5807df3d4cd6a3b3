"""Tell which values in a column of labels stand for no label, such as `#N/A` or a hidden `-1`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from encoderlab.data.rows import Row

EXCEL_ERRORS = {
    *("#N/A", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"),
    *("#NV", "#N/D", "#N/B", "#Н/Д", "#WERT!", "#BEZUG!", "#VALEUR!", "#¡VALOR!", "#¡REF!"),
}
GAPS = {"NA", "N/A", "NAN", "NULL", "<NA>"}  # as R, pandas and databases write them
MOST_GAPS = 0.25  # of the rows; a commoner value is a class, such as "no relation"
MOST_UNDECIDED = 0.03  # of the rows, marked - or -1 where annotators disagree, as in SNLI


def spelled(label: str) -> str:
    return label.upper().removesuffix(".0")


def missing_marks(rows: Sequence[Row]) -> set[str]:
    """Return the values, as `spelled`, that are no class in a task with these training rows."""
    labelled = [row for row in rows if row.label and row.split in (None, "train")]
    counts = Counter(spelled(str(row.label)) for row in labelled)
    marks = EXCEL_ERRORS | {gap for gap in GAPS if counts[gap] < MOST_GAPS * len(labelled)}
    if are_codes({str(row.label) for row in labelled}):
        marks -= {"NA"}
    if not counts["+"] and counts["-"] < MOST_UNDECIDED * len(labelled):
        marks.add("-")
    return marks if _minus_one_is_a_class(labelled, counts) else marks | {"-1"}


def are_codes(labels: set[str]) -> bool:
    """Tell whether the classes are codes such as EU and APAC, among which NA is one too."""
    return all(x.isupper() and len(x) <= 5 for x in labels if spelled(x) not in GAPS | EXCEL_ERRORS)


def _minus_one_is_a_class(rows: Sequence[Row], counts: Counter[str]) -> bool:
    """It is a class in -1, 0 and 1. It is none if it fills a file beside files with real labels."""
    by_file = defaultdict(set)
    for row in rows:
        by_file[row.file].add(spelled(str(row.label)))
    mixed = [labels for labels in by_file.values() if len(labels) > 1]
    if mixed and not any("-1" in labels for labels in mixed):
        return False
    counts_from_zero = counts.keys() >= {"0", "1", "2"} and "-2" not in counts
    return not (counts_from_zero and counts["-1"] < MOST_UNDECIDED * len(rows))
