"""A pretraining leaves these records beside its encoder. Reading them needs no torch."""

import math
from pathlib import Path
from typing import Literal

from encoderlab.config.schema import Pretraining
from encoderlab.files import Record
from encoderlab.runs.provenance import Provenance

ENCODERS = Path("results/encoders")
REPORT, CURVE, VALIDATION = "report.json", "curve.csv", "validation.json"
SNAPSHOTS, LAST_GOOD = "snapshots", "last-good"  # folders inside an encoder's


class TokenizerStatistics(Record):
    """These figures are measured on passages that a tokenizer has not learned from."""

    entries: int
    tokens_per_word: float | None
    unknown_share: float | None = None  # of the tokens
    round_trip_share: float | None = None  # of the passages, which decoding gives back unchanged

    def summary(self) -> str:
        text = f"{self.entries:,} entries"
        if self.tokens_per_word:
            text += (
                f", {self.tokens_per_word} tokens a word, {self.unknown_share or 0:.1%} of them "
            )
            text += f"unknown, and {self.round_trip_share or 0:.0%} of the passages come back whole"
        return text


class Validation(Record):
    corpus: str
    excerpts: int
    bits_per_byte: float
    seen: int  # excerpts that are also in the text that the encoder has learned from
    tokenizer: TokenizerStatistics

    def summary(self) -> str:
        """Return the loss in a sentence, with whatever makes it look better than it is."""
        text = f"{self.bits_per_byte:.3f} bits a byte on {self.excerpts} excerpts of {self.corpus}."
        if self.seen:
            text += f" It has learned from {self.seen} of them, so the loss is too low."
        if lost := round((1 - (self.tokenizer.round_trip_share or 0)) * self.excerpts):
            text += f" Its tokenizer changes {lost} of them, which leaves less to predict."
        return text


class CorpusUse(Record):
    """This says how an encoder has used one of its corpora."""

    title: str
    language: str | None
    dataset: str | None
    cleaned: bool
    passages: int  # that it learned from
    tokens: int
    share: float  # of the tokens that it has read
    excluded: int  # passages with dev or test texts
    withheld: int  # passages that are held out, and their twins


class PretrainingReport(Record):
    parameters: int
    steps: int
    held_out_loss: float | None
    # Releases before 0.4.0 held out blocks of tokens, whose text could also be trained on.
    held_out: Literal["documents", "blocks"] = "blocks"
    tokens_per_second: int | None
    processes: int
    peak_memory_mb: int  # of the first process, on its GPU if it has one
    snapshots: int = 0
    corpora: list[CorpusUse] = []
    excluded_tasks: list[str] = []
    settings: Pretraining
    provenance: Provenance

    def tokens_read(self, snapshot: int | None = None) -> int:
        steps = snapshot_step(snapshot, self.snapshots, self.steps) if snapshot else self.steps
        return steps * self.settings.batch_size * self.settings.block

    def held_out_summary(self) -> str:
        """Return the held-out loss in a sentence that says how its text was held out."""
        if self.held_out_loss is None:
            reason = "Its passages are too few or too alike" if self.steps else "It has not trained"
            return f"{reason}, so no text was held out."
        how = {
            "documents": "whole passages that have no twin in the training text",
            "blocks": "blocks of tokens, whose text may also stand in the training text",
        }
        text = f"The held-out loss is {self.held_out_loss:.3f}, on {how[self.held_out]}."
        return text + " Its base may have learned from them." * bool(self.provenance.encoder)


def snapshot_step(number: int, snapshots: int, steps: int) -> int:
    """Return the step after which a snapshot is taken. They divide a run into equal parts."""
    return math.ceil(number * steps / (snapshots + 1))
