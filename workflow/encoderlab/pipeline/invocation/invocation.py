"""The Snakefile creates one Invocation, which gives the rules their inputs and runs the hooks."""

import atexit
import hashlib
import time
from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any

from snakemake.io import ancient

from encoderlab import files
from encoderlab.config import overrides
from encoderlab.errors import InputError
from encoderlab.home import HOME
from encoderlab.pipeline import job_store, kept_outputs
from encoderlab.pipeline.execution import tunes_transformer
from encoderlab.pipeline.invocation import closing, console, locks, step_command
from encoderlab.pipeline.invocation.backlog import Backlog, prerequisites
from encoderlab.pipeline.invocation.last_config import TableConfig
from encoderlab.pipeline.invocation.replaced_results import ReplacedResults
from encoderlab.pipeline.invocation.rule_resources import RuleResources, exit_on_mistake
from encoderlab.pipeline.invocation.snakemake_internals import SnakemakeCall
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.launching import launcher
from encoderlab.pipeline.launching.client import RULES_WITH_TORCH
from encoderlab.pipeline.planning.planner import Planner
from encoderlab.pipeline.resources import gpus, slurm
from encoderlab.pipeline.stages import STAGES
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.progress import say

# This input is newer than every output, so a job runs again unless it is marked `ancient`.
CLOCK = job_store.STATE / "clock"


