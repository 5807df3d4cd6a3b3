"""Stored results: those that were wrong train again, and saved models predict as they did."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml

import encoderlab
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from support import HOME, bare, jsonl, repeats_the_test

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["format-3-decoder", "format-3-decoder-pairs"])
def test_a_decoder_that_was_saved_earlier_reads_as_it_did(name):
    """Its first tokens, no separator and no prefix space. The answers are that release's."""
    stored = json.loads((HOME / "tests/stored" / name / "answers.json").read_bytes())
    answers = encoderlab.load(HOME / "tests/stored" / name).predict(stored["texts"])
    assert [(bare(a), a["confidence"]) for a in answers] == [
        (bare(a), pytest.approx(a["confidence"], abs=5e-4)) for a in stored["answers"]
    ]


def unpacked(project, release):
    """Take over a project that a release has built.

    0.2 is commit 325fcc7, which misread the decoder of the model `misread`. 0.3 is that project
    after commit 262a6ae had upgraded it, and had built the table `later` afresh.
    """
    with tarfile.open(HOME / f"tests/stored/project-{release}.tar.xz") as archive:
        archive.extractall(filter="data")
    project.config = yaml.safe_load(Path("mine.yaml").read_bytes())
    return {name: runs(project.cells(name)) for name in project.config["tables"]}


def runs(cells):
    return {cell["model"]: cell["run"] for cell in cells}


def trained():
    """The bytes of every trial's and pretraining's record, which a new training would change."""
    paths = [*Path("results/work").glob("*/*/*/trial.json"), *Path().glob("results/**/report.json")]
    return {path: path.read_bytes() for path in paths}


def reads_its_decoder_rightly(run):
    return encoderlab.load(run).model.description.conventions.decoder


def test_a_project_of_the_last_release_trains_nothing_again(project):
    stored, before = unpacked(project, "0.3"), trained()
    assert {name: runs(project.table(name)) for name in stored} == stored
    assert trained() == before
    assert reads_its_decoder_rightly(stored["x"]["misread"])
    for run in stored["later"].values():
        texts = [row["text"] for row in jsonl("results/data/moods/test.jsonl")]
        assert repeats_the_test(encoderlab.load(run).predict(texts), run)


@pytest.mark.parametrize("release", ["0.2", "0.3"])
@pytest.mark.parametrize(
    "deleted", [[], [".snakemake", "results/work"]], ids=["whole", "only runs"]
)
def test_no_wrong_result_comes_back(project, release, deleted):
    stored = unpacked(project, release)["x"]
    [wrong] = [
        x for x in Path("results/runs/t").glob("misread-*") if not reads_its_decoder_rightly(x)
    ]
    for folder in deleted:
        shutil.rmtree(folder, ignore_errors=True)
    now = runs(project.table())
    assert reads_its_decoder_rightly(now["misread"])
    assert now["baseline"] == stored["baseline"]
    assert (now["misread"] == stored["misread"]) == (release == "0.3")
    assert encoderlab.load(wrong).predict(["今天去了西湖"])
    wider = runs(project.set(tables={"x": {"seeds": [0, 1]}}).table())
    assert all(reads_its_decoder_rightly(f"{wider['misread']}/seed{seed}") for seed in (0, 1))


@pytest.mark.parametrize("answer", ["keep", "again"])
def test_it_asks_before_it_pretrains_again(project, answer):
    def encoder():
        return project.job(project.planner().pretrained(PublishEncoder, "e/t").needs()[0])

    unpacked(project, "0.2")
    project.set(old_pretraining={"another": "keep"})
    with pytest.raises(InputError, match=r"'e' was built .*'old_pretraining: {e: keep}'"):
        project.planner().table("pretrained")
    project.set(old_pretraining={"e": answer})
    assert encoder().is_finished() == (answer == "keep")
    if answer == "again":
        folder = project.build(encoder()).folder
        del project.config["old_pretraining"]
        assert encoder().folder == folder


def test_it_also_asks_if_only_the_runs_were_kept(project):
    stored = unpacked(project, "0.2")["pretrained"]["continued"]
    shutil.rmtree("results/work")
    with pytest.raises(InputError, match="old_pretraining"):
        project.planner().table("pretrained")
    [run] = project.set(old_pretraining={"e": "keep"}).planner().table("pretrained").runs
    assert str(run.selection.parent) == stored


def test_what_the_last_release_found_right_outlasts_its_notes(project):
    stored = unpacked(project, "0.3")["x"]
    project.planner().table("x")
    shutil.rmtree(".snakemake")
    assert {x.model: str(x.selection.parent) for x in project.planner().table("x").runs} == stored
