"""What each job asks for: threads, memory, time and GPUs.

Times follow from the size of a job's input, so they are asked for once that exists. The rates
are rough ones for a CPU without bf16, and the GPU's is a guess. A short estimate costs little,
because the job resumes in a retry with twice the time.
"""

from pathlib import Path
from typing import NamedTuple

from encoderlab.config.schema import Cluster
from encoderlab.pipeline.resources.site import Node, Site

MAX_WIDE_THREADS = 16  # large matrix products use every core well
MAX_NARROW_THREADS = 4  # an LSTM's small steps do not, so such trials run side by side
THREADS_PER_GPU = 4
CORES_PER_GPU = 200  # as fast as one, for a transformer

# Seconds of one core for a megabyte of examples or of a corpus.
HEAD_EPOCH, ENCODING, TUNING_EPOCH, WORD2VEC_EPOCH, TOKENISING = 10, 400, 1200, 2, 2
READING, SCREENING, SEARCHING = 0.1, 1, 0.2
SORTING = 0.5  # for a megabyte of signatures
FLOPS_PER_CORE = 40e9
TEXT_PER_FILE_BYTE = 4  # in a compressed corpus

START_MINUTES = 15
SUBMITTED_MB, CUDA_MB = 500, 2000  # for the Snakemake around a job, and for CUDA's libraries
SECONDS_TO_SAVE = 120  # before the time limit
LAST_ATTEMPT = 6  # with the profile's retries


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
    """Return the resources that rules declare. Unset ones would hide --default-resources."""
    wanted = {
        "threads": False,
        "gres": not own_gres,
        "slurm_account": cluster.account,
        "slurm_partition": cluster.partition or cluster.gpu_partition,
    }
    return [name for name in Demand._fields if wanted.get(name, True)]


def demand(work: Work, site: Site, attempt: int = 1, is_grouped: bool = False) -> Demand:
    """Return the resources to ask for. Each retry gets more memory and twice the time."""
    node = site.with_gpus if site.with_gpus and work.gpus else site.plain
    if site.with_shares and work.shares:
        node = site.with_shares
    extra = SUBMITTED_MB * site.submits + CUDA_MB * (work.gpus + work.shares)
    memory = min((work.memory_mb + extra) * (attempt + 1) // 2, node.memory_mb)
    if not site.submits:
        return Demand(work.threads, memory, work.gpus, work.shares)
    minutes = round((START_MINUTES + 2 * work.seconds / 60) * 2 ** (attempt - 1))
    minutes = min(minutes, node.minutes or minutes)
    flags = [f"--signal=TERM@{SECONDS_TO_SAVE}"] if minutes * 60 > 3 * SECONDS_TO_SAVE else []
    if work.nodes > 1 and work.gpus:
        kind = f"{site.gpu_type}:" if site.gpu_type else ""
        flags.append(f"--gpus-per-node={kind}{work.gpus}")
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
        nodes=None if is_grouped else work.nodes,  # Snakemake would add up those of a group.
        tasks=None if is_grouped else work.nodes,
        tasks_per_gpu=0,  # or the executor starts the job once for each GPU
        mpi="srun" if work.nodes > 1 else None,  # the job then calls srun itself
        slurm_extra=" ".join(flags) or None,
    )


def group_size(work: Work, site: Site) -> int:
    """Return how many such jobs one node can run side by side, even at their last attempt."""
    if not site.submits or work.gpus or work.shares:
        return 1
    last = demand(work, site, LAST_ATTEMPT)
    return max(1, min(site.plain.cpus // last.threads, site.plain.memory_mb // last.mem_mb))


def transformer_work(site: Site, memory_mb: int, core_seconds: float, gpus: int = 1) -> Work:
    """Return the work of a job that takes GPUs where there are any, and otherwise many cores."""
    if site.with_gpus:
        seconds = core_seconds / CORES_PER_GPU / gpus
        return on_gpus(Work(memory_mb, 0, seconds), site.with_gpus, gpus)
    return Work(memory_mb, many_threads(site), core_seconds / many_threads(site))


def on_gpus(work: Work, node: Node, gpus: int) -> Work:
    each = max(1, min(THREADS_PER_GPU, node.cpus // node.gpus))
    return work._replace(threads=min(each * gpus, node.cpus), gpus=gpus)


def many_threads(site: Site) -> int:
    return min(site.plain.cpus, MAX_WIDE_THREADS)


def few_threads(site: Site) -> int:
    return max(1, min(site.plain.cpus // 2, MAX_NARROW_THREADS))


def megabytes(*paths: Path) -> float:
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e6
