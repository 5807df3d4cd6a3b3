"""Define what the model.json of an ensemble holds. Its members are saved in folders beside it."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from encoderlab.files import Record
from encoderlab.models.base import ModelConfig
from encoderlab.models.label_set import LabelSet

INPUT = "ensemble"


class Member(Record):
    name: str
    weight: float


class EnsembleConfig(ModelConfig):
    input: str = INPUT
    kind: str
    members: list[Member]  # those that dev chose
    voting: dict[str, Any]  # the fields of its kind's Voting
    # These are read from the members' own folders.
    parts: Annotated[list[ModelConfig], Field(exclude=True)] = []

    @property
    def folders(self) -> dict[str, str]:
        """Return the name of each member's folder, by the member's name."""
        return {member.name: f"member{at}" for at, member in enumerate(self.members, 1)}

    @property
    def choices(self) -> LabelSet | None:
        return LabelSet(**self.voting["choices"]) if "choices" in self.voting else None

    @property
    def bundled(self) -> bool:
        return any(getattr(part, "bundled", False) for part in self.parts)

    @property
    def roles(self) -> tuple[str, ...]:
        return self.parts[0].roles

    @property
    def tags_characters(self) -> bool:
        return self.parts[0].tags_characters

    def text_format(self) -> tuple[str, bool]:
        return self.parts[0].text_format()

    def summary(self) -> str:
        each = [
            f"{member.name}, with weight {member.weight:.2f}: {part.summary()}"
            for member, part in zip(self.members, self.parts, strict=True)
        ]
        return " ".join(["An ensemble, whose members and weights were chosen on dev.", *each])

    def disclosures(self) -> Iterator[str]:
        yield from dict.fromkeys(note for part in self.parts for note in part.disclosures())
