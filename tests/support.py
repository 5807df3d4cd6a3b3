"""A working directory with a config, built in this process or through Snakemake."""

import csv
import io
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import warnings
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config
from typer.testing import CliRunner

from encoderlab import kinds, stopping
from encoderlab.cli.main import app
from encoderlab.config.input_settings import InputSettings
from encoderlab.corpora.audit import CorpusAudit
from encoderlab.corpora.storage import read_json_lines
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.methods.fitting import Context
from encoderlab.nn import devices
from encoderlab.nn.pretrained.transformer import Transformer
from encoderlab.pipeline import execution, job_store
from encoderlab.pipeline.invocation.backlog import refetches
from encoderlab.pipeline.planning.planner import Planner
from encoderlab.pipeline.stages.corpora.cleaning import PublishCorpus
from encoderlab.pretrain.packed import Packed
from encoderlab.pretrain.packing import ShardedTokens

HOME = Path(__file__).parent.parent
CPU = devices.find("cpu")
PLACES = ["西湖", "故宫", "玛瑙寺", "黄果树瀑布", "IFS国金中心", "鼓浪屿", "泰山", "南锣鼓巷"]
FILLERS = ["今天去了", "风景很好，", "人太多了，", "门票不贵，", "推荐", "下次还来。", "2019年"]
PHRASES = ["phòng sạch", "biển xanh", "giá rẻ", "đường xa", "Hà Nội đẹp", "phở ngon", "hoà bình"]


def compile_latex(name):
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", name]
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, text=True)


def require(present, reason):
    """Skips on a user's machine, and fails in CI, where everything is installed."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_for(condition, process=None, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        assert process is None or process.poll() is None, "the process ended first"
        time.sleep(0.02)


@contextmanager
def held(take_lock):
    """Another process holds the lock during the block, and is then killed."""
    reader, writer = os.pipe()
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        try:
            _lock = take_lock()
            os.write(writer, b"!")
            signal.pause()
        finally:
            os._exit(1)
    os.close(writer)
    try:
        assert os.read(reader, 1)
        yield
    finally:
        os.close(reader)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


@contextmanager
def interrupted(owner, name, call, error=stopping.Stopped):
    """Inside the block, call number `call` of `owner.name` gets SIGTERM, or dies of `error`."""
    real, calls = getattr(owner, name), []

    def interrupting(*arguments, **options):
        calls.append(None)
        result = real(*arguments, **options)
        if len(calls) == call:
            if error is not stopping.Stopped:
                raise error
            stopping.request()
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stopping, "_request", stopping._Request())
        patch.setattr(owner, name, interrupting)
        with pytest.raises(error):
            yield


def fake_slurm(project):
    """The environment for a dry run on a cluster with one GPU."""
    for name, answer in {"sinfo": "all*|8|32000|infinite|gpu:1", "squeue": ""}.items():
        project.write(f"bin/{name}", f"#!/bin/sh\necho '{answer}'\n").chmod(0o755)
    return {"PATH": f"{project.folder}/bin:{os.environ['PATH']}"}


def reviews(count, seed=0):
    """Distinct generated reviews, each with one target."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        place = rng.choice(PLACES)
        before, after = ("".join(rng.choices(FILLERS, k=rng.randint(0, 3))) for _ in range(2))
        found[before + place + after] = place
    return [{"text": text, "target": place} for text, place in found.items()]


