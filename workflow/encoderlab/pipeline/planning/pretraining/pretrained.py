"""Plan the jobs that build or download word vectors, tokenizers and encoders."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from encoderlab.config.schema import (
    CHARACTERS,
    TASK_CORPUS,
    Catalogue,
    Encoder,
    Pretraining,
    Tokenizer,
)
from encoderlab.downloads import hub_models
from encoderlab.encoders import sentence_encoders
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.pipeline.job import RESUME_STATE, Job, NamedJob
from encoderlab.pipeline.job_store import J, post
from encoderlab.pipeline.planning import corrections, encoder_editions
from encoderlab.pipeline.planning.data.tasks import TaskPlanner
from encoderlab.pipeline.planning.input_files import checksum
from encoderlab.pipeline.planning.pretraining.corpora import CorpusPlanner
from encoderlab.pipeline.planning.pretraining.pairings import (
    EntryName,
    Pairings,
    entries_behind,
    scored_splits,
)
from encoderlab.pipeline.stages.corpora.packing import Pack
from encoderlab.pipeline.stages.corpora.searching import Guard, Searched
from encoderlab.pipeline.stages.downloading import FetchEncoder
from encoderlab.pipeline.stages.pretrained.pretraining import (
    Pretrain,
    Snapshot,
    TrainTokenizer,
    TrainVectors,
)
from encoderlab.pipeline.stages.pretrained.publishing import (
    Publish,
    PublishEncoder,
    PublishTokenizer,
    PublishVectors,
)
from encoderlab.pipeline.stages.pretrained.training_text import TrainingText
from encoderlab.pipeline.stages.pretrained.validating import Validate

_CHECKPOINT_FILES = ("*.json", "*.txt", "*.model", "*.codes", "*.safetensors", "pytorch_model*.bin")


class PretrainedPlanner:
    """An entry that reads a task's text, itself or through another, is built once for each task."""

    def __init__(
        self, catalogue: Catalogue, tasks: TaskPlanner, corpora: CorpusPlanner, pairings: Pairings
    ) -> None:
        self.catalogue, self.tasks, self.corpora, self._pairings = (
            catalogue,
            tasks,
            corpora,
            pairings,
        )
        self._open: list[str] = []  # the entries being planned, to notice a circle
        self.published: dict[Path, NamedJob] = {}  # of all that was planned since it was cleared
        self._learned: dict[tuple[EntryName, str | None], TrainingText] = {}
        self.guards: dict[Path, dict[str, Path]] = {}  # by the folder that waits, and by entry

    def vectors(self, name: str, task: str | None) -> TrainVectors:
        entry, text = self.catalogue.vectors[name], self.text_of(EntryName("vectors", name), task)
        unhashed = {"corpora": [TASK_CORPUS], "language": None, "exclude": None}
        job = TrainVectors(
            name=self._job_name(name, task if text.task else None),
            language=entry.language or self.catalogue.tasks[str(task)].language,
            settings=entry.model_copy(update=unhashed),
            task_text=text.task,
            corpora=text.corpora,
            excluded_tasks=text.excluded_tasks,
        )
        text = self._settled(job, EntryName("vectors", name), text, task)
        job = job.changed(exclude=text.exclude)
        self._guard(job, EntryName("vectors", name), text, task)
        return self._post(job, PublishVectors, task)

    def tokenizer(self, name: str, task: str | None) -> TrainTokenizer:
        entry, place = self.catalogue.tokenizers[name], EntryName("tokenizers", name)
        base = self.checkpoint(entry.base, f"{place}.base", task, True) if entry.base else None
        text = self.text_of(place, task)
        job = TrainTokenizer(
            name=self._job_name(name, task if text.task or self._is_per_task(base) else None),
            base=base,
            special=entry.special or [],
            entries=entry.entries or 0,
            text=text,
        )
        job = self._current(job, base, name)
        job = job.changed(text=self._settled(job, place, text, task))
        return self._post(job, PublishTokenizer, task)

    def encoder(self, name: str, task: str | None) -> Pretrain:
        entry, place = self.catalogue.encoders[name], EntryName("encoders", name)
        base = self.checkpoint(entry.base, f"{place}.base", task) if entry.base else None
        tokenizer = base
        if entry.tokenizer:
            tokenizer = self.checkpoint(entry.tokenizer, f"{place}.tokenizer", task, True)
        assert tokenizer
        text = self.text_of(place, task)
        per_task = text.task or self._is_per_task(base) or self._is_per_task(tokenizer)
        tokens = Pack(name="tokens", tokenizer=tokenizer, text=text)
        job = Pretrain(
            name=self._job_name(name, task if per_task else None),
            tokens=self._current(tokens, tokenizer, name),
            base=base,
            settings=Pretraining(**entry.model_dump(include=set(Pretraining.model_fields))),
            weights=_weights(entry),
            snapshots=entry.snapshots,
            processes=entry.processes,
            nodes=entry.nodes,
        )
        job = self._current(job, base, name)
        text = self._settled(job, place, text, task)
        tokens = job.tokens.changed(text=text, exclude=text.exclude)
        job = job.changed(tokens=self.corpora.packed(tokens))
        self._guard(job, place, text, task)
        return self._post(job, PublishEncoder, task, validation=self.validation(name, job, task))

    def snapshot(self, name: str, number: int, task: str | None) -> EncoderFiles:
        whole = self.encoder(name, task)
        job = Snapshot(name=f"{whole.name}-{number}", pretraining=whole.output, number=number)
        return EncoderFiles(built=post(job).output)

    def validation(self, name: str, job: Pretrain, task: str | None) -> Path | None:
        """Plan the measurement of an encoder on its `validation` corpus, if it has one."""
        if not (corpus := self.catalogue.encoders[name].validation):
            return None
        excerpts = self.corpora.sample(text := self.corpora.text(corpus)).excerpts
        trained = (x for x in entries_behind(self.catalogue, name) if x.section == "encoders")
        each = (self.corpora.searches(self.learned(x, task), {"test": excerpts}) for x in trained)
        measuring = Validate(
            name=job.name,
            encoder=EncoderFiles(built=job.output),
            corpus=text.title,
            excerpts=excerpts,
            searches=[path for own in each for path in own],
        )
        return post(measuring).output

    def _guard(self, job: Job, name: EntryName, text: TrainingText, task: str | None) -> None:
        """Make an unfinished training wait for a search for the texts that its tables score."""
        excluded = name.within(self.catalogue).exclude
        if excluded == [] or not text.corpora or _has_begun(job):
            return
        tasks = []
        for own, splits in self._pairings.splits(name, task if "/" in job.name else None).items():
            searches = self.corpora.searches(text, {x: self.tasks.examples(own, x) for x in splits})
            tasks += [Searched(title=own, task=self.tasks.trained_on(own), searches=searches)]
        if tasks := [one for one in tasks if one.searches]:
            behind = entries_behind(self.catalogue, name.name)
            others = [x for x in behind if x.section == "tokenizers" and self._shares(x, name)]
            guard = Guard(
                name=job.name,
                entries=list(map(str, [name, *others])),
                excluded=excluded or [],
                tasks=tasks,
            )
            self.guards.setdefault(job.folder, {})[f"{name}/{task}"] = post(guard).output

    def _shares(self, one: EntryName, other: EntryName) -> bool:
        """Tell whether two entries learn from a corpus in common."""
        first, second = (x.within(self.catalogue).corpora for x in (one, other))
        return not {*first}.isdisjoint({*second} - {TASK_CORPUS})

    def _settled(
        self, job: Job, name: EntryName, text: TrainingText, task: str | None
    ) -> TrainingText:
        """Return a job's text. Once it has begun, a changed task no longer changes that."""
        self._learned[name, task] = text.as_recorded(job.folder) if _has_begun(job) else text
        return self._learned[name, task]

    def learned(self, name: EntryName, task: str | None) -> TrainingText:
        """Return what an entry has learned from, or will."""
        return self._learned.get((name, task)) or self.text_of(name, task)

    def checkpoint(
        self, name: str, place: str, task: str | None, tokenizer_only: bool = False
    ) -> EncoderFiles:
        """Resolve a name as an entry of the catalogue, or else a folder, or else a Hub model."""
        tokenizers = self.catalogue.tokenizers if tokenizer_only else {}
        if name not in (*tokenizers, *self.catalogue.encoders):
            own = [*tokenizers, *self.catalogue.encoders, *self.catalogue.vectors, CHARACTERS]
            return _outside(name, place, own, tokenizer_only)
        if place in self._open:
            raise InputError(f"{place}: '{name}' leads back to this entry. Start from another.")
        self._open.append(place)
        try:
            job = self.tokenizer(name, task) if name in tokenizers else self.encoder(name, task)
        finally:
            self._open.pop()
        return EncoderFiles(built=job.output)

    def _current(self, job: J, encoder: EncoderFiles | None, name: str) -> J:
        is_outside = bool(encoder and not encoder.built)
        return corrections.current_pretraining(job, is_outside, name, self.catalogue)

    def _job_name(self, name: str, task: str | None) -> str:
        return f"{name}/{self.tasks.owner(task)}" if task else name

    def _post(self, job: J, stage: type[Publish], task: str | None, **fields: Path | None) -> J:
        """Post a job, and publish it under the task's own name, though others may share it."""
        name, is_per_task, _ = job.name.partition("/")
        view = stage(name=f"{name}/{task}" if is_per_task else name, source=job.folder, **fields)
        self.published[view.output] = view
        return post(job)

    def _is_per_task(self, checkpoint: EncoderFiles | None) -> bool:
        folder = checkpoint.built.parent if checkpoint and checkpoint.built else None
        views = (view for view in self.published.values() if isinstance(view, Publish))
        return any("/" in view.name for view in views if view.source == folder)

    def text_of(self, name: EntryName, task: str | None) -> TrainingText:
        """Return what an entry learns from, which is nothing without `entries` or `epochs`."""
        entry = name.within(self.catalogue)
        if not (entry.entries if isinstance(entry, Tokenizer) else getattr(entry, "epochs", 1)):
            return TrainingText()
        excluded = sorted(entry.exclude or [])
        splits = (split for own in excluded for split in scored_splits(self.tasks, own))
        try:
            exclude = list(dict.fromkeys(self.tasks.examples(*split) for split in splits))
        except InputError as error:
            raise InputError(f"{name}.exclude needs the texts of its tasks. {error}") from None
        text = self.text(str(name), [*entry.corpora], task)
        return text.model_copy(update={"excluded_tasks": excluded, "exclude": exclude})

    def text(self, place: str, corpora: Sequence[str], task: str | None) -> TrainingText:
        own = None
        if TASK_CORPUS in corpora:
            if task is None:
                raise InputError(f"{place} reads a task's text. Ask for it in NAME/TASK/.")
            if self.tasks.folds(task):
                raise InputError(
                    f"{place} learns from the text of tasks.{task}, and with 'folds' all of that "
                    "is tested. Give it other 'corpora', or remove 'folds'."
                )
            own = self.tasks.examples(task, "train")
        names = [name for name in corpora if name != TASK_CORPUS]
        for name in (name for name in names if self.catalogue.corpora[name].clean):
            view = self.corpora.view(name)
            self.published[view.output] = view
        return TrainingText(task=own, corpora=list(map(self.corpora.text, names)))


