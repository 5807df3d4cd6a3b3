# The names that every rule uses. The planner decides which jobs exist and what each one reads.
# Rules say `localrule: True` one by one, since `localrules:` misses those that a module renames.

import sys

sys.path.insert(0, str(workflow.current_basedir.join("..").abspath()))

from encoderlab.pipeline.invocation.invocation import Invocation
from encoderlab.pipeline.invocation.step_command import TEE, conda_env

invocation = Invocation(workflow, config, checkpoints)

input_of = invocation.named_input  # `after` is what a job only waits for
job_file = invocation.job_file  # its settings, as .snakemake/encoderlab/jobs/RULE/KEY.json
job_threads = invocation.resources.function("threads")
job_resources = invocation.resources.functions()
group_of = invocation.group  # On a cluster, a run's seeds take their short steps together.
STEP = invocation.step_command  # python -m encoderlab.step
