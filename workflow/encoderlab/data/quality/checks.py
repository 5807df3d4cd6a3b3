"""Check a task's splits before training: refuse unusable gold, and find what weakens scores."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations

from encoderlab.config.schema import SplitName
from encoderlab.data.quality import conflicts, lost_answers
from encoderlab.data.quality.findings import MANY, Finding, is_notable
from encoderlab.data.quality.leaks import Shared
from encoderlab.data.rows import FileRead, Ledger, PlacedExample, Splits
from encoderlab.data.splits import dependence
from encoderlab.data.splits.row_groups import RowGroups, links_by
from encoderlab.scoring.resampling import effective_size
from encoderlab.text.examples import Example
from encoderlab.text.wording import agreeing, counted

FEWEST = {"dev": 30, "test": 50}  # labelled texts that a split needs to decide anything
FEWEST_GROUPS = 40  # of dependent rows, from which intervals cover as often as they say
NAMES_SHOWN, NAME_LENGTH = 3, 40
# UTF-8's two or three bytes for one character, as a Western encoding shows them.
_MOJIBAKE = re.compile("[ÃÂ][\xa0-\xbf]|â€|[áäåæçèé][\xa1-\xbf]{2}|\ufffd")
_HARMLESS = ("merged", "duplicate", "correction")  # another row carries what these said


def cautions(
    splits: Splits, ledgers: Sequence[Ledger], language: str, row_per_target: bool
) -> Iterator[Finding]:
    """Yield the findings on leaks, lost rows, missing classes, conflicts and small splits."""
    yield from _leaks(splits)
    for part in ledgers:
        yield from _losses(part, language, is_alone=len(ledgers) == 1)
    yield from _taken_for_missing(ledgers)
    yield from _missing_classes(splits) if splits["train"] else []
    merged = conflicts.among_merged_rows(ledgers, language, row_per_target)
    yield from _disagreeing(splits, {*merged, *conflicts.among_examples(splits)})
    yield from _small(splits)
    yield from _garbled(splits)


def fold_cautions(folds: Sequence[Splits]) -> Iterator[Finding]:
    """Yield the findings on what each fold's training rows share with its test rows, or lack."""
    yield from Shared.in_folds(folds).findings("", "their fold's training rows")
    lacking = (_classes(own["test"]).keys() - _classes(own["train"]).keys() for own in folds)
    if missing := set[str]().union(*lacking):
        text = "Some classes are tested in a fold whose training rows lack them"
        summary = "test some classes in a fold whose training rows lack them"
        yield Finding(text=text, summary=summary, quoted=_listed(sorted(missing)))


def first_task_cautions(
    scored: Sequence[Example], split: str, first: Sequence[Example], title: str
) -> Iterator[Finding]:
    """Yield the findings on what the scored rows share with the train split of a first task."""
    for found in Shared.of(first, scored).findings(split, "a task that a model is tuned on first"):
        yield found.model_copy(update={"quoted": title})


def group_cautions(
    scored: Sequence[Example], groups: RowGroups, trained: Container[str], split: str
) -> Iterator[Finding]:
    """Yield a finding if the scored rows depend on each other more than an interval allows for."""
    total, sizes = len(scored), groups.sizes
    rows, finding = f"{total:,} {split}".rstrip() + " rows", partial(Finding, splits=(split,))
    worth = round(effective_size(total, sum(size**2 for size in sizes)))
    if worth < min(FEWEST_GROUPS, 0.9 * total):
        largest = f" (the largest group has {max(sizes):,})" if worth < len(sizes) else ""
        text = f"The {rows} depend on each other{largest} and count as about {worth}"
        summary = "have too few independent rows for a reliable interval"
        yield finding(text=f"{text}, too few for a reliable interval", summary=summary)
    chains = RowGroups.apart(total).joined(links_by(dependence.new_texts(scored, trained)))
    if (most := max(chains.sizes)) > max(total / 2, *sizes):
        linked = "are linked by texts that train lacks, so the interval holds only for those texts"
        yield finding(text=f"{most:,} of {rows} {linked}", summary=f"have rows that {linked}")


def reading_notes(ledgers: Sequence[Ledger]) -> list[str]:
    return [x for part in ledgers for file in FileRead.read_all(part.files) for x in file.notes]


