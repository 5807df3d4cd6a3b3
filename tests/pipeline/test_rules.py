"""The rule files agree with the stages, and their commands work outside Snakemake."""

import re
import subprocess

import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings

import searches
from encoderlab.pipeline import job_store
from encoderlab.pipeline.planning.races import plan_race
from encoderlab.pipeline.stages import STAGES
from encoderlab.pipeline.stages.selecting import Retrain
from support import HOME

TABLE = "results/tables/x.csv"


@pytest.fixture
def rules(project):
    with SnakemakeApi() as api:
        workflow = api.workflow(ResourceSettings(), snakefile=HOME / "Snakefile")
        return {rule.name: rule for rule in workflow._workflow.rules}


def test_each_rule_declares_the_paths_of_its_stage(rules):
    assert rules.keys() == {*STAGES, "all", "generated_file"}
    for name, stage in STAGES.items():
        paths = [*rules[name].output, *rules[name].log]
        unconstrained = [re.sub(r"\{key,.*\}", "{key}", path) for path in paths]
        assert unconstrained == [*stage.patterns(), f"results/logs/{stage.RULE}/{{key}}.log"]
        assert len(rules[name].output.keys()) == len(stage.OUTPUTS)


@pytest.mark.slow
def test_each_rule_names_the_inputs_of_its_stage(project, rules):
    project.study({"encoder": "e", "frozen": True}, models=["baseline", *"mwovs"], seq_lens=16)
    project.set(
        tables={
            "x": {"show": "speed"},
            "y": {"layout": "tokenizers", "tokenizers": "k", "tasks": "t"},
        },
        corpora={
            "c": {"files": "reviews.jsonl", "clean": True, "language": "zh"},
            "v": {"files": "reviews.jsonl"},
        },
        models={
            "m": {"snapshot": 1},
            "s": {"method": "student", "teacher": "m"},
            "w": {"encoder": "word2vec"},
            "o": {"method": "predictions", "files": "reviews.jsonl"},
            "v": {"method": "ensemble", "of": ["m", "w"]},
        },
        tokenizers={"k": {"entries": 80}},
        encoders={"e": {"tokenizer": "k", "layers": 1, "width": 32, "heads": 2, "block": 24}},
    )
    project.write("sheets/1.jsonl", [{"text": "去长城", "label": [[1, 3, "TARGET"]]}])
    project.task(unlabelled="reviews.jsonl", reviewed="sheets")
    project.set(encoders={"e": {"corpora": "c", "validation": "v", "snapshots": 1}})
    project.set(
        tasks={"r": searches.sheet(project) | {"shards": 2}}, models={"z": {"encoder": "e"}}
    )
    project.set(tables={"z": {"tasks": "r", "models": "z", "seq_lens": 16}})
    project.snakemake(TABLE, "results/tables/y.csv", "results/tables/z.csv", "-n")
    jobs = [job_store.read(path) for path in job_store.JOBS.rglob("*.json")]
    networks = [trial for trial in project.trials() if trial.RULE == "train"]
    jobs += [Retrain(name="r", trials=project.trials()), *plan_race("r", networks)[1]]
    jobs.append(project.planner().pick("t", 5, 0))
    assert {job.RULE for job in jobs} >= {name for name in STAGES if "fetch" not in name}
    for job in jobs:
        assert set(rules[job.RULE].input.keys()) == {*job.inputs(), "after"}, job.RULE


def test_each_input_function_names_its_own_rule_and_input():
    for path in HOME.glob("workflow/rules/*.smk"):
        for block in path.read_text(encoding="utf-8").split("\n\n\n"):
            if header := re.match(r"(?:use rule \w+ as|rule) (\w+)", block):
                assert set(re.findall(r'_of\("(\w+)"', block)) == {header[1]}
                named = re.findall(r'(\w+)=input_of\("\w+", "(\w+)"', block)
                assert all(name == asked for name, asked in named)


@pytest.mark.slow
def test_loading_the_snakefile_writes_and_deletes_nothing(project):
    lock = project.write(".snakemake/locks/0.input.lock", f"{job_store.STATE}/clock\n")
    assert "train (Train one model" in project.snakemake("--list-rules", "--sdm", "conda")
    assert lock.exists()
    assert not job_store.STATE.exists()


@pytest.mark.parametrize("log_is_writable", [True, False])
@pytest.mark.slow
def test_a_printed_command_can_be_pasted(project, log_is_writable):
    [job] = project.study({"baseline": True}).trials()
    project.supply(job)
    output = project.snakemake(job.output, "-n", "-p")
    [line] = re.findall(r"trap .*jobs/memorise/.*", output)
    (job.log.parent if log_is_writable else job.log).mkdir(parents=True)
    subprocess.run(
        ["bash", "-o", "pipefail", "-c", line], env={"PATH": "/usr/bin:/bin"}, check=True
    )
    assert job.is_finished()
    assert job.log.is_file() == log_is_writable


@pytest.mark.slow
@pytest.mark.parametrize("own", [[], ["--max-jobs-per-timespan", "7/1s"]])
def test_only_a_rate_limit_of_the_users_own_keeps_waking_the_scheduler(project, own):
    [job] = project.study({"baseline": True}).trials()
    project.supply(job)
    output = project.snakemake(job.output, "--verbose", *own)
    assert re.findall(r"Submitting maximum (\d+)", output) == (["7"] if own else [])
