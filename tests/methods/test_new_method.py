"""A method with a recipe, keys of its own and another model's run needs no other change."""

import json
from pathlib import Path
from typing import Annotated

import pytest

import encoderlab
from drafts import ENDS, STARTS, TOWNS, table
from encoderlab import methods
from encoderlab.config.schema import Names, Text
from encoderlab.errors import InputError
from encoderlab.methods.base import Needs, RunName
from encoderlab.methods.probe import Probe
from encoderlab.text.examples import Example
from support import interrupted, jsonl
from toys.pupil import PupilModel

NORTH = {"Bergen", "Cork"}


def trips(towns):
    return [
        (f"{start} {town} {end}", "north" if town in NORTH | {"Oslo"} else "south")
        for town in towns
        for start in STARTS
        for end in ENDS
    ]


@pytest.fixture
def school(project, monkeypatch):
    """Only the task `wide` knows that Oslo is north, and only the corpus can pass that on."""
    monkeypatch.setitem(methods.METHODS, "pupil", "toys.pupil:Pupil")
    project.write("t.csv", table(trips(TOWNS)))
    project.write("wide.csv", table(trips(["Oslo", "Quito"])))
    project.write("texts.txt", "".join(f"{text}\n" for text, _ in trips(["Oslo", "Quito"])))
    for name in ("t", "wide"):
        keys = {"kind": "classification", "language": "en", "split_twins": True}
        project.task(name, files=f"{name}.csv", **keys)
    return project.set(
        corpora={"c": {"files": "texts.txt"}},
        models={
            "m": {"method": "pupil", "teacher": "baseline", "taught_on": "wide", "corpus": "c"}
        },
        recipes={"r": {"epochs": 6, "learning_rates": 0.5}},
        tables={"x": {"tasks": "t", "models": "m", "recipe": "r"}},
    )


def selection(cell):
    return json.loads(Path(cell["run"], "selection.json").read_bytes())


def labels(*towns):
    answers = encoderlab.load("x").predict([f"We rowed to {town} at dawn" for town in towns])
    return [answer["label"] for answer in answers]


def test_it_trains_on_what_its_teacher_says_and_predicts(school):
    [cell, *_] = school.table()
    assert float(cell["value"]) == 100
    assert labels("Cork", "Lima", "Oslo", "Quito") == ["north", "south", "north", "south"]
    assert len(selection(cell)["trials"][0]["epochs"]) == 6
    assert "a pupil of baseline" in Path("results/tables/x.md").read_text(encoding="utf-8")
    settings = json.loads(Path(cell["run"], "provenance.json").read_bytes())["settings"]
    assert (settings["keys"]["teacher"], settings["schedule"]["epochs"]) == ("baseline", 6)


def test_its_own_key_its_teacher_and_its_corpus_decide_its_folder(school):
    def digest():
        return school.trials()[0].digest

    seen = [digest()]
    school.set(models={"m": {"title": "Pupil", "trust": 1}})
    assert digest() == seen[0]
    for change in [
        lambda: school.set(models={"m": {"trust": 0.5}}),
        lambda: school.write("wide.csv", table(trips(["Cork", "Quito"]))),
        lambda: school.write("texts.txt", "Oslo\n"),
    ]:
        change()
        assert digest() not in seen
        seen.append(digest())


def test_it_reads_a_teacher_of_the_same_task_that_has_its_own_row(school):
    school.set(models={"m": {"taught_on": None}}, tables={"x": {"models": ["baseline", "m"]}})
    assert [float(x["value"]) for x in school.table() if x["metric"] == "accuracy"] == [100, 100]
    assert len(list(Path("results/work/baselines").glob("*/*"))) == 1


def test_it_races(school, monkeypatch):
    real, rates = PupilModel.learn, []

    def learn(model, rows, rate):
        rates.append(rate)
        return real(model, rows, rate) if rate > 0.1 else len(rows)

    monkeypatch.setattr(PupilModel, "learn", learn)
    school.set(recipes={"r": {"learning_rates": [0.01, 0.5], "search": "race"}})
    chosen = selection(school.table()[0])
    assert (chosen["learning_rate"], chosen["raced"]) == (0.5, True)
    assert sorted(rates) == [0.01] * 2 + [0.5] * 6  # No epoch is repeated after a pause.


