"""Everything that encoderlab uses of Snakemake beyond its manual is in this module.

Each member says why it is needed. Check them all before raising the bound on the version.
"""

import os
from pathlib import Path
from typing import Any

import snakemake
from snakemake.common.configfile import load_configfile
from snakemake.io import IOFile
from snakemake.settings.types import DeploymentMethod, RerunTrigger
from snakemake_interface_common.exceptions import WorkflowError

from encoderlab.errors import InputError
from encoderlab.home import HOME


def read_config(path: Path) -> dict[str, Any]:
    """Read a config file exactly as `--configfile` does, so that `status` plans the same jobs."""
    try:
        return dict(load_configfile(path))
    except (WorkflowError, FileNotFoundError) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Mend it, or name another with --configfile."
        ) from None


class SnakemakeCall:
    """Wrap a Snakefile's `workflow`. The properties are valid once the DAG is being built."""

    def __init__(self, workflow: Any) -> None:
        if not snakemake.__version__.startswith("9."):
            raise InputError("encoderlab needs Snakemake 9. Run `pip install 'snakemake<10'`.")
        self._workflow = workflow
        self.is_module = Path(workflow.basedir).resolve() != HOME
        # On a cluster's node, Snakemake reads the Snakefile again for one job that is planned.
        self.on_node: bool = workflow.remote_exec
        self.uses_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
        # `status` repeats these, and the user is told which built-in entries they change.
        settings = workflow.config_settings
        self.configfiles: list[Path] = list(settings.configfiles)
        self.config_options: dict[str, Any] = dict(settings.config)
        self.user_config: dict[str, Any] = settings.overwrite_config
        self.replaces_config: bool = settings.replace_workflow_config
        # A rule's own resource would hide those of --default-resources.
        defaults = workflow.resource_settings.default_resources
        words = defaults.args if defaults else []
        self.default_resources: dict[str, str] = dict(word.split("=", 1) for word in words)

    @property
    def is_dry_run(self) -> bool:
        """Tell whether this is a dry run, which calls no hook and so prints notices at exit."""
        return bool(self._workflow.dryrun)

    @property
    def is_scheduling(self) -> bool:
        """Tell whether the scheduler has started, so jobs may be running during planning."""
        return self._workflow.scheduler is not None

    @property
    def targets(self) -> list[str]:
        """Return the command line's targets, which decide the models on an audit's page."""
        return list(self._workflow.dag_settings.targets)

    @property
    def is_forced(self) -> bool:
        """Tell whether --force, --forcerun or --forceall asks to rerun finished jobs."""
        settings = self._workflow.dag_settings
        return bool(settings.forceall or settings.forcerun or settings.forcetargets)

    def forces(self, rule: str, outputs: list[str]) -> bool:
        """Tell whether the command line forces this job, by its rule or by one of its outputs."""
        settings = self._workflow.dag_settings
        named = [*settings.forcerun, *(settings.targets if settings.forcetargets else [])]
        return bool(settings.forceall) or any(
            str(name).endswith(rule) or os.path.relpath(name) in outputs  # a module adds a prefix
            for name in named
        )

    @property
    def submits(self) -> bool:
        """Tell whether jobs go to a cluster, where they need other resources than locally."""
        return bool(self._workflow.non_local_exec)

    def limit(self, resource: str) -> int | str | None:
        """Return a limit of --resources, or that of --cores (`_cores`) or --jobs (`_nodes`)."""
        given = self._workflow.global_resources.get(resource)
        return None if given is None else given.value

    def set_limit(self, resource: str, amount: int) -> None:
        """Set a limit, since Snakemake does not look at what the machine really has."""
        self._workflow.register_resource(resource, amount)

    def set_group_size(self, group: str, jobs: int) -> None:
        """Do what --group-components does, for a group whose name only planning finds."""
        settings = self._workflow.group_settings
        settings.group_components = {group: jobs, **settings.group_components}

    def drop_default_rate_limit(self) -> None:
        """Remove the default limit of 100 jobs a second, which no run here reaches.

        Under any limit, each finished job leaves a timer that wakes the scheduler every second
        while other jobs wait. Two hundred of them took a sixth of a core.
        """
        settings = self._workflow.scheduling_settings
        limit = settings and settings.max_jobs_per_timespan
        if limit and (limit.max_jobs, limit.timespan) == (100, 1):
            settings.max_jobs_per_timespan = None

    def first_output(self, rule: str, wildcards: Any) -> str:
        """Return a job's first output. A resource function gets only its rule's (module) name."""
        return str(self._workflow.get_rule(rule).output[0].apply_wildcards(wildcards))

    def has_foreign_rule_for(self, path: Path) -> bool:
        """Return whether a rule that is not encoderlab's writes this file."""
        rules = (rule for rule in self._workflow.rules if rule.is_producer(str(path)))
        folders = {Path(rule.snakefile).resolve().parent for rule in rules}
        return bool(folders - {HOME / "workflow/rules"})

    def forget_provenance(self, outputs: list[str]) -> None:
        """Do what --cleanup-metadata does, since a rule cannot choose its own rerun triggers."""
        if set(self._workflow.rerun_triggers) != {RerunTrigger.MTIME}:
            for path in outputs:
                self._workflow.persistence.cleanup_metadata(IOFile(path))

    def was_stopped(self) -> bool:
        """Return whether Ctrl-C or SIGTERM ended the run, after which `onerror` is called too."""
        scheduler = self._workflow.scheduler
        return bool(scheduler.running or scheduler._user_kill)

    def failed_logs(self) -> dict[Path, Path]:
        """Return the log of each failed job by each of its outputs. `onerror` is not told.

        The progress line asks from another thread, also before the scheduler has started.
        """
        scheduler = self._workflow.scheduler
        return {
            Path(path): Path(job.log[0])
            for failed in (scheduler.failed.copy() if scheduler else [])
            for job in (failed.jobs if failed.is_group() else [failed])
            for path in job.output
            if job.log
        }
