"""Pinned downloads, looked for in data/raw and in the mirror first."""

from pathlib import Path

import pooch

from encoderlab import files
from encoderlab.downloads.retry import retried
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.data_jobs import RAW, Fetch, InputFile, Receipt


def fetch(job: Fetch) -> None:
    Receipt(sha256=files.sha256(obtain(job))).write(job.output)


def verified(file: InputFile) -> Path:
    """The file's path, once it is known to be what the plan was made for."""
    if file.fetch:
        return obtain(file.fetch)
    if file.split:
        return file.split.output
    if files.sha256(file.path) != file.sha256:
        raise InputError(f"{file.path} changed after this run was planned. Run the command again.")
    return file.path


def obtain(job: Fetch) -> Path:
    path = RAW / job.path
    mirrored = job.mirror / job.path if job.mirror else None
    if path.is_file():
        _check(job, path, str(path), "Delete or replace that file")
    elif mirrored and mirrored.is_file():
        _check(job, mirrored, str(mirrored), "Replace that file")
        files.copy(mirrored, path)
    else:
        download = pooch.HTTPDownloader(timeout=60)
        with files.replacing(path) as scratch:
            try:
                retried(job.path, lambda: download(job.source.url, scratch, None))
            except OSError as error:
                looked = f"{path} or {mirrored}" if mirrored else path
                raise InputError(
                    f"There is no {looked}, and {job.source.url} could not be downloaded "
                    f"({error}). Save that address as {path}, or set 'mirror' to a folder "
                    f"that holds {job.path}."
                ) from error
            _check(job, scratch, str(job.source.url), f"Put the right file at {path}")
    return path


def _check(job: Fetch, path: Path, origin: str, remedy: str) -> None:
    source, entry = job.source, f"sources.{job.path}"
    if source.sha256 and (found := files.sha256(path)) != source.sha256.lower():
        raise InputError(
            f"{origin} has the wrong checksum: SHA-256 {found}, where {source.sha256} is "
            f"pinned. {remedy}, or change {entry}.sha256 if you mean to use this one."
        )
    if source.rows:
        with path.open("rb") as file:
            rows = sum(1 for line in file if line.strip())
        if rows != source.rows:
            raise InputError(
                f"{origin} has {rows:,} rows, where {source.rows:,} are pinned. "
                f"{remedy}, or change {entry}.rows if you mean to use this one."
            )
