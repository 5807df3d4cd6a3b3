"""Tell Snakemake what each job asks for, and what this machine or cluster has to give."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from encoderlab.config.schema import Cluster
from encoderlab.errors import InputError, explain
from encoderlab.pipeline.invocation import console
from encoderlab.pipeline.invocation.snakemake_internals import SnakemakeCall
from encoderlab.pipeline.job import Job, short_hash
from encoderlab.pipeline.resources import demands, leases, slurm
from encoderlab.pipeline.resources.placement import SHARES_PER_GPU
from encoderlab.pipeline.resources.site import Site
from encoderlab.progress import say

SITE = "ENCODERLAB_SITE"  # passes the submitting host's Site on to its jobs


@contextmanager
def exit_on_mistake(unless: bool = False) -> Iterator[None]:
    """End the process with only the message of a user's mistake, without a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        if unless:
            raise
        with console.for_the_user():
            say(f"Error: {explain(error)}")
        os._exit(1)  # Snakemake would wrap any exception, SystemExit too


class RuleResources:
    """Rules that can go to a cluster get their `threads` and `resources` from this class."""

    def __init__(self, call: SnakemakeCall, cluster: Cluster, jobs: Mapping[str, Job]) -> None:
        self._call, self._cluster, self._jobs = call, cluster, jobs

    def function(self, name: str) -> Callable[..., Any]:
        """Return the function that gives a job's threads, or one of its resources."""

        def amount(wildcards: Any, rulename: str, attempt: int) -> Any:
            job = self._jobs[self._call.first_output(rulename, wildcards)]
            with exit_on_mistake():
                is_grouped = self._group_size(job) > 1
                asked = demands.demand(job.work(self.site), self.site, attempt, is_grouped)
                return getattr(asked, name)

        return amount

    def group_of(self, job: Job) -> str | None:
        """Return the group in which a job goes to the cluster, so that it waits in one queue."""
        if (size := self._group_size(job)) == 1:
            return None
        self._call.set_group_size(name := f"{job.RULE}-{short_hash(job.group)}", size)
        return name

    def _group_size(self, job: Job) -> int:
        return demands.group_size(job.work(self.site), self.site) if job.group else 1

    def functions(self) -> dict[str, Callable[..., Any]]:
        """Return the function for each of a rule's `resources`."""
        names = demands.resource_names(self._cluster, "gres" in self._call.default_resources)
        return {name: self.function(name) for name in names}

    @cached_property
    def site(self) -> Site:
        """Find out where jobs run. The executor is known only once the DAG is being built."""
        call = self._call
        if call.on_node:
            inherited = os.environ.get(SITE)
            return Site.model_validate_json(inherited) if inherited else Site.local()
        max_gpus = call.limit("gpu")
        if isinstance(max_gpus, str) or (max_gpus or 0) < 0:
            raise InputError(f"--resources gpu={max_gpus}: give a number of GPUs, such as 1.")
        # A dry run hides the real executor, but --jobs on a login node suggests one.
        if call.submits or (call.is_dry_run and call.limit("_nodes") and shutil.which("sinfo")):
            site = self._cluster_site(max_gpus)
        else:
            site = Site.local(max_gpus)
            if site.with_gpus:
                leases.bound(site.with_gpus.gpus)
            if not call.is_module:
                self._limit_to(site)
        os.environ[SITE] = site.model_dump_json()
        return site

    def _cluster_site(self, max_gpus: int | None) -> Site:
        """Ask SLURM for the limits of the partition in the config or in --default-resources."""
        defaults = self._call.default_resources
        partition = self._cluster.partition or defaults.get("slurm_partition", "").strip("'\"")
        site = slurm.site(self._cluster.model_copy(update={"partition": partition or None}))
        # SLURM may put each shard on another GPU, and the executor passes only one gres.
        if max_gpus is not None or "gres" in defaults:
            return site.model_copy(update={"with_shares": None})
        return site

    def _limit_to(self, machine: Site) -> None:
        """Keep Snakemake within the cores, memory and GPUs that this machine really has."""
        call = self._call
        if cores := call.limit("_cores"):
            call.set_limit("_cores", min(int(cores), machine.plain.cpus))
        if call.limit("mem") is None and call.limit("mem_mb") is None:
            call.set_limit("mem_mb", machine.plain.memory_mb)
        if machine.with_gpus:
            # Whole GPUs and shares are counted apart, and the leases decide whose turn it is.
            # From one pool, small trials would take every share that came free.
            call.set_limit("gpu", machine.with_gpus.gpus)
            if call.limit("gpu_shares") is None:
                call.set_limit("gpu_shares", machine.with_gpus.gpus * SHARES_PER_GPU)
