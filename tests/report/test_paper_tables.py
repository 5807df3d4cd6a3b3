"""The table that papers print: tasks across, an average, parameters and speed."""

import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from statistics import fmean, harmonic_mean, stdev

import pytest
import safetensors.numpy
import transformers
from markdown_it import MarkdownIt
from sklearn.metrics import accuracy_score, f1_score

from benchmark import TASKS, declare, examples, labelled, written
from encoderlab import kinds
from encoderlab.errors import InputError
from encoderlab.inference import measuring
from encoderlab.pipeline.resources.site import Node, Site
from encoderlab.report import writing
from encoderlab.report.formats import latex
from encoderlab.report.layout.grid import Cell, ResultGrid
from encoderlab.report.spec import PublishedFigure
from encoderlab.runs.size_and_speed import Timing
from encoderlab.text.examples import Input
from support import cli, compile_latex, jsonl, require

pytestmark = pytest.mark.slow

EVERYTHING = ["average", "parameters", "speed"]


@pytest.fixture(autouse=True)
def short_timings(monkeypatch):
    monkeypatch.setattr(measuring, "LEAST_SECONDS", 0)


def grids():
    """Each grid of the Markdown as a parser reads it: for each row, the cells by heading."""
    found = []
    for table in MarkdownIt().enable("table").render(written("md")).split("<table>")[1:]:
        rows = [re.findall(r"<t[hd] .*?>(.*?)</t[hd]>", row) for row in table.split("<tr>")[1:]]
        plain = [[re.sub("<.*?>", "", cell) for cell in row] for row in rows]
        found.append([dict(zip(plain[0], row, strict=True)) for row in plain[1:]])
    return found


def caption():
    return written("md").splitlines()[0].partition(" Caution: ")[0]


def score_by_hand(project, cell, seed):
    gold = examples(project, cell["task"], "test")
    sides = gold, jsonl(f"{cell['run']}/seed{seed}/predictions.jsonl")
    if "spans" in gold[0]:
        a, b = ({(row["id"], *s.values()) for row in side for s in row["spans"]} for side in sides)
        return 200 * len(a & b) / (len(a) + len(b))
    a, b = ([row["label"] for row in side] for side in sides)
    is_macro = cell["metric"] == "f1"
    return 100 * (f1_score(a, b, average="macro") if is_macro else accuracy_score(a, b))


def test_each_task_has_its_leading_metric_and_the_average_is_their_mean(project):
    cells = declare(project, seeds=[0, 1]).table()
    [grid] = grids()
    headings = ["mood Accuracy", "topic F1", "t F1"]
    assert list(grid[0]) == ["Model", *headings, "Average", "95% CI"]
    assert not {"parameters", "texts_per_second"} & cells[0].keys()
    averages = [cell for cell in cells if cell["metric"] == "average"]
    for row, mean in zip(grid, averages, strict=True):
        own = [cell for cell in cells if cell["model"] == mean["model"]]
        leading = [next(cell for cell in own if cell["task"] == task) for task in TASKS]
        scores = [[score_by_hand(project, cell, seed) for seed in (0, 1)] for cell in leading]
        assert [row[heading][:4] for heading in headings] == [f"{fmean(s):.2f}"[:4] for s in scores]
        by_seed = [fmean(seed) for seed in zip(*scores, strict=True)]
        low, value, high, std = (float(mean[x]) for x in ("ci_low", "value", "ci_high", "std"))
        assert (value, std) == pytest.approx((fmean(by_seed), stdev(by_seed)), abs=1e-4)
        assert (low < value < high, row["95% CI"]) == (True, f"{low:.1f}–{high:.1f}")
        assert all(f"{value:.2f}" in written(suffix) for suffix in ("md", "tex", "html"))
        assert ("↓" in row["Average"]) == (float(mean["p_value"] or 1) < 0.05)
    assert sum(mean["p_value"] == "" for mean in averages) == 1
    assert '"label"' in cli("predict", "x", "-", "--task", "mood", stdin="西湖")

    # The caption is short, and the method stands below the table until it is turned off.
    assert caption().count(". ") == 1
    assert "mood, topic and t at length 128, as mean ± standard deviation over 2 seeds" in caption()
    method = "2 epochs, batch 16"
    for suffix, end in {"md": "| m ", "tex": r"\bottomrule", "html": "</table>"}.items():
        assert written(suffix).index(method) > written(suffix).index(end)
    assert "topic: F1 is macro-averaged" in written("md")
    whole = written("md").splitlines()[0]
    assert project.set(tables={"x": {"details": False}}).table() == cells
    assert not any(method in written(suffix) for suffix in ("md", "tex", "html"))
    assert (written("md").splitlines()[0], "Caution: " in whole) == (whole, True)

    project.set(tables={"x": {"layout": "models-across", "show": "average"}}).table()
    assert [row["m"] for row in grids()[0][-2:]] == [grid[1]["Average"], grid[1]["95% CI"]]


