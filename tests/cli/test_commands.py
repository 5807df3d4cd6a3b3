"""`encoderlab status`, `prune` and `run`."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import encoderlab
from encoderlab.cli import prune, status
from encoderlab.cli.run import snakemake_command
from encoderlab.errors import InputError
from encoderlab.pipeline import attempts
from encoderlab.pipeline.invocation import locks
from encoderlab.pipeline.stages.selecting import Retrain
from encoderlab.stopping import Stopped
from support import HOME, command, fake_slurm, held

TABLE = "results/tables/x.csv"
RATES = [1e-6, 0.02]  # the first loses


def begun(job):
    (attempt := attempts.attempt(job)).__enter__()
    return attempt


def report(project):
    return "\n".join(status.report("x", [project.write_config()]))


@pytest.mark.slow
def test_status_shows_each_cell_its_scores_and_a_failures_log(project, characters):
    project.set(models={"gone": {"encoder": "nobody/nothing"}})
    project.study(characters, models=["baseline", "gone"])
    project.snakemake(TABLE, "--keep-going", fails=True, env={"HF_HUB_OFFLINE": "1"})
    project.set(tables={"x": {"models": ["baseline", "gone", "m"]}}).write_config()
    output = command("status", TABLE)
    assert "x: 1 finished, 1 pending, 1 failed. Snakemake is not running" in output
    assert re.search(r"baseline +128 +finished +1/1 +100.00 +100.00", output)
    assert re.search(r"gone +128 +failed +0/1", output)
    assert "Error: The encoder nobody/nothing is not a folder here" in output
    assert "nobody/nothing: fetching" in Path(re.search(r"Log: (.*)", output)[1]).read_text()
    assert "Did you mean 'mafengwo'?" in command("status", "mafengo", fails=True)


@pytest.mark.slow
def test_status_tells_running_from_stopped_from_killed(project, characters):
    first, second = project.study(characters, {"learning_rates": RATES}).trials()
    dev = project.build(first).outcome().dev["f1"]
    project.write(second.log, "m: 40%, 00:02 spent, 00:03 left\n")
    with held(lambda: begun(second)):
        assert re.search(rf"running +1/2 +{dev:.2f}\n(.|\n)*00:03 left", report(project))
    assert re.search("x: 1 failed(.|\n)*ended without a message", report(project))
    with pytest.raises(Stopped), attempts.attempt(second):
        raise Stopped
    assert "x: 1 stopped" in report(project)
    project.table()
    assert "x: 1 finished. results/tables/x.md is up to date." in report(project)


@pytest.mark.slow
def test_after_prune_nothing_is_stale_and_one_more_rate_trains_one_trial(project, frozen):
    run = project.study(frozen, {"learning_rates": RATES}).table()[0]["run"]
    loser, winner = project.trials()
    project.audit_page()
    answer, before = encoderlab.load(run).predict(["西湖很美"]), project.size()
    assert "would free" in command("prune", "-n")
    assert project.size() == before
    freed = re.search(r"Freed ([\d.]+)kB", command("prune"))[1]
    assert before - project.size() == pytest.approx(float(freed) * 1000, rel=0.01)
    assert (loser.is_pruned(), winner.is_pruned()) == (True, False)
    assert not list(project.folder.rglob("*.f16"))
    assert encoderlab.load(run).predict(["西湖很美"]) == answer
    assert not project.pending()
    project.set(recipes={"r": {"learning_rates": [*RATES, 1e-5]}})
    assert project.pending() == {"encode": 3, "train": 1, "select": 1, "test": 1, "table": 1}
    project.table()
    assert loser.is_pruned()


@pytest.mark.slow
def test_a_pruned_trial_that_now_wins_is_trained_again_before_selecting(project, characters):
    project.study(characters, {"learning_rates": RATES}, split="dev").table()
    loser = project.trials()[0]
    expected = (loser.folder / "model/weights.safetensors").read_bytes()
    list(prune.prune(dry_run=False))
    output = project.set(recipes={"r": {"learning_rates": RATES[:1]}}).snakemake(TABLE)
    assert re.findall(r"rule (\w+):", output) == [Retrain.RULE, "select", "table"]
    kept = Path(project.cells()[0]["run"], "seed0/model/weights.safetensors")
    assert kept.read_bytes() == expected
    list(prune.prune(dry_run=False))
    assert not loser.is_pruned()


def test_prune_keeps_undecided_trials_and_waits_for_a_run(project, characters):
    first, second = project.study(characters, {"learning_rates": RATES}).trials()
    project.build(first)
    project.write(".snakemake/encoderlab/attempts/pack_shard/corpus.txt/shard1.txt", "")
    list(prune.prune(dry_run=False))
    assert not first.is_pruned()
    for busy in (locks.register_run, lambda: begun(second)):
        with held(busy), pytest.raises(InputError, match="A run is at work"):
            list(prune.prune(dry_run=False))


def test_the_packaged_profile_is_found_by_its_name(project):
    packaged = HOME / "profiles/slurm"
    given = ["slurm", "--profile", "slurm", "--profile=profiles/slurm", "--profile", "other"]
    wanted = ["slurm", "--profile", str(packaged), f"--profile={packaged}", "--profile", "other"]
    assert snakemake_command(given)[-6:] == wanted
    project.write("slurm/config.yaml", "")
    assert snakemake_command(given[:3])[-1] == "slurm"


@pytest.mark.slow
def test_a_wheel_builds_a_table_of_the_sample_in_any_folder(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", site]
    subprocess.run(build, cwd=HOME, check=True, capture_output=True)
    zipfile.ZipFile(next(site.glob("*.whl"))).extractall(site)
    assert (
        "encoderlab = encoderlab.cli.main:main" in next(site.rglob("entry_points.txt")).read_text()
    )
    project.set(tables={"x": {"tasks": "sample-targets", "models": "baseline"}}).write_config()
    output = command("run", TABLE, "--configfile", "mine.yaml", "--show-log", path=site)
    assert project.cells()[0]["task"] == "sample-targets"
    assert f"{site}/encoderlab/project/profiles/default" in output
    assert "is up to date" in command("status", "x", path=site)
    shutil.rmtree("results")
    planned = command("run", "-n", "--profile", "slurm", path=site, env=fake_slurm(project))
    assert "runtime=" in planned


@pytest.mark.slow
def test_run_shows_the_table_or_the_cause_and_snakemakes_log_only_on_request(project):
    def run(*arguments, **options):
        return command("run", "--configfile", project.write_config(), *arguments, **options)

    project.study({"baseline": True}).set(default="x", recipes={"sample": {"epochs": 1}})
    first, again = run(), run()
    for output in (first, again):
        assert len(output.splitlines()) < 30
        assert all(part in output for part in ("95% CI", "results/tables/x.html", "with caution"))
        assert "Your config changes built-in entries" in output
        assert "jobid" not in output
    assert "Building DAG" in run("--show-log")
    assert "Building DAG" in run("-n")
    assert "No rule to produce nowhere.txt" in run("--cores", "1", "nowhere.txt", fails=True)
    project.write("reviews.jsonl", '{"text": "no target"}\n')
    failure = run(fails=True)
    assert "The table x is not written" in failure
    assert "jobid" not in failure
    project.task(kind="spams")
    assert "Did you mean 'spans'?" in run(fails=True)


@pytest.mark.slow
def test_runs_help_is_short_and_leads_to_snakemakes(project):
    lines = command("run", "--help").splitlines()
    assert len(lines) < 25
    assert "--rerun-triggers" in command(*lines[-1].split("`")[1].split()[1:])
