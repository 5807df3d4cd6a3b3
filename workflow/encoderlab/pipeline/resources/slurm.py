"""Query SLURM for its partitions, and for jobs that an earlier run left behind."""

import getpass
import math
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from encoderlab.config.schema import Cluster
from encoderlab.errors import InputError, nearest
from encoderlab.pipeline.resources.placement import SHARES_PER_GPU
from encoderlab.pipeline.resources.site import Node, Site

JOB_PREFIX = "encoderlab_"  # from the profile
USABLE_MEMORY = 0.95  # a node keeps some for itself
_UNSEEN_NODE = Node(cpus=16, memory_mb=64_000)  # for an executor other than SLURM


class NodeGroup(NamedTuple):
    """One line of sinfo describes a group of identical nodes in a partition."""

    partition: str
    default: bool
    cpus: int
    memory_mb: int
    minutes: int | None
    gpus: dict[str, int]  # by type; "" for those without one
    shards: int  # SLURM's shares of those GPUs

    def count(self, gpu_type: str | None) -> int:
        return self.gpus.get(gpu_type, 0) if gpu_type else sum(self.gpus.values())


def site(cluster: Cluster) -> Site:
    if not shutil.which("sinfo"):
        return Site(plain=_UNSEEN_NODE, submits=True)
    return site_from(cluster, _ask("sinfo", "--all", "--exact", "--format=%P|%c|%m|%l|%G"))


def site_from(cluster: Cluster, sinfo: Iterable[str]) -> Site:
    offers = [_offer(line) for line in sinfo]
    plain = _within(offers, cluster.partition, "partition")
    return Site(
        plain=_largest(plain, cluster, cluster.partition),
        with_gpus=_gpu_node(offers, cluster) if cluster.gpus else None,
        with_shares=_shard_node(offers, cluster) if cluster.gpus else None,
        submits=True,
        account=cluster.account,
        gpu_type=cluster.gpu_type,
    )


def refuse_if_jobs_are_left() -> None:
    """Raise if a killed run's jobs are still active, since new jobs would delete their output."""
    if not shutil.which("squeue"):
        return
    lines = _ask("squeue", f"--user={getpass.getuser()}", "--format=%i|%j|%Z")
    left = [
        number
        for number, name, folder in (line.split("|", 2) for line in lines)
        if name.startswith(JOB_PREFIX) and Path(folder) == Path.cwd()
    ]
    if left:
        raise InputError(
            "Jobs of an earlier run in this folder are still queued or running. Wait for them, "
            f"or stop them with `scancel {' '.join(left)}`: they save their state. Then run this "
            "command again."
        )


def check_paths(paths: Iterable[Path]) -> None:
    """Refuse paths that a shell would expand, since the SLURM executor only double-quotes them."""
    for path in paths:
        if found := re.search(r"[$`\\]", str(path.absolute())):
            raise InputError(
                f"{path.absolute()} holds '{found[0]}', which Snakemake's SLURM executor hands to "
                "a shell. Work in a folder, and with files, whose names have no $, ` or \\."
            )


def _ask(*command: str) -> list[str]:
    done = subprocess.run([*command, "--noheader"], capture_output=True, text=True)
    if done.returncode:
        raise InputError(
            f"{command[0]} failed ({done.stderr.strip()}). Run this on the cluster's login node."
        )
    return done.stdout.splitlines()


def _offer(line: str) -> NodeGroup:
    partition, cpus, memory, limit, gres = line.split("|")
    return NodeGroup(
        partition=partition.removesuffix("*"),
        default=partition.endswith("*"),
        cpus=int(cpus.removesuffix("+")),
        memory_mb=int(memory.removesuffix("+")),
        minutes=_minutes(limit),
        gpus=_counts(gres, "gpu"),
        shards=sum(_counts(gres, "shard").values()),
    )


