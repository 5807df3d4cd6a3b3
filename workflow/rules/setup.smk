# The names that every rule uses. The planner decides which jobs exist and what each one reads.
# Rules say `localrule: True` one by one, since `localrules:` misses those that a module renames.

import sys

sys.path.insert(0, str(workflow.current_basedir.join("..").abspath()))

from encoderlab.pipeline.session.session import Session

session = Session(workflow, config, checkpoints)

# Gives the inputs `job`, a JSON file of the job's settings, and `after`, what it only waits for.
job_of = session.job_inputs
input_of = session.named_input
job_threads = session.resources.function("threads")
job_resources = session.resources.functions()
conda_env = session.conda_env
STEP = session.step_command  # python -m encoderlab.step