def test_a_gap_leaves_no_average_and_published_figures_stand_below_ours(project):
    declare(project)
    project.config["models"]["m"] = {"baseline": True}
    job = project.supply(project.planner().table("x"))
    figure = {"accuracy": PublishedFigure(value=71.5, quoted=True)}
    job.runs[0] = job.runs[0].model_copy(update={"published": figure})
    job.runs[3] = job.runs[3].model_copy(update={"failure": "It broke"})
    writing.write_table(job)
    [[ours, theirs, broken]] = grids()
    assert list(theirs.values()) == ["(published)", "71.50†", "–", "–", "", ""]
    assert [broken[key] for key in ("topic F1", "Average", "95% CI")] == ["failed", "–", "–"]
    assert float(ours["Average"]) == pytest.approx(float(project.cells()[-2]["value"]), abs=0.01)
    assert (project.cells()[-1]["value"], "† marks" in caption()) == ("", True)
    cli("bundle", "x", "gap.zip")


@pytest.mark.parametrize("layout", ["tasks-across", "models-across", "models-down"])
def test_a_task_with_its_own_length_has_one_run_in_every_grid(project, layout):
    declare(project, tasks=["mood", "t"], models="baseline", seq_lens=[16, 32], layout=layout)
    job = project.supply(project.planner().table("x"))
    job.tasks[1] = job.tasks[1].model_copy(update={"seq_len": 384})
    job.runs[2:] = [job.runs[2].model_copy(update={"seq_len": 384})]
    writing.write_table(job)
    labels = re.findall(r"label\{tab:(.*)\}", written("tex"))
    if layout == "models-down":
        assert labels == ["x-mood-len16", "x-mood-len32", "x-t"]
        assert "of t at length 384," in written("md")
    else:
        assert labels == ["x-len16", "x-len32"]
        assert all(f"at length {length} (t: 384)," in written("md") for length in (16, 32))
        assert grids()[0] == grids()[1]
    lengths = [cell["seq_len"] for cell in project.cells() if cell["metric"] == "average"]
    assert lengths == (["16", "32"] if layout == "tasks-across" else [])


def test_an_error_in_its_own_units_is_not_averaged(project, monkeypatch):
    monkeypatch.setitem(kinds.KINDS, "rating", "toys.rating:Rating")
    project.write("stars.jsonl", [{"text": f"第{n}条", "rating": n % 5} for n in range(60)])
    declare(project, tasks=["mood", "stars", "t"], models="baseline")
    cells = project.task("stars", kind="rating", files="stars.jsonl", split_twins=True).table()
    values = [next(float(c["value"]) for c in cells if c["task"] == x) for x in ("mood", "t", "")]
    assert values[2] == pytest.approx(fmean(values[:2]), abs=1e-3)
    assert "The average leaves out stars (MAE), since only percentages" in caption()
    assert "(%)" not in caption()
    cli("bundle", "x", "stars.zip")
    project.set(tables={"x": {"tasks": ["mood", "stars"]}}).table()
    assert ("There is no average" in caption(), "Average" in grids()[0][0]) == (True, False)
    with pytest.raises(InputError, match="That rules out 'stars'"):
        project.set(tables={"x": {"show": "average"}}).planner().table("x")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"layout": "models-down", "show": "average"}, "Set 'layout: tasks-across'"),
        ({"tasks": "t", "show": "average"}, "an average needs two tasks"),
        ({"layout": "sizes", "models": None, "show": "speed"}, "'show' is of no use"),
    ],
)
def test_what_cannot_be_shown_is_refused_before_training(project, table, message):
    with pytest.raises(InputError, match=message):
        declare(project, **table).planner().table("x")


