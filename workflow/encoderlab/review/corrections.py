"""Apply a task's sheets to its examples, and account for each row of a sheet."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from encoderlab import kinds
from encoderlab.data import labelling
from encoderlab.data.cells.missing_labels import missing_marks, spelled
from encoderlab.data.reading import refusal
from encoderlab.data.rows import Dropped, PlacedExample, Row
from encoderlab.errors import excerpt, nearest
from encoderlab.review.row_keys import TextKey, key_of
from encoderlab.review.settings import ANSWER, SheetSettings
from encoderlab.review.sheets import Answered, Sheet
from encoderlab.text.examples import Input
from encoderlab.text.wording import counted, grouped

_TYPED_OVER = f"Only a sheet's '{ANSWER}' is read, and its 'given' is not the task's answer"
_OUTDATED = "Some corrections are not applied, since the answer has changed elsewhere"
_STRAY = "Some corrections are for texts that the task lacks"
_TWO_ANSWERS = "One file gives a text several answers, and the last counts"


class Corrected:
    """These are the examples of one part of a task, as each sheet in turn leaves them."""

    def __init__(
        self,
        settings: SheetSettings,
        examples: Sequence[PlacedExample],
        unanswered: Sequence[Row],
        others: Sequence[Input] | None,
    ) -> None:
        """Only the part with train takes new rows. It knows the examples of the `others`."""
        self._settings, self._kind = settings, kinds.get(settings.reading.kind)
        self.examples, self.dropped = list(examples), list[Dropped]()
        self._places = grouped((key_of(example), at) for at, example in enumerate(examples))
        self._unanswered = {key_of(row): row for row in unanswered}
        self._others = None if others is None else set(map(key_of, others))
        self._known = {name for example in examples for name in example.label_names}

    def apply(self, sheets: Sequence[Sheet], scores_random: bool) -> list[tuple[int, list[str]]]:
        """Return how many of each sheet's rows were for this part, and any notes on it."""
        found, seen = {}, dict[tuple[Path, TextKey], object]()
        for at, sheet in sorted(enumerate(sheets), key=lambda own: own[1].has_suspects):
            problems, count = Counter({_TYPED_OVER: self._typed_over(sheet)}), len(self)
            for review, row in self._answered(sheet):
                is_scored = scores_random and review.is_random
                problems[self._apply(row, review, sheet.has_suspects, is_scored)] += 1
                is_other = seen.setdefault((sheet.path, key_of(row)), row.answer) != row.answer
                problems[_TWO_ANSWERS] += is_other and not review.place
            where = {
                x: f"{counted(n, 'row')} of {sheet.name}" for x, n in problems.items() if x and n
            }
            found[at] = (
                len(self) - count,
                [*map(": ".join, where.items()), *self._new_labels(sheet)],
            )
        return [found[at] for at in range(len(sheets))]

    def __len__(self) -> int:
        return len(self.examples) + len(self.dropped)

    def _apply(self, row: Row, review: Answered, is_suspect: bool, is_scored: bool) -> str:
        """Correct or add one row, and return what was wrong with it if it is left unused."""
        if (key := key_of(row)) in self._places:
            if not self._has_answer(key, review.given):
                return "" if self._has_answer(key, self._shown(row)) else _OUTDATED
            self._correct(key, row, review.place)
        elif self._others is not None and key not in self._others:
            if is_suspect:
                return _STRAY
            own = self._unanswered.get(key, row)
            placed = {"group": own.group or row.group, "picked": None if is_scored else True}
            if own.split in ("dev", "test"):
                placed |= {"split": own.split, "picked": None}
            self._places[key] = [len(self.examples)]
            self.examples += labelling.examples_of([row.model_copy(update=placed)])
        return ""

    def _answered(self, sheet: Sheet) -> list[tuple[Answered, Row]]:
        """Return the rows with their answers spelled as the task's, or refuse a mistyped one."""
        gold, found, problems = self._settings.gold, [], []
        rows = labelling.respelled([review.row for review in sheet.reviews], self.examples)
        marks, label = set() if gold.labels else missing_marks(rows), self._kind.labeller(gold)
        for review, row in zip(sheet.reviews, rows, strict=True):
            if row.label and row.label not in self._known and spelled(row.label) in marks:
                self.dropped += [row.dropped("no_label")] if self._others is not None else []
            elif isinstance(answer := label(row), Row):
                found.append((review, answer))
            else:
                typed = "; ".join(review.row.label_names or row.targets)
                hint = f"{nearest(typed, {*gold.labels.values()})} " if gold.labels else ""
                problems.append(
                    f"{sheet.name}, line {row.line}: {excerpt(typed)} is no {self._kind.noun} "
                    f"that this task can have. {hint}Correct it, or empty the cell."
                )
        if problems:
            raise refusal(problems)
        return found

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

    def _has_answer(self, key: TextKey, shown: str | None) -> bool:
        """Tell whether a text's answer has all these parts, as a file of suspects shows them."""
        present = self._shown(self.examples[self._places[key][0]])
        return not shown or {*shown.split("; ")} <= {*present.split("; ")}

    def _shown(self, own: Row | PlacedExample) -> str:
        return "; ".join(self._kind.shown(own, own))

    def _typed_over(self, sheet: Sheet) -> int:
        """Count the answers that were typed over a suspect's old one, instead of beside it."""
        keys = sheet.unread.keys() & self._places
        return sum(not self._has_answer(key, sheet.unread[key]) for key in keys)

    def _new_labels(self, sheet: Sheet) -> list[str]:
        """Name the labels that the task's own files lack, since they may be mistyped."""
        if self._settings.gold.labels or not self._known or self._others is None:
            return []
        known = set(map(labelling.normalise_label, self._known))
        names = {name for review in sheet.reviews for name in review.row.label_names}
        new = sorted(name for name in names if labelling.normalise_label(name) not in known)
        return [f"Only sheets have some labels: {', '.join(new)} in {sheet.name}"] if new else []
