"""After an upgrade, a run stays if what it read comes out the same, and else it trains again."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

import encoderlab
from downloads.test_downloads import e5, hub, pauses  # noqa: F401
from drafts import MOODS
from encoderlab.data import cleaning
from encoderlab.data.splits import dependence
from encoderlab.downloads import hub_snapshots
from encoderlab.encoders import prompts
from encoderlab.errors import InputError
from encoderlab.pipeline import job_store
from encoderlab.pipeline.planning import encoder_editions
from encoderlab.pipeline.stages.data.preparing import Clean
from encoderlab.runs import provenance
from families import labelled, sentence_encoder
from planted import declare, planted, units
from support import cli, jsonl

pytestmark = pytest.mark.slow


@contextmanager
def other_code(name="earlier"):
    """Inside the block the package has another hash, and a test may give it a fault."""
    (package := Path(name).absolute()).mkdir(exist_ok=True)
    (package / "release.py").write_text(name)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(provenance, "PACKAGE", package)
            provenance.source_digest.cache_clear()
            yield patch
    finally:
        provenance.source_digest.cache_clear()
        encoder_editions._on_hub.cache_clear()


def leaking(patch):
    patch.setattr(dependence, "_ties", lambda rows: [[[row.text for row in rows]]])


def runs(project):
    return {(cell["task"], cell["model"]): cell["run"] for cell in project.table()}


def stays(project, expected):
    """Whatever is deleted beside the runs, they are the ones that the table names."""
    for folder in (".snakemake", "results/work"):
        shutil.rmtree(folder)
        planned = project.planner().table("x").runs
        assert {(x.task, x.model): str(x.selection.parent) for x in planned} == expected
        assert all(run.selection.is_file() for run in planned)


@pytest.fixture
def two_tasks(project):
    declare(project, planted("first"), "sound")
    return declare(project, planted("second")).set(tables={"x": {"tasks": ["t", "sound"]}})


@pytest.mark.parametrize("folds", [None, 5])
@pytest.mark.parametrize(
    "deleted", [[], ["results/work", ".snakemake"]], ids=["whole", "only runs"]
)
def test_the_leaking_task_trains_again_and_the_sound_one_does_not(two_tasks, folds, deleted):
    project = two_tasks.set(tasks={"t": {"folds": folds}, "sound": {"folds": folds}})
    with other_code() as patch:
        leaking(patch)
        old = runs(project)
        assert float(project.cells()[0]["value"]) > 80
    for folder in deleted:
        shutil.rmtree(folder)
    new = runs(project)
    assert float(project.cells()[0]["value"]) < 75
    assert new["t", "baseline"] != old["t", "baseline"]
    assert new["sound", "baseline"] == old["sound", "baseline"]
    assert encoderlab.load(old["t", "baseline"]).predict([("一", "二")])
    stays(project, new)
    with other_code("later"):
        assert runs(project) == new


def test_the_new_runs_are_found_once_the_old_ones_are_deleted(two_tasks):
    with other_code() as patch:
        leaking(patch)
        old = runs(two_tasks)
    new = runs(two_tasks)
    shutil.rmtree(old["t", "baseline"])
    stays(two_tasks, new)


def test_a_stored_task_that_looks_half_annotated_stops_until_a_key_decides(project):
    rows = [{"text": x, "spans": [[0, 2, "X"]] * (at < 25)} for at, (x, _) in enumerate(MOODS)]
    project.task(language="en", offsets="code-points", files=project.write("a.jsonl", rows).name)
    with other_code() as patch:
        patch.setattr("encoderlab.data.gate.check", lambda *_: None)
        old = runs(project.set(tables={"x": {"tasks": "t", "models": "baseline"}}))
    with pytest.raises(InputError, match="lines 26 to 50"):
        project.table()
    assert runs(project.set(tasks={"t": {"allow": "empty-run"}})) == old


def test_a_task_whose_rejected_rows_were_gold_trains_again(project):
    verdicts = ["accept", "accept", "reject"] * 17
    rows = [
        {"text": text, "label": mood, "answer": answer}
        for (text, mood), answer in zip(MOODS, verdicts, strict=False)
    ]
    project.task(kind="classification", language="en", files=project.write("a.jsonl", rows).name)
    with other_code() as patch:
        patch.setattr("encoderlab.io.tools.TOOLS", [])
        old = runs(project.set(tables={"x": {"tasks": "t", "models": "baseline"}}))
    assert runs(project) != old
    assert project.prepare()[1]["dropped"] == {"no_label": 16}


def test_a_bundle_of_a_table_that_was_not_checked_says_so(two_tasks):
    with other_code():
        two_tasks.table()
    assert "build it again first" in cli("bundle", "x", "x.zip")
    two_tasks.table()
    assert "build it again first" not in cli("bundle", "x", "x.zip")


def test_all_that_was_built_on_other_rows_is_built_again(two_tasks, tiny_bert):
    models = {
        "words": {"encoder": "word2vec"},
        "vote": {"method": "ensemble", "of": ["baseline", "words"]},
        "warm": {"encoder": str(tiny_bert), "first": "t"},
    }
    table = {"models": ["baseline", *models], "recipe": "r", "seq_lens": [32]}
    project = two_tasks.set(
        models=models,
        vectors={"word2vec": {"min_count": 1, "dimensions": 8}},
        recipes={"r": {"epochs": 1, "learning_rates": [0.01]}},
        tables={"x": table},
    )
    with other_code() as patch:
        leaking(patch)
        old = runs(project)
    new = runs(project)
    kept = {cell for cell in old if old[cell] == new[cell]}
    assert kept == {("sound", "baseline"), ("sound", "words"), ("sound", "vote")}
    assert len(list(Path("results/work/vectors").glob("word2vec/t-*"))) == 2


def test_a_misread_test_file_trains_nothing_again(project):
    project.write("new.jsonl", [x | {"id": "new"} for x in planted("twins", 60, 1, seed=1)])
    declare(project, planted("twins"), files=None, train="t.jsonl", test="new.jsonl")
    clean = cleaning.clean

    def losing(rows, settings):
        return clean(rows[1:] if rows[0].file == "new.jsonl" else rows, settings)

    with other_code() as patch:
        patch.setattr(cleaning, "clean", losing)
        old, trials = runs(project), [trial.key for trial in project.trials()]
    assert [trial.key for trial in project.trials()] == trials
    assert runs(project) != old
    assert project.prepare()[1]["splits"]["test"]["examples"] == 60


def test_a_new_note_on_a_file_reaches_the_table_without_training(project):
    rows = [x | {"split": ["train", "test"][at % 2]} for at, x in enumerate(planted("twins"))]
    declare(project, rows)
    with other_code() as patch:
        patch.setattr("encoderlab.kinds.labelled_files.name_splits", lambda _: False)
        old = runs(project)
        assert "its own splits" not in Path("results/tables/x.md").read_text(encoding="utf-8")
    assert runs(project) == old
    assert "its own splits" in Path("results/tables/x.md").read_text(encoding="utf-8")


def test_a_file_that_is_now_refused_gives_no_table_from_its_old_runs(project):
    declare(project, planted("twins"))
    with project.write("t.jsonl", Path("t.jsonl").read_text("utf-8")).open("a") as file:
        file.write("no JSON\n")
    with other_code() as patch:
        read = Clean.read_files
        patch.setattr(Clean, "read_files", lambda *given: (*read(*given)[:2], []))
        project.table()
    with pytest.raises(InputError, match="line 241"):
        project.table()


def test_a_table_refuses_runs_that_planning_could_not_check(two_tasks, monkeypatch):
    with other_code() as patch:
        leaking(patch)
        old = runs(two_tasks)
    shutil.rmtree("results/work")
    with monkeypatch.context() as patch:
        patch.setattr(Clean, "sources", lambda _: [Path("a deleted download")])
        with pytest.raises(InputError, match=r"other rows than .* Run the same command"):
            two_tasks.table()
    assert runs(two_tasks)["t", "baseline"] != old["t", "baseline"]


@pytest.mark.parametrize("keys", [{"method": "probe"}, {"frozen": True}, {}], ids=str)
def test_a_run_that_lacked_its_prompt_trains_again(project, tiny_bert, keys):
    folder = sentence_encoder(tiny_bert)
    (folder / "README.md").write_text('Every text should start with "推荐: ".', encoding="utf-8")
    model = {"encoder": str(folder)} | keys
    labelled(project.study(model, {"epochs": 1}, seq_lens=16, models=["m", "told"]))
    project.set(models={"told": model | {"prompt": ""}})
    with other_code() as patch:
        patch.setattr(prompts, "for_classification", lambda *_: "")
        old = runs(project)
    new = runs(project)
    assert new["t", "m"] != old["t", "m"]
    assert new["t", "told"] == old["t", "told"]
    for run, prompt in [(old, ""), (new, "推荐: ")]:
        assert encoderlab.load(run["t", "m"]).model.description.conventions.prompt == prompt
    stays(project, new)


def test_a_new_trial_does_not_read_features_that_lacked_the_prompt(project, tiny_bert):
    folder = sentence_encoder(tiny_bert)
    (folder / "README.md").write_text('Every text should start with "推荐: ".', encoding="utf-8")
    labelled(project.study({"encoder": str(folder), "frozen": True}, {"epochs": 1}, seq_lens=16))
    with other_code() as patch:
        patch.setattr(prompts, "for_classification", lambda *_: "")
        project.table()
    run = runs(project.set(recipes={"r": {"epochs": 2}}))["t", "m"]
    assert encoderlab.load(run).model.description.conventions.prompt == "推荐: "


def test_a_short_list_of_files_is_pinned_again_at_its_commit(project, hub, e5):  # noqa: F811
    labelled(project.study({"encoder": "org/name", "frozen": True}, {"epochs": 1}, seq_lens=16))
    listed, commit = hub_snapshots._listed, hub.main

    def short(wanted):
        folder, names = listed(wanted)
        (folder / "modules.json").unlink(missing_ok=True)
        return folder, [name for name in names if name != "modules.json"]

    with other_code() as patch:
        patch.setattr(hub_snapshots, "_listed", short)
        old = runs(project)["t", "m"]
    hub.push({"config.json": "{}"})
    new = runs(project)["t", "m"]
    assert new != old
    saved = encoderlab.load(new).model.description
    assert (saved.checkpoint.revision, saved.checkpoint.files) == (commit, e5)
    assert saved.conventions.prompt == "query: "
    with other_code("later"):
        assert runs(project)["t", "m"] == new


def test_through_snakemake_a_later_fix_trains_only_what_it_changes(two_tasks):
    project, table = two_tasks, "results/tables/x.csv"
    with other_code() as patch:
        leaking(patch)
        old = runs(project)
        job_store.post(project.planner().table("x"))
        for task in ("t", "sound"):
            project.audit_page(task)
    pending = project.pending()
    assert (pending["split"], pending["memorise"], pending["clean"]) == (1, 1, 0)
    assert "It repeats at most 1 training" in project.snakemake(table)
    new = {(cell["task"], cell["model"]): cell["run"] for cell in project.cells()}
    assert [new[cell] == old[cell] for cell in old] == [False, True]
    train, test = (jsonl(f"results/data/t/{split}.jsonl") for split in ("train", "test"))
    assert not units(train) & units(test)
    [kept] = Path("results/replaced/tables").glob("*/x.csv")
    assert old["t", "baseline"] in kept.read_text(encoding="utf-8")
    assert not project.pending()
    assert json.loads(Path("results/data/sound/audit.json").read_bytes())["rows_kept"] == 240
