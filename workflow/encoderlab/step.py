"""Runs one planned job: `python -m encoderlab.step JOB.json`."""

import sys
from pathlib import Path
from pkgutil import resolve_name

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.plan import board, data_jobs, model_jobs, pretrain_jobs, table_jobs
from encoderlab.plan.keys import Job, View

# Named rather than imported, so that a job loads only the libraries that it uses.
STAGES: dict[type[Job], str] = {
    data_jobs.Fetch: "data.sources:fetch",
    data_jobs.Clean: "data.cleaning:clean",
    data_jobs.Label: "data.labelling:label",
    data_jobs.Split: "data.splitting:split",
    data_jobs.Audit: "data.audit:audit",
    pretrain_jobs.TrainVectors: "pretrain.word2vec:train_vectors",
    pretrain_jobs.TrainTokenizer: "pretrain.tokenizer:train_tokenizer",
    pretrain_jobs.Pack: "pretrain.packing:pack",
    pretrain_jobs.Pretrain: "pretrain.masked:pretrain",
    pretrain_jobs.PublishVectors: "pretrain.publishing:publish",
    pretrain_jobs.PublishTokenizer: "pretrain.publishing:publish",
    pretrain_jobs.PublishEncoder: "pretrain.publishing:publish",
    model_jobs.FetchEncoder: "models.hub:fetch_encoder",
    model_jobs.Encode: "training.features:encode",
    model_jobs.Memorise: "training.baseline:memorise",
    model_jobs.Train: "training.trial:train",
    model_jobs.Select: "training.selection:select",
    model_jobs.Evaluate: "training.evaluation:evaluate",
    table_jobs.Tabulate: "tables.writing:tabulate",
}


def run(job: Job) -> None:
    if isinstance(job, View):
        job.stamp.unlink(missing_ok=True)
    resolve_name(f"encoderlab.{STAGES[type(job)]}")(job)
    if isinstance(job, View):
        files.write_lines(job.stamp, [job.key])


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit(__doc__)
    path = Path(arguments[0])
    kind = next((kind for kind in STAGES if board.holds(path, kind)), None)
    if kind is None:
        sys.exit(f"Error: {path} is no planned job. Give a file under {board.STATE}/jobs.")
    try:
        run(kind.read(path))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
