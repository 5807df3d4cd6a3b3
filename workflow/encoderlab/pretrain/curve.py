"""Record a pretraining's curve as it grows, in a CSV file and as TensorBoard events."""

from pathlib import Path

from encoderlab import files
from encoderlab.files import Record
from encoderlab.runs.events import Events


class CurvePoint(Record):
    step: int
    tokens: int
    loss: float | None = None  # the mean since the point before
    held_out_loss: float | None = None  # on about twenty of the points
    learning_rate: float | None = None
    gradient_norm: float | None = None  # before clipping, as a mean like the loss
    tokens_per_second: int | None = None


class Curve:
    def __init__(self, path: Path | None = None, events: Path | None = None) -> None:
        self.points: list[CurvePoint] = []
        self._path, self._events = path, Events(events)

    def start(self, points: list[CurvePoint]) -> None:
        """Begin the file anew with the points that a checkpoint has."""
        self.points = points
        if self._path:
            self.write(self._path)

    def add(self, point: CurvePoint) -> None:
        self.points.append(point)
        self._events.add(point.step, point.model_dump(exclude={"step"}))
        if self._path:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(_line(point) + "\n")

    def write(self, path: Path) -> None:
        files.write_lines(path, [",".join(CurvePoint.model_fields), *map(_line, self.points)])


def _line(point: CurvePoint) -> str:
    return ",".join("" if value is None else str(value) for _, value in point)