def sentences(count, seed=0):
    """Distinct generated Vietnamese sentences, in which each noun has its own adjective."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        found[" và ".join(rng.choices(PHRASES, k=rng.randint(2, 5))) + " ."] = None
    return list(found)


def transformer(folder, per_text=False, classes=0, **reading):
    """A checkpoint as a new model on the CPU would use it."""
    conventions = Conventions.of(Path(folder), folder, per_text)
    settings = InputSettings(**reading)
    token_level = kinds.get(settings.kind).token_level
    checkpoint = EncoderFiles(folder=folder)
    return Transformer(checkpoint, settings, conventions, CPU, "fp32", token_level, classes)


def network_of(trial):
    """The settings with which a planned trial builds and trains its network."""
    return trial.method.network_settings(trial.kind, trial, Context())


def cleaned(project, name="c", **keys):
    """The passages that cleaning keeps of a corpus, and how many each step has removed."""
    project.set(corpora={name: {"clean": True, **keys}})
    job = project.build(project.planner().named_job(PublishCorpus, name))
    texts = [x for path in sorted(job.folder.glob("*.jsonl.gz")) for x in read_json_lines(path)]
    steps = CorpusAudit.read(job.outputs[1]).steps
    return texts, {step: tally.passages for step, tally in steps.items() if tally.passages}


def articles(count, seed=0, sentences=4):
    """Distinct passages of words from the Vietnamese sample, which share no run of words."""
    sample = (HOME / "data/sample/vietnamese/corpus.txt").read_text(encoding="utf-8")
    rng, words = random.Random(seed), re.findall(r"\w+", sample.lower())
    return [
        " ".join(" ".join(rng.choices(words, k=15)) + "." for _ in range(sentences))
        for _ in range(count)
    ]


def curve(job):
    """A pretraining's curve without its speed, which differs from run to run."""
    return pd.read_csv(job.folder / "curve.csv").drop(columns="tokens_per_second")


def pretrained(job):
    return (job.folder / "model.safetensors").read_bytes(), curve(job).to_csv()


def token_ids(pack):
    """All tokens that a finished `pack` job lists."""
    shards = [shard for corpus in Packed.read(pack.output).corpora for shard in corpus.shards]
    return ShardedTokens(shards)[:]


def jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def strings(example):
    return [example["text"][span["start"] : span["end"]] for span in example["spans"]]


def bare(answer):
    """An answer without what `predict` or the test step adds to it."""
    if "spans" in answer:
        return {"spans": [(s["start"], s["end"], s["label"]) for s in answer["spans"]]}
    if "answers" in answer:
        return {"answers": [(x["start"], x["end"]) for x in answer["answers"]]}
    return {
        key: answer[key] for key in ("label", "aspects", "labels", "score", "tags") if key in answer
    }


def repeats_the_test(answers, run):
    written = jsonl(f"{run}/seed0/predictions.jsonl")
    ours, theirs = ([(bare(a), a.get("confidence")) for a in side] for side in (answers, written))
    return ours == theirs


def command(*arguments, fails=False, path=HOME / "workflow", env=None):
    """`encoderlab` in a process of its own."""
    code = "from encoderlab.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-P", "-c", code, *arguments],
        env=os.environ | {"PYTHONPATH": str(path)} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


