"""Whether a dev or test split has gold that a model could be scored against."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from encoderlab.config.schema import SplitName
from encoderlab.data.rows import FileRead, Ledger
from encoderlab.text.examples import Example

NAMES_SHOWN, NAME_LENGTH = 3, 40


def classes(examples: Iterable[Example]) -> Counter[str]:
    """Count labels. Aspects and polarities count apart, since many of their pairs are rare."""
    found = Counter[str]()
    for example in examples:
        if example.aspects is None:
            found.update(example.labels)
        else:
            found.update([*example.aspects, *filter(None, example.aspects.values())])
    return found


def listed(names: Sequence[str]) -> str:
    """Quote the first few names, and count the rest."""
    short = (name if len(name) <= NAME_LENGTH else name[:NAME_LENGTH] + "..." for name in names)
    text = ", ".join([f"'{name}'" for name in short][:NAMES_SHOWN])
    return f"{text} and {len(names) - NAMES_SHOWN:,} more" if names[NAMES_SHOWN:] else text


def problems(
    splits: Mapping[SplitName, list[Example]], ledgers: Iterable[Ledger], answer: str
) -> Iterator[str]:
    """Yield a message for each split on which every model would score 0.

    `answer` is what the task calls one answer, such as "span".
    """
    trained = _scored(splits["train"])
    for part in ledgers:
        for name in (name for name in part.splits if name != "train" and name in splits):
            if not (own := _scored(splits[name])):
                yield _message(part, name, f"has no {answer}")
            elif trained and not own & trained:
                fault = f"has no {answer} that train has, only {listed(sorted(own))}"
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
    return {label for example in examples for label in example.aspects or example.labels}


def _message(part: Ledger, split: SplitName, fault: str) -> str:
    names = listed([file.name for file in FileRead.read_all(part.files)])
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
