"""The bridge between the rules and the planner, which decides what each job reads."""

import os
import shlex
import sys

sys.path.insert(0, str(HOME / "workflow"))

from encoderlab.errors import InputError
from encoderlab.plan import board, machine
from encoderlab.plan.data_jobs import *
from encoderlab.plan.model_jobs import *
from encoderlab.plan.planner import Planner
from encoderlab.plan.table_jobs import Tabulate

# Paths reach the shell through the prefix, so moving the checkout changes no rule's code.
shell.prefix(
    "set -euo pipefail; step() {{ "
    + shlex.join(
        ["env", f"PYTHONPATH={HOME / 'workflow'}", sys.executable, "-P"]
    ).translate({ord("{"): "{{", ord("}"): "}}"})
    + ' -m encoderlab.step "$1" 2>&1 | tee "$2" >&2; }}; '
)
STEP = "step {input.job:q} {log:q}"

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


def planned(kind):
    """The inputs of a job whose folder's name says all about it, so that age means nothing."""

    def inputs(wildcards):
        job = explained(board.find, kind, wildcards.key)
        return {
            "job": ancient(str(board.path_of(kind, job.key))),
            "needs": [ancient(str(path)) for path in job.needs()],
        }

    return inputs


def viewed(plan):
    """The inputs of a job with fixed paths, which reruns when its plan has changed."""

    def inputs(wildcards):
        view = explained(plan, wildcards.key)
        path, outdated = board.post_view(view)
        return {
            "job": str(path) if outdated else ancient(str(path)),
            "needs": [ancient(str(path)) for path in view.needs()],
        }

    return inputs
