"""One split of a labelled Hub data set, saved as Parquet so that later jobs need no network."""

from pathlib import Path

import datasets
from huggingface_hub import HfFileSystem

from encoderlab import files
from encoderlab.downloads import hub_datasets
from encoderlab.downloads.retry import with_retries
from encoderlab.errors import InputError, nearest
from encoderlab.io.decoding import MAX_FILE_BYTES


def fetch_split(dataset: str, subset: str | None, split: str, path: Path) -> None:
    try:
        with_retries(dataset, lambda: _save(dataset, subset, split, path))
    except InputError:
        raise
    except Exception as error:  # datasets passes on the errors of every library under it
        raise hub_datasets.unreadable(dataset, error, "its name and 'subset'") from error


def _save(dataset: str, subset: str | None, split: str, path: Path) -> None:
    with hub_datasets.opened(dataset, subset, path.parent) as builder:
        if split not in (splits := list(map(str, builder.config.data_files or [split]))):
            raise InputError(
                f"{hub_datasets.described(dataset)} has no split '{split}'. "
                f"{nearest(split, splits)}"
            )
        if (size := _size(builder)) > len(splits) * MAX_FILE_BYTES:
            raise InputError(
                f"{dataset} holds {size:,} bytes; the limit is {MAX_FILE_BYTES:,} a split. "
                "Save a part of it as files, and name those."
            )
        builder.download_and_prepare()
        with files.replacing(path) as scratch:
            builder.as_dataset(split).to_parquet(scratch)


def _size(builder: datasets.DatasetBuilder) -> int:
    """Return the bytes that the data set's card declares, or else those of its files on the Hub."""
    paths = (path for split in (builder.config.data_files or {}).values() for path in split)
    on_hub = (path for path in paths if path.startswith("hf://"))
    return int(builder.info.dataset_size or sum(map(HfFileSystem().size, on_hub)))
