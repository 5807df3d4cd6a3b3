"""Choose a job's GPUs from the claims of this project's jobs and the GPUs' free memory.

Jobs are served in the order of their arrival. Each waiting job is counted as if it already held
the GPUs that suit it best, so a later job takes only what no earlier one is waiting for.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from encoderlab.files import Record
from encoderlab.pipeline.resources.nvidia import Usage

SHARES_PER_GPU = 4
SHARE_MIB = 2000  # allowed for a small trial, with its CUDA context
AMPLE_MIB = 10_000  # a GPU with this much free memory counts as available, however large it is


class GpuLimit(Record):
    """The jobs of one Snakemake run may use at most this many GPUs at a time."""

    run: str
    gpus: int


class Claim(Record):
    """A claim is a job's request for GPUs. Once granted, it records the GPUs that it holds."""

    pid: int
    candidates: list[str]
    count: int = 1
    shared: bool = False
    bound: GpuLimit | None = None
    held: dict[str, int] = {}  # for each GPU, the MiB that others used when it was granted


class Gpu(NamedTuple):
    name: str
    usage: Usage
    others_mib: int  # in use by anything but this folder's jobs
    filled: bool  # other programs leave too little room on it
    claims: list[Claim]

    @classmethod
    def of(cls, name: str, usage: Usage, claims: Sequence[Claim]) -> "Gpu":
        holders = [claim for claim in claims if name in claim.held]
        others = _used_by_others(name, usage, holders)
        short = usage.total and usage.total - others < min(usage.total / 2, AMPLE_MIB)
        taken = usage.exclusive and usage.by_process and not holders
        return cls(name, usage, others, bool(short or taken), holders)

    def admits(self, claim: Claim) -> bool:
        if self.filled or not self.claims:
            return not self.filled
        if self.usage.exclusive or not all(other.shared for other in [claim, *self.claims]):
            return False
        total, used = self.usage.total, self.usage.used
        if total is None or used is None:
            return len(self.claims) < SHARES_PER_GPU
        # A trial that has only just started does not show in the figures yet.
        room = (total - self.others_mib) // SHARE_MIB
        return len(self.claims) < min(SHARES_PER_GPU, room) and total - used >= SHARE_MIB

    def load(self) -> int:
        """Return the claimed shares. An unshared job counts for more, since it runs longer."""
        return sum(1 if claim.shared else SHARES_PER_GPU + 1 for claim in self.claims)


def place(claim: Claim, others: Sequence[Claim], usage: Mapping[str, Usage]) -> list[Gpu]:
    """Return the best GPUs for a claim, even if it must still wait for them.

    `others` are the claims that hold GPUs, and those that have waited longer, oldest first.
    """
    names = {name for each in [claim, *others] for name in each.candidates}
    gpus = {name: Gpu.of(name, usage.get(name, Usage()), others) for name in names}
    for earlier in others:
        if not earlier.held:
            best = _best(earlier, gpus)
            # A wait for other programs may last days, and must not keep free GPUs idle.
            if not any(gpu.filled for gpu in best):
                for gpu in best:
                    gpu.claims.append(earlier)
    return _best(claim, gpus)


def _best(claim: Claim, gpus: Mapping[str, Gpu]) -> list[Gpu]:
    ranked = sorted(
        (gpus[name] for name in claim.candidates),
        # Whole GiB are compared, so that small changes do not move a waiting job about.
        key=lambda gpu: (gpu.filled, not gpu.admits(claim), gpu.load(), gpu.others_mib // 1024),
    )
    if claim.bound:
        in_use = {
            gpu.name for gpu in ranked if any(other.bound == claim.bound for other in gpu.claims)
        }
        unused = [gpu.name for gpu in ranked if gpu.name not in in_use]
        allowed = in_use.union(unused[: max(0, claim.bound.gpus - len(in_use))])
        ranked = [gpu for gpu in ranked if gpu.name in allowed]
    return ranked[: claim.count]


def _used_by_others(name: str, usage: Usage, holders: Sequence[Claim]) -> int:
    if not holders:
        return usage.used or 0
    own = sum(usage.by_process.get(claim.pid) or 0 for claim in holders)
    if own and usage.used is not None:
        return max(0, usage.used - own)
    # In a container nvidia-smi shows other process ids or none, so the earlier figure stands.
    return min(claim.held[name] for claim in holders)
