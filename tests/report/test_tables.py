import json
import re
import shutil
import statistics
import subprocess
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from encoderlab.report.formats import markdown
from encoderlab.report.layout.grid import Cell, ResultGrid
from encoderlab.report.layout.series import ranks
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import PublishedFigure
from encoderlab.scoring.bootstrap import Estimate
from support import compile_latex, require

HOSTILE = r"[a]_b 5% & #1 x^2 ~ \input{/etc} $<i>|*c*"


def written(project, suffix):
    return (project.folder / f"results/tables/x.{suffix}").read_text(encoding="utf-8")


@pytest.fixture
def scored(project, monkeypatch):
    """Writes the table of three baselines whose test scores are replaced by `values`."""

    def write(values, published=None, **table):
        names, rest = ["m", "n", HOSTILE], iter(values)

        def scripted(run):
            seeds = next(rest) + np.array(run.seeds, float)
            estimate = Estimate(seeds, seeds[:, None] + np.linspace(-1, 1, 41))
            return dict.fromkeys(["f1", "precision", "recall"], estimate)

        project.study({"baseline": True}, models=names, **table)
        job = project.set(models={name: {"baseline": True} for name in names}).planner().table("x")
        (estimates := cached_property(scripted)).__set_name__(ScoredRun, "estimates")
        monkeypatch.setattr(ScoredRun, "estimates", estimates)
        monkeypatch.setattr("encoderlab.report.writing.advice", lambda *_: [])
        figures = {m: PublishedFigure(value=v, quoted=True) for m, v in (published or {}).items()}
        job.runs[0] = job.runs[0].model_copy(update={"published": figures})
        project.build(job)
        return project

    return write


def test_equal_printed_values_get_equal_marks(scored):
    project = scored([87.831, 87.829, 9.5])
    assert written(project, "tex").count(r"\textbf{87.83}") == 6
    assert written(project, "tex").count(r"\underline{9.50}") == 3
    assert written(project, "md").count("**87.83**") == 6
    assert ranks(["1.00", "3.00", "2.00", "2.00"]) == [None, "best", "second", "second"]
    assert ranks(["1.00"]) == [None]


def test_the_csv_has_the_mean_and_spread_over_seeds(scored):
    cell = scored([80, 70, 60], {"f1": 87.83}, seeds=[0, 1, 2]).cells()[0]
    assert (cell["task"], cell["model"], cell["seq_len"], cell["metric"]) == ("t", "m", "128", "f1")
    assert (float(cell["value"]), float(cell["std"])) == (81, statistics.stdev([80, 81, 82]))
    assert (cell["n_seeds"], cell["published"], cell["learning_rate"]) == ("3", "87.83", "")
    assert Path(cell["run"], "seed2/predictions.jsonl").is_file()
    assert not Path(cell["run"]).is_absolute()


@pytest.mark.parametrize("layout", ["models-down", "models-across"])
@pytest.mark.slow
def test_the_latex_compiles_and_prints_users_text(scored, layout):
    require(shutil.which("pdflatex") and shutil.which("pdftotext"), "needs pdflatex and pdftotext")
    project = scored([80, 70, 60], {"f1": 87.83}, layout=layout, caption=HOSTILE, seeds=[0, 1])
    for packages, fits in [("booktabs", False), ("booktabs,graphicx", True)]:
        project.write(
            "paper.tex",
            rf"\documentclass{{article}}\usepackage{{{packages}}}"
            r"\begin{document}\sloppy\input{results/tables/x}\end{document}",
        )
        done = compile_latex("paper.tex")
        assert done.returncode == 0, done.stdout
        assert ("Overfull" not in done.stdout) == fits
    page = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    for text in ("5% & #1", r"\input{/etc}", "$<i>|*c*", "[a]"):
        assert page.count(text) >= 2
    assert all(text in page for text in ("80.50", "±0.71", "87.83†", "ublished"))
    assert page.count("↓") >= 3


