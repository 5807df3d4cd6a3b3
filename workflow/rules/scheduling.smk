# The bridge between the rules and the machine or cluster that runs them.

import shutil

from snakemake.settings.types import DeploymentMethod

from encoderlab.config.schema import Cluster
from encoderlab.pipeline.resources import demands, gpus, leases, slurm
from encoderlab.pipeline.session import downloads, locks, presence
from encoderlab.pipeline.session import shell as launching
from encoderlab.pipeline.resources.placement import SHARES_PER_GPU
from encoderlab.pipeline.resources.site import Site

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(explained(launching.prefix, USES_CONDA, ON_NODE))
PRESENCE = None if ON_NODE else explained(presence.join)
locks.sign_from_now_on()
CONDA = str(explained(launching.conda_file))
LOCAL_STEP = "step {params.job:q} {log:q} 0 0"
STEP = "step {params.job:q} {log:q} {resources.gpu} {resources.gpu_shares}"
explained(gpus.requested)


def default_resources():
    defaults = workflow.resource_settings.default_resources
    return dict(word.split("=", 1) for word in (defaults.args if defaults else []))


def max_gpus():
    """Return N of `--resources gpu=N`, or None."""
    if "gpu" not in workflow.global_resources.keys():
        return None
    count = workflow.global_resources["gpu"].value
    if not isinstance(count, int) or count < 0:
        raise InputError(f"--resources gpu={count}: give a number of GPUs, such as 1.")
    return count


def on_a_cluster():
    """A partition from --default-resources decides the limits, as that of the config does."""
    cluster, given = planner.catalogue.cluster, default_resources()
    partition = cluster.partition or given.get("slurm_partition", "").strip("'\"")
    found = slurm.site(cluster.model_copy(update={"partition": partition or None}))
    # SLURM may put each shard on another GPU, and the executor passes only one gres.
    if max_gpus() is not None or "gres" in given:
        return found.model_copy(update={"with_shares": None})
    return found


def on_this_machine():
    """`--cores 8` means at most the cores, memory and GPUs that it really has."""
    here, given = Site.local(max_gpus()), set(workflow.global_resources.keys())
    if workflow.resource_settings.cores:
        workflow.register_resource("_cores", min(workflow.cores, here.plain.cpus))
    if not given & {"mem", "mem_mb"}:
        workflow.register_resource("mem_mb", here.plain.memory_mb)
    if here.with_gpus:
        # Whole GPUs and shares are counted apart, and the leases decide whose turn it is.
        # From one pool, small trials would take every share that came free.
        count = here.with_gpus.gpus
        workflow.register_resource("gpu", count)
        if "gpu_shares" not in given:
            workflow.register_resource("gpu_shares", count * SHARES_PER_GPU)
        leases.bound(count)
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
    names = demands.resource_names(cluster, own_gres="gres" in default_resources())
    return {name: asked_for(kind, name) for name in names}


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
    upgrade = Upgrade(jobs_to_run())
    tell(upgrade.notice())
    upgrade.keep_old_results()


onstart:
    explained(clear_the_way)
