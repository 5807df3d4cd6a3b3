"""Open a Hub data set at the commit that these results are pinned to, and save its splits."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import datasets
from huggingface_hub import HfFileSystem, dataset_info

from encoderlab import file_locks, files
from encoderlab.config.schema import SPLIT_NAMES
from encoderlab.downloads.retry import with_retries
from encoderlab.errors import InputError, first_line, nearest
from encoderlab.files import Record
from encoderlab.io.data_file import MAX_FILE_BYTES

COMMITS = Path("results/work/commits")


class PinnedCommit(Record):
    dataset: str  # as the config names it
    commit: str


@contextmanager
def opened(dataset: str, subset: str | None, folder: Path) -> Iterator[datasets.DatasetBuilder]:
    """Yield the builder of a Hub data set or a local folder. It has its scratch files in `folder`.

    When the Hub fails, `datasets` takes any commit that is in its cache, so it gets an empty one.
    """
    datasets.disable_progress_bars()
    name, commit = dataset, None
    if not Path(dataset).is_dir():
        name, commit = dataset.partition("@")[0], _commit(dataset)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".tmp", ".", folder, ignore_cleanup_errors=True) as cache:
        yield datasets.load_dataset_builder(name, subset, revision=commit, cache_dir=cache)


@contextmanager
def explaining_errors(dataset: str, keys: str) -> Iterator[None]:
    """Turn any failure into an error that tells the user to check `keys` of the config's entry."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # datasets passes on the errors of every library under it
        name, reason = _described(dataset), first_line(error)
        message = f"The data set {name} cannot be read ({reason}). Check {keys}."
        if not Path(dataset).is_dir():
            page = f"https://huggingface.co/datasets/{dataset.partition('@')[0]}"
            message += (
                " Check your connection too. If it is gated or private, accept its terms at "
                f"{page} and set HF_TOKEN to a token that may read it."
            )
        raise InputError(message) from error


def split_names(dataset: str, subset: str | None, scratch: Path) -> list[str]:
    def listing() -> list[str]:
        with opened(dataset, subset, scratch) as builder:
            return list(map(str, builder.config.data_files or []))

    with explaining_errors(dataset, "its name and --subset"):
        return with_retries(dataset, listing)


def fetch_split(dataset: str, subset: str | None, split: str, path: Path) -> None:
    """Save one split as Parquet, so that later jobs need no network."""
    with explaining_errors(dataset, "its name and 'subset'"):
        with_retries(dataset, lambda: _save(dataset, subset, split, path))


def _save(dataset: str, subset: str | None, split: str, path: Path) -> None:
    with opened(dataset, subset, path.parent) as builder:
        if split not in (splits := list(map(str, builder.config.data_files or [split]))):
            raise InputError(
                f"{_described(dataset)} has no split '{split}'. {nearest(split, splits)}"
            )
        if (size := _size(builder)) > len(splits) * MAX_FILE_BYTES:
            raise InputError(
                f"{dataset} holds {size:,} bytes; the limit is {MAX_FILE_BYTES:,} a split. "
                "Save a part of it as files, and name those."
            )
        builder.download_and_prepare()
        files.write_lines(path.with_name(SPLIT_NAMES), splits)
        with files.replacing(path) as scratch:
            builder.as_dataset(split).to_parquet(scratch)


def _size(builder: datasets.DatasetBuilder) -> int:
    """Return the bytes that the data set's card declares, or else those of its files on the Hub."""
    paths = (path for split in (builder.config.data_files or {}).values() for path in split)
    on_hub = (path for path in paths if path.startswith("hf://"))
    return int(builder.info.dataset_size or sum(map(HfFileSystem().size, on_hub)))


def _described(dataset: str) -> str:
    """Return the data set's name, with the commit that it is pinned to if there is one."""
    if (record := _record(dataset)).is_file():
        return f"{dataset} (held to commit {PinnedCommit.read(record).commit})"
    return dataset


def _commit(dataset: str) -> str:
    """Return the commit that the name meant when any job first asked for it."""
    name, _, revision = dataset.partition("@")
    if re.fullmatch("[0-9a-f]{40}", revision):
        return revision
    record = _record(dataset)
    with file_locks.exclusive(COMMITS / ".lock"):  # a task's splits are fetched side by side
        if not record.is_file():
            info = dataset_info(name, revision=revision or None, timeout=60)
            PinnedCommit(dataset=dataset, commit=str(info.sha)).write(record)
    return PinnedCommit.read(record).commit


def _record(dataset: str) -> Path:
    return COMMITS / f"{quote(dataset, safe='@')[:200]}.json"
