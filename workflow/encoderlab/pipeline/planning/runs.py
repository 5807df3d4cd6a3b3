"""Plan the trials behind one cell of a table, with their selection and their tests."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from encoderlab import kinds, methods
from encoderlab.config import recipes
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import SPLITS, SplitName, Table
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.files import slug
from encoderlab.methods.base import Method
from encoderlab.methods.catalogue import runs_read
from encoderlab.methods.trials import list_trials, points, reading_of
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.pipeline.job import Job, short_hash
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning import corrections, encoder_editions, sharing
from encoderlab.pipeline.planning.data.collections import UNINDEXED, CollectionPlanner
from encoderlab.pipeline.planning.data.unlabelled import encoded, sifted
from encoderlab.pipeline.planning.pretraining.pretrained import (
    PretrainedPlanner,
    with_pooling_files,
)
from encoderlab.pipeline.planning.races import plan_race
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.read_runs import ReadRun
from encoderlab.pipeline.stages.selecting import Select
from encoderlab.pipeline.stages.testing import Evaluate
from encoderlab.pipeline.stages.training import Trial, as_trial


class Cell(NamedTuple):
    """A cell is one model on one task at one length, as a table asks for it."""

    table: Table
    task: str  # or a further test set
    model: str
    seq_len: int
    train_size: int | None = None
    is_start: bool = False  # Another task's model only starts from its weights.


class PlannedRun(NamedTuple):
    cell: Cell
    trained: Select  # on the task that its models learn from
    shown: Select  # the same, or that of a further test set
    tests: list[Evaluate]
    jobs: list[Job]  # all that read the task's data
    members: Sequence["PlannedRun"]  # the runs that it reads on the same task
    earlier: Sequence["PlannedRun"]  # and those on other tasks

    def as_read(self, split: SplitName) -> ReadRun:
        """Return what another model reads of this run, to predict dev or test."""
        trials, race = self.trained.trials, self.trained.race
        jobs = [trial.features.get("dev") for trial in trials]
        jobs = [self.tests[0].features] if split == "test" else jobs
        # The encoding is of no use if it depends on which point of the grid is chosen.
        is_shared = len({job and job.key for job in jobs}) == 1
        raced = [short_hash(str(race.standings))] if race else []
        return ReadRun(
            name=self.cell.model,
            selection=self.trained.output,
            chosen_from=[trial.digest for trial in trials] + raced,
            checkpoint=trials[0].checkpoint,
            features=jobs[0] if is_shared else None,
        )


class RunPlanner:
    """Plan one cell, after all that its method needs."""

    def __init__(
        self, pretrained: PretrainedPlanner, cell: Cell, method: Method | None = None
    ) -> None:
        """Any `method` takes the place of the cell's model, and must read no other run."""
        self._pretrained, self._tasks, self._cell = pretrained, pretrained.tasks, cell
        self._catalogue, self._task = pretrained.catalogue, pretrained.tasks.trained_on(cell.task)
        self._table, self._entry = cell.table.for_task(self._task), self._tasks.entry(self._task)
        self._method = method or methods.of(self._catalogue, cell.model, self._entry.kind)
        self._checkpoint, self._vectors = self._encoder()
        reading = reading_of(self._method, self._catalogue, self._table, self._entry, cell.seq_len)
        self._size = f"-len{cell.seq_len}" if reading.seq_len else ""
        self._size += f"-rows{cell.train_size}" if cell.train_size else ""
        self._name = slug(cell.model) + self._size
        self._jobs: list[Job] = []
        read = [] if method else runs_read(self._catalogue, cell.model, self._task)
        members = {
            model: RunPlanner(pretrained, cell._replace(model=model)).plan()
            for model, task in read
            if task == self._task
        }
        self._members = list(members.values())
        self._read = {  # by each seed, in the order of the method's needs
            seed: [
                members[x] if task == self._task else self._on_other_task(x, task, seed)
                for x, task in read
            ]
            for seed in cell.table.seeds
        }

    def plan(self) -> PlannedRun:
        encoder = {"checkpoint": self._checkpoint, "vectors": self._vectors}
        method, seq_len = self._method, self._cell.seq_len
        listed = list_trials(method, self._catalogue, self._table, self._entry, seq_len, **encoder)
        documents = self._documents(self._task)
        trials = [
            self._trial(settings, recipes.described(point.settings), documents)
            for settings, point in zip(listed, points(listed), strict=True)
        ]
        members = {run.cell.model: run.trained for run in self._members}
        trained = shown = self._trained(self._select(self._task, trials, members))
        if (task := self._cell.task) != self._task:
            members = {run.cell.model: run.shown for run in self._members}
            further, completed = self._select(task, trained.trials, members), trained.completed
            if not members and self._tasks.documents(task) != self._tasks.documents(self._task):
                completed = self._indexed(trained, task)
            shown = self._post(further.changed(race=trained.race, completed=completed))
        tests = self._tests(shown) if self._table.split == "test" else []
        self._tasks.confirm(task, shown.folder)
        earlier = [x for runs in self._read.values() for x in runs if x.cell.task != task]
        return PlannedRun(self._cell, trained, shown, tests, self._jobs, self._members, earlier)

    def _encoder(self) -> tuple[EncoderFiles | None, Path | None]:
        """Return the transformer or the word vectors that the model needs, if any."""
        encoder, kind = str(self._method.needs.encoder), kinds.get(self._entry.kind)
        own, seq_len = self._catalogue.encoders.get(encoder), self._cell.seq_len
        if own and not own.base and seq_len > (limit := own.block - kind.special_tokens):
            key = f"tasks.{self._task}.seq_len" if self._entry.seq_len else "the table's 'seq_lens'"
            raise InputError(
                f"seq_len {seq_len} is more than encoders.{encoder} can see. Set {key} "
                f"to at most {limit}, or raise the encoder's 'block'."
            )
        match self._catalogue.input_type(self._method.needs.encoder):
            case "vectors":
                return None, self._pretrained.vectors(encoder, self._task).output
            case "transformer":
                place = f"models.{self._cell.model}.encoder"
                if number := self._method.needs.snapshot:
                    return self._pretrained.snapshot(encoder, number, self._task), None
                found = self._pretrained.checkpoint(encoder, place, self._task)
                pools = self._method.encoder_use(kind).per_text
                return with_pooling_files(found) if pools else found, None
        return None, None

    def _foreign_reading(self, task: str) -> InputSettings | None:
        """Return how the model would read a task's texts, if they are in another language."""
        if (entry := self._tasks.entry(task)).language == self._entry.language:
            return None
        return reading_of(self._method, self._catalogue, self._table, entry, None)

    def _on_other_task(self, model: str, task: str, seed: int) -> PlannedRun:
        """Plan a run on another task. Each seed chooses alone, so that a new one changes none."""
        lengths, cell = self._tasks.entry(task).lengths(self._cell.table), self._cell
        table = cell.table.model_copy(update={"seeds": [seed], "split": "dev"})
        seq_len = cell.seq_len if cell.seq_len in lengths else max(lengths)
        size = cell.train_size if self._tasks.entry(task).trains_like(self._entry) else None
        planner = RunPlanner(self._pretrained, Cell(table, task, model, seq_len, size, True))
        ours, theirs = (x and x.built for x in (self._checkpoint, planner._checkpoint))
        if model == cell.model and ours != theirs:
            raise InputError(
                f"models.{model}: 'first' needs one encoder for both tasks, and "
                f"'{self._method.needs.encoder}' is built from each task's own text. Give it and "
                "its tokenizer other 'corpora', or remove 'first'."
            )
        return planner.plan()

    def _trial(
        self, settings: TrialSettings, searched: str, documents: CollectionPlanner | None
    ) -> Trial:
        place, read = f"models.{self._cell.model}", self._read[settings.seed]
        owner, needs = self._tasks.owner(self._task), self._method.needs
        trial: Trial = as_trial(
            dict(settings)
            | {
                "name": f"{owner}/{self._name}-{settings.name}",
                "method": self._method,
                "runs": [run.as_read("dev") for run in read],
                "text": self._pretrained.text(place, needs.corpora, self._task),
                "unlabelled": sifted(self._tasks, self._task) if needs.unlabelled else None,
                "refitted": [
                    run.trained.trials for run in read if needs.runs_per_fold and self._entry.folds
                ],
                "features": {x: job for x in SPLITS[:2] if (job := self._encode(x, settings))},
                "collection": documents.for_trial(settings) if documents else None,
                "train": self._tasks.examples(self._task, "train"),
                "dev": self._tasks.examples(self._task, "dev"),
                "folds": self._tasks.folds(self._task),
                "train_size": self._cell.train_size,
                "shots": self._entry.shots,
                "searched": searched,
            }
        )
        if needs.unlabelled:
            trial = self._with_unlabelled_vectors(trial, read)
        if needs.runs and not read:  # On its first task, a model is the plain one.
            plain = slug(sharing.plain_model(self._catalogue, self._cell.model)) + self._size
            return sharing.as_plain_trial(trial, f"{owner}/{plain}-{settings.name}")
        return trial

    def _with_unlabelled_vectors(self, trial: Trial, read: list[PlannedRun]) -> Trial:
        """Let the trial, and any probe that it reads, look up the unlabelled texts' vectors."""
        own, *others = (
            encoded(self._tasks, self._task, x)
            for x in [trial, *(run.trained.trials[0] for run in read)]
        )
        runs = [
            x.model_copy(update={"features": job})
            for x, job in zip(trial.runs, others, strict=True)
        ]
        return trial.changed(
            runs=runs, features=trial.features | ({"unlabelled": own} if own else {})
        )

    def _select(self, task: str, trials: list[Trial], members: dict[str, Select]) -> Select:
        """Return the selection for a task or a further test set. Any members' hashes cover that."""
        test = None
        if self._table.split == "test" and not members:
            features = self._test_features(trials, task)
            data = features.key if features else self._tasks.examples(task, "test")
            test = f"{data} {Evaluate.VERSION}"
            test += f" {documents.key}" if (documents := self._tasks.documents(task)) else ""
        # A model without an encoder of its own leaves another language to the models that it reads.
        follows_members = members and not (
            self._method.needs.encoder or self._method.needs.unlabelled
        )
        return Select(
            name=f"{task}/{self._name}",
            trials=trials,
            test=test,
            members={name: run.output for name, run in members.items()},
            preparation=self._tasks.preparation(task),
            trained_on=None if task == self._task else self._task,
            reads_like=None if follows_members else self._foreign_reading(task),
        )

    def _trained(self, select: Select) -> Select:
        """Return the run on its own task. Any models without documents get those once chosen."""
        if not ((collection := select.trials[0].collection) and collection.indexed_later):
            return self._posted(select)
        chosen = self._posted(select.changed(name=select.name + UNINDEXED, test=None))
        if self._cell.is_start:
            return chosen
        completed = self._indexed(chosen, self._task)
        return self._post(chosen.changed(name=select.name, test=select.test, completed=completed))

    def _posted(self, select: Select) -> Select:
        """Write the run's job files, with new folders wherever stored results may be wrong."""
        files, encoder = self._checkpoint, str(self._method.needs.encoder)
        if files and files.built and not files.built.is_file():
            corrected = corrections.current_pretraining(select, True, encoder, self._catalogue)
        else:
            corrected = corrections.current(select, bool(files))
        if corrected is select:
            trials = [corrections.current(trial, bool(files)) for trial in select.trials]
            corrected = select.changed(trials=trials)
        current, race_jobs = self._with_race(corrected)
        while encoder_editions.has_misread(current):
            renewed = [trial.changed(edition=trial.edition + 1) for trial in current.trials]
            current, race_jobs = self._with_race(current.changed(trials=renewed))
        features = {job.wildcard: job for x in current.trials for job in x.features.values()}
        self._jobs += (job for x in current.trials if x.collection for job in x.collection.shards)
        self._jobs += map(post, [*current.trials, *features.values(), *race_jobs])
        return self._post(current)

    def _post(self, select: Select) -> Select:
        for job in [] if select.is_finished() else select.retraining():
            post(job)
        return post(select)

    def _with_race(self, select: Select) -> tuple[Select, list[Job]]:
        has_points = len(select.trials) > len(self._table.seeds)
        races = not self._cell.is_start and self._method.grid(self._catalogue, self._table).races
        # Each fold must choose on its own dev rows, so it needs the whole grid.
        if not (races and has_points) or self._entry.folds:
            return select, []
        race, jobs = plan_race(select.grid_name, select.trials)
        return select.changed(race=race), jobs

    def _tests(self, select: Select) -> list[Evaluate]:
        task = self._cell.task
        if features := self._test_features(select.trials, task):
            self._jobs.append(post(features))
        tests = [
            Evaluate(
                name=f"{select.key}/seed{seed}",
                method=self._method,
                kind=self._entry.kind,
                language=self._tasks.entry(task).language,
                selection=select.output,
                examples=self._tasks.examples(task, "test"),
                checkpoint=self._checkpoint,
                features=features,
                has_folds=bool(self._tasks.entry(task).folds),
                members=[run.as_read("test") for run in self._members],
            )
            for seed in sorted(self._table.seeds)
        ]
        return list(map(post, tests))

    def _documents(self, task: str) -> CollectionPlanner | None:
        """Return the planner of any documents that a task or a further test set searches."""
        use = self._method.encoder_use(kinds.get(self._entry.kind))
        documents = self._tasks.documents(task)
        return CollectionPlanner(documents, self._tasks.entry(task), use) if documents else None

    def _indexed(self, run: Select, task: str) -> dict[int, Path]:
        """Plan the jobs that give a run's models a task's documents, and return their outputs."""
        documents = self._documents(task)
        assert documents
        dev = self._tasks.examples(task, "dev") if task == self._task else None
        jobs = documents.indexes(run, self._foreign_reading(task), dev)
        self._jobs += (own for job in jobs for own in [job, *job.collection.shards])
        return {job.model.seed: job.output for job in jobs}

    def _test_features(self, trials: Sequence[Trial], task: str) -> Encode | None:
        """Return the encoding of test, unless it depends on which point dev will choose."""
        ways = {(trial.schedule.overflow, trial.schedule.precision) for trial in trials}
        return self._encode("test", trials[0], task) if len(ways) == 1 else None

    def _encode(
        self, split: SplitName, trial: TrialSettings, task: str | None = None
    ) -> Encode | None:
        task, checkpoint = task or self._task, self._checkpoint
        tested, size = self._tasks.entry(task), self._cell.train_size
        if not (checkpoint and self._method.caches(split, self._entry, tested, size)):
            return None
        encoder = checkpoint.short_name
        use, foreign = self._method.encoder_use(kinds.get(tested.kind)), self._foreign_reading(task)
        return Encode(
            name=f"{self._tasks.owner(task, split)}/{encoder}-len{trial.reading.seq_len}-{split}",
            examples=self._tasks.examples(task, split),
            checkpoint=checkpoint,
            reading=trial.reading.in_language_of(foreign) if foreign else trial.reading,
            precision=trial.schedule.precision,
            as_predicted=split == "test",
            per_text=use.per_text,
            probe=use.probe,
        )
