"""The stages of the pipeline. Each is a kind of job, and says what it reads, asks for and runs."""

from importlib import import_module
from pkgutil import walk_packages

from encoderlab.pipeline.job import Job

STAGES: dict[str, type[Job]] = {
    stage.RULE: stage
    for module in walk_packages(__path__, f"{__name__}.")
    for stage in vars(import_module(module.name)).values()
    if isinstance(stage, type) and issubclass(stage, Job) and hasattr(stage, "RULE")
}
