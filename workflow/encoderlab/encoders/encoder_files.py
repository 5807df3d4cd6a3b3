"""Record where a pretrained transformer comes from."""

from pathlib import Path
from typing import Annotated

from encoderlab.files import UNKEYED, Record, slug


class EncoderFiles(Record):
    """An encoder's files are on the Hub, in a user's folder, or pretrained here."""

    hub: str | None = None
    revision: str | None = None
    folder: Annotated[Path | None, UNKEYED] = None
    files: dict[str, str] = {}  # SHA-256 by name; for a Hub model, known once it is fetched
    built: Path | None = None  # the output of the job that builds it
    tokenizer_only: bool = False

    @property
    def short_name(self) -> str:
        """Return what stands for the encoder in the name of a job."""
        return slug(Path(str(self)).name) if self.hub else "folder"

    def __str__(self) -> str:
        return self.hub or str(self.built.parent if self.built else self.folder)

    def under(self, project: Path) -> "EncoderFiles":
        """Return the files with their paths taken as relative to another working directory."""
        paths = {"folder": self.folder, "built": self.built}
        return self.model_copy(update={k: project / v for k, v in paths.items() if v})
