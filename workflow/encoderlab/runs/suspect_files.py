"""A table lists its doubtful labels in a file, in which a user may then correct them."""

from pathlib import Path

from encoderlab import files


def path_of(table: str) -> Path:
    return Path("results/suspects", table + ".csv")


def checksum_of(table: str) -> Path:
    """Return the hidden file that has the checksum with which the suspects were written."""
    return path_of(table).with_name(f".{table}.sha256")


def changed_name(table: str) -> str | None:
    """Return a name for a copy of the file, if someone has changed it."""
    path, written = path_of(table), files.text_of(checksum_of(table))
    if not (written and path.is_file()) or (now := files.sha256(path)) == written:
        return None
    return f"{table}-corrected-{now[:8]}.csv"
