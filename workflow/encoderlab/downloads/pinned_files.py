"""Download a pinned file, unless data/raw or the mirror has it already."""

from pathlib import Path

import pooch

from encoderlab import files
from encoderlab.config.schema import RAW, Source
from encoderlab.downloads.retry import with_retries
from encoderlab.errors import InputError


def obtain(name: Path, source: Source, mirror: Path | None) -> Path:
    """Put the file `name` into data/raw, check it against its pin, and return its path."""
    path, mirrored = RAW / name, mirror / name if mirror else None
    if path.is_file():
        _check(name, source, path, str(path), "Delete or replace that file")
    elif mirrored and mirrored.is_file():
        _check(name, source, mirrored, str(mirrored), "Replace that file")
        files.copy(mirrored, path)
    else:
        download = pooch.HTTPDownloader(timeout=60)
        with files.replacing(path) as scratch:
            try:
                with_retries(name, lambda: download(source.url, scratch, None))
            except OSError as error:
                looked = f"{path} or {mirrored}" if mirrored else path
                raise InputError(
                    f"There is no {looked}, and {source.url} could not be downloaded "
                    f"({error}). Save that address as {path}, or set 'mirror' to a folder "
                    f"that holds {name}."
                ) from error
            _check(name, source, scratch, str(source.url), f"Put the right file at {path}")
    return path


def _check(name: Path, source: Source, path: Path, origin: str, remedy: str) -> None:
    entry = f"sources.{name}"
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
