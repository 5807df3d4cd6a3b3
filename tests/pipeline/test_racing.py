"""`search: race` trains a part of the grid's own trials, and chooses the same way in any order."""

import random
import shutil
from argparse import Namespace
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

import encoderlab
from encoderlab.cli import prune, status
from encoderlab.errors import InputError
from encoderlab.nn.training.loop import TrainingLoop
from encoderlab.pipeline import execution
from encoderlab.pipeline.job import RESUME_STATE
from encoderlab.pipeline.planning.races import plan_race
from encoderlab.runs import race_rules
from encoderlab.runs.results import Epoch, Outcome, Selection
from support import cli

CHARACTERS = {"encoder": "characters", "context": "bilstm", "hidden": 16, "output": "crf"}
RATES = [1e-6, 0.02, 0.03]  # The first learns nothing.
TABLE = "results/tables/x.csv"


def outcome(rate, *scores, seed=0, **keys):
    epochs = [Epoch(loss=1, dev={"f1": score}) for score in scores]
    whole = Outcome(learning_rate=rate, seed=seed, epochs=epochs, **keys)
    return race_rules.as_of(whole, len(scores)).model_copy(update=keys)


def study(project, search, rates=RATES, seeds=(0, 1)):
    recipe = {"epochs": 6, "batch_size": 4, "learning_rates": rates, "search": search}
    return project.study(CHARACTERS, recipe, seeds=list(seeds))


def selected(project):
    return Selection.read(Path(project.table()[0]["run"], "selection.json"))


def weights(project):
    run = Path(project.cells()[0]["run"])
    return [path.read_bytes() for path in sorted(run.glob("seed*/model/weights.safetensors"))]


@pytest.fixture
def epochs(monkeypatch):
    """The epochs that have been trained in this process, by rate and seed."""
    counts, train = Counter(), TrainingLoop._train_epoch

    def counted(loop, progress):
        counts[loop._settings.learning_rate, loop._settings.seed] += 1
        train(loop, progress)

    monkeypatch.setattr(TrainingLoop, "_train_epoch", counted)
    return counts


def test_a_point_stops_only_beyond_the_noise_of_its_dev_split():
    field = [outcome(1, 80), outcome(2, 77), outcome(3, 60), outcome(4, 99, diverged=True)]
    assert [x.stopped for x in race_rules.after_check(field, 100)] == [False, False, True, False]
    assert [x.stopped for x in race_rules.after_check(field, 10_000)] == [False, True, True, False]
    errors = [outcome(rate, rmse, lower_is_better=True) for rate, rmse in enumerate([5, 2, 2.1])]
    assert [x.stopped for x in race_rules.after_check(errors, 100)] == [True, False, False]


def test_a_check_sees_nothing_after_its_epoch_and_never_stops_the_leader():
    generator = random.Random(0)
    for _ in range(50):
        curves = [[generator.uniform(0, 100) for _ in range(6)] for _ in range(4)]
        later = [outcome(at, *own, diverged=at == 1) for at, own in enumerate(curves)]
        early = [outcome(at, *own[:2]) for at, own in enumerate(curves)]
        assert [race_rules.as_of(own, 2) for own in later] == early
        leader = max(range(4), key=lambda at: max(curves[at][:2]))
        assert race_rules.winner(race_rules.after_check(early, 50)) == leader


def test_further_seeds_and_stopped_points_do_not_change_the_winner():
    first = [outcome(1, 95, stopped=True), outcome(2, 80, 90), outcome(3, 85, 89)]
    chosen = race_rules.selection("m", first, [outcome(2, 10, 20, seed=1)])
    assert (chosen.learning_rate, chosen.best_seed, len(chosen.chosen)) == (2, 0, 2)
    assert [rate.stopped_after for rate in chosen.rates] == [1, None, None]
    with pytest.raises(InputError, match="won the race, and diverged with seed 1"):
        race_rules.selection("m", first, [outcome(2, 10, seed=1, diverged=True)])
    with pytest.raises(InputError, match="each point that led the race diverged"):
        race_rules.selection("m", [first[0], outcome(2, 99, diverged=True)], [])


@pytest.mark.slow
def test_a_race_and_the_whole_grid_share_every_epoch_in_either_order(project, epochs):
    raced = selected(study(project, "race"))
    winner, after_race = raced.learning_rate, weights(project)
    assert epochs[RATES[0], 0] < epochs[winner, 0] == epochs[winner, 1] == 6
    assert {rate for rate, seed in epochs if seed} == {winner}
    assert "raced on one seed" in Path("results/tables/x.md").read_text(encoding="utf-8")
    cli("bundle", "x", "x.zip")
    cli("verify", "x.zip")
    whole = selected(study(project, "grid"))
    assert list(epochs.values()) == [6] * 6
    assert not whole.raced

    shutil.rmtree("results")
    assert selected(project) == whole
    epochs.clear()
    assert selected(study(project, "race")) == raced
    assert weights(project) == after_race
    assert not epochs


@pytest.mark.slow
def test_prune_frees_stopped_trials_and_a_pruned_winner_comes_back(project, epochs):
    winner = selected(study(project, "race")).learning_rate
    assert list(Path("results").rglob(RESUME_STATE))
    selected(study(project, "grid", RATES[1:], seeds=[0]))
    list(prune.prune(dry_run=False))
    assert not list(Path("results").rglob(RESUME_STATE))
    [other] = set(RATES[1:]) - {winner}
    epochs.clear()
    assert selected(study(project, "race", [RATES[0], other], seeds=[0])).learning_rate == other
    assert epochs[other, 0] == 6
    assert encoderlab.load("x").predict(["西湖很好"])


@pytest.mark.slow
def test_the_dry_run_has_every_job_of_a_race(project):
    study(project, "race").set(recipes={"r": {"epochs": 2}})
    planned = project.snakemake(TABLE, "-n")
    done = project.snakemake(TABLE)
    for rule, count in {"heat": 6, "standings": 2, "final": 2, "train": 0}.items():
        assert planned.count(f"rule {rule}:") == done.count(f"rule {rule}:") == count
    assert "Nothing to be done" in project.snakemake(TABLE, "-n")
    assert "raced" in "".join(status.report("x", []))


def test_one_point_and_folds_plan_as_without_a_race(project):
    def runs(search, rates):
        return [run.selection for run in study(project, search, rates).planner().table("x").runs]

    assert runs("race", [0.1]) == runs("grid", [0.1])
    assert runs("race", RATES) != runs("grid", RATES)
    project.task(folds=3)
    assert runs("race", RATES) == runs("grid", RATES)


def test_a_heat_locks_its_trial_before_it_waits_for_a_gpu(project, monkeypatch):
    heat = plan_race("r", study(project, "race").trials())[1][0]
    order = []

    @contextmanager
    def taken(name):
        order.append(name)
        yield True

    monkeypatch.setattr(execution, "_devices", lambda *_: taken("GPU"))
    monkeypatch.setattr(execution.attempts, "attempt", lambda job: taken(job.RULE))
    monkeypatch.setattr(execution, "run", lambda _: None)
    execution._run_once(heat, Namespace(gpus=1, gpu_shares=0, submitted=False))
    assert order == ["heat", "train", "GPU"]
