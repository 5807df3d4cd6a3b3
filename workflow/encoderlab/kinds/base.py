"""All that depends on the kind of a task. Planning imports this, so torch is imported late."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import InputType, Layers, Task
from encoderlab.data.labelling import LabellingSettings
from encoderlab.data.reading import ReadingSettings
from encoderlab.data.rows import Reason, Row
from encoderlab.errors import InputError, excerpt
from encoderlab.io.data_file import DataFile
from encoderlab.models.base import Baseline
from encoderlab.scoring.metrics import Counts, Measure, Scores, selecting
from encoderlab.text.examples import Answer, Example, Input, Prediction, SavedPrediction
from encoderlab.text.units import KOREAN

if TYPE_CHECKING:
    from encoderlab.models.ensemble.voting import Voting
    from encoderlab.nn.network import Network

Confusions = Counter[tuple[str, str]]
Place = tuple[int, int]  # a range of a text
NOTHING = "none"  # in a sheet, for a text that was read and has nothing to mark


class Disagreement(NamedTuple):
    """A model's answer differs from the gold one, as a whole or at one place."""

    given: Example
    suggested: SavedPrediction
    size: float  # as `Kind.error` measures it
    place: Place | None = None


def is_nothing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() == NOTHING


class Kind(ABC):
    """A kind of task says how its rows are read, what predicts them, and how they are scored."""

    noun: str  # what messages call one answer, such as "label"
    shapes: Sequence[tuple[str, ...]]  # the columns of a labelled row, the preferred ones first
    task_keys: frozenset[str] = frozenset()  # keys of a task that only this kind takes
    refused_keys: frozenset[str] = frozenset()  # keys of a task that all other kinds take
    may_be_test_only = False  # Some of its models need no train and no dev split.
    searches = False  # The answer ranks the task's documents.
    token_level = False  # the answer marks places in the text, and is not about all of it
    has_spans = False  # the answer is in `spans`
    cuts_korean_words = False  # an answer may end inside a word, before a particle
    outputs: Sequence[str] = ("linear",)  # the output layers that it takes
    special_tokens = 4  # the most that a transformer adds to a window

    metrics: dict[str, str]  # the heading of each metric that may lead, in a table's order
    optional_metrics: frozenset[str] = frozenset()  # printed only where they lead
    headline_metrics: Sequence[str] = ()  # the only ones printed where models stand across
    lower_is_better: frozenset[str] = frozenset()
    own_units: frozenset[str] = frozenset()  # the metrics that are not multiplied by 100
    metric_remedy = "Choose another 'metric'."  # for data that lacks the chosen one
    scores_title = "Scores"
    caption_note: str | None = None
    errors_template = "errors.html"  # the report's section on single examples
    lists_suspects = True  # A model's answer can put a gold one in doubt.

    # A network adds this kind's output layer and loss. Its class and the baseline's are named as
    # "module:Class", since torch and scikit-learn are slow to import.
    network_class: str
    # If the usual methods cannot serve it, the class that takes the place of each one that fits.
    method_classes: Mapping[str, str] | None = None
    baseline_class: str
    voting: type["Voting"] | None = None  # how an ensemble combines answers, if it can
    baseline_input: str  # the `input` in the model.json of its baseline
    baseline_title: str
    baseline_settings: dict[str, Any] = {}

    def __init__(self, metric: str | None = None, language: str | None = None) -> None:
        self.chosen_metric, self.language = metric, language

    @property
    def field(self) -> str:
        """Return the field of an Answer that this kind sets."""
        return self.shapes[0][-1]

    def roles(self, settings: ReadingSettings) -> tuple[Sequence[tuple[str, ...]], dict[str, str]]:
        """Return the shapes that a task's rows may have, and the column of each mapped role."""
        return self.shapes, settings.columns

    def input_columns(self, columns: Mapping[str, str]) -> dict[str, str]:
        """Return a task's `columns` under the roles by which `predict` finds a model's input."""
        return dict(columns)

    @abstractmethod
    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        """Return the fields of a Row from the cell of each role, or raise a ValueError."""

    def guesses(self, rows: list[dict[str, Any]], settings: ReadingSettings) -> dict[str, str]:
        """Return what one file suggests for keys that the task leaves unset, to compare files."""
        return {}

    def standardise(self, rows: list[dict[str, Any]], settings: ReadingSettings) -> list[str]:
        """Rewrite the cells of a whole file as `read` expects them, and return any findings.

        This is for what only all rows together show, such as how offsets are counted. A ValueError
        refuses the file.
        """
        return []

    def gathered(self, rows: list[Row], queries: Sequence[DataFile]) -> list[Row]:
        """Return the rows of all of a split's files, with any that belong together joined."""
        return rows

    def contradicts_itself(self, values: dict[str, Any]) -> bool:
        """Tell whether a good row gives answers that exclude each other, so that one is lost."""
        return False

    def standardise_predictions(
        self, rows: list[dict[str, Any]], settings: ReadingSettings, gold: Sequence[Example]
    ) -> None:
        """Rewrite the cells of another system's answers, as `standardise` does the gold's."""
        self.standardise(rows, settings)

    def read_prediction(self, cell: Any, example: Example, settings: ReadingSettings) -> Answer:
        """Return another system's answer to an example, or raise a ValueError."""
        values = example.model_dump(include={"text", "tokens"}) | {self.field: cell}
        read = self.read(values, settings.language, settings.separator)
        if self.field not in read:
            raise ValueError(f"{excerpt(cell)} is no {self.noun}. Give every row a prediction")
        return Answer(**{self.field: read[self.field]})

    def read_answer_file(
        self, file: DataFile, examples: Sequence[Example]
    ) -> tuple[list[SavedPrediction], list[str]] | None:
        """Return another system's answers with notes, if the kind has its own format for them."""
        return None

    def sheet_values(
        self, text: str, second: str | None, answer: Any, tokens: Any, place: Place | None
    ) -> dict[str, Any]:
        """Return the cell of each role for a row of a sheet, or raise a ValueError.

        The answer is typed in the way that `shown` prints it, or else is doccano's list of spans.
        """
        return {"text": text, "label": answer} | ({"text_pair": second} if second else {})

    def labeller(
        self, settings: LabellingSettings, names: Sequence[str] = ()
    ) -> Callable[[Row], Row | Reason]:
        """Return the function that gives a row its gold answer, or the reason to drop it."""
        return lambda row: row if row.answer else "no_label"

    @abstractmethod
    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        """Return each metric by name. The first one leads, unless a task chooses another."""

    def counts_by_label(
        self, examples: Sequence[Example], answers: Sequence[Answer]
    ) -> dict[str, Counts]:
        """Return the counts behind the report's F1 by label, if this kind has labels."""
        return {}

    def confusions(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Confusions:
        """Count each gold class with what was wrongly given for it, if one replaces the other."""
        return Counter()

    def shown(self, example: Input, answer: Answer) -> list[str]:
        """Return the parts of an answer, as `init` and the report print them."""
        return [str(value) for value in (answer.model_extra or {}).values()] or answer.label_names

    def error(self, example: Example, prediction: SavedPrediction) -> float | None:
        """Return how bad a wrong answer is, to rank the worst errors, or None if it is right."""
        return None if example.answer == prediction.answer else prediction.confidence or 0

    def disagreements(self, example: Example, prediction: SavedPrediction) -> list[Disagreement]:
        """Return the parts of the gold answer that a prediction puts in doubt."""
        size = self.error(example, prediction)
        return [] if size is None else [Disagreement(example, prediction, size)]

    def are_right(
        self, examples: Sequence[Example], answers: Sequence[Prediction]
    ) -> NDArray[np.bool_]:
        saved = map(SavedPrediction.of, examples, answers)
        return np.array([error is None for error in map(self.error, examples, saved)])

    def without_texts(
        self, gold: Sequence[Example], answers: Sequence[Sequence[Answer]], train: Sequence[Example]
    ) -> tuple[list[Example], list[list[Answer]], list[Example]]:
        """Return `gold`, `answers` and `train` without their texts, with the same `measures`.

        `answers` has each system's answers to `gold`. A kind overrides this if its metrics read the
        texts, or if a field of its answers holds some.
        """
        examples, training = (
            [Example(id=one.id, text="", **one.answer) for one in split] for split in (gold, train)
        )
        return examples, [[Answer(**one.answer) for one in own] for own in answers], training

    def network(self, layers: Layers) -> type["Network"]:
        return cast("type[Network]", resolve_name(self.network_class))

    def output_config(self, train: Sequence[Example]) -> dict[str, Any]:
        """Return the fields of NetworkConfig that the output layer is built from."""
        return {}

    def names_as_examples(
        self, train: Sequence[Example], classes: Mapping[str, str] = {}
    ) -> list[Example]:
        """Return the labels' names as examples, if all say what they mean, and any descriptions.

        `classes` are those that the task declares, which train may lack, with their descriptions.
        """
        return []

    def baseline(self) -> type[Baseline]:
        return cast("type[Baseline]", resolve_name(self.baseline_class))

    def split_files(self, examples: Sequence[Example], language: str) -> dict[str, Iterator[str]]:
        """Return a split's lines in the field's own formats, by file suffix."""
        return {}

    def write_predictions(  # noqa: B027
        self, folder: Path, examples: Sequence[Example], answers: Sequence[Answer], language: str
    ) -> None:
        """Write a run's test predictions in the field's own formats, if this kind has any."""

    def ordered_measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        """Return each metric by name, with the leading one first."""
        measures = self.measures(examples, answers, train)
        if self.metric in self.metrics.keys() - measures.keys():
            raise InputError(f"There is no {self.metric}. {self.metric_remedy}")
        return {self.metric: measures[self.metric]} | measures

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        return {name: x.value for name, x in self.ordered_measures(examples, answers).items()}

    @cached_property
    def default_metric(self) -> str:
        return next(iter(self.measures([], [])))

    @property
    def metric(self) -> str:
        """Return the metric that leads: it selects on dev, and tables give its interval."""
        return self.chosen_metric or self.default_metric

    def printed_metrics(self, briefly: bool = False) -> dict[str, str]:
        """Return the heading of each metric that a table prints. The leading one always is."""
        wanted = (briefly and self.headline_metrics) or self.metrics.keys() - self.optional_metrics
        return {x: title for x, title in self.metrics.items() if x in {*wanted, self.metric}}

    @property
    def score_name(self) -> str:
        return self.metrics[self.metric]

    @property
    def score_unit(self) -> str:
        return "" if self.metric in self.own_units else " (%)"

    @property
    def selects_lowest(self) -> bool:
        return self.metric in self.lower_is_better

    def merit(self, scores: Scores) -> float:
        """Return the leading metric's score, negated if lower is better."""
        return -selecting(scores) if self.selects_lowest else selecting(scores)

    def input_settings(self, task: Task, input_type: InputType | None, **own: Any) -> InputSettings:
        """Return how a model with this input and these settings of its `own` reads a task."""
        own |= task.model_dump(include={"language", "kind", "segmented"})
        if self.cuts_korean_words and input_type in (None, "transformer"):
            own["syllables"] = task.language in KOREAN
        if self.token_level:
            own["whole_text"] = False
        return InputSettings(**own)

    def pools(self, layers: Layers) -> bool:
        """Tell whether a sentence encoder gives such a model one vector for the whole text."""
        return not self.token_level and layers.lets_encoder_pool

    def truncates(self, reading: InputSettings) -> bool:
        """Tell whether a model with these settings sees only the start of a long text."""
        return reading.overflow == "truncate" if self.token_level else not reading.whole_text
