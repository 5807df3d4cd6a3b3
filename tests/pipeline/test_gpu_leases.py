"""Which GPU a job gets, with a stand-in for nvidia-smi and without a GPU."""

import json
import os
import platform
import re
import threading
import time
from contextlib import ExitStack

import pytest
import torch

from encoderlab.errors import InputError
from encoderlab.pipeline import execution
from encoderlab.pipeline.resources import demands, gpus, leases
from encoderlab.pipeline.resources.gpus import DEVICE
from encoderlab.pipeline.resources.nvidia import VISIBLE, Usage
from encoderlab.pipeline.resources.placement import Claim, GpuLimit, place
from encoderlab.pipeline.resources.site import Site
from support import held, wait_for

TABLE = "results/tables/x.csv"
A, B, C = "GPU-aa11", "GPU-ab22", "GPU-cc33"
NVIDIA_SMI = """#!/bin/sh
case "$*" in
-L) cat "$0.list" ;;
"--query-gpu=uuid,memory.total,memory.used,compute_mode "*nounits) cat "$0.gpus" ;;
"--query-compute-apps=gpu_uuid,pid,used_memory "*nounits) cat "$0.apps" ;;
*) exit 2 ;;
esac
"""
# Replaces the trials' work: each notes what it was given, and waits until enough others have.
NOTING_TRIAL = """
import json, os, pathlib, time

def train(job):
    started = time.time()
    pathlib.Path(f"started-{os.getpid()}").touch()
    while len(list(pathlib.Path().glob("started-*"))) < int(os.environ["TOGETHER"]):
        assert time.time() < started + 60, "the trials did not run side by side"
        time.sleep(0.05)
    time.sleep(0.5)
    note = {
        "gpu": os.environ["CUDA_VISIBLE_DEVICES"],
        "device": os.environ["ENCODERLAB_DEVICE"],
        "whole": job.encoder_use.tuned,
        "span": [started, time.time()],
    }
    job.folder.mkdir(parents=True, exist_ok=True)
    for name in job.OUTPUTS:
        (job.folder / name).write_text(json.dumps(note))
"""
# Makes a whole-GPU job ask only once four trials have started.
ASKING_LAST = """
_plain_claim = _claim

def _claim(count, shared):
    deadline = time.time() + 60
    while not shared and len(list(Path().glob("started-*"))) < 4:
        assert time.time() < deadline, "no trial was started beside this job"
        time.sleep(0.05)
    if not shared:
        Path("started-asking").touch()
    return _plain_claim(count, shared)
"""


def demand(job, site, attempt=1):
    return demands.demand(job.work(site), site, attempt)


@pytest.fixture(autouse=True)
def machine(project, monkeypatch):
    """Return a function that sets what nvidia-smi says. Until it is called, nvidia-smi fails."""
    project.write("bin/nvidia-smi", NVIDIA_SMI).chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(leases, "SECONDS_BETWEEN_CHECKS", 0.01)
    monkeypatch.setattr(leases, "SECONDS_TO_RELEASE", 0.1)
    for name in (VISIBLE, DEVICE, leases.BOUND):
        monkeypatch.setenv(name, "")  # so that what the code sets is undone as well
        monkeypatch.delenv(name)

    def show(used, total=24_000, mode="Default", apps=()):
        listing = [f"GPU {index}: Fake (UUID: {uuid})" for index, uuid in enumerate(used)]
        listing.insert(1, "  MIG 1g.5gb      Device  0: (UUID: MIG-dd44)")
        cards = [f"{uuid}, {total}, {mib}, {mode}" for uuid, mib in used.items()]
        for suffix, lines in {"list": listing, "gpus": cards, "apps": apps}.items():
            draft = project.write("draft", "\n".join(lines) + "\n")
            draft.replace(f"bin/nvidia-smi.{suffix}")

    return show


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")


class Asker(threading.Thread):
    """A job that asks for GPUs, and holds them until it is told to end."""

    def __init__(self, count, shared):
        super().__init__(daemon=True)
        self.request, self.names, self.over = (count, shared), None, threading.Event()

    def run(self):
        with leases.leased(*self.request) as self.names:
            self.over.wait()

    def granted(self):
        wait_for(lambda: self.names, seconds=20)
        return self.names

    def waits(self):
        time.sleep(0.5)
        return self.is_alive() and not self.names

    def end(self):
        self.over.set()
        self.join(20)


@pytest.fixture
def ask():
    askers = []

    def start(count=1, shared=False):
        askers.append(Asker(count, shared))
        askers[-1].start()
        return askers[-1]

    yield start
    for asker in askers:
        asker.end()


