"""A table lists its doubtful labels in a file, in which a user may then correct them."""

import glob
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from encoderlab import files


def path_of(table: str) -> Path:
    return Path("results/suspects", table + ".csv")


def write(table: str, content: str) -> None:
    """Replace the file. If it has changes that no task has taken, keep it beside the new one."""
    if _is_changed(table):
        name = f"{table}-corrected-{files.sha256(path_of(table))[:8]}.csv"
        files.copy(path_of(table), path_of(table).with_name(name))
    files.write_lines(path_of(table), [content])
    files.write_lines(_checksums_file(table), [files.sha256(path_of(table))])


def unread(table: str) -> list[Path]:
    """Return the corrected files that no task has taken, also those that `write` has kept."""
    kept = sorted(path_of(table).parent.glob(f"{glob.escape(table)}-corrected-{'?' * 8}.csv"))
    return kept + [path_of(table)] * _is_changed(table)


def hand_over(table: str, folders: Sequence[Path]) -> list[Path]:
    """Put all corrections into these folders of sheets, and return the new files."""
    sources = {x: _name_of_copy(table) if x == path_of(table) else x.name for x in unread(table)}
    known, copies = _checksums(table), []
    for (source, name), folder in product(sources.items(), folders):
        # An earlier copy is replaced only if nobody has changed it since.
        if (copy := folder / name).exists() and files.sha256(copy) not in known:
            copy = copy.with_stem(f"{copy.stem}-{files.sha256(source)[:8]}")
        files.copy(source, copy)
        copies.append(copy)
    if sources.pop(path_of(table), None):
        files.write_lines(_checksums_file(table), [*known, files.sha256(path_of(table))])
    for source in sources:
        source.unlink()
    return copies


def _checksums_file(table: str) -> Path:
    return path_of(table).with_name(f".{table}.sha256")


def _checksums(table: str) -> list[str]:
    """Return the file's checksum as it was written, and then each time that it was handed over."""
    return files.text_of(_checksums_file(table)).split()


def _is_changed(table: str) -> bool:
    known = _checksums(table)
    return bool(known) and path_of(table).is_file() and files.sha256(path_of(table)) != known[-1]


def _name_of_copy(table: str) -> str:
    return f"{table}-corrected-{_checksums(table)[0][:8]}.csv"
