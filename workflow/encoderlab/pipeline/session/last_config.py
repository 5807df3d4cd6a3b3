"""The settings with which each table was last asked for, so that `status` needs only its name."""

from pathlib import Path
from typing import Any

from encoderlab.files import Record
from encoderlab.pipeline.job_store import STATE


class Asked(Record):
    configfiles: list[Path] = []
    config: dict[str, Any] = {}  # from --config

    @classmethod
    def recall(cls, table: str) -> "Asked":
        return cls.read(_path(table)) if _path(table).is_file() else cls()

    def remember(self, table: str) -> None:
        """A file inside the working directory is found again after that has moved."""
        paths = [
            path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
            for path in map(Path.resolve, self.configfiles)
        ]
        self.model_copy(update={"configfiles": paths}).write(_path(table))


def _path(table: str) -> Path:
    return STATE / "asked" / f"{table}.json"