def test_speed_and_parameters_come_from_jobs_that_train_nothing(project):
    declare(project, tasks=["mood", "t"]).table()
    project.prepare("mood"), project.prepare("t")
    job = project.set(tables={"x": {"show": EVERYTHING}}).planner().table("x")
    for run in job.runs[:3]:
        project.build(project.job(run.speed))
    project.audit_page("mood"), project.audit_page("t")
    output = project.snakemake("results/tables/x.csv")
    assert re.findall(r"rule (\w+):", output) == ["time", "table"]

    cells = {(cell["task"], cell["model"]): cell for cell in project.cells()}
    for task, model in [("mood", "baseline"), ("mood", "m"), ("t", "m")]:
        saved = Path(cells[task, model]["run"], "seed0/model/weights.safetensors")
        weights = safetensors.numpy.load_file(saved)
        trained = sum(array.size for name, array in weights.items() if "centres" not in name)
        assert int(cells[task, model]["parameters"]) == trained
    assert cells["t", "baseline"]["parameters"] == ""
    speeds = [float(cells[task, "m"]["texts_per_second"]) for task in ("mood", "t", "")]
    assert speeds[2] == pytest.approx(harmonic_mean(speeds[:2]), rel=1e-3)
    row, largest = grids()[0][1], max(int(cells[task, "m"]["parameters"]) for task in ("mood", "t"))
    assert float(row["Texts/s"].replace(",", "")) == pytest.approx(speeds[2], rel=0.01)
    assert float(row["Parameters"].removesuffix("K")) == pytest.approx(largest / 1000, rel=0.01)
    measured = Timing.read(job.runs[3].speed).speed
    assert measured.texts == len(jsonl("results/data/t/dev.jsonl"))
    assert measured.machine in written("html")
    drawn = {path.stem for path in Path("results/plots/x").iterdir()}
    assert drawn >= {"average", "average-by-speed", "mood-speed-len128", "t-speed-len128"}
    assert "average-by-speed.pdf" in written("html")
    cli("bundle", "x", "timed.zip")
    assert "records: learning rates, counts of cut texts, parameters, speeds" in cli(
        "verify", "timed.zip"
    )
    job.runs[0].speed.unlink()
    assert not job.is_current()


def test_a_frozen_encoders_parameters_count(project, frozen, tiny_bert):
    [cell, *_] = project.study(frozen, {"epochs": 1}, show="parameters").table()
    head = safetensors.numpy.load_file(Path(cell["run"], "seed0/model/weights.safetensors"))
    encoder = transformers.BertModel.from_pretrained(tiny_bert, add_pooling_layer=False)
    assert int(cell["parameters"]) == encoder.num_parameters() + sum(a.size for a in head.values())
    assert ("texts_per_second" in cell, "Parameters" in grids()[0][0]) == (False, True)


def test_a_run_without_a_model_shows_dashes_and_unlike_timings_a_caution(project, characters):
    project.study(characters, {"epochs": 1}, models=["baseline", "m", "n"], show=EVERYTHING[1:])
    job = project.set(models={"n": characters | {"hidden": 4}}).planner().table("x")
    project.build(project.job(job.runs[0].scores[0]))
    shutil.rmtree(job.runs[0].selection.parent / "seed0/model")
    project.build(job)
    assert [grids()[0][0][key] for key in ("Parameters", "Texts/s")] == ["–", "–"]
    assert "timed on different hardware" not in written("md")
    stored = json.loads(job.runs[1].speed.read_bytes())
    stored["speed"]["machine"] = "an abacus"
    job.runs[1].speed.write_text(json.dumps(stored))
    job.runs[0].speed.unlink()
    writing.write_table(job)
    for part in ("timed on different hardware", "m: an abacus", "could not be measured for size"):
        assert part in written("md")


