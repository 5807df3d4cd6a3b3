"""The shipped profile on a real SLURM. `make test-slurm` runs these alone."""

import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import slurm as local_slurm
from encoderlab.pipeline.resources.site import Site
from encoderlab.runs.pretraining import PretrainingReport
from support import HOME, Project, articles, curve, require, wait_for

TABLE = "results/tables/x.csv"
PROFILE = ["--profile", HOME / "profiles/slurm"]
PROFILE += [
    "--slurm-init-seconds-before-status-checks",
    "1",
    "--seconds-between-status-checks",
    "1",
]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def slurm():
    require(not local_slurm.lacks(), f"A real SLURM {local_slurm.lacks()}")
    # A socket's path must be short.
    with (
        tempfile.TemporaryDirectory() as folder,
        local_slurm.started(Path(folder), Site.local().plain.cpus) as running,
    ):
        yield running


def submitted(slurm, project, fields):
    """The fields of each job that worked in this project, by rule, oldest first."""
    jobs = {}
    for _, folder, comment, *rest in sorted(slurm.jobs(f"%V%10i|%Z|%k|{fields}")):
        if folder == str(project.folder):
            jobs.setdefault(re.match(r"rule_(\w+?)(_wildcards|-)", comment)[1], []).append(rest)
    return jobs


def test_a_cancelled_training_resumes_and_gives_the_local_table(slurm, tmp_path, characters):
    here, there = Project(tmp_path / "here"), Project(tmp_path / "一 there")
    for project in (here, there):
        project.study(characters, {"epochs": 12, "batch_size": 1})
    there.set(cluster={"account": "lab", "partition": "other", "gpus": False})
    log = there.folder / "results/logs/train"
    with there.started(TABLE, *PROFILE, within=slurm, cores=None) as run:
        wait_for(lambda: any("epoch 2," in path.read_text() for path in log.rglob("*.log")), run)
        [[number]] = slurm.jobs("%i", "running")
        slurm("scancel", number)
        assert run.wait() == 0, there.output()
    [first] = there.folder.glob(f".snakemake/slurm_logs/**/{number}.log")
    assert "Stopped by a signal" in first.read_text()
    assert "resuming after epoch" in next(log.rglob("*.log")).read_text()

    here.snakemake(TABLE)
    assert there.products() == here.products()
    jobs = submitted(slurm, there, "%T|%a|%P|%l|%m")
    assert jobs.keys() == {"train", "test"}
    cancelled, retried = jobs["train"]
    assert cancelled == ["CANCELLED", "lab", "other", "15:00", "3000M"]
    assert retried == ["COMPLETED", "lab", "other", "30:00", "4500M"]


def test_a_gpu_is_asked_for_and_a_job_that_cannot_use_it_says_why(slurm, project, characters):
    project.study(characters).set(cluster={"gpu_partition": "other", "gpu_type": "fake"})
    output = project.snakemake(TABLE, *PROFILE, "--retries=0", within=slurm, cores=None, fails=True)
    assert "This job was given a GPU that it cannot use" in output
    [[number, partition]] = submitted(slurm, project, "%i|%P")["train"]
    assert partition == "other"
    assert re.search("TresPerJob=gres.gpu:fake:1", slurm("scontrol", "show", "job", number))


def test_pretraining_spans_two_nodes(slurm, project, declare):
    job = project.build(declare(dropout=0))
    alone = curve(job)
    shutil.rmtree(job.folder)
    declare(nodes=2)
    project.set(cluster={"gpus": False})
    project.snakemake(job.output, *PROFILE, "--retries=0", within=slurm, cores=None)
    assert submitted(slurm, project, "%N") == {"pretrain": [["a,b"]]}
    assert PretrainingReport.read(job.output).processes == 2
    pd.testing.assert_frame_equal(curve(job), alone, atol=1e-4, rtol=0)


def test_jobs_of_a_killed_run_are_named_before_any_is_submitted(slurm, project):
    held = ["--parsable", "--hold", "--job-name=encoderlab_1", f"--chdir={project.folder}"]
    number = slurm("sbatch", *held, "--wrap=true").strip()
    project.study({"baseline": True})
    output = project.snakemake(TABLE, *PROFILE, within=slurm, cores=None, fails=True)
    assert f"`scancel {number}`" in output
    assert not (project.folder / "results").exists()


def test_a_race_and_an_ensemble_run_as_jobs(slurm, project, characters):
    recipe = {"epochs": 1, "learning_rates": [1e-6, 0.02], "search": "race"}
    project.study({"method": "ensemble", "of": ["baseline", "chars"]}, recipe)
    project.set(models={"chars": characters}, cluster={"gpus": False})
    project.snakemake(TABLE, *PROFILE, within=slurm, cores=None)
    jobs = submitted(slurm, project, "%T")
    assert [len(jobs[rule]) for rule in ("heat", "final", "combine")] == [2, 1, 1]
    assert project.cells()[0]["value"]


def test_the_short_steps_of_a_runs_seeds_go_as_one_job(slurm, project):
    project.study({"baseline": True}, seeds=[0, 1]).set(cluster={"gpus": False})
    project.snakemake(TABLE, *PROFILE, "--retries=0", within=slurm, cores=None)
    jobs = [own for folder, *own in slurm.jobs("%Z|%D|%C|%T") if folder == str(project.folder)]
    assert jobs == [["1", "2", "COMPLETED"]] * 2
    assert len(list(project.folder.glob("results/runs/t/*/seed*/scores.json"))) == 2


def test_a_corpus_is_cleaned_and_packed_in_shards_as_on_one_core(slurm, tmp_path):
    here, there = Project(tmp_path / "here"), Project(tmp_path / "there")
    tiny = {"layers": 1, "width": 16, "heads": 1, "block": 32, "epochs": 0.1}
    for project in (here, there):
        for name, texts in {"a": articles(30), "b": articles(40)}.items():
            project.write(f"crawl/{name}.txt", "\n".join(texts))
        with (project.own_code() / "pipeline/planning/pretraining/corpora.py").open("a") as module:
            module.write("SHARD_BYTES = 16_000\n")
        project.study({"encoder": "e"}, seq_lens=16).set(
            cluster={"gpus": False},
            corpora={"c": {"files": "crawl/*", "clean": True, "language": "vi"}},
            tokenizers={"k": {"corpora": "sample-vietnamese", "entries": 100}},
            encoders={"e": {"tokenizer": "k", "corpora": "c", **tiny}},
        )
    target = "results/encoders/e/config.json"
    there.snakemake(target, *PROFILE, "--retries=0", within=slurm, cores=None)
    here.snakemake(target, cores=1)
    jobs = submitted(slurm, there, "%T")
    rules = ["read_corpus", "screen_shard", "find_duplicates", "write_shard", "pack_shard"]
    assert [len(jobs[rule]) for rule in [*rules, "search_shards"]] == [2, 2, 1, 2, 2, 1]
    local, spread = (
        [path.read_bytes() for path in sorted(project.folder.rglob("tokens.bin"))]
        for project in (here, there)
    )
    assert spread == local
    assert "40 of 70 rows are kept" in there.output()
