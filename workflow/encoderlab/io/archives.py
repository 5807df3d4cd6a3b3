"""Paths that go on into a zip file or a workbook, such as data.zip/train.csv."""

import re
from pathlib import Path

_INSIDE = re.compile(r"(.+\.(?:zip|xls[xmb]?|ods))/(.+)", re.I)


def split_member(path: str) -> tuple[str, str | None]:
    """Return the file on disk, and the member or sheet inside it if the path names one."""
    inside = _INSIDE.fullmatch(path)
    return (inside[1], inside[2]) if inside and not Path(inside[1]).is_dir() else (path, None)
