"""Format a series of figures, which has one cell for each model."""

from collections.abc import Sequence

from encoderlab.config.schema import Table
from encoderlab.report.formats.csv_rows import Costs, Score
from encoderlab.report.layout.grid import Cell, Rank
from encoderlab.text.wording import decimals_for

ABSENT, FAILED, MINUS = "–", "failed", "−"
CLEAN = "Clean"  # names the scores without the texts that a model was pretrained on
_MAGNITUDES = {"B": 1e9, "M": 1e6, "K": 1e3}

Series = list[tuple[str, list[Cell]]]  # headings, each with its cells


def ranks(values: list[str], lower_is_better: bool = False) -> list[Rank]:
    """Mark the best and second values. The printed digits decide, so equal figures tie."""
    order = sorted(set(map(float, values)), reverse=not lower_is_better)
    marks: dict[float, Rank] = dict(zip(order, ("best", "second"), strict=False))
    return [marks.get(float(value)) if len(values) > 1 else None for value in values]


def values(scores: list[Score], lower_is_better: bool = False) -> list[Cell]:
    decimals = _decimals(scores, 2)
    printed = [f"{score.value:.{decimals}f}" for score in scores if score.value is not None]
    marks = iter(ranks(printed, lower_is_better))
    return [
        Cell(FAILED if score.failure else ABSENT)
        if score.value is None
        else _value(score, next(marks), decimals)
        for score in scores
    ]


def intervals(scores: list[Score]) -> Series:
    form = f".{_decimals(scores, 1)}f"
    texts = (ABSENT if s.value is None else f"{s.ci_low:{form}}–{s.ci_high:{form}}" for s in scores)
    return [("95% CI", list(map(Cell, texts)))]


def clean(scores: list[Score], lower_is_better: bool = False) -> Series:
    """Return the scores without the rows that a model was pretrained on, if there are such rows."""
    if all(score.contaminated is None for score in scores):
        return []
    return [(CLEAN, values([score.without_seen_rows for score in scores], lower_is_better))]


def published(scores: list[Score]) -> list[Cell]:
    return [
        Cell(ABSENT if s.published is None else f"{s.published:.2f}{'†' if s.quoted else ''}")
        for s in scores
    ]


def difference(score: Score) -> Cell:
    """Return our figure less the published one."""
    return Cell(
        ABSENT if score.difference is None else f"{score.difference:+z.2f}".replace("-", MINUS)
    )


def costs(table: Table, models: Sequence[Costs]) -> Series:
    """Return those of parameters, speed and minutes that a table shows."""
    columns = [
        ("parameters" in table.shown, "Parameters", [_parameters(m.parameters) for m in models]),
        ("speed" in table.shown, "Texts/s", [_speed(m.texts_per_second) for m in models]),
        (table.cost, "Minutes", [_minutes(m.minutes) for m in models]),
    ]
    return [(heading, list(map(Cell, texts))) for is_shown, heading, texts in columns if is_shown]


def _decimals(scores: list[Score], usual: int) -> int:
    """Return the usual number of decimals, or more for figures that are small in their own unit."""
    own = (decimals_for(score.value) for score in scores if score.in_own_unit and score.value)
    return max([usual, *own])


def _value(score: Score, rank: Rank, decimals: int) -> Cell:
    spread = None if score.std is None else f"{score.std:.{decimals}f}"
    return Cell(f"{score.value:.{decimals}f}", rank, spread, score.is_worse)


def _parameters(count: int | None) -> str:
    if count is None:
        return ABSENT
    rounded = float(f"{count:.3g}")
    larger = (f"{rounded / size:g}{name}" for name, size in _MAGNITUDES.items() if rounded >= size)
    return next(larger, str(count))


def _speed(speed: float | None) -> str:
    return ABSENT if speed is None else f"{float(f'{speed:.3g}'):,.10g}"


def _minutes(minutes: float | None) -> str:
    return ABSENT if minutes is None else f"{minutes:.1f}" if minutes >= 0.1 else "<0.1"
