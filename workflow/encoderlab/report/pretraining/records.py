"""A table reads these records of each pretrained entry behind a run, and a bundle carries them."""

from pathlib import Path
from typing import Self

from encoderlab.corpora.sightings import seen_rows
from encoderlab.files import Record
from encoderlab.report.spec import PretrainedSource
from encoderlab.runs.pretraining import PretrainingReport, Validation


class PretrainedRecord(Record):
    section: str
    name: str
    is_read: bool
    snapshot: int | None
    seen: dict[str, list[int]] | None  # the rows of each split in its corpora; None if not known
    report: PretrainingReport | None
    validation: Validation | None

    @classmethod
    def of(cls, source: PretrainedSource) -> Self:
        """Read what the source's jobs have written. A search or a validation may have failed."""
        seen = None
        if all(map(Path.is_file, source.searches)):
            seen = {split: own.rows for split, own in seen_rows(source.searches).items()}
        report, validation = (
            path if path and path.is_file() else None for path in (source.report, source.validation)
        )
        return cls(
            **source.model_dump(include={"section", "name", "is_read", "snapshot"}),
            seen=seen,
            report=PretrainingReport.read(report) if report else None,
            validation=Validation.read(validation) if validation else None,
        )

    @property
    def tokens_read(self) -> int:
        return self.report.tokens_read(self.snapshot) if self.report else 0