def test_it_cross_validates(school):
    [cell, *_] = school.set(tasks={"t": {"folds": 3}}).table()
    assert len(jsonl(f"{cell['run']}/seed0/predictions.jsonl")) == 100
    assert len(selection(cell)["trials"][0]["folds"]) == 3
    assert float(cell["value"]) > 90
    assert labels("Oslo", "Lima") == ["north", "south"]


def test_it_resumes_to_the_same_model(school, monkeypatch):
    [job] = school.trials()
    whole = (school.build(job).folder / "model/model.json").read_bytes()
    with interrupted(PupilModel, "learn", 4):
        job.run()
    real, calls = PupilModel.learn, []
    monkeypatch.setattr(PupilModel, "learn", lambda *own: calls.append(1) or real(*own))
    job.run()
    assert (len(calls), (job.folder / "model/model.json").read_bytes()) == (2, whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": {"m": {"teacher": "nobody"}}}, r"models\.m\.teacher: 'nobody' is not declared"),
        ({"models": {"m": {"trust": "much"}}}, r"models\.m\.trust: 'much' is not valid"),
        ({"models": {"m": {"trusts": 2}}}, r"models\.m\.trusts: unknown key. Did you mean 'trust'"),
        ({"models": {"m": {"corpus": None}}}, r"models\.m\.corpus: this key is missing"),
        ({"models": {"baseline": {"trust": 2}}}, "'trust' is of no use .* needs 'method: pupil'"),
        ({"models": {"m": {"teacher": "m"}}}, "lead back to it"),
        # Its teacher would have learned from the rows that each fold tests.
        (
            {"models": {"m": {"taught_on": None}}, "tasks": {"t": {"folds": 3}}},
            "split the task once",
        ),
    ],
)
def test_mistakes_are_named(school, change, message):
    with pytest.raises(InputError, match=message):
        school.set(**change).trials()


class Twice(Probe):
    shots: int = 1  # A trial has a field of this name too.
    first_read: Annotated[Text, Names("models")] = "baseline"
    second_read: Annotated[Text, Names("models")] = "m"

    @property
    def needs(self):
        return Needs(self.encoder, [RunName(self.first_read), RunName(self.second_read)])


def test_a_subclass_of_a_built_in_method_shares_no_hash_and_gets_its_runs_in_order(
    school, monkeypatch
):
    monkeypatch.setitem(methods.METHODS, "twice", f"{__name__}:Twice")
    school.set(tasks={"t": {"shots": 4}}, tables={"x": {"models": "own"}})
    digests = set()
    for keys in [
        {"method": "probe"},
        {},
        {"shots": 2},
        {"first_read": "m", "second_read": "baseline"},
    ]:
        school.config["models"]["own"] = {"method": "twice", "encoder": "org/name"} | keys
        digests.add((trial := school.trials()[0]).digest)
    assert (len(digests), [run.name for run in trial.runs]) == (4, ["m", "baseline"])


def test_a_teacher_may_not_have_learned_from_the_folds_by_way_of_another(school):
    school.set(
        tasks={"t": {"folds": 3}},
        models={"m": {"teacher": "warm"}, "warm": {"encoder": "a/b", "first": "t"}},
    )
    with pytest.raises(InputError, match="split the task once"):
        school.trials()


def test_nor_by_way_of_a_task_that_differs_only_in_what_it_allows(school):
    school.set(tasks={"t": {"folds": 3}})
    school.set(
        tasks={"u": school.config["tasks"]["t"] | {"allow": "one-class"}},
        models={"m": {"teacher": "warm"}, "warm": {"encoder": "a/b", "first": "u"}},
    )
    with pytest.raises(InputError, match="split the task once"):
        school.planner().table("x")


def test_quoted_defaults_of_other_methods_do_no_harm():
    model = methods.from_keys({"method": "probe", "baseline": "false", "frozen": "false"})
    assert type(model) is Probe


def test_train_fits_through_the_method_too(monkeypatch):
    monkeypatch.setitem(methods.METHODS, "nearest", "toys.nearest:Nearest")
    rows = [Example(id=str(at), text="x" * at, label="ab"[at > 5]) for at in range(1, 11)]
    model = encoderlab.train(rows, rows, "classification", "en", method="nearest")
    assert [answer["label"] for answer in model.predict(["yy", "y" * 9])] == ["a", "b"]
