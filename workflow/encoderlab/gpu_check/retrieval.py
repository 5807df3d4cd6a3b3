"""This part compares a contrastive tuning on the device with the same tuning on the CPU."""

import os
from unittest.mock import patch

from encoderlab import kinds
from encoderlab.config.schema import Schedule
from encoderlab.gpu_check import standins
from encoderlab.gpu_check.agreement import agree
from encoderlab.gpu_check.bench import Bench
from encoderlab.gpu_check.parts import Result, TrainingPath
from encoderlab.methods.base import EncoderUse
from encoderlab.methods.fitting import Context, Searched
from encoderlab.methods.retrieval import dense
from encoderlab.nn import devices, micro_batches
from encoderlab.retrieval.documents import Document, Documents
from encoderlab.text.examples import Example

PATH = TrainingPath("bert", "retrieval", {})
QUERIES, FEW_POSITIONS = 16, 128  # With so few in a pass, activations are computed again.


def tuning(bench: Bench) -> Result:
    """Compare the losses and the best documents' scores, also for a batch beyond memory."""
    texts = [[f"w{x}" for x in own] for own in standins.word_numbers(QUERIES, bench.size, 20)]
    rows = (Document(str(at), " ".join(words)) for at, words in enumerate(texts))
    context = Context(searched=Searched(Documents.temporary(rows)))
    train = [
        Example(id=str(at), text=" ".join(words[-4:]), documents={str(at): 1})
        for at, words in enumerate(texts)
    ]
    schedule = Schedule(epochs=2, batch_size=8, dropout=0, warmup=0, precision="fp32")
    settings = standins.network_settings(bench, PATH, schedule)
    use, kind = EncoderUse(tuned=True, per_text=True, searches=True), kinds.get(PATH.kind)

    def figures(device: str) -> list[float]:
        with patch.dict(os.environ, {devices.VARIABLE: device}):
            done = dense.fit(settings, use, kind, train, train, context)
        best = (max((one.documents or {}).values()) for one in done.dev_predictions)
        return [*(epoch.loss for epoch in done.outcome.epochs), *best]

    expected, there = figures("cpu"), bench.device.place.type
    whole = agree("losses and scores", expected, figures(there))
    with patch.object(micro_batches, "MAX_TRAINING_TOKENS", FEW_POSITIONS):
        return Result(
            "passed", f"{whole} {agree('figures from small passes', expected, figures(there))}"
        )
