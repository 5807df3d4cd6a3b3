"""Define what the model.json of a student holds, if that asks its teacher where it is unsure."""

from encoderlab.models.ensemble.config import EnsembleConfig
from encoderlab.models.label_set import LabelSet

INPUT = "cascade"


class CascadeConfig(EnsembleConfig):
    """Its members are the student and the teacher. Each weight is its share of dev's answers."""

    input: str = INPUT
    threshold: float  # Below this confidence, the teacher answers.

    @property
    def choices(self) -> LabelSet | None:
        return getattr(self.parts[0], "choices", None)

    def summary(self) -> str:
        student, teacher = (part.summary() for part in self.parts)
        return (
            f"A student that asks its teacher below a confidence of {self.threshold}, as it did "
            f"for {self.members[1].weight:.0%} of dev. "
            f"The student: {student} The teacher: {teacher}"
        )
