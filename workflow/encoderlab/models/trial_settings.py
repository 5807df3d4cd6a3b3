"""A trial's settings are all that decides one training, apart from its examples and its method."""

from pathlib import Path
from typing import Annotated

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import InputType, Layers, Schedule
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.files import UNKEYED, Record


class TrialSettings(Record):
    name: Annotated[str, UNKEYED]  # for messages
    reading: InputSettings
    seed: int
    metric: str | None = None  # that selects on dev, if it is not the kind's default
    schedule: Schedule = Schedule()
    learning_rate: float | None = None
    input: InputType | None = None
    vectors: Path | None = None
    checkpoint: EncoderFiles | None = None
    classes: dict[str, str] = {}  # that the task declares, each with any description


class NetworkSettings(TrialSettings):
    input: InputType
    layers: Layers
    probe: bool = False
    depth: int | None = None  # if only the encoder's first layers are used
    start: Path | None = None  # a saved model, whose tuned encoder this one starts from

    @property
    def keeps_last_epoch(self) -> bool:
        """Tell whether dev chooses no epoch. With a few sentences it would choose by chance."""
        return self.layers.frozen and self.layers.output == "spans" and not self.schedule.patience

    @property
    def tunes_transformer(self) -> bool:
        return self.input == "transformer" and not self.layers.frozen
