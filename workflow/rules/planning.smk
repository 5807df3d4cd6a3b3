"""The bridge between the rules and the planner, which decides what each job reads."""

import atexit
import os
import shlex
import sys
from functools import cache

sys.path.insert(0, str(HOME / "workflow"))

from encoderlab.errors import InputError
from encoderlab.plan import board, machine
from encoderlab.plan.data_jobs import *
from encoderlab.plan.keys import View
from encoderlab.plan.model_jobs import *
from encoderlab.plan.planner import Planner
from encoderlab.plan.pretrain_jobs import *
from encoderlab.plan.table_jobs import Tabulate

# Paths reach the shell through the prefix, so moving the checkout changes no rule's code.
shell.prefix(
    "set -euo pipefail; step() {{ "
    + shlex.join(
        ["env", f"PYTHONPATH={HOME / 'workflow'}", sys.executable, "-P"]
    ).translate({ord("{"): "{{", ord("}"): "}}"})
    + ' -m encoderlab.step "$1" 2>&1 | tee "$2" >&2; }}; '
)
STEP = "step {params.job:q} {log:q}"

# On one machine, `--cores 8` means at most the cores and memory that it really has.
if workflow.nodes is None:
    if workflow.resource_settings.cores:
        workflow.register_resource("_cores", min(workflow.cores, machine.cpus()))
    if not {"mem", "mem_mb"} & set(workflow.global_resources.keys()):
        workflow.register_resource("mem_mb", machine.memory_mb())


def explained(plan, *arguments):
    """A user's mistake stops Snakemake with its message alone, before any job starts."""
    try:
        return plan(*arguments)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would wrap any exception, SystemExit too, in a traceback


planner = explained(Planner, config, HOME)
CLOCK = str(board.clock())
FORCED = workflow.dag_settings and (workflow.dag_settings.forceall or workflow.dag_settings.forcerun)


onstart:
    if notice := planner.obstacles():
        raise WorkflowError(notice)


@atexit.register
def warn_after_a_dry_run():
    if workflow.dryrun and (notice := planner.obstacles()):
        print(notice, file=sys.stderr)


@cache
def planned(kind, key):
    if issubclass(kind, View):
        return board.post(explained(planner.view, kind, key))
    return explained(board.find, kind, key)


def job_file(kind):
    return lambda wildcards: str(board.path_of(kind, planned(kind, wildcards.key).key))


def needs(kind):
    """A folder's name says all about its job, so the age of an input means nothing.

    A finished job needs nothing, or Snakemake would rerun it after remaking an input.
    Snakemake skips a target that exists, whatever is missing behind it. So a view that
    was written for another plan also needs the clock, which is newer than the view.
    """

    def inputs(wildcards):
        job = planned(kind, wildcards.key)
        if not (isinstance(job, View) or FORCED) and job.is_finished():
            return []
        outdated = isinstance(job, View) and not job.is_current()
        return [ancient(str(path)) for path in job.needs()] + [CLOCK] * outdated

    return inputs
