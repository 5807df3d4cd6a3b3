"""The job that pretrains an encoder, and what it leaves."""

from typing import Any

import pandas as pd

from encoderlab import files, stopping
from encoderlab.config.schema import Pretraining
from encoderlab.data import corpora
from encoderlab.downloads import hub_models
from encoderlab.files import Record
from encoderlab.pipeline import kept_outputs, torchrun
from encoderlab.pipeline.stages.pretrain_jobs import Pretrain
from encoderlab.pretrain import initialisation, packing
from encoderlab.pretrain.masked_lm import Point, PretrainingLoop
from encoderlab.pretrain.processes import Processes, joined
from encoderlab.pretrain.tokenizer import save_into
from encoderlab.runs.provenance import Provenance


class PretrainingReport(Record):
    parameters: int
    steps: int
    held_out_loss: float | None
    tokens_per_second: int | None
    processes: int
    peak_memory_mb: int  # of the first process, on its GPU if it has one
    settings: Pretraining
    provenance: Provenance


def pretrain(job: Pretrain) -> None:
    if job.needs_torchrun():
        return torchrun.launch(job)
    tokenizer = packing.encoder_tokenizer(job.tokens)
    model, loop = initialisation.initial_model(job, tokenizer), None
    with joined() as processes:
        if job.settings.epochs:
            loop = PretrainingLoop(job, model, tokenizer, packing.tokens(job.tokens), processes)
            loop.run()
        if processes.is_first:
            with stopping.deferred():  # this is no slower than saving a checkpoint
                save_into(job.folder, model.cpu(), tokenizer)
                _report(job, model, loop, processes)
                kept_outputs.conclude(job)
    return None


def _report(job: Pretrain, model: Any, loop: PretrainingLoop | None, processes: Processes) -> None:
    curve = loop.curve if loop else []
    frame = pd.DataFrame(map(dict, curve), columns=list(Point.model_fields))
    files.write_lines(job.folder / "curve.csv", frame.to_csv(index=False).splitlines())
    PretrainingReport(
        parameters=model.num_parameters(),
        steps=curve[-1].step if curve else 0,
        held_out_loss=curve[-1].held_out_loss if curve else None,
        tokens_per_second=loop.tokens_per_second if loop else None,
        processes=processes.count,
        peak_memory_mb=processes.device.peak_memory() // 10**6,
        settings=job.settings,
        provenance=Provenance.of(
            job,
            corpora.checksums(job.tokens.text),
            loop.resumer.seconds if loop else 0,
            processes.device.described(
                loop.optimiser.precision if loop else job.settings.precision
            ),
            hub_models.pinned(job.base) if job.base else None,
        ),
    ).write(job.output)