def placement_notes(ledgers: Sequence[Ledger]) -> Iterator[str]:
    """Yield a finding on a column of splits that names no test row."""
    for part in ledgers:
        if {example.split for example in PlacedExample.read_all(part.examples)} == {"train", "dev"}:
            yield "The test split is the rows marked dev, since no labelled row is marked test"


def _garbled(splits: Splits) -> Iterator[Finding]:
    texts = [example.whole_text for examples in splits.values() for example in examples]
    if is_notable(count := sum(bool(_MOJIBAKE.search(text)) for text in texts), len(texts)):
        fault = "garbled characters, as a wrong encoding gives"
        text = f"{count:,} of {len(texts):,} texts {agreeing(count, 'has', 'have')} {fault}"
        yield Finding(text=text, summary=f"have texts with {fault}", share=count / len(texts))


def _leaks(splits: Splits) -> Iterator[Finding]:
    found = {(a, b): Shared.of(splits[a], splits[b]) for a, b in combinations(splits, 2)}
    for (earlier, later), shared in found.items():
        in_train = found["train", later]
        if earlier == "dev" and (in_train.first_text or in_train.second_text):  # That is said once.
            shared = shared._replace(first_text=0, second_text=0)
        yield from shared.findings(later, earlier)


def _losses(part: Ledger, language: str, is_alone: bool) -> Iterator[Finding]:
    """Report one file group's lost rows and answers by itself, so that train hides no test loss."""
    read = FileRead.read_all(part.files)
    total, polarities = sum(x.rows for x in read), sum(x.conflicting_rows for x in read)
    rows = f"of {total:,} rows" + ("" if is_alone else f" for {' and '.join(part.splits)}")
    finding = partial(Finding, splits=() if is_alone else tuple(part.splits))
    reasons = Counter(row.reason for row in part.dropped_rows() if row.reason not in _HARMLESS)
    if is_notable(lost := reasons.total(), total, MANY):
        why = ", ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
        text = f"{lost:,} {rows} {agreeing(lost, 'was', 'were')} dropped ({why})"
        yield finding(text=text, summary="have rows that were dropped", share=lost / total)
    targets = len(lost_answers.absent_targets(part, language))
    for count, fault in [
        (polarities, "an aspect has several polarities, and only the first counts"),
        (targets, "a target is not in the text, and only the others count"),
    ]:
        if is_notable(count, total):
            text, summary = f"In {count:,} {rows}, {fault}", f"have rows in which {fault}"
            yield finding(text=text, summary=summary, share=count / total)


def _taken_for_missing(ledgers: Sequence[Ledger]) -> Iterator[Finding]:
    """Name each value that was guessed to mean no label, since even a rare one may be a class."""
    dropped = (row for part in ledgers for row in part.dropped_rows() if row.reason == "no_label")
    if values := Counter(row.label for row in dropped if row.label):
        rows = f"{values.total():,} {agreeing(values.total(), 'row was', 'rows were')}"
        why = "a value that was taken for no label (listing all classes under 'labels' keeps it)"
        quoted = ", ".join(f"'{value}'" for value, _ in values.most_common())
        text, summary = f"{rows} dropped for {why}", f"lost rows to {why}"
        yield Finding(text=text, summary=summary, quoted=quoted)


def _missing_classes(splits: Splits) -> Iterator[Finding]:
    own = {name: _classes(examples) for name, examples in splits.items()}
    known = sum(own.values(), Counter[str]())
    noun = "classes" if splits["train"][0].label else "labels"
    for name in splits:
        # A class that train lacks is named once, and not again for each other split.
        expected = known if name == "train" else own["train"]
        if missing := [label for label, _ in expected.most_common() if label not in own[name]]:
            verb = agreeing(len(missing), "is", "are")
            text = f"{len(missing):,} of {len(expected):,} {noun} {verb} missing from {name}"
            yield Finding(text=text, summary="lack labels", splits=(name,), quoted=_listed(missing))


