"""One split of a labelled Hub data set, saved as Parquet so that later jobs need no network."""

import datasets

from encoderlab import files
from encoderlab.data.decoding import MAX_FILE_BYTES
from encoderlab.errors import InputError, nearest
from encoderlab.plan.data_jobs import FetchSplit


def fetch_split(job: FetchSplit) -> None:
    name, _, revision = job.dataset.partition("@")
    datasets.disable_progress_bars()
    try:
        builder = datasets.load_dataset_builder(name, job.subset, revision=revision or None)
        if job.split not in (splits := list(map(str, builder.config.data_files or [job.split]))):
            raise InputError(
                f"{job.dataset} has no split '{job.split}'. {nearest(job.split, splits)}"
            )
        if (size := builder.info.dataset_size or 0) > len(splits) * MAX_FILE_BYTES:
            raise InputError(
                f"{job.dataset} holds {size:,} bytes; the limit is {MAX_FILE_BYTES:,} a split. "
                "Save a part of it as files, and name those."
            )
        builder.download_and_prepare()
        rows = builder.as_dataset(job.split)
    except InputError:
        raise
    except Exception as error:  # datasets passes on the errors of every library under it
        raise InputError(
            f"The data set {job.dataset} cannot be read ({error}). Check its name and 'subset', "
            "and your connection."
        ) from error
    with files.replacing(job.output) as scratch:
        rows.to_parquet(scratch)