def test_a_timing_has_the_machine_to_itself(project, characters):
    project.study(characters, models=["baseline", "m"], show="speed")
    jobs = [project.job(run.speed) for run in project.planner().table("x").runs]
    plain, gpus = Node(cpus=64, memory_mb=10**5), Node(cpus=64, memory_mb=10**5, gpus=4)
    sites = [Site(plain=plain), Site(plain=plain, with_gpus=gpus, with_shares=gpus)]
    sites.append(sites[1].model_copy(update={"submits": True}))
    asked = [[(w.threads, w.gpus, w.shares) for w in map(job.work, sites)] for job in jobs]
    assert asked == [[(64, 0, 0)] * 3, [(64, 0, 0), (64, 1, 0), (4, 1, 0)]]


def test_the_speed_is_that_of_the_median_pass_after_the_warm_up(monkeypatch):
    clock, passes, seen = [0.0], iter([60, 2, 9, 1]), []

    class Model:
        def predict(self, inputs):
            clock[0] += next(passes)
            seen.append([one.text for one in inputs])
            return []

    monkeypatch.setattr(measuring, "perf_counter", lambda: clock[0])
    speed = measuring.measure_speed(Model(), [Input(text=str(n)) for n in range(1000)])
    assert (speed.texts_per_second, speed.passes) == (250, 3)
    assert seen == [[str(n) for n in range(0, 1000, 2)]] * 4


GLUE = {"CoLA": "MCC", "STS-B": "Spearman", "MRPC": "F1", "RTE": "Accuracy", "SST-2": "Accuracy"}
GLUE |= {"MNLI matched": "Accuracy", "QQP & #1": "Positive F1", "SQuAD": "Exact match"}


def paper_grid(tasks, spread):
    figure = Cell("88.88", "best", spread, True)
    extra = {"Average": figure, "95% CI": Cell("88.8–88.8")}
    extra |= {"Parameters": Cell("66.4M"), "Texts/s": Cell("12,300")}
    columns = [*list(GLUE.items())[:tasks], *(("", heading) for heading in extra)]
    rows = [
        ([name], [figure] * tasks + list(extra.values())) for name in ("all-MiniLM-L6-v2", "[a]")
    ]
    return ResultGrid(f"g{tasks}", "Scores.", ["Model"], columns, rows, [], r"100% \input{x}", True)


def test_up_to_eight_tasks_fit_a_two_column_paper_without_shrinking(project):
    require(shutil.which("pdflatex") and shutil.which("pdftotext"), "needs pdflatex and pdftotext")
    tables = [paper_grid(tasks, spread) for tasks in range(4, 9) for spread in (None, "0.88")]
    project.write("tables.tex", "\n".join(line.text for line in latex.lines(tables)))
    project.write(
        "paper.tex",
        r"\documentclass[11pt,twocolumn]{article}\usepackage{booktabs}"
        r"\textwidth=16cm \columnsep=0.6cm \begin{document}Text.\input{tables}\end{document}",
    )
    done = compile_latex("paper.tex")
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout
    page = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    assert page.count(r"100% \input{x}") == page.count("[a]") == len(tables)
    assert page.count("0.88") == 2 * sum(range(5, 10))


def test_further_tests_own_lengths_and_outside_systems_stand_in_one_verified_table(project):
    declare(project, tasks=["mood", "topic"], models=["m", "llm"], seeds=[0, 1], show=EVERYTHING)
    project.write("other.jsonl", labelled(40, 7))
    project.set(
        tasks={"mood": {"also_test": {"other": "other.jsonl"}}, "topic": {"seq_len": 64}},
        models={"llm": {"method": "predictions", "files": f"{project.folder}/llm/{{task}}.jsonl"}},
    )
    for task in ("mood", "mood.other", "topic"):
        project.write(f"llm/{task}.jsonl", project.prepare(task)[0]["test"])
    project.table()
    [[ours, theirs]] = grids()
    assert list(ours)[1:4] == ["mood Accuracy", "mood (other) Accuracy", "topic F1"]
    assert [theirs[key] for key in ("Average", "Parameters", "Texts/s")] == ["100.00", "–", "–"]
    assert ("↓" in ours["Average"], "at length 128 (topic: 64)" in caption()) == (True, True)
    cli("bundle", "x", "x.zip")
    with zipfile.ZipFile("x.zip") as archive:
        assert not any(bytes(project.folder) in archive.read(x) for x in archive.namelist())
