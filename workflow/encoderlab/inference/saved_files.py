"""List the files that `save` writes into a folder, so that a later `save` replaces only those."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from encoderlab import files, outputs

SAVED_FILES = "saved_files.json"


class SavedFiles(files.Record):
    sha256: dict[str, str]  # by each file's path within the folder


@contextmanager
def writing(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `folder` and are added to its list."""
    home, earlier = folder.resolve(), {}
    with suppress(OSError, ValueError):
        earlier = SavedFiles.model_validate_json((home / SAVED_FILES).read_bytes()).sha256
    checksums = {home / name: checksum for name, checksum in earlier.items()}

    def may_replace(path: Path) -> bool:
        if path == home / SAVED_FILES:
            return bool(earlier)
        return path.is_dir() or (path in checksums and checksums[path] == files.sha256(path))

    with outputs.writing(folder, may_replace) as scratch:
        yield scratch
        written = sorted(filter(Path.is_file, scratch.rglob("*")))
        own = {path.relative_to(scratch).as_posix(): files.sha256(path) for path in written}
        SavedFiles(sha256=earlier | own).write(scratch / SAVED_FILES)
