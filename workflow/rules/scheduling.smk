# The bridge between the rules and the machine or cluster that runs them.

import shutil

from snakemake.settings.types import DeploymentMethod

from encoderlab.catalogue.entries import Cluster
from encoderlab.scheduling import demands, downloads, presence, slurm
from encoderlab.scheduling import shell as launching
from encoderlab.scheduling.site import Site

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(explained(launching.prefix, USES_CONDA, ON_NODE))
PRESENCE = None if ON_NODE else explained(presence.join)
CONDA = str(explained(launching.conda_file))
LOCAL_STEP = "step {params.job:q} {log:q} 0"
STEP = "step {params.job:q} {log:q} {resources.gpu}"


def on_a_cluster():
    """A partition from --default-resources decides the limits, as that of the config does."""
    cluster = planner.catalogue.cluster
    defaults = workflow.resource_settings.default_resources
    given = dict(word.split("=", 1) for word in (defaults.args if defaults else []))
    partition = cluster.partition or given.get("slurm_partition", "").strip("'\"")
    return slurm.site(cluster.model_copy(update={"partition": partition or None}))


def on_this_machine():
    """`--cores 8` means at most the cores, memory and GPUs that it really has."""
    here, given = Site.local(), set(workflow.global_resources.keys())
    if workflow.resource_settings.cores:
        workflow.register_resource("_cores", min(workflow.cores, here.plain.cpus))
    if not given & {"mem", "mem_mb"}:
        workflow.register_resource("mem_mb", here.plain.memory_mb)
    if "gpu" not in given and here.with_gpus:
        workflow.register_resource("gpu", here.with_gpus.gpus)
    return here


@cache
def site():
    """Asked once the DAG is being built, since the executor is not known before."""
    if ON_NODE:
        return Site.inherited() or Site.local()
    # A dry run hides the real executor, but --jobs on a login node suggests one.
    likely = workflow.dryrun and workflow.nodes and shutil.which("sinfo")
    found = explained(on_a_cluster if likely or workflow.non_local_exec else on_this_machine)
    found.hand_on()
    return found


def asked_for(kind, name):
    def amount(wildcards, attempt):
        job = planned(kind, wildcards.key)
        return getattr(explained(demands.demand, job, site(), attempt), name)

    return amount


def threads_of(kind):
    return asked_for(kind, "threads")


def resources_of(kind):
    cluster = Cluster() if ON_NODE else planner.catalogue.cluster
    return {name: asked_for(kind, name) for name in demands.resource_names(cluster)}


def clear_the_way():
    if notice := planner.obstacles():
        raise InputError(notice)
    if forced() or workflow.dag_settings.forcetargets:
        os.environ.update({launching.FORCED: "1"})
    if site().submits:
        slurm.check_paths([HOME, Path(), *workflow.config_settings.configfiles])
        if PRESENCE.alone:
            slurm.refuse_if_jobs_are_left()
        jobs = workflow.dag.needrun_jobs()
        downloads.restore(path for job in jobs for path in job.input)


onstart:
    explained(clear_the_way)