def _disagreeing(splits: Splits, found: set[conflicts.Text]) -> Iterator[Finding]:
    """Report conflicting answers over all splits, or else in the split that is scored."""
    texts = {name: set(map(conflicts.text_of, examples)) for name, examples in splits.items()}
    shown, every = list(texts)[-1], set[conflicts.Text]().union(*texts.values())
    for noun, among in {"texts": every, f"{shown} texts": texts[shown]}.items():
        if is_notable(count := len(found & among), len(among)):
            fault = "conflicting answers in different rows"
            text = f"{count:,} of {len(among):,} {noun} {agreeing(count, 'has', 'have')} {fault}"
            yield Finding(text=text, summary=f"have texts with {fault}", share=count / len(among))
            return


def _small(splits: Splits) -> Iterator[Finding]:
    for name, examples in splits.items():
        count = len({e.whole_text for e in examples if e.label_names or e.labels is not None})
        if count < FEWEST.get(name, 0):
            text = f"The {name} split has only {counted(count, 'labelled text')}, too few to decide"
            yield Finding(text=text, summary="have too few rows to decide", splits=(name,))


def _classes(examples: Iterable[Example]) -> Counter[str]:
    """Count labels. Aspects and polarities count apart, since many of their pairs are rare."""
    found = Counter[str]()
    for example in examples:
        aspects = example.aspects or {}
        found.update([*aspects, *filter(None, aspects.values())] or example.label_names)
    return found


def _listed(names: Sequence[str]) -> str:
    """Quote the first few names, and count the rest."""
    short = (name if len(name) <= NAME_LENGTH else name[:NAME_LENGTH] + "..." for name in names)
    text = ", ".join([f"'{name}'" for name in short][:NAMES_SHOWN])
    return f"{text} and {len(names) - NAMES_SHOWN:,} more" if names[NAMES_SHOWN:] else text


def problems(splits: Splits, ledgers: Sequence[Ledger], answer: str) -> Iterator[str]:
    """Yield a message for each split on which every model would score 0.

    Yield one as well for each unset key, such as `decimal`, on which the task's files disagree.
    `answer` is what the task calls one answer, such as "span".
    """
    read = [file for part in ledgers for file in FileRead.read_all(part.files)]
    for key in dict.fromkeys(key for file in read for key in file.guesses):
        if len(values := {x.guesses[key]: x.name for x in read if key in x.guesses}) > 1:
            found = ", and ".join(f"{value} in {name}" for value, name in values.items())
            yield f"'{key}' seems to be {found}. Set it to the right one."
    trained = _scored(splits["train"])
    for part in ledgers:
        for name in (name for name in part.splits if name != "train" and name in splits):
            if not (own := _scored(splits[name])):
                yield _message(part, name, f"has no {answer}")
            elif len(scores := {e.score for e in splits[name]}) == 1 and None not in scores:
                yield _message(part, name, f"has only the {answer} {scores.pop():g}")
            elif trained and not own & trained:
                fault = f"has no {answer} that train has, only {_listed(sorted(own))}"
                yield _message(part, name, fault)


def without_examples(ledgers: Iterable[Ledger], answer: str) -> str | None:
    """Return the message for dev or test files whose every row was dropped, if there are such."""
    for part in ledgers:
        if "train" in part.splits or not part.examples.is_file() or part.examples.stat().st_size:
            continue
        reasons = Counter(row.reason for row in part.dropped_rows()).most_common()
        why = ", ".join(f"{count:,} dropped as {reason}" for reason, count in reasons)
        fault = f"has no row with a usable {answer} ({why or 'it is empty'})"
        return _message(part, part.splits[-1], fault)
    return None


def _scored(examples: list[Example]) -> set[str]:
    """Return the labels, or the aspects without their polarities."""
    return {label for example in examples for label in example.aspects or example.label_names}


def _message(part: Ledger, split: SplitName, fault: str) -> str:
    names = _listed([file.name for file in FileRead.read_all(part.files)])
    if "train" in part.splits:
        key = "split" if "test" in part.splits else "dev_size"
        remedy = f"Check the task's 'columns', add labelled rows, or give it more with '{key}'"
    else:
        key = part.splits[-1]
        instead = "leave 'dev' out, so that it is cut from train"
        if key == "test":
            instead = f"give 'test' a labelled file, such as the validation file, and {instead}"
        remedy = (
            f"If its answers are hidden, {instead}. "
            "Otherwise check the task's 'columns' and the labels' names"
        )
    return f"the {split} split, from {names}, {fault}. {remedy}."
