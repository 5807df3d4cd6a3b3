"""Opening a Hub data set at the one commit that these results hold it to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import datasets
from filelock import FileLock
from huggingface_hub import dataset_info

from encoderlab.errors import InputError, first_line
from encoderlab.files import Record

COMMITS = Path("results/work/commits")


class Held(Record):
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


def described(dataset: str) -> str:
    """Return the data set's name, with the commit that it is held to if there is one."""
    record = _record(dataset)
    return f"{dataset} (held to commit {Held.read(record).commit})" if record.is_file() else dataset


def unreadable(dataset: str, error: Exception, keys: str) -> InputError:
    """Return the error for a user, who is told to check `keys` of the data set's entry."""
    message = (
        f"The data set {described(dataset)} cannot be read ({first_line(error)}). Check {keys}."
    )
    if not Path(dataset).is_dir():
        page = f"https://huggingface.co/datasets/{dataset.partition('@')[0]}"
        message += (
            f" Check your connection too. If it is gated or private, accept its terms at {page} "
            "and set HF_TOKEN to a token that may read it."
        )
    return InputError(message)


def _commit(dataset: str) -> str:
    """Return the commit that the name meant when any job first asked for it."""
    name, _, revision = dataset.partition("@")
    if re.fullmatch("[0-9a-f]{40}", revision):
        return revision
    record = _record(dataset)
    with FileLock(COMMITS / ".lock"):  # a task's splits are fetched side by side
        if not record.is_file():
            info = dataset_info(name, revision=revision or None, timeout=60)
            Held(dataset=dataset, commit=str(info.sha)).write(record)
    return Held.read(record).commit


def _record(dataset: str) -> Path:
    return COMMITS / f"{quote(dataset, safe='@')[:200]}.json"