def claim(*holds, shared=True, pid=1, others_mib=0, **keys):
    keys = {"candidates": [A, B], **keys}
    return Claim(pid=pid, shared=shared, held=dict.fromkeys(holds, others_mib), **keys)


def granted(asking, others=(), usage=None):
    best = place(asking, others, usage or {})
    return [gpu.name for gpu in best] if all(gpu.admits(asking) for gpu in best) else None


def surroundings(job, whole=0, shares=0, submitted=False):
    """Return the device and the GPUs that a rule's job sees."""
    with execution._devices(job, whole, shares, submitted):
        return os.environ[DEVICE], os.environ.get(VISIBLE)


def run_trials(project, together, *arguments, patches=None):
    """Run the trials through Snakemake as if on eight cores, and return what each noted."""
    package = project.own_code()
    with (package / "pipeline/stages/training.py").open("a") as module:
        module.write(NOTING_TRIAL + "Train.run = train\n")
    patches = {
        "gpus": "def verify(index): pass",
        "site": "import joblib; joblib.cpu_count = lambda: 8",
        **(patches or {}),
    }
    for name, patch in patches.items():
        with (package / f"pipeline/resources/{name}.py").open("a") as module:
            module.write(patch + "\n")
    outputs = [trial.output for trial in project.trials()]
    resources = ["--resources", "mem_mb=99000", *arguments]
    project.snakemake(*outputs, *resources, cores=8, env={"TOGETHER": str(together)})
    return [json.loads(path.read_text()) for path in outputs]


def beside(note, notes):
    """Return the trials that were running when this one started, with itself."""
    return [other for other in notes if other["span"][0] <= note["span"][0] < other["span"][1]]


@pytest.mark.parametrize(
    ("value", "names"),
    [
        (None, [A, B, C]),
        ("none", []),
        ("", []),
        ("2, 1", [C, B]),
        ("0,2,-1,1", [A, C]),
        ("0,3,1", [A]),
        ("0,,1", [A]),
        ("1gpu", [B]),
        ("0,0", []),
        ("GPU-cc,GPU-aa11", [C, A]),
        ("GPU-cc,GPU-a,GPU-aa11", [C]),
        ("GPU-ff", []),
        ("MIG-dd44", ["MIG-dd44"]),
        ("MIG-ff", []),
        ("MIG-GPU-aa11/1/0", ["MIG-GPU-aa11/1/0"]),
    ],
)
def test_visible_devices_are_read_as_cuda_reads_them(machine, monkeypatch, value, names):
    machine({A: 0, B: 0, C: 0})
    if value is not None:
        monkeypatch.setenv(VISIBLE, value)
    assert gpus.visible() == names


def test_without_nvidia_smi_only_the_form_of_an_entry_is_checked(monkeypatch):
    assert gpus.visible() == []
    monkeypatch.setenv(DEVICE, "cuda:1")
    assert gpus.visible() == ["1"]
    monkeypatch.delenv(DEVICE)
    monkeypatch.setenv(VISIBLE, "3,GPU-ff,none,1")
    assert gpus.visible() == ["3", "GPU-ff"]


def test_the_device_variable_chooses_among_the_visible_gpus(machine, monkeypatch):
    machine({A: 0, B: 0, C: 0})
    monkeypatch.setenv(VISIBLE, "1,2")
    for device, names in {"cpu": [], "simulated": [], "cuda": [B, C], "cuda:1": [C]}.items():
        monkeypatch.setenv(DEVICE, device)
        assert gpus.visible() == names
    monkeypatch.setattr(gpus, "verify", lambda index: None)
    assert surroundings(None, whole=1) == ("cuda", C)
    for device, message in {"cuda:1": "CUDA shows is 1", "mps": "needs a Mac"}.items():
        monkeypatch.setenv(DEVICE, device)
        with pytest.raises(InputError, match=message):
            gpus.visible()


@pytest.mark.slow
def test_an_unknown_device_stops_snakemake_before_any_job(project, characters):
    output = project.study(characters).snakemake(TABLE, env={DEVICE: "gpu"}, fails=True)
    assert "Error: ENCODERLAB_DEVICE is 'gpu'. Set it to cpu, cuda" in output
    assert not (project.folder / "results").exists()


@pytest.mark.parametrize("whole", [0, 1])
@pytest.mark.parametrize("submitted", [False, True])
def test_the_simulated_device_reaches_every_job(monkeypatch, whole, submitted):
    monkeypatch.setenv(DEVICE, "simulated")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert surroundings(None, whole, submitted=submitted)[0] == "simulated"


