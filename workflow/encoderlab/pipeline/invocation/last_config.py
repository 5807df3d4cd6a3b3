"""Remember the config that each table was last built with, so that `status` needs only its name."""

from pathlib import Path
from typing import Any

from snakemake.utils import update_config

from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.home import HOME
from encoderlab.pipeline.invocation.snakemake_internals import read_config
from encoderlab.pipeline.job_store import STATE

_FOLDER = STATE / "asked"


class TableConfig(Record):
    """A table's config is what the user has laid over the built-in catalogue."""

    configfiles: list[Path] = []
    config: dict[str, Any] = {}  # from --config, or from a `module` statement

    @classmethod
    def load(cls, table: str) -> "TableConfig":
        """Return the settings that were saved for a table, which may be none."""
        path = _FOLDER / f"{table}.json"
        return cls.read(path) if path.is_file() else cls()

    @classmethod
    def of_task(cls, task: str) -> "TableConfig":
        """Return the latest settings that declare a task, or else those that `init` has written."""
        paths = sorted(_FOLDER.glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)
        for own in [*map(cls.read, paths), cls(configfiles=[Path(f"{task}.yaml")])]:
            if all(map(Path.is_file, own.configfiles)) and task in own.merged()["tasks"]:
                return own
        raise InputError(
            f"No run here has had the task '{task}'. Name its config with --configfile."
        )

    def save(self, table: str) -> None:
        """Save the settings, with relative paths inside the working directory, which may move."""
        paths = [
            path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
            for path in map(Path.resolve, self.configfiles)
        ]
        self.model_copy(update={"configfiles": paths}).write(_FOLDER / f"{table}.json")

    def merged(self) -> dict[str, Any]:
        """Return the built-in catalogue with these settings laid over it."""
        config: dict[str, Any] = {}
        for layer in [*map(read_config, [HOME / "config.yaml", *self.configfiles]), self.config]:
            update_config(config, layer)
        return config