def test_users_text_stays_text_in_markdown(scored):
    project = scored([80, 70, 60], caption="# <script>")
    page = MarkdownIt().enable("table").render(written(project, "md"))
    assert f">{HOSTILE.replace('&', '&amp;').replace('<i>', '&lt;i&gt;')}</td>" in page
    assert page.startswith("<p># &lt;script&gt;")


def test_markdown_aligns_wide_characters_and_keeps_numbers_as_written():
    rows = [(["玛瑙寺"], [Cell("90.10")]), (["007"], [Cell("1.50")])]
    lines = [x.text for x in markdown.lines([ResultGrid("x", "", ["Name"], [("", "F1")], rows)])]
    assert lines[-2:] == ["| 玛瑙寺 | 90.10 |", "| 007    |  1.50 |"]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a"])
def test_a_spreadsheet_runs_no_name(project, name):
    project.study({"baseline": True}, models=[name]).set(models={name: {"baseline": True}})
    assert project.table()[0]["model"] == "'" + name


def test_a_model_without_a_length_is_one_run_repeated_in_each_grid(project, characters):
    rows = project.study(characters, seq_lens=[50, 70]).table()
    assert {row["seq_len"] for row in rows} == {"50", "70"}
    assert len({row["run"] for row in rows}) == 1
    assert written(project, "tex").count(r"\begin{table}") == 2


@pytest.mark.slow
def test_the_table_says_what_ran_and_that_the_sample_is_no_benchmark(project, frozen, tiny_bert):
    project.study(frozen, {"epochs": 1}, tasks=["sample-targets"], caption="Mine").table()
    for part in (
        "Mine. ",
        "294 / 42 / 84",
        "model-written and model-labelled; it is no benchmark",
        f"{tiny_bert.name}, frozen",
        "1 epoch, batch 8, learning rate 0.02",
    ):
        assert part in written(project, "tex")
    assert str(tiny_bert) not in written(project, "tex") + written(project, "csv")


def test_models_with_one_encoder_name_it_once(project, characters):
    project.study(characters, {"epochs": 1}, models=["m", "n"])
    project.set(models={"n": characters | {"hidden": 4}, "o": {"baseline": True}}).table()
    assert written(project, "md").count("characters learned") == 1
    assert "All models: characters" in written(project, "md")
    project.set(tables={"x": {"models": ["m", "o", "n"]}}).table()
    assert "m / n: characters learned from the task, whatever the length; o: looks" in written(
        project, "md"
    )


@pytest.mark.parametrize("layout", ["models-down", "models-across"])
@pytest.mark.slow
def test_cost_is_the_mean_time_of_the_chosen_rate(project, characters, layout):
    recipe = {"epochs": 2, "learning_rates": [1e-9, 0.02]}
    [cell, *_] = project.study(characters, recipe, seeds=[0, 1], layout=layout).table()
    assert "minutes" not in cell
    assert "Minutes" not in written(project, "md")
    path = Path(cell["run"], "provenance.json")
    stored = json.loads(path.read_bytes())
    for trial, minutes in zip(stored["trials"], [1000, 2000, 70, 81], strict=True):
        trial |= {"seconds": 60 * minutes, "hardware": "an abacus"}
    path.write_text(json.dumps(stored))
    cells = project.set(tables={"x": {"cost": True}}).table()
    assert {(one["run"], one["minutes"]) for one in cells} == {(cell["run"], "75.5")}
    for suffix in ("md", "tex", "html"):
        assert "75.5" in written(project, suffix)
        assert "(an abacus)" in written(project, suffix)
    project.set(models={"n": characters | {"hidden": 4}, "o": {"baseline": True}})
    project.set(tables={"x": {"models": ["o", "m", "n"]}}).table()
    assert re.search(r"<0.1.*\(m: an abacus; n: [^;]*\)", written(project, "md"), re.DOTALL)
