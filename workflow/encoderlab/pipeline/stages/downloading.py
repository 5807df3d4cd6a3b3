"""The jobs that download files, data sets and encoders.

Snakemake deletes a job's outputs when it starts. So a download is a side file, and the declared
output is a small record of what was pinned.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from encoderlab import files
from encoderlab.config.schema import RAW, Source
from encoderlab.downloads import hub_models
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED, Record, slug
from encoderlab.pipeline.job import Job


class Receipt(Record):
    sha256: str


class Fetch(Job):
    """Put one pinned file into data/raw."""

    RULE = "fetch"
    AREA = "results/work/sources"
    OUTPUTS = ("receipt.json",)

    path: Path  # inside data/raw
    pin: str
    source: Annotated[Source, UNKEYED]
    mirror: Annotated[Path | None, UNKEYED] = None

    def run(self) -> None:
        Receipt(sha256=files.sha256(self.download())).write(self.output)

    def download(self) -> Path:
        from encoderlab.downloads import pinned_files

        return pinned_files.obtain(self.path, self.source, self.mirror)

    def has_files(self) -> bool:
        return (RAW / self.path).is_file()


class FetchSplit(Job):
    """Save one split of a labelled Hub data set."""

    RULE = "fetch_split"
    AREA = "results/work/datasets"
    OUTPUTS = ("rows.parquet",)

    dataset: str
    subset: str | None = None
    split: str
    files: dict[str, str] = {}  # SHA-256 by name, if the data set is a folder

    def run(self) -> None:
        from encoderlab.downloads import hub_datasets

        hub_datasets.fetch_split(self.dataset, self.subset, self.split, self.output)


class FetchCorpus(Job):
    """Copy the text of a Hub data set to disk."""

    RULE = "fetch_corpus"
    AREA = "results/work/corpora"
    OUTPUTS = ("corpus.json",)

    dataset: str
    subset: str | None = None
    column: str
    max_bytes: int | None = None

    def run(self) -> None:
        from encoderlab.downloads import hub_corpora

        keys = self.dataset, self.subset, self.column, self.max_bytes
        hub_corpora.fetch_corpus(hub_corpora.HubCorpus(*keys, self.folder)).write(self.output)

    download = run

    def has_files(self) -> bool:
        return all(map(Path.is_file, piece_paths(self.output)))


def piece_paths(listing: Path) -> list[Path]:
    """Return the Parquet files that hold a corpus's text, which lie beside their listing."""
    count = json.loads(listing.read_bytes())["shards"]
    return [listing.with_name(f"{index:05}.parquet") for index in range(count)]


class FetchEncoder(Job):
    """Download a Hub model and record its commit, so that its name keeps its meaning."""

    RULE = "fetch_encoder"
    AREA = "results/work/encoders"
    OUTPUTS = ("checkpoint.json",)

    checkpoint: EncoderFiles
    repin: Annotated[str | None, UNKEYED] = None  # the commit of a record that lacks some files

    @classmethod
    def of(cls, checkpoint: EncoderFiles | None) -> list["FetchEncoder"]:
        """Return the download that a checkpoint needs, if it needs one."""
        if checkpoint and checkpoint.hub:
            return [cls(name=slug(checkpoint.hub), checkpoint=checkpoint)]
        return []

    def run(self) -> None:
        revision = self.repin or self.checkpoint.revision
        wanted = self.checkpoint.model_copy(update={"revision": revision})
        hub_models.fetch(wanted).write(self.output)

    def is_stale(self) -> bool:
        return bool(self.repin) and self.is_finished() and not self.is_by_this_code()

    def download(self) -> None:
        hub_models.folder_of(fetched := pinned(self.checkpoint))
        with suppress(InputError):  # a job that needs these files says so itself
            hub_models.folder_of(hub_models.with_pooling_files(fetched))

    def has_files(self) -> bool:
        return hub_models.is_cached(pinned(self.checkpoint))


class Refetch(Job):
    """Download again what was deleted, and leave the record of what was pinned as it is."""

    RULE = "refetch"
    AREA = "results/work/refetched"
    OUTPUTS = ("done.txt",)

    fetch: Fetch | FetchCorpus | FetchEncoder

    def run(self) -> None:
        self.fetch.download()
        files.write_lines(self.output, [self.fetch.key])

    def is_stale(self) -> bool:
        return self.is_finished() and not self.fetch.has_files()


def checkpoint_inputs(checkpoint: EncoderFiles | None) -> list[Path]:
    """Return the output of the job that builds or downloads a checkpoint, if any does."""
    if checkpoint and checkpoint.built:
        return [checkpoint.built]
    return [job.output for job in FetchEncoder.of(checkpoint)]


def pinned(checkpoint: EncoderFiles) -> EncoderFiles:
    """Return the checkpoint at the commit at which it was fetched."""
    fetches = FetchEncoder.of(checkpoint)
    return EncoderFiles.read(fetches[0].output) if fetches else checkpoint


class InputFile(Record):
    """An input file is a download, or a user's file with its checksum at planning."""

    name: str
    path: Annotated[Path, UNKEYED]
    sha256: str | None = None
    fetch: Fetch | None = None
    split: FetchSplit | None = None
    fields: dict[str, str] = {}  # columns that the path supplies
    member: str | None = None  # inside a zip file, or a workbook's sheet
    column: str | None = None  # for a file that holds one column,
    beside: list["InputFile"] = []  # and those that hold the others

    @property
    def whole_path(self) -> Path:
        return self.path / (self.member or "")

    def verified(self) -> Path:
        """Return the file's path, once it is known to be what the plan was made for."""
        if self.fetch and self.fetch.has_files():
            return self.fetch.download()  # which then only checks it
        if self.split:
            return self.split.output
        if self.fetch or files.sha256_of_input(self.path) != self.sha256:
            raise InputError(
                f"{self.path} changed after this run was planned. Run the command again."
            )
        return self.path


def receipts(inputs: list[InputFile]) -> list[Path]:
    jobs = (file.fetch or file.split for first in inputs for file in [first, *first.beside])
    return [job.output for job in jobs if job]