class Invocation:
    """An invocation connects the planner to Snakemake, and writes nothing until a rule asks."""

    def __init__(self, workflow: Any, config: dict[str, Any], checkpoints: Any) -> None:
        self.generated_files: dict[str, str] = {}  # by the wildcard of their checkpoint
        self._checkpoints = checkpoints
        self._jobs: dict[str, Job] = {}  # by their first output
        self._has_started = False
        if console.active:
            console.active.jobs, console.active.folder = self._jobs, Path.cwd()
        # Snakemake asks many times about each job, and must get the same answers.
        self._inputs = cache(self._list_inputs)
        with exit_on_mistake():
            self._call = call = SnakemakeCall(workflow)
            if call.is_module:
                self._config, user_config = TableConfig(config=config), config
                config = self._config.merged()
            else:
                self._config = TableConfig(configfiles=call.configfiles, config=call.config_options)
                user_config = call.user_config
            if not call.on_node:
                built_in = None if call.replaces_config else HOME / "config.yaml"
                _announce(overrides.override_notice(user_config, built_in))
            gpus.requested()
            self.planner = Planner(config, HOME, self._wait_for_generated)
        self._backlog = Backlog(self.planner)
        self.resources = RuleResources(call, self.planner.catalogue.cluster, self._jobs)
        self.step_command = step_command.command(call.uses_conda, call.on_node)

    def job_file(self, wildcards: Any, output: Any) -> str:
        """Return the file of the job with these outputs, unless a checkpoint holds up its plan."""
        job = self._jobs.get(output[0])
        return str(job_store.file_of(job)) if job else "<not planned yet>"

    def named_input(self, rule: str, name: str) -> Callable[[Any], list[str]]:
        """Return an input function for the files that a job reads under this name."""
        return lambda wildcards: self._inputs(rule, wildcards.key).get(name, [])

    def group(self, rule: str) -> Callable[[Any], str | None]:
        """Return the function that names the group of a rule's job, if it has one."""
        return lambda wildcards: self.resources.group_of(self._plan(rule, wildcards.key))

    def start(self) -> None:
        """Refuse a run that cannot succeed, and keep the old results that it will replace."""
        with exit_on_mistake():
            if notice := self.planner.obstacles():
                raise InputError(notice)
            if self.resources.site.submits:
                slurm.check_paths([HOME, Path(), *self._call.configfiles])
                if not (self._call.on_node or job_store.keep_existing.is_set()):  # no run is alive
                    slurm.refuse_if_jobs_are_left()
            self._keep_replaced(self._jobs.values())
        self._has_started = True
        self._start_launcher()
        if console.active:
            console.active.watch(self.resources.site, self._call.failed_logs)

    def finish(self) -> None:
        """Write what failed jobs held up, and repeat each table's cautions."""
        if console.active:
            console.active.stop_watching()
        if self._call.on_node:
            return
        with console.for_the_user():
            if not self._call.was_stopped():
                closing.finish(self._jobs.values(), Backlog(self.planner, self._call.failed_logs()))
            elif console.active:
                say("Stopped. Run the same command to go on.")
                console.active.has_explained = True

    def _start_launcher(self) -> None:
        """Let local jobs share the import of torch, if any of them will need it."""
        if self.resources.site.submits or self._call.on_node or self._call.uses_conda:
            return
        jobs = [
            x for x in self._jobs.values() if x.RULE in RULES_WITH_TORCH and not x.is_finished()
        ]
        if jobs:
            reads_encoder = any(
                job.inputs().get(x) for job in jobs for x in ("encoder", "tokenizer")
            )
            launcher.start(any(map(tunes_transformer, jobs)), reads_encoder)

    @cached_property
    def _registration(self) -> IO[bytes] | None:
        """Register this run in the working directory, and create the files that all jobs share."""
        if self._call.on_node:
            return None
        registration = locks.register_run()
        if not self._call.is_module:
            self._call.drop_default_rate_limit()
        # The text is new too, since Snakemake overlooks a newer input with an old checksum.
        files.write_lines(CLOCK, [str(time.time_ns())], durable=False)
        if self._call.uses_conda:
            step_command.link_package()
        if self._call.is_dry_run:
            atexit.register(self._end_dry_run, Path.cwd())
        return registration

    def _plan(self, rule: str, key: str) -> Job:
        """Return the job that a rule's wildcard names. For a table, plan its upstream jobs too."""
        stage = STAGES[rule]
        with exit_on_mistake(unless=self._call.is_scheduling):
            _ = self._registration, self.resources.site  # both must precede the first job
            if not issubclass(stage, NamedJob):
                return job_store.find(stage, key)
            job = job_store.post(self.planner.named_job(stage, key, self._call.targets))
            if stage is Tabulate and not self._call.is_dry_run:
                self._config.save(key)
            if self._has_started:  # it has waited for a checkpoint
                self._keep_replaced([job])
            return job

    def _list_inputs(self, rule: str, key: str) -> dict[str, list[str]]:
        """Return a job's inputs, marked so that Snakemake runs it only if it is missing or stale.

        A folder's hash says all about its job, so inputs are `ancient`, and a finished job has
        none, or Snakemake would rerun it after remaking one. Snakemake does not look at a job that
        follows one that will run, so a stale job's links to its neighbours cannot be `ancient`.
        """
        job, call = self._plan(rule, key), self._call
        outputs = list(map(str, job.outputs))
        self._jobs[outputs[0]] = job
        is_named, is_finished = isinstance(job, NamedJob), job.is_finished()
        must_rerun = job.is_stale() or (is_named and not is_finished)
        if call.on_node:
            return {name: list(map(str, paths)) for name, paths in job.inputs().items()}
        is_forced = call.forces(rule, outputs)
        if is_forced and not call.is_dry_run:
            kept_outputs.discard(job)
        if is_finished:
            call.forget_provenance(outputs)
        if is_finished and not (must_rerun or is_named or call.is_forced):
            return {}

        def marked(path: Path) -> str:
            is_stale_input = not is_finished and path.exists() and self._backlog.jobs(path)
            return str(path) if must_rerun or is_stale_input else ancient(str(path))

        inputs = job.inputs() | {"after": [*prerequisites(job, self.planner), CLOCK]}
        if is_finished and not (must_rerun or is_named or is_forced):  # it leads to a forced job
            inputs = {name: list(filter(Path.exists, paths)) for name, paths in inputs.items()}
        return {name: list(map(marked, paths)) for name, paths in inputs.items()}

    def _wait_for_generated(self, path: Path) -> None:
        """Put off planning until a file is up to date, if another workflow's rule makes it."""
        if self._call.is_module and self._call.has_foreign_rule_for(path):
            key = hashlib.sha256(bytes(path)).hexdigest()[:10]
            self.generated_files[key] = str(path)
            self._checkpoints.generated_file.get(key=key)

    def _keep_replaced(self, jobs: Iterable[Job]) -> None:
        """Announce and keep the results of other code that these jobs will overwrite."""
        replaced = ReplacedResults(jobs, self._backlog)
        _announce(replaced.notice())
        replaced.keep_old_results()

    def _end_dry_run(self, workdir: Path) -> None:
        """Print what a real run would say at its start. Snakemake has left `workdir` by now."""
        with chdir(workdir):
            _announce(self.planner.obstacles())
            _announce(ReplacedResults(self._jobs.values(), self._backlog).notice())


def _announce(notice: str) -> None:
    """Print a notice, unless it is empty."""
    if notice:
        with console.for_the_user():
            say(notice)
