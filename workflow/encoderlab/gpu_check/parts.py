"""List the parts of the GPU check and define their results, using only the standard library."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Figures = dict[str, float]


class CheckPart(NamedTuple):
    title: str
    function: str  # imported by the worker, so that a missing package skips only this part
    argument: str | None = None
    seconds: int = 60  # the time limit
    is_timing: bool = False
    has_fast_paths: bool = True  # whatever the user has set

    @property
    def uses_trainer(self) -> bool:
        """Return whether it runs `Trainer`, which needs a fresh process and a real device."""
        return self.function.startswith("trainer:")


@dataclass
class Result:
    status: Literal["passed", "failed", "skipped"]
    text: str
    figures: Figures = field(default_factory=dict)
    seconds: float = 0


class Skipped(Exception):
    """The part cannot run on this machine. The message says why."""


class Failed(Exception):
    """The part ran, and its result is wrong. The message has the figures."""


class TrainingPath(NamedTuple):
    """Each of these models takes its own path through the training code."""

    encoder: str  # a family of transformers, or one of the other inputs
    kind: str
    layers: dict[str, Any]
    pairs: bool = False


_FROZEN = {"frozen": True, "context": "bilstm"}
PATHS = {
    "tuned-labels": TrainingPath("bert", "classification", {}, pairs=True),
    "tuned-spans": TrainingPath("bert", "spans", {"output": "crf"}),
    "frozen-crf": TrainingPath("bert", "spans", _FROZEN | {"output": "crf"}),
    "frozen-targets": TrainingPath(
        "bert",
        "spans",
        _FROZEN | {"context": "self-attention", "output": "targets", "lookup": True},
    ),
    "characters": TrainingPath("characters", "aspects", {"context": "cnn-lstm"}),
    "word-vectors": TrainingPath("vectors", "spans", {"context": "bigru"}),
    "sentence-encoder": TrainingPath("sentence-bert", "classification", {}),
    "modernbert": TrainingPath("modernbert", "aspects", {}),
    "decoder": TrainingPath("llama", "spans", {}),
    "t5": TrainingPath("t5", "classification", {}, pairs=True),
}
MACHINE = CheckPart("Machine", "throughput:machine", seconds=120)
PARTS = [
    MACHINE,
    CheckPart("Pretraining against the CPU", "agreement:pretraining"),
    CheckPart("Resuming a tuning", "agreement:resumed_tuning"),
    CheckPart("Resuming a pretraining", "agreement:resumed_pretraining"),
    CheckPart("Running out of memory", "agreement:out_of_memory"),
    CheckPart("fp16 with loss scaling", "agreement:fp16"),
    *(CheckPart(f"`{path}` against the CPU", "agreement:training", path) for path in PATHS),
    CheckPart("Retrieval against the CPU", "retrieval:tuning"),
    CheckPart("Tuning with graphs", "fast_paths:replayed_tuning"),
    CheckPart("Pretraining with compiled layers", "fast_paths:compiled_pretraining", seconds=120),
    CheckPart("Tuning: encoderlab", "throughput:tuning", is_timing=True),
    CheckPart("Pretraining: encoderlab", "throughput:pretraining", seconds=120, is_timing=True),
    CheckPart("Tuning: Trainer", "trainer:tuning", "eager", is_timing=True),
    CheckPart("Pretraining: Trainer", "trainer:pretraining", "eager", is_timing=True),
    CheckPart("Tuning: Trainer, compiled", "trainer:tuning", "compiled", 120, is_timing=True),
    CheckPart(
        "Pretraining: Trainer, compiled", "trainer:pretraining", "compiled", 120, is_timing=True
    ),
    CheckPart("Tuning: no fast paths", "throughput:tuning", is_timing=True, has_fast_paths=False),
    CheckPart(
        "Pretraining: no fast paths", "throughput:pretraining", is_timing=True, has_fast_paths=False
    ),
]
