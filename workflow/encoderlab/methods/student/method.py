"""The method in which a small model learns a teacher's answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from pydantic import NonNegativeInt

from encoderlab import files, methods
from encoderlab.config import recipes
from encoderlab.config.schema import Catalogue, Names, Table, Task, Text
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import Misfit, Needs, RunName, WithRecipe
from encoderlab.methods.fitting import Context, Examples, Fitted, SavedRun
from encoderlab.methods.student.cascade import Cascade
from encoderlab.models.base import DESCRIPTION, FittedModel, read_description
from encoderlab.models.ensemble.cascade_config import INPUT, CascadeConfig
from encoderlab.models.network_config import NetworkConfig
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.text.examples import Prediction
from encoderlab.text.wording import counted

# The embeddings learn slowly, so that words which no text had stay among their like.
_USUAL: dict[str, list[Any]] = {
    "epochs": [6],
    "batch_size": [64],
    "learning_rates": [3e-4],
    "head_learning_rate": [1e-2],
}


class Student(WithRecipe):
    """A student is the start of its teacher's transformer, tuned to give that teacher's answers."""

    teacher: Annotated[Text | None, Names("models")] = None
    """The model to learn from, on the training texts and the task's `unlabelled` ones."""
    depth: NonNegativeInt = 0
    """How many of the teacher's first layers it has. With 0 it has only their token embeddings."""
    defer: bool = True
    """Whether it asks its teacher where it is unsure."""

    @property
    def needs(self) -> Needs:
        return Needs(runs=[RunName(self.teacher)], unlabelled=True, runs_per_fold=True)

    def check(self, catalogue: Catalogue) -> None:
        if not self.teacher:
            raise ValueError("'teacher' is missing. Name one of the other models")
        if self.teacher in catalogue.models:
            needs = methods.of(catalogue, self.teacher).needs
            if not needs.runs and catalogue.input_type(needs.encoder) != "transformer":
                raise ValueError(f"'{self.teacher}' has no transformer to start from. Name another")

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        if kind.token_level and "crf" not in kind.outputs:
            yield "'method: student', which does not answer questions", "without it"
        if "text_pair" in task.columns and not self.depth:
            yield "'depth: 0', which cannot compare a pair", "with 'depth: 1'"

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        """Leave out a table's recipe, which is meant for whole encoders such as the teacher."""
        return recipes.resolve(catalogue, [self.recipe], _USUAL, {"overflow": ["windows"]})

    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        teacher = catalogue.models[str(self.teacher)].title or self.teacher
        part = f"first {counted(self.depth, 'layer')}" if self.depth else "token embeddings"
        return (
            f"a student of {teacher} with its {part}" + ", which asks it where unsure" * self.defer
        )

    def fit(
        self, kind: Kind, train: Examples, dev: Examples, settings: TrialSettings, context: Context
    ) -> Fitted:
        """Train the student. One that asks its teacher has that only after `adopt`."""
        from encoderlab.methods.student.teaching import fit_student  # It imports torch.

        return fit_student(self.depth, self.defer, kind, train, dev, settings, context)

    def adopt(self, saved: Path, settings: TrialSettings, runs: Sequence[SavedRun]) -> None:
        """Add the teacher. Follow it to another language, and to an encoder that has moved."""
        teacher, student = runs[0].model_folder(settings.seed), saved
        if (stored := read_description(saved))["input"] == INPUT:
            student, own = (saved / name for name in CascadeConfig(**stored).folders.values())
            files.link_all(teacher, own)
        config, changes = NetworkConfig.read(student / DESCRIPTION), dict[str, object]()
        if config.reading.language != settings.reading.language:
            changes["reading"] = config.reading.in_language_of(settings.reading)
        for path in teacher.rglob(DESCRIPTION):
            theirs = EncoderFiles(**read_description(path.parent).get("checkpoint") or {})
            if theirs.folder and config.checkpoint and theirs.files == config.checkpoint.files:
                changes["checkpoint"] = theirs
        if (adopted := config.model_copy(update=changes)) != config:
            adopted.write(student / DESCRIPTION)

    def recorded(self, saved: Sequence[Path], runs: Sequence[SavedRun]) -> dict[str, Any]:
        """Add the share of dev for which it has asked its teacher, as a mean over the seeds."""
        stored = map(read_description, saved)
        shares = [
            CascadeConfig(**x).members[1].weight if x["input"] == INPUT else 0 for x in stored
        ]
        return super().recorded(saved, runs) | {"asks_teacher": round(fmean(shares), 4)}

    @classmethod
    def load(
        cls, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        """Open a student with its teacher. One without is an ordinary network."""
        if stored["input"] != INPUT:
            return None
        return Cascade.opened(CascadeConfig(**stored), folder, project, device)

    def predict_saved(self, saved: Path, examples: Examples, context: Context) -> list[Prediction]:
        return list(methods.predict_in_chunks(methods.load_model(saved), examples))
