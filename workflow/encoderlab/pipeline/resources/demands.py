"""What each job asks for: threads, memory, time and GPUs.

Times follow from the size of a job's input, so they are asked for once that exists. The rates
are rough ones for a CPU without bf16, and the GPU's is a guess. A short estimate costs little,
because the job resumes in a retry with twice the time.
"""

from pathlib import Path
from typing import NamedTuple

from encoderlab.config.schema import Cluster
from encoderlab.errors import InputError
from encoderlab.pipeline.job import Job
from encoderlab.pipeline.resources.site import Node, Site
from encoderlab.pipeline.stages.model_jobs import Encode, Evaluate, Fit, Retrain, Train
from encoderlab.pipeline.stages.pretrain_jobs import (
    CPU_TOKENS_PER_PASS,
    Pack,
    Pretrain,
    TrainingText,
    TrainTokenizer,
    TrainVectors,
)

MAX_WIDE_THREADS = 16  # large matrix products use every core well
MAX_NARROW_THREADS = 4  # an LSTM's small steps do not, so such trials run side by side
THREADS_PER_GPU = 4
CORES_PER_GPU = 200  # as fast as one, for a transformer

# Seconds of one core for a megabyte of examples or of a corpus.
HEAD_EPOCH, ENCODING, TUNING_EPOCH, WORD2VEC_EPOCH, TOKENISING = 10, 400, 1200, 2, 2
FLOPS_PER_CORE = 40e9
TEXT_PER_FILE_BYTE = 4  # in a compressed corpus

START_MINUTES = 15
SUBMITTED_MB, CUDA_MB = 500, 2000  # for the Snakemake around a job, and for CUDA's libraries
SECONDS_TO_SAVE = 120  # before the time limit


class Work(NamedTuple):
    memory_mb: int
    threads: int
    seconds: float
    gpus: int = 0  # on each node
    nodes: int = 1
    shares: int = 0  # of a GPU, for a job that needs no whole one


class Demand(NamedTuple):
    """Apart from `threads`, the fields are Snakemake's resources, most for its SLURM executor."""

    threads: int
    mem_mb: int
    gpu: int
    gpu_shares: int = 0
    runtime: int | None = None
    slurm_account: str | None = None
    slurm_partition: str | None = None
    gpu_model: str | None = None
    gres: str | None = None
    nodes: int | None = None
    tasks: int | None = None
    tasks_per_gpu: int | None = None
    mpi: str | None = None
    slurm_extra: str | None = None


def resource_names(cluster: Cluster, own_gres: bool) -> list[str]:
    """A rule's resource hides that of --default-resources, so unset names are left out."""
    wanted = {
        "threads": False,
        "gres": not own_gres,
        "slurm_account": cluster.account,
        "slurm_partition": cluster.partition or cluster.gpu_partition,
    }
    return [name for name in Demand._fields if wanted.get(name, True)]


