"""The unlabelled text that vectors, a tokenizer or an encoder learn from."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Self

from encoderlab import files
from encoderlab.corpora.audit import Cleaning
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED, Record, slug
from encoderlab.pipeline.resources.demands import TEXT_PER_FILE_BYTE, megabytes
from encoderlab.pipeline.stages.corpora.reading import (
    CorpusFile,
    Shard,
    excluding,
    passages_of,
    read_files,
    sources,
)
from encoderlab.pipeline.stages.downloading import FetchCorpus, InputFile, receipts

EXCLUDED = "excluded.txt"  # a side file of a training


class CorpusText(Record):
    files: list[CorpusFile] = []
    dataset: str | None = None
    subset: str | None = None
    column: str
    max_bytes: int | None = None
    cleaning: Cleaning | None = None
    shards: Annotated[list[Shard], UNKEYED] = []  # of the cleaned text, if it is cleaned
    title: Annotated[str, UNKEYED] = ""
    language: Annotated[str | None, UNKEYED] = None

    @property
    def label(self) -> str:
        """Return the name of its jobs' folders. Renaming the corpus does not change it."""
        return slug(self.files[0].file.name if self.files else self.dataset or "task")

    @property
    def is_streamed(self) -> bool:
        """Tell whether one job can read it from its files, without waiting for any shard."""
        return bool(self.files) and not self.cleaning

    @property
    def hub_name(self) -> str | None:
        """Return the name of its data set, unless that is a folder on this machine."""
        is_on_hub = self.dataset and not Path(self.dataset).expanduser().is_dir()
        return str(self.dataset).partition("@")[0] if is_on_hub else None

    def download(self) -> FetchCorpus | None:
        if not self.dataset:
            return None
        origin = self.model_dump(include={"dataset", "subset", "column", "max_bytes"})
        return FetchCorpus(name=slug(self.dataset), **origin)

    def needs(self) -> list[Path]:
        return receipts([x.file for x in self.files]) if self.is_streamed else sources(self.shards)

    def passages(self) -> Iterator[str]:
        from encoderlab.corpora.reading import normalised

        if self.is_streamed:
            passages = normalised(read_files(self.files, self.max_bytes, Counter()))
        else:
            passages = passages_of(self.shards)
        if (first := next(passages, None)) is None:
            raise self.has_no_text()
        return chain([first], passages)

    def has_no_text(self) -> InputError:
        remedy = "Its audit.html in results/corpora says what cleaning has removed"
        remedy = remedy if self.cleaning else "Check its files and its 'column'"
        return InputError(f"The corpus '{self.title}' has no text. {remedy}.")

    def megabytes(self) -> float:
        """Estimate the size of the text, which may be compressed on disk."""
        if self.is_streamed:
            return TEXT_PER_FILE_BYTE * megabytes(*(part.file.path for part in self.files))
        return sum(shard.megabytes() for shard in self.shards)


class TrainingText(Record):
    task: Path | None = None  # a training split
    corpora: list[CorpusText] = []
    # Passages with these tasks' texts are left out. Their splits are not hashed, since any edit to
    # a task would then repeat a training. So a training records the splits that it has used.
    excluded_tasks: list[str] = []
    exclude: Annotated[list[Path], UNKEYED] = []

    def record_exclusions(self, folder: Path) -> None:
        if self.exclude:
            files.write_lines(folder / EXCLUDED, map(Path.as_posix, self.exclude))

    def as_recorded(self, folder: Path) -> Self:
        """Return the text of the training in a folder. What a lost split left out is not known."""
        recorded = map(Path, files.text_of(folder / EXCLUDED).splitlines())
        splits = [path for path in recorded if path in self.exclude or path.is_file()]
        return self.model_copy(update={"exclude": splits})

    def sources(self) -> list[CorpusText]:
        """Return the text of any task, and then each corpus."""
        if not self.task:
            return self.corpora
        title, shards = "the task's training text", [Shard(source=self.task)]
        return [CorpusText(column="text", shards=shards, title=title), *self.corpora]

    def files(self) -> list[InputFile]:
        return [part.file for corpus in self.corpora for part in corpus.files]

    def downloads(self) -> list[FetchCorpus]:
        return [job for corpus in self.corpora if (job := corpus.download())]

    def needs(self) -> list[Path]:
        return [*(path for source in self.sources() for path in source.needs()), *self.exclude]

    def passages(self) -> Iterator[str]:
        """Yield each line or document, in NFC and never empty."""
        return chain.from_iterable(self._streams())

    def limited_to(self, characters: int) -> Callable[[], Iterator[str]]:
        """Return a function that yields about so many characters, from the start of each source.

        The sources have equal shares, and what a short one leaves goes to the others.
        """
        from encoderlab.corpora.sampling import starts

        share = characters
        if len(self.sources()) > 1:
            sizes = [sum(map(len, starts(stream, characters))) for stream in self._streams()]
            share = _largest_share(sizes, characters)
        return lambda: chain.from_iterable(starts(stream, share) for stream in self._streams())

    def _streams(self) -> Iterator[Iterator[str]]:
        return (excluding(source.passages(), self.exclude) for source in self.sources())

    def checksums(self) -> dict[str, str]:
        """Return a checksum of each source of the text, as it was planned or fetched."""
        found = {"task": files.sha256(self.task)} if self.task and self.task.is_file() else {}
        named = [(x.name, x.fetch.pin if x.fetch else str(x.sha256)) for x in self.files()]
        for job in filter(FetchCorpus.is_finished, self.downloads()):
            named.append((job.dataset, json.loads(job.output.read_bytes())["sha256"]))
        counts = Counter[str]()
        for name, checksum in named:  # Files in different folders may have one name.
            counts[name] += 1
            found[f"{name} ({counts[name]})" if counts[name] > 1 else name] = checksum
        return found

    def megabytes(self) -> float:
        return sum(source.megabytes() for source in self.sources())


def _largest_share(sizes: list[int], total: int) -> int:
    """Return the most that any one source may give, so that together they stay within `total`."""
    left = total
    for done, size in enumerate(sorted(sizes)):
        if size > (share := left // (len(sizes) - done)):
            return share
        left -= size
    return total
