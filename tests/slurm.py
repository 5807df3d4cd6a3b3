"""A real SLURM of two nodes, in a network namespace of its own that has only loopback."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

from support import wait_for

PROGRAMS = ["slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter"]
CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
GresTypes=gpu
NodeName=a NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 {node}
NodeName=b NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 {node}
PartitionName=main Nodes=a,b Default=YES MaxTime=60
PartitionName=other Nodes=a,b MaxTime=30
"""


def lacks():
    missing = [name for name in PROGRAMS if not shutil.which(name)]
    return f"needs {', '.join(missing)}" if missing else "needs root" if os.geteuid() else None


class Slurm:
    def __init__(self, folder, holder):
        self.enter = ["nsenter", f"--target={holder.pid}", "--net", "--uts"]
        self.env = {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "GLOO_SOCKET_IFNAME": "lo",
        }

    def __call__(self, *command, check=True):
        options = {"env": os.environ | self.env, "capture_output": True, "text": True}
        return subprocess.run([*self.enter, *command], check=check, **options).stdout

    def jobs(self, fields, states="all"):
        lines = self("squeue", "--noheader", f"--states={states}", f"--format={fields}")
        return [line.split("|") for line in lines.splitlines()]


@contextmanager
def _running(command, **options):
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def _configure(folder, cpus):
    node = f"CPUs={cpus} RealMemory=24000 Gres=gpu:fake:2"
    (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, node=node))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "gres.conf").write_text("Name=gpu Type=fake File=/dev/null,/dev/zero\n")
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "bin").mkdir()
    scripts = {
        # The executor drops SLURM_CONF inside a job, and checks accounts against a database.
        "srun": f'SLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"',
        "sacctmgr": "echo lab",
    }
    for name, script in scripts.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)


@contextmanager
def started(folder, cpus):
    _configure(folder, cpus)
    with ExitStack() as stack:
        holder = stack.enter_context(_running(["unshare", "--net", "--uts", "sleep", "3600"]))
        wait_for(lambda: os.readlink(f"/proc/{holder.pid}/exe").endswith("sleep"))
        slurm = Slurm(folder, holder)
        slurm("hostname", "localhost")
        slurm("ip", "link", "set", "lo", "up")
        slurm("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # or getaddrinfo finds no IPv4

        def daemon(*command):
            stack.enter_context(_running([*slurm.enter, *command], env=os.environ | slurm.env))

        paths = ["key-file", "socket", "pid-file", "seed-file"]
        daemon(
            "munged", "-F", "-f", *(f"--{p}={folder}/munge.{p.partition('-')[0]}" for p in paths)
        )
        wait_for((folder / "munge.socket").exists)
        daemon("slurmctld", "-D")
        time.sleep(1)
        daemon("slurmd", "-D", "-N", "a")
        daemon("slurmd", "-D", "-N", "b")
        wait_for(
            lambda: slurm("sinfo", "-h", "-p", "main", "-o", "%D %t", check=False) == "2 idle\n"
        )
        try:
            yield slurm
        finally:
            slurm("scancel", "--user=root")
            wait_for(lambda: not slurm.jobs("%i", "running,completing"))
