# The bridge between the rules and the planner, which decides what each job reads.

import atexit
import os
import sys
from contextlib import chdir
from functools import cache

sys.path.insert(0, str(HOME / "workflow"))

from encoderlab.config import overrides
from encoderlab.errors import InputError, explain
from encoderlab.pipeline import job_store
from encoderlab.pipeline.stages.auditing import AuditPage
from encoderlab.pipeline.stages.data_jobs import *
from encoderlab.pipeline.job import NamedJob
from encoderlab.pipeline.stages.model_jobs import *
from encoderlab.pipeline.planning.planner import Planner
from encoderlab.pipeline.stages.pretrain_jobs import *
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.pipeline.session.last_config import Asked
from encoderlab.pipeline.session.replaced_results import ReplacedResults


def explained(plan, *arguments):
    """A user's mistake stops Snakemake with its message alone, before any job starts."""
    try:
        return plan(*arguments)
    except (InputError, OSError) as error:
        print(f"Error: {explain(error)}", file=sys.stderr, flush=True)
        # Snakemake would wrap any exception, SystemExit too, in a traceback.
        os._exit(1)


def tell(notice):
    if notice:
        print(notice, file=sys.stderr, flush=True)


def changed_built_ins():
    settings = workflow.config_settings
    merged_into = None if settings.replace_workflow_config else HOME / "config.yaml"
    return overrides.notice(settings.overwrite_config, merged_into)


# On a cluster's node, Snakemake reads this file again for one job that is already planned.
ON_NODE = workflow.remote_exec
WORKDIR = Path.cwd()
tell(None if ON_NODE else explained(changed_built_ins))
planner = None if ON_NODE else explained(Planner, config, HOME)
CLOCK = None if ON_NODE else str(explained(job_store.clock))


def forced():
    """Known only once the DAG is being built."""
    return workflow.dag_settings.forceall or workflow.dag_settings.forcerun


def jobs_to_run():
    kinds = {kind.RULE: kind for kind in job_store.KINDS}
    jobs = workflow.dag.needrun_jobs(exclude_finished=False) if workflow.dag else []
    return [planned(kinds[job.name], job.wildcards.key) for job in jobs if job.name in kinds]


@atexit.register
def warn_after_a_dry_run():
    if workflow.dryrun:
        tell(planner.obstacles())
        with chdir(WORKDIR):  # Snakemake has left it by now
            tell(ReplacedResults(jobs_to_run()).notice())


def default_tables(wildcards):
    return expand(Tabulate.patterns()[-1], key=planner.catalogue.default)


@cache
def planned(kind, key):
    site()
    if not issubclass(kind, NamedJob):
        return explained(job_store.find, kind, key)
    targets = workflow.dag_settings.targets
    view = explained(job_store.post, explained(planner.view, kind, key, targets))
    if kind is Tabulate and not workflow.dryrun:
        settings = workflow.config_settings
        asked = Asked(configfiles=settings.configfiles, config=settings.config)
        explained(asked.remember, key)
    return view


def job_file(kind):
    return lambda wildcards: str(job_store.path_of(kind, planned(kind, wildcards.key).key))


def needs(kind):
    """A folder's name says all about its job, so the age of an input means nothing.

    A finished job needs nothing, or Snakemake would rerun it after remaking an input.
    Snakemake skips a target that exists, whatever is missing behind it. So a view that
    was written for another plan also needs the clock, which is newer than the view.
    Its inputs are then not ancient: Snakemake looks at no job behind one that will run,
    and leaves it to them to set it off.
    """

    def inputs(wildcards):
        job = planned(kind, wildcards.key)
        if not (isinstance(job, NamedJob) or forced()) and job.is_finished():
            return []
        if isinstance(job, NamedJob) and not (job.is_current() and job.is_finished()):
            return [*map(str, job.needs()), CLOCK]
        gates = [] if ON_NODE else planner.gates(job)
        return [ancient(str(path)) for path in [*job.needs(), *gates]]

    return inputs