def _counts(gres: str, name: str) -> dict[str, int]:
    """Return a resource's count by type, from entries of `name[:type][:no_consume]:count`."""
    counts: Counter[str] = Counter()
    for entry in re.sub(r"\([^)]*\)|:no_consume", "", gres).split(","):
        if found := re.fullmatch(rf"{name}:(?:([^:]+):)?(\d+)(K?)", entry):
            counts[found[1] or ""] += int(found[2]) * (1024 if found[3] else 1)
    return dict(counts)


def _minutes(limit: str) -> int | None:
    if not (time := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", limit)):
        return None
    days, hours, minutes = (int(part or 0) for part in time.groups())
    return (days * 24 + hours) * 60 + minutes


def _within(offers: list[NodeGroup], partitions: str | None, key: str) -> list[NodeGroup]:
    known = {offer.partition for offer in offers}
    names = partitions.split(",") if partitions else [o.partition for o in offers if o.default]
    if not names:
        raise InputError(f"There is no default partition. Set cluster.{key}. {nearest('', known)}")
    for name in names:
        if name not in known:
            raise InputError(f"cluster.{key}: sinfo has no '{name}'. {nearest(name, known)}")
    return [offer for offer in offers if offer.partition in names]


def _gpu_node(offers: list[NodeGroup], cluster: Cluster) -> Node | None:
    """Return the largest GPU node. Raise rather than ignore GPUs, as CPU runs take months."""
    partition, kind = cluster.gpu_partition or cluster.partition, cluster.gpu_type
    fitting = [o for o in _within(offers, partition, "gpu_partition") if o.count(kind)]
    if fitting and not re.fullmatch(r"[\w.]*", kind or ""):
        raise InputError(
            f"cluster.gpu_type: Snakemake's SLURM executor cannot ask for '{kind}', because of "
            "its punctuation. Remove the key, and choose those GPUs by their partition or with "
            "--set-resources RULE:constraint=FEATURE."
        )
    if fitting:
        most = max(offer.count(kind) for offer in fitting)
        return _largest(fitting, cluster, partition).model_copy(update={"gpus": most})
    if elsewhere := sorted({offer.partition for offer in offers if offer.count(kind)}):
        raise InputError(
            f"The {kind + ' ' if kind else ''}GPUs are in other partitions: "
            f"{', '.join(elsewhere)}. Set cluster.gpu_partition to one, or cluster.gpus to false."
        )
    if kind:
        kinds = {name for offer in offers for name in offer.gpus if name}
        raise InputError(f"cluster.gpu_type: no node has '{kind}'. {nearest(kind, kinds)}")
    if cluster.gpu_partition:
        raise InputError("cluster.gpu_partition: sinfo lists no GPU on this cluster. Remove it.")
    return None


def _shard_node(offers: list[NodeGroup], cluster: Cluster) -> Node | None:
    """Return the node for jobs that share a GPU, or None if a shard could be of the wrong type.

    A shard's type cannot be requested: sinfo prints one even for shards that were configured
    without it, and srun then refuses to start inside the job.
    """
    partition, kind = cluster.gpu_partition or cluster.partition, cluster.gpu_type
    sharded = [o for o in _within(offers, partition, "gpu_partition") if o.shards and o.count(None)]
    if not sharded or any(o.count(kind) < o.count(None) for o in sharded):
        return None
    per_gpu = min(o.shards / o.count(None) for o in sharded)
    gres = f"shard:{math.ceil(per_gpu / SHARES_PER_GPU)}"
    return _largest(sharded, cluster, partition).model_copy(update={"gres": gres})


def _largest(offers: list[NodeGroup], cluster: Cluster, partition: str | None) -> Node:
    offer = max(offers, key=lambda offer: offer.memory_mb)
    limits = [*(offer.minutes for offer in offers), round((cluster.max_hours or 0) * 60)]
    return Node(
        cpus=offer.cpus,
        memory_mb=int(offer.memory_mb * USABLE_MEMORY),
        minutes=min(filter(None, limits), default=None),
        partition=partition,
    )