def cli(*arguments, stdin=None):
    """`encoderlab` in this process. Returns its standard output."""
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def workbook(sheets, merged=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(content)
    return content.getvalue()


class Project:
    def __init__(self, folder):
        self.folder, self.config, self.home = folder, {}, HOME

    def write(self, name, content, encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    def set(self, **sections):
        update_config(self.config, sections)
        return self

    def task(self, name="t", **keys):
        return self.set(tasks={name: {"kind": "spans", "language": "zh", **keys}})

    def study(self, model, recipe=None, **table):
        """The table `x`: the model `m` on sixty generated reviews."""
        self.write("reviews.jsonl", reviews(60))
        short = {"epochs": 3, "batch_size": 8, "learning_rates": [0.02], "precision": "fp32"}
        return self.task(files="reviews.jsonl").set(
            models={"m": model},
            recipes={"r": short | (recipe or {})},
            tables={"x": {"tasks": ["t"], "models": ["m"], "recipe": "r", **table}},
        )

    def planner(self):
        config = yaml.safe_load((HOME / "config.yaml").read_text(encoding="utf-8"))
        config["tables"] = json.loads(json.dumps(config["tables"]))  # undo YAML's sharing
        update_config(config, self.config)
        return Planner(config, HOME)

    def job(self, path):
        """The planned job that writes `path`."""
        return job_store.writer_of(path)

    def supply(self, job):
        """Runs, in this process, all that `job` needs."""
        for again in refetches(job):
            again.run()
        for path in job.needs():
            if (needed := self.job(path)) and (not path.exists() or needed.is_stale()):
                self.build(needed)
        return job

    def build(self, job):
        execution.run(self.supply(job))
        return job

    def prepare(self, task="t"):
        """The examples of each split, and the audit."""
        folder = self.build(self.planner().data(task)).folder
        splits = {name: jsonl(folder / f"{name}.jsonl") for name in ("train", "dev", "test")}
        return splits, json.loads((folder / "audit.json").read_bytes())

    def audit_page(self, task="t", tables=("x",)):
        self.prepare(task)
        return self.build(self.planner().audit_page(task, tables)).output

    def labelled(self, files, **keys):
        """The examples of `files`, in their order, and the rows that were dropped."""
        self.task(train=files, dev=files, test=files, **keys)
        label = self.job(self.job(self.planner().data("t").splits["train"]).examples)
        self.build(label)
        ledgers = [label.rows.with_name("dropped.jsonl"), label.folder / "dropped.jsonl"]
        return jsonl(label.output), [row for ledger in ledgers for row in jsonl(ledger)]

    def trials(self, table="x"):
        runs = self.planner().table(table).runs
        return [x for run in runs for x in getattr(self.job(run.selection), "trials", [])]

    def table(self, name="x"):
        self.build(self.planner().table(name))
        return self.cells(name)

    def cells(self, name="x"):
        with (self.folder / f"results/tables/{name}.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def own_code(self):
        """From now on Snakemake runs a copy of the workflow. Returns its package, to edit."""
        self.home = self.folder / "copy"
        for name in ("workflow", "profiles", "envs", "data", "suites"):
            skip = shutil.ignore_patterns("raw", "__pycache__")
            shutil.copytree(HOME / name, self.home / name, ignore=skip)
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(HOME / name, self.home)
        return self.home / "workflow/encoderlab"

    def raise_version(self, rule):
        """From now on Snakemake runs code in which this rule's stage has a higher VERSION."""
        with (self.own_code() / "pipeline/stages/__init__.py").open("a") as module:
            module.write(f"STAGES[{rule!r}].VERSION += 1\n")

    def write_config(self):
        return self.write("mine.yaml", yaml.safe_dump(self.config, allow_unicode=True))

    def command(self, *arguments, cores=2):
        command = [sys.executable, "-m", "snakemake", *arguments, "-s", self.home / "Snakefile"]
        command += ["-d", self.folder, "--configfile", self.write_config()]
        return command + (["--cores", str(cores)] if cores else [])

    @contextmanager
    def started(self, *arguments, env=None, cores=2, within=None):
        """Snakemake in a process group of its own, here or `within` a SLURM's namespace."""
        command = [*(within.enter if within else []), *self.command(*arguments, cores=cores)]
        with self.write("snakemake.out", "").open("ab") as output:
            process = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                env=os.environ | (within.env if within else {}) | (env or {}),
                start_new_session=True,
            )
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def output(self):
        return (self.folder / "snakemake.out").read_text(encoding="utf-8", errors="replace")

    def snakemake(self, *arguments, fails=False, **options):
        with self.started(*arguments, **options) as process:
            assert bool(process.wait()) == fails, self.output()
        return self.output()

    def products(self):
        """Every table and all chosen or pretrained weights, by path."""
        results = self.folder / "results"
        patterns = ["tables/x.*", "runs/**/*.safetensors", "encoders/**/*.safetensors"]
        paths = [path for pattern in patterns for path in results.glob(pattern)]
        return {path.relative_to(results): path.read_bytes() for path in paths}

    def size(self):
        return sum(p.stat().st_size for p in (self.folder / "results").rglob("*") if p.is_file())

    def pending(self, target="results/tables/x.csv"):
        """How many jobs of each rule Snakemake would run."""
        return Counter(re.findall(r"^(?:local)?rule (\w+):", self.snakemake(target, "-n"), re.M))

    def leftovers(self):
        return [p for p in self.folder.rglob("*") if p.suffix in (".tmp", ".partial", ".pt")]
