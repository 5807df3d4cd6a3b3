# The names that every rule uses. The planner decides which jobs exist and what each one reads.
# Rules say `localrule: True` one by one, since `localrules:` misses those that a module renames.

import sys

sys.path.insert(0, str(workflow.current_basedir.join("..").abspath()))

from encoderlab.pipeline.session.session import Session
from encoderlab.pipeline.session.step_command import TEE, conda_env

session = Session(workflow, config, checkpoints)

input_of = session.named_input  # `after` is what a job only waits for
job_file = session.job_file  # its settings, as .snakemake/encoderlab/jobs/RULE/KEY.json
job_threads = session.resources.function("threads")
job_resources = session.resources.functions()
STEP = session.step_command  # python -m encoderlab.step
