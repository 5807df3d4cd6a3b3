"""Runs one planned job: `python -m encoderlab.step JOB.json`."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from pkgutil import resolve_name

from encoderlab import files, memory, stopping
from encoderlab.errors import explain
from encoderlab.pipeline import attempts, job_store, kept_outputs
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.planning import corrections
from encoderlab.pipeline.resources import gpus, leases
from encoderlab.pipeline.session import shell
from encoderlab.pipeline.stages import audit_jobs, data_jobs, model_jobs, pretrain_jobs, table_jobs
from encoderlab.progress import say

# Named rather than imported, so that a job loads only the libraries that it uses.
STAGES: dict[type[Job], str] = {
    data_jobs.Fetch: "downloads.pinned_files:fetch",
    data_jobs.FetchSplit: "downloads.hub_tasks:fetch_split",
    data_jobs.Clean: "data.cleaning:clean",
    data_jobs.Label: "data.labelling:label",
    data_jobs.Split: "data.splitting:split",
    data_jobs.Audit: "data.audit:audit",
    audit_jobs.Check: "data.cautions:check",
    audit_jobs.MeasureTokens: "report.token_statistics:measure",
    audit_jobs.AuditPage: "report.audit_page:audit_page",
    pretrain_jobs.FetchCorpus: "downloads.hub_corpora:fetch_corpus",
    pretrain_jobs.TrainVectors: "pretrain.word2vec:train_vectors",
    pretrain_jobs.TrainTokenizer: "pretrain.tokenizer:train_tokenizer",
    pretrain_jobs.Pack: "pretrain.packing:pack",
    pretrain_jobs.Pretrain: "pretrain.encoder:pretrain",
    pretrain_jobs.PublishVectors: "pipeline.stages.publish:publish",
    pretrain_jobs.PublishTokenizer: "pipeline.stages.publish:publish",
    pretrain_jobs.PublishEncoder: "pipeline.stages.publish:publish",
    model_jobs.FetchEncoder: "downloads.hub_models:fetch_encoder",
    model_jobs.Encode: "nn.encoders.feature_cache:encode",
    model_jobs.Fit: "methods.baseline:memorise",
    model_jobs.Train: "methods.neural:train",
    model_jobs.Retrain: "runs.selection:retrain",
    model_jobs.Select: "runs.selection:select",
    model_jobs.Evaluate: "pipeline.stages.testing:evaluate",
    table_jobs.Tabulate: "report.writing:tabulate",
}


def run(job: Job) -> None:
    if isinstance(job, NamedJob):
        job.stamp.unlink(missing_ok=True)
    corrections.sign(job)
    resolve_name(f"encoderlab.{STAGES[type(job)]}")(job)
    if isinstance(job, NamedJob):
        files.write_lines(job.stamp, [job.key])


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit(__doc__)
    path = Path(arguments[0])
    kind = next((kind for kind in STAGES if job_store.holds(path, kind)), None)
    if kind is None:
        sys.exit(f"Error: {path} is no planned job. Give a file under {job_store.STATE}/jobs.")
    try:
        stopping.listen()
        memory.tune()
        job = kind.read(path)
        if isinstance(job, model_jobs.Train) and job.tunes_transformer:
            memory.use_huge_pages()
        _supervise(job)
    except stopping.Stopped:
        say("Stopped by a signal. Run the same command to go on.")
        sys.exit(128 + signal.SIGTERM)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"Error: {message}")


def _supervise(job: Job) -> None:
    """The process that starts torchrun holds the locks. Each of the others checks its own GPU."""
    if "LOCAL_RANK" in os.environ:
        if _given_gpus():
            gpus.verify(int(os.environ["LOCAL_RANK"]))
        return run(job)
    with attempts.attempt(job) as needed:
        if shell.FORCED not in os.environ and kept_outputs.recover(job):
            say(f"{job.name}: it had already finished")
        elif needed or isinstance(job, NamedJob):
            for path in files.scratch_in(job.folder):
                files.remove(path)
            with _surroundings(job) if shell.GPUS in os.environ else nullcontext():
                run(job)
    return None


def _given_gpus() -> int:
    """Return how many GPUs the job may see: its whole ones, or the one that it shares."""
    return int(os.environ.get(shell.GPUS, 0)) or min(1, int(os.environ.get(shell.SHARES, 0)))


@contextmanager
def _surroundings(job: Job) -> Iterator[None]:
    """What a rule's job may reach. It is settled before torch and the Hub's client are imported."""
    count, submitted = _given_gpus(), os.environ.get(shell.SUBMITTED)
    if submitted:
        os.environ["HF_HUB_OFFLINE"] = "1"
    if gpus.requested() == gpus.SIMULATED:
        count = 0
    shared = not int(os.environ[shell.GPUS])
    with nullcontext(None) if submitted and count else leases.leased(count, shared) as names:
        gpus.use(names)
        if count and not (isinstance(job, pretrain_jobs.Pretrain) and job.needs_torchrun()):
            gpus.verify(0)
        yield


if __name__ == "__main__":
    main(sys.argv[1:])
