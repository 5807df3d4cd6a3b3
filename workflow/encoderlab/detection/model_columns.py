"""Choose the columns of a new file that a trained model answers."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from encoderlab.detection.survey import Survey
from encoderlab.detection.texts import possible_texts, question_columns, text_columns
from encoderlab.errors import InputError
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import listed, plain
from encoderlab.models.base import PAIR, QUESTION, TEXT, TOKENS, ModelConfig

Columns = Mapping[str, str]  # the column of each role

OPTIONS = {"text": "--text", "text_pair": "--pair", "question": "--question", "tokens": "--tokens"}
MOST_CHOICES = 6  # that an error lists
# The sets of columns that can give a model its input, the preferred one first.
_SHAPES: dict[tuple[str, ...], list[tuple[str, ...]]] = {
    TEXT: [TEXT, TOKENS],
    PAIR: [PAIR],
    TOKENS: [TOKENS, TEXT],
    QUESTION: [("text", "question"), ("tokens", "question")],
}
_SEGMENTED = {"text": "segmented", "text_pair": "segmented_pair"}  # in a task's prepared data


class SeveralTexts(InputError):
    """Several columns could be the text. Each of `choices` has the options that name one."""

    def __init__(self, found: Survey, known: Sequence[Columns], choices: list[Columns]) -> None:
        names = [name for own in known[:1] for name in inputs(own).values() if not name.isdigit()]
        lack = f"The model's task read {listed(names)}. " if names else ""
        super().__init__(f"{lack}In {found.file}, several columns could be the text.")
        self.choices = [shlex.join(options(columns)) for columns in choices[:MOST_CHOICES]]


def options(columns: Columns) -> list[str]:
    """Return the words of a command line that name these columns."""
    return [word for role, name in columns.items() for word in (OPTIONS[role], name)]


def inputs(columns: Columns) -> dict[str, str]:
    """Return those of a task's `columns` that hold what a model is given."""
    own = {"text" if role == "context" else role: name for role, name in columns.items()}
    return {role: name for role, name in own.items() if role in OPTIONS}


def model_columns(
    found: Survey, model: ModelConfig, known: Sequence[Columns], given: Columns
) -> dict[str, str]:
    """Return the column of each role that the model reads.

    The user's `given` columns come first. Next are those that the model's task read, which are
    `known`, and then columns that are named for their roles. Only without them is there a guess.
    """
    if "question" in given and model.roles != QUESTION:
        raise InputError("This model answers no questions. Remove --question.")
    given = {role: found.column(name) for role, name in given.items()}
    is_segmented = model.text_format()[1] and model.roles in (TEXT, PAIR)
    prepared = [{role: _SEGMENTED[role] for role in model.roles}] if is_segmented else []
    fitting = [own for own in known if _has_same_numbers(found, own)]
    for own in [*prepared, *fitting, {}]:
        if columns := next(_as_in_task(found, model.roles, own, given), None):
            return columns
    for role, name in (item for own in fitting for item in inputs(own).items()):
        if (column := found.find(name)) and column not in given.values() and role in model.roles:
            given.setdefault(role, column)  # The file has one of two.
    if model.roles != QUESTION:
        return _guessed(found, model.roles, known, given)
    if columns := question_columns(found, given):
        return columns
    raise InputError(
        f"This model answers questions on passages, and {found.file} has "
        f"{listed(found.columns)}. Name their columns with --question and --text."
    )


def _as_in_task(
    found: Survey, roles: tuple[str, ...], task: Columns, given: Columns
) -> Iterator[dict[str, str]]:
    """Yield each way in which the file has all the columns that a task would read."""
    names = inputs(task) | dict(given)
    for shape in reversed(_SHAPES[roles]) if "tags" in task and roles != TOKENS else _SHAPES[roles]:
        columns = {role: name for role in shape if (name := found.find(names.get(role, role)))}
        if names.keys() <= columns.keys() and len({*columns.values()}) == len(shape):
            yield columns


def _has_same_numbers(found: Survey, task: Columns) -> bool:
    """Tell whether any columns that a task read by number stand at those numbers in this file.

    A file without answers may lack their column, which moves all later columns to the left.
    """
    numbers = [name for name in inputs(task).values() if name.isdigit()]
    if not numbers:
        return True
    if not {*numbers} <= found.columns.keys():
        return False
    texts, last = possible_texts(found), max(map(int, numbers))
    answers = {x for role, x in task.items() if role not in ("id", "group") and x.isdigit()}
    before = [name for name in answers - {*numbers} if int(name) < last and name in found.columns]
    are_answers = (x not in texts and len({*found.strings(x)}) < found.rows for x in before)
    return bool({*numbers} & {*texts}) and all(are_answers)


def _guessed(
    found: Survey, roles: tuple[str, ...], known: Sequence[Columns], given: Columns
) -> dict[str, str]:
    """Return the only columns that could be the text or the pair, or else ask."""
    likeliest = text_columns(found, given, pairs=roles == PAIR)
    if roles == TOKENS and not given and (tokens := found.find("tokens")):
        return {"tokens": tokens}
    if "tokens" in likeliest and roles != PAIR:
        return {"tokens": likeliest["tokens"]}
    needed = [role for role in (PAIR if roles == PAIR else TEXT) if role not in given]
    best = [likeliest[role] for role in needed if role in likeliest]
    possible = {*possible_texts(found), *best} - {*given.values()}
    texts = [name for name in found.columns if name in possible]
    # A usual name says little if the task's own column had an unusual one.
    if all(plain(x) in NAMES.get(role, ()) for own in known for role, x in inputs(own).items()):
        usual = [name for name in texts if plain(name) in NAMES["text"]]
        named = best if roles == PAIR else usual
        texts = named if len(named) == len(needed) else texts
    if len(texts) < len(needed):
        raise InputError(
            f"This model reads pairs of texts, and {found.file} has {listed(found.columns)}. "
            "Name the second text's column with --pair."
        )
    if needed and len(texts) > len(needed):
        choices = (dict(zip(needed, x, strict=True)) for x in permutations(texts, len(needed)))
        raise SeveralTexts(found, known, list(choices))
    return dict(zip(needed, best if {*best} == {*texts} else texts, strict=False)) | dict(given)