def _has_begun(job: Job) -> bool:
    return job.is_finished() or (job.folder / RESUME_STATE).is_file()


def _weights(entry: Encoder) -> list[float]:
    """Return each corpus's share, with the task's text first as in a `TrainingText`."""
    if not (isinstance(weights := entry.corpora, dict) and entry.epochs and len(weights) > 1):
        return []
    names = sorted(weights, key=lambda name: name != TASK_CORPUS)
    return [float(f"{weights[name] / sum(weights.values()):.9g}") for name in names]


def with_pooling_files(checkpoint: EncoderFiles) -> EncoderFiles:
    """Add the files in a local sentence encoder's subfolders, which decide how it pools."""
    folder = checkpoint.folder
    if not (folder and sentence_encoders.is_sentence_encoder(folder)):
        return checkpoint
    more = {name: checksum(folder / name) for name in sentence_encoders.module_files(folder)}
    return checkpoint.model_copy(update={"files": checkpoint.files | more})


def _outside(name: str, place: str, own: list[str], tokenizer_only: bool) -> EncoderFiles:
    """Return a local or Hub checkpoint. Refuse a name that looks like a typo of one in `own`."""
    close = "/" not in name and get_close_matches(name.lower(), own, n=1, cutoff=0.8)
    if close and not Path(name).expanduser().is_dir():
        raise InputError(f"{place}: '{name}' cannot be used here. Did you mean '{close[0]}'?")
    try:
        checkpoint = hub_models.named(name, tokenizer_only)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if folder := checkpoint.folder:
        paths = sorted(path for pattern in _CHECKPOINT_FILES for path in folder.glob(pattern))
        return EncoderFiles(folder=folder, files={path.name: checksum(path) for path in paths})
    [fetch] = FetchEncoder.of(checkpoint)
    post(fetch if tokenizer_only else encoder_editions.relisted(fetch))
    return checkpoint
