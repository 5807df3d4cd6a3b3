"""The jobs that put a system which ran elsewhere into a table, from a file of its answers."""

from pathlib import Path

from encoderlab import files, kinds
from encoderlab.config.schema import FILE_KEYS
from encoderlab.data.rows import Dropped, Ledger, PlacedExample, Row
from encoderlab.errors import InputError
from encoderlab.external.errors import Reordered, RivalIds, UnclearColumn
from encoderlab.external.reading_keys import ReadingKeys
from encoderlab.io.data_file import DataFile
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.stages.data.auditing import Audit
from encoderlab.pipeline.stages.downloading import InputFile, receipts
from encoderlab.progress import say
from encoderlab.runs import results
from encoderlab.text.examples import Example, SavedPrediction

_REMEDIES: dict[type[InputError], str] = {
    UnclearColumn: "Name the column of the predictions with the model's 'column'.",
    RivalIds: "Keep only the one that holds the ids.",
    Reordered: "Otherwise give both files an id column of one name.",
}


class Register(Job):
    """Record a run that has no trials. Its hash covers the grading of each of its seeds."""

    RULE = "register"
    AREA = "results/external"
    OUTPUTS = (results.SELECTION, results.PROVENANCE)

    answers: dict[int, InputFile]  # by seed
    column: str | None = None
    test: str  # the key of the test data
    train: Path  # whose labels an answer may have
    trained_on: str | None = None  # for a further test set, its task

    def inputs(self) -> Inputs:
        return {"downloads": receipts([*self.answers.values()])}

    def run(self) -> None:
        checksums = (files.sha256_of_input(file.verified()) for file in self.answers.values())
        origins = [self.provenance({"answers": own}, 0, "ran elsewhere") for own in checksums]
        names = [file.name for file in self.answers.values()]
        settings = {"files": names, "column": self.column, "seeds": list(self.answers)}
        provenance = results.RunProvenance(settings=settings, trials=origins)
        provenance.write(self.folder / results.PROVENANCE)
        results.Selection(
            learning_rate=None,
            best_seed=min(self.answers),
            rates=[],
            trials=[results.Outcome(learning_rate=None, seed=seed) for seed in self.answers],
            trained_on=self.trained_on,
            elsewhere=True,
        ).write(self.output)


class Grade(Job):
    """Score one seed's answers on the test split. Its VERSION is part of the run's key."""

    RULE = "grade"
    AREA = Register.AREA
    VERSION = 2
    OUTPUTS = (results.SCORES, results.PREDICTIONS)

    task: str
    entry: ReadingKeys
    selection: Path
    answers: InputFile
    column: str | None = None
    train: Path
    test: Path
    ledger: Ledger  # of the rows that test is cut from
    source: InputFile | None = None  # those rows' file, if it is a single one

    @property
    def key(self) -> str:
        return self.name

    def inputs(self) -> Inputs:
        return {
            "selection": [self.selection],
            "splits": [self.train, self.test],
            "ledger": [self.ledger.rows, self.ledger.examples],
            "downloads": receipts([self.answers, *filter(None, [self.source])]),
        }

    def run(self) -> None:
        from encoderlab.external.task_answers import ExternalAnswers, SourceFile

        source = None
        if self.source and (lines := self._lines()):
            own = self.entry.model_dump(include={"language", *FILE_KEYS})
            source = SourceFile(DataFile(self.source.verified(), self.source.member, **own), lines)
        shown = Path(Audit.AREA, self.task, self.test.name)
        reader = ExternalAnswers(self.entry, self.test, shown, self.train, source)
        file = DataFile(self.answers.verified(), self.answers.member, self.entry.language)
        try:
            predictions, notes = reader.read(file, self.column)
        except InputError as error:
            first, *others = f"{error} {_REMEDIES.get(type(error), '')}".rstrip().splitlines()
            first += f" The {len(reader.examples):,} test texts are in {shown}"
            first += f", which `encoderlab run {shown}` writes."
            raise InputError("\n".join([first, *others])) from None
        say("\n".join(notes))
        SavedPrediction.write_all(self.folder / results.PREDICTIONS, predictions)
        kind = kinds.get(self.entry.kind, language=self.entry.language)
        results.Evaluation(
            scores=kind.score(reader.examples, predictions),
            examples=len(predictions),
            data=files.sha256(self.test),
        ).write(self.output)

    def _lines(self) -> list[int]:
        """Return each test example's line in its file, or [] if lines do not tell rows apart."""
        lines = [row.line for row in Row.read_all(self.ledger.rows)]
        if len(set(lines)) < len(lines):
            return []
        dropped = {row.line for row in Dropped.read_all(self.ledger.dropped[-1])}
        ids = (example.id for example in PlacedExample.read_all(self.ledger.examples))
        by_id = dict(zip(ids, (line for line in lines if line not in dropped), strict=True))
        return [by_id[example.id] for example in Example.read_all(self.test)]