def demand(job: Job, site: Site, attempt: int = 1) -> Demand:
    work = _work(job, site)
    node = site.with_gpus if site.with_gpus and work.gpus else site.plain
    if site.with_shares and work.shares:
        node = site.with_shares
    extra = SUBMITTED_MB * site.submits + CUDA_MB * (work.gpus + work.shares)
    memory = min((work.memory_mb + extra) * (attempt + 1) // 2, node.memory_mb)
    if not site.submits:
        return Demand(work.threads, memory, work.gpus, work.shares)
    minutes = round((START_MINUTES + 2 * work.seconds / 60) * 2 ** (attempt - 1))
    minutes = min(minutes, node.minutes or minutes)
    flags = [f"--signal=TERM@{SECONDS_TO_SAVE}"] * (minutes * 60 > 3 * SECONDS_TO_SAVE)
    if spread := work.nodes > 1:
        kind = f"{site.gpu_type}:" if site.gpu_type else ""
        flags += [f"--gpus-per-node={kind}{work.gpus}"] * bool(work.gpus)
    return Demand(
        threads=work.threads,
        mem_mb=memory,
        gpu=work.gpus * work.nodes,
        gpu_shares=work.shares,
        runtime=minutes,
        slurm_account=site.account,
        slurm_partition=node.partition,
        gpu_model=site.gpu_type if work.gpus else None,
        gres=node.gres,
        nodes=work.nodes,
        tasks=work.nodes,
        tasks_per_gpu=0,  # or the executor starts the job once for each GPU
        mpi="srun" if spread else None,  # the job then calls srun itself
        slurm_extra=" ".join(flags) or None,
    )


def _work(job: Job, site: Site) -> Work:
    wide, narrow = _wide(site.plain), _narrow(site.plain)
    match job:
        case Retrain():
            parts = [_work(trial, site) for trial in job.missing_models()] or [Work(500, 1, 0)]
            return parts[0]._replace(seconds=sum(part.seconds for part in parts))
        case Train() if job.tunes_transformer:
            return _transformer(site, 9500, TUNING_EPOCH * job.schedule.epochs * _mb(job.train))
        case Train():
            # SLURM counts mapped features as memory, and would read them anew in each epoch.
            cached = sum(
                _mb(*features.shared.folder.glob("*")) for features in job.features.values()
            )
            seconds = HEAD_EPOCH * job.schedule.epochs * _mb(job.train)
            work = Work(2500 + round(cached) * site.submits, narrow, seconds)
            if site.with_shares:
                return work._replace(threads=1, shares=1)
            return _on_gpus(work, site.with_gpus, 1) if site.with_gpus else work
        case Encode():
            return _transformer(site, 3000, ENCODING * _mb(job.examples))
        case Evaluate() if job.checkpoint and not job.features:
            return _transformer(site, 4000, ENCODING * _mb(job.examples))
        case Evaluate():
            return Work(2500, narrow, HEAD_EPOCH * _mb(job.examples))
        case Fit():
            return Work(1000, 1, HEAD_EPOCH * _mb(job.train))
        case TrainVectors():
            return Work(2000, 1, WORD2VEC_EPOCH * (job.settings.epochs + 1) * _text_mb(job.text))
        case TrainTokenizer():
            return Work(3000, narrow, 3 * TOKENISING * min(_text_mb(job.text), 300))
        case Pack():
            return Work(2000, wide, TOKENISING * _text_mb(job.text) / wide**0.5)
        case Pretrain():
            return _pretraining(job, site)
    raise ValueError(f"{job.RULE} is a local rule, which states its own memory")


def _pretraining(job: Pretrain, site: Site) -> Work:
    if job.processes > 1 and site.with_gpus and site.with_gpus.apple:
        site = Site(plain=site.plain)  # torch cannot spread a training over processes on MPS
    settings = job.settings
    weights = 12 * settings.layers * settings.width**2
    # Sixteen bytes a weight with AdamW, then on a CPU a pass's activations and attention maps.
    per_token = settings.layers * (140 * settings.width + 6 * settings.heads * settings.block)
    activations = 0 if site.with_gpus else CPU_TOKENS_PER_PASS * per_token
    memory = job.processes * (1500 + (20 * weights + activations) // 10**6)
    if not settings.epochs:
        return Work(memory, 1, 0)
    tokens = _mb(*job.tokens.folder.glob("*")) * 1e6 / 2 * settings.epochs
    flops = tokens * (6 * weights + 12 * settings.layers * settings.width * settings.block)
    nodes = job.nodes if site.submits else 1
    if site.with_gpus and job.processes > site.with_gpus.gpus:
        raise InputError(
            f"encoders.{job.name}: 'processes' is {job.processes}, and a node has "
            f"{site.with_gpus.gpus} GPUs for this run. Lower it, and raise 'nodes' on a cluster."
        )
    work = _transformer(site, memory, flops / FLOPS_PER_CORE / nodes, job.processes)
    return work._replace(nodes=nodes)


def _transformer(site: Site, memory_mb: int, core_seconds: float, gpus: int = 1) -> Work:
    if site.with_gpus:
        work = Work(memory_mb, 0, core_seconds / CORES_PER_GPU / gpus)
        return _on_gpus(work, site.with_gpus, gpus)
    return Work(memory_mb, _wide(site.plain), core_seconds / _wide(site.plain))


def _on_gpus(work: Work, node: Node, gpus: int) -> Work:
    each = max(1, min(THREADS_PER_GPU, node.cpus // node.gpus))
    return work._replace(threads=min(each * gpus, node.cpus), gpus=gpus)


def _wide(node: Node) -> int:
    return min(node.cpus, MAX_WIDE_THREADS)


def _narrow(node: Node) -> int:
    return max(1, min(node.cpus // 2, MAX_NARROW_THREADS))


def _mb(*paths: Path) -> float:
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e6


def _text_mb(text: TrainingText) -> float:
    shards = [path for job in text.downloads() for path in job.folder.glob("*.parquet")]
    paths = [*filter(None, [text.task]), *(file.path for file in text.files()), *shards]
    return TEXT_PER_FILE_BYTE * _mb(*paths)
