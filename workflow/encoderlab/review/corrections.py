"""Apply a task's sheets to its examples, and account for each row of a sheet."""

from collections.abc import Sequence

from encoderlab import kinds
from encoderlab.data import labelling
from encoderlab.data.reading import refusal
from encoderlab.data.rows import Dropped, PlacedExample, Row
from encoderlab.errors import excerpt, nearest
from encoderlab.review.settings import ANSWER, SheetSettings
from encoderlab.review.sheets import Sheet, TextKey, key_of
from encoderlab.text.examples import Input
from encoderlab.text.wording import counted, grouped


class Corrected:
    """These are the examples of one part of a task, as each sheet in turn leaves them."""

    def __init__(
        self, examples: Sequence[PlacedExample], unanswered: Sequence[Row], others: Sequence[Input]
    ) -> None:
        """`others` are the examples of its other parts, to which a sheet's row may belong."""
        self.examples, self.dropped = list(examples), list[Dropped]()
        self._places = grouped((key_of(example), at) for at, example in enumerate(examples))
        self._groups = {key_of(row): row.group for row in unanswered}
        self._others = set(map(key_of, others))

    def apply(
        self, sheet: Sheet, settings: SheetSettings, adds: bool, scores_random: bool
    ) -> tuple[int, list[str]]:
        """Return how many of the sheet's rows were for this part, and any notes on the others."""
        notes, count, strays = self._changes_to_given(sheet, settings), 0, 0
        for review, row in zip(sheet.reviews, self._answered(sheet, settings), strict=True):
            if (key := key_of(row)) in self._places:
                self._correct(key, row, review.place)
            elif not adds or key in self._others:
                continue
            elif review.is_suspect:
                strays += 1
                continue
            else:
                is_scored = review.is_random and scores_random
                placed = {"picked": None if is_scored else True, "group": self._groups.get(key)}
                self._places[key] = [len(self.examples)]
                self.examples += labelling.examples_of([row.model_copy(update=placed)])
            count += 1
        lost = f"Some corrections are for texts that the task lacks: {strays:,} in {sheet.name}"
        return count, notes + [lost] * bool(strays)

    def _answered(self, sheet: Sheet, settings: SheetSettings) -> list[Row]:
        """Return the rows with their answers spelled as the task's, or refuse a mistyped one."""
        kind, gold = kinds.get(settings.reading.kind), settings.gold
        rows = labelling.respelled([review.row for review in sheet.reviews], self.examples)
        found, problems = list(map(kind.labeller(gold), rows)), []
        for review, answer in zip(sheet.reviews, found, strict=True):
            if isinstance(answer, str):
                typed = "; ".join(review.row.label_names or review.row.targets)
                hint = f"{nearest(typed, [*gold.labels.values()])} " if gold.labels else ""
                problems.append(
                    f"{sheet.name}, line {review.row.line}: {excerpt(typed)} is no {kind.noun} "
                    f"that this task can have. {hint}Correct it, or empty the cell."
                )
        if problems:
            raise refusal(problems)
        return [row for row in found if not isinstance(row, str)]

    def _correct(self, key: TextKey, row: Row, place: tuple[int, int] | None) -> None:
        """Give a row's answer to each example of its text. Each keeps its id and its placement."""
        for at in self._places[key]:
            changes = row.answer
            if place:
                start, end = place
                kept = [
                    x for x in self.examples[at].spans or [] if x.end <= start or x.start >= end
                ]
                changes = {"spans": sorted([*kept, *(row.spans or [])], key=lambda x: x.start)}
            elif row.spans or row.answers or row.tags:  # These are places in the sheet's own text.
                changes |= row.model_dump(include={"text", "tokens"})
            self.examples[at] = self.examples[at].model_copy(update=changes)
        self.dropped.append(row.dropped("correction"))

    def _changes_to_given(self, sheet: Sheet, settings: SheetSettings) -> list[str]:
        """Note answers that were typed over a suspect's old one, instead of beside it."""
        kind, count = kinds.get(settings.reading.kind), 0
        for key in sheet.unread.keys() & self._places:
            shown = kind.shown(example := self.examples[self._places[key][0]], example)
            count += not {*sheet.unread[key].split("; ")} <= {*"; ".join(shown).split("; ")}
        note = f"Only a sheet's '{ANSWER}' is read, and its 'given' is not the task's answer"
        return [f"{note}: {counted(count, 'row')} of {sheet.name}"] if count else []