def test_a_job_with_a_shard_keeps_the_gpu_that_slurm_chose(monkeypatch):
    verified = []
    monkeypatch.setattr(gpus, "verify", verified.append)
    for name, value in {VISIBLE: "3", "HF_HUB_OFFLINE": "1"}.items():
        monkeypatch.setenv(name, value)
    assert surroundings(None, shares=1, submitted=True) == ("cuda", "3")
    assert verified == [0]


@pytest.mark.slow
def test_a_job_that_was_given_a_gpu_does_not_fall_back_to_the_cpu(project, characters):
    project.study(characters)
    output = project.snakemake(TABLE, "--jobs", "2", env={VISIBLE: "99"}, fails=True)
    assert re.search("given a GPU that it cannot use: torch .* set ENCODERLAB_DEVICE", output)
    assert "Traceback" not in output


def test_a_cuda_build_that_cannot_use_the_gpu_points_to_the_remedy(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.raises(
        InputError, match=r'old driver or a V100, see "GPUs" in docs/reference/gpu\.md'
    ):
        gpus.verify(99)


@pytest.mark.slow
def test_small_trials_run_four_at_a_time_on_one_gpu(project, machine, characters):
    machine({A: 0, B: 0})
    project.study(characters, {"learning_rates": [0.01, 0.02, 0.03, 0.04, 0.05]})
    notes = run_trials(project, 4, "gpu=1")
    assert {(note["gpu"], note["device"]) for note in notes} == {(A, "cuda")}
    assert max(len(beside(note, notes)) for note in notes) == 4


@pytest.mark.slow
def test_jobs_side_by_side_get_different_gpus_but_no_filled_one(project, machine, characters):
    machine({A: 900, B: 23_000, C: 0})
    project.study(characters, {"learning_rates": [0.01, 0.02]})
    assert sorted(note["gpu"] for note in run_trials(project, 2)) == [A, C]


@pytest.mark.slow
def test_tuning_keeps_its_gpu_to_itself(project, machine, characters, tiny_bert):
    machine({A: 0})
    project.study(characters, {"learning_rates": [0.01, 0.02]}, models=["m", "tuned"])
    notes = run_trials(project.set(models={"tuned": {"encoder": str(tiny_bert)}}), 1)
    assert [note["whole"] for note in notes] == [False, False, True, True]
    for note in notes:
        together = beside(note, notes)
        assert len(together) == 1 or not any(other["whole"] for other in together)


@pytest.mark.slow
def test_snakemake_starts_a_whole_gpu_job_while_every_share_is_taken(
    project, machine, characters, tiny_bert
):
    """The trials wait for a fifth file, which the tuning job leaves when it asks for its GPU."""
    machine({A: 0})
    project.study(characters, {"learning_rates": [0.01, 0.02, 0.03, 0.04]}, models=["m", "tuned"])
    project.set(models={"tuned": {"encoder": str(tiny_bert)}})
    notes = run_trials(project, 5, patches={"leases": ASKING_LAST})
    assert min(notes, key=lambda note: note["span"])["whole"] is False


@pytest.mark.slow
def test_no_gpu_is_used_with_a_bound_of_zero(project, machine, characters):
    machine({A: 0})
    [note] = run_trials(project.study(characters), 1, "gpu=0")
    assert (note["gpu"], note["device"]) == ("", "cpu")


def test_later_trials_do_not_overtake_a_job_that_waits_for_a_whole_gpu(machine, ask):
    machine({A: 0})
    first = ask(shared=True)
    assert first.granted() == [A]
    whole = ask()
    assert whole.waits()
    later = ask(shared=True)
    assert later.waits()
    first.end()
    assert whole.granted() == [A]
    assert later.waits()
    whole.end()
    assert later.granted() == [A]


def test_a_lease_ends_when_its_process_is_killed(machine, ask):
    machine({A: 0})

    def take():
        stack = ExitStack()
        stack.enter_context(leases.leased(1))
        return stack

    with held(take):
        waiting = ask()
        assert waiting.waits()
    assert waiting.granted() == [A]


@pytest.mark.slow
def test_a_job_waits_for_a_filled_gpu_and_says_why_once(machine, ask, capsys):
    machine({A: 23_000, B: 20_000})
    job = ask()
    assert all(job.waits() for _ in range(3))
    machine({A: 23_000, B: 800})
    assert job.granted() == [B]
    [line] = capsys.readouterr().err.splitlines()
    assert re.search(f"20000 of 24000 MiB on {B}.*set ENCODERLAB_DEVICE to cpu", line)


def test_figures_that_nvidia_smi_lacks_keep_no_job_waiting(machine, ask):
    machine({A: "[N/A]"}, total="[N/A]", apps=[f"{A}, {os.getpid()}, [N/A]"])
    assert [ask(shared=True).granted() for _ in range(4)] == [[A]] * 4
    assert ask(shared=True).waits()


def test_the_memory_of_a_folders_own_jobs_does_not_fill_a_gpu(machine, ask):
    machine({A: 0})
    assert ask(shared=True).granted() == [A]
    machine({A: 20_000}, apps=[f"{A}, {os.getpid()}, 1000", f"{A}, 1, 19000"])
    second = ask(shared=True)
    assert second.waits()
    machine({A: 20_000}, apps=[f"{A}, {os.getpid()}, 20000"])
    assert second.granted() == [A]


def test_a_gpu_in_exclusive_mode_is_not_shared(machine, ask):
    machine({A: 300, B: 900}, mode="Exclusive_Process", apps=[f"{A}, 1, 300"])
    assert ask(shared=True).granted() == [B]
    assert ask(shared=True).waits()


@pytest.mark.parametrize(
    ("usage", "holders", "admitted"),
    [
        (Usage(total=4096, used=1500), 0, True),  # a desktop's display
        (Usage(total=80_000, used=50_000), 0, True),
        (Usage(total=80_000, used=75_000), 0, False),
        (Usage(total=6000, used=0), 2, True),
        (Usage(total=6000, used=0), 3, False),  # the trials have not allocated yet
        (Usage(total=24_000, used=20_000), 1, True),  # in a container, which hides process ids
        (Usage(total=24_000, used=23_000, by_process={1: 23_000}), 1, False),
    ],
)
def test_memory_decides_whether_a_gpu_takes_another_trial(usage, holders, admitted):
    asking = claim(candidates=[A])
    assert bool(granted(asking, [claim(A)] * holders, {A: usage})) == admitted


def test_a_waiting_job_keeps_only_the_gpus_that_it_needs():
    running = [claim(A), claim(B), claim(B)]
    assert granted(claim(), [*running, claim(shared=False)]) == [B]
    both = claim(shared=False, count=2)
    assert granted(claim(), [*running, both]) is None
    assert granted(claim(), [both], {A: Usage(total=8000, used=7000)}) == [B]
    assert granted(both) == [A, B]


def test_a_bound_holds_for_each_run_when_its_trials_are_scattered():
    ours, theirs = ({"bound": GpuLimit(run=run, gpus=2), "candidates": [A, B, C]} for run in "xy")
    running = [claim(A, **ours), claim(B, **ours)]
    assert granted(claim(shared=False, **ours), running) is None
    assert granted(claim(**ours), running) == [A]
    assert granted(claim(shared=False, **theirs), running) == [C]


def test_a_job_that_could_never_be_served_stops(machine):
    machine({A: 0, B: 0})
    leases.bound(1)
    with pytest.raises(InputError, match="given 2 GPUs, and may use 1"), leases.leased(2):
        pass


@pytest.mark.usefixtures("mac")
def test_a_mac_has_one_gpu_that_is_leased(monkeypatch, ask):
    assert Site.local().with_gpus.gpus == 1
    assert ask().granted() == ["mps"]
    assert ask().waits()
    for name, value in {DEVICE: "cpu", VISIBLE: ""}.items():
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert Site.local().with_gpus is None


@pytest.mark.usefixtures("mac")
@pytest.mark.parametrize(("shares", "device"), [(1, "mps"), (0, "cpu")])
def test_only_a_job_that_was_given_apples_gpu_uses_it(monkeypatch, shares, device):
    tried = set()
    monkeypatch.setattr(torch, "ones", lambda size, device: tried.add(device) or torch.zeros(size))
    assert surroundings(None, shares=shares)[0] == device
    assert tried == {device} - {"cpu"}


@pytest.mark.usefixtures("mac")
@pytest.mark.skipif(torch.backends.mps.is_available(), reason="torch has MPS here")
def test_a_mac_without_mps_uses_the_cpu_unless_mps_was_asked_for(monkeypatch, capsys):
    assert surroundings(None, whole=1)[0] == "cpu"
    assert "runs on the CPU, because it cannot use Apple's GPU" in capsys.readouterr().err
    monkeypatch.setenv(DEVICE, "mps")
    with pytest.raises(InputError, match="given a GPU that it cannot use: torch"):
        surroundings(None, whole=1)


@pytest.mark.usefixtures("mac")
def test_several_processes_on_a_mac_pretrain_on_the_cpu(declare):
    site = Site.local()
    assert demand(declare(processes=1), site).gpu == 1
    job = declare(processes=2)
    assert demand(job, site) == demand(job, Site(plain=site.plain))
