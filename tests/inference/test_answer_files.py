"""`encoderlab predict -o` keeps the user's columns, and no cell becomes a formula."""

import csv
import json
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import encoderlab
from encoderlab.errors import InputError
from encoderlab.text.examples import Example
from support import HOME, cli, jsonl, workbook

HEADER = ["Ticket", "Text", "Confidence", "Amount", "Note", "Note"]
ROWS = [
    ["007", "good good", "high", "-3.50", "=1+1", "@x"],
    ["12345678901234567", "=bad bad", "low", "12", "é\x07\n二", "http://example.com"],
]
ADDED = ["prediction", "confidence", "probability of -bad", "probability of good"]


@pytest.fixture
def model(project):
    texts = {"good good": "good", "so good": "good", "bad bad": "-bad", "so bad": "-bad"}
    train = [Example(id=text, text=text, label=label) for text, label in texts.items()]
    encoderlab.train(train, train, "classification", "en", baseline=True).save("model")
    with open("new.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([HEADER, *ROWS])
    return encoderlab.load("model")


def answer(name):
    cli("predict", "model", "new.csv", "-o", name, "--probabilities")


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.TSV", "\t")])
def test_a_sheet_has_the_users_columns_and_then_the_answer(model, name, separator):
    answer(name)
    with open(name, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == [
        *HEADER[:5],
        "Note (2)",
        *(f"model {column}" for column in [*ADDED, "familiar"]),
    ]
    assert rows[0][:7] == ["007", "good good", "high", "-3.50", "'=1+1", "'@x", "good"]
    assert rows[1][:7] == [ROWS[1][0], "'=bad bad", *ROWS[1][2:], "'-bad"]
    [expected] = model.predict(["good good"], probabilities=True)
    assert list(map(float, rows[0][7:-1])) == [
        expected["confidence"],
        *expected["probabilities"].values(),
    ]
    assert expected["probabilities"]["good"] == expected["confidence"]
    assert sum(expected["probabilities"].values()) == pytest.approx(1, abs=1e-3)


def test_excel_gets_text_as_text_and_numbers_as_numbers(model):
    answer("out.xlsx")
    _, first, second = openpyxl.load_workbook("out.xlsx").active.rows
    assert [cell.value for cell in first[:7]] == [
        "007",
        "good good",
        "high",
        "-3.50",
        "=1+1",
        "@x",
        "good",
    ]
    assert (second[0].value, second[1].value, second[3].value) == (*ROWS[1][:2], "12")
    assert {cell.data_type for cell in [*first, *second]} == {"s", "n", "b"}
    assert not second[5].hyperlink


def test_json_lines_keep_every_field_of_every_row_and_a_bad_row_its_place(project, model):
    project.write("new.jsonl", [{"text": "good"}, {"other": 1}, {"text": "bad", "late": [1, "x"]}])
    with pytest.raises(InputError, match=r"1 rows of new\.jsonl have no answer"):
        cli("predict", "model", "new.jsonl", "-o", "out.jsonl")
    first, bad, last = jsonl("out.jsonl")
    assert (first["prediction"], last["prediction"], last["late"]) == ("good", "-bad", [1, "x"])
    assert (bad["prediction"], bool(bad["error"])) == (None, True)


@pytest.mark.parametrize(("name", "message"), [("new.csv", "exists"), ("out.txt", "must end in")])
def test_no_file_is_overwritten(project, model, name, message):
    before = (project.folder / "new.csv").read_bytes()
    with pytest.raises(InputError, match=message):
        answer(name)
    assert (project.folder / "new.csv").read_bytes() == before


def test_a_text_too_long_for_excel_is_refused_and_leaves_no_file(project, model):
    project.write("new.csv", "Text\n" + "good " * 7000)
    with pytest.raises(InputError, match="a cell of Excel holds 32,767"):
        answer("out.xlsx")
    assert not list(project.folder.glob("*out.xlsx*"))


def test_score_reads_a_csv_whose_cells_got_apostrophes(project, model):
    project.write(
        "gold.jsonl", [{"text": "@a good", "label": "good"}, {"text": "=bad", "label": "-bad"}]
    )
    cli("predict", "model", "gold.jsonl", "-o", "out.csv")
    assert '"metric": "accuracy", "value": 100.0' in cli("score", "gold.jsonl", "out.csv", "--json")


def read_sheet(name):
    return pd.read_excel(name, engine="openpyxl")


def cells_of(name):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(name).active.rows][1:]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((text, text) for text in ("1.10", "1.0", "-0", "1e-5", "0.12345678901234567", "١٢")),
        ("<r>a & b</r>", "<r>a & b</r>"),
        ("1.1", 1.1),
        ("-12", -12),
    ],
)
def test_a_text_becomes_a_number_in_excel_only_if_it_reads_the_same(project, model, cell, expected):
    cli("predict", "model", project.write("a.csv", f"text,code\ngood,{cell}"), "-o", "out.xlsx")
    assert cells_of("out.xlsx")[0][1] == expected


def test_typed_cells_keep_their_types(project, model):
    row = ["good", "12", 12, 1 / 3, True, datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4), time(5)]
    names = ["text", *"abcdefg"]
    project.write("a.xlsx", workbook({"a": [names, row]}))
    row_of_dates = [*row[:5], date(2024, 1, 2), *row[6:]]
    project.write("a.parquet", pd.DataFrame([row_of_dates], columns=names).to_parquet())
    for name in ("a.xlsx", "a.parquet"):
        cli("predict", "model", name, "-o", f"{name}.xlsx")
        cli("predict", "model", name, "-o", f"{name}.jsonl")
        assert repr(cells_of(f"{name}.xlsx")[0][:8]) == repr(row)
        written = list(jsonl(f"{name}.jsonl")[0].values())
        assert repr(written[:7]) == repr([*row[:5], "2024-01-02", "2024-01-02 03:04:00"])


def test_json_numbers_keep_their_digits(project, model):
    cells = '{"id": 12345678901234567890, "text": 5, "a": 1.10, "b": "7", "c": [-1e-5, true]'
    project.write("a.jsonl", cells + "}")
    for suffix in ("jsonl", "xlsx"):
        cli("predict", "model", "a.jsonl", "-o", f"out.{suffix}")
    assert Path("out.jsonl").read_text().startswith(cells)
    assert cells_of("out.xlsx")[0][:5] == ["12345678901234567890", 5, "1.10", "7", "[-1e-5, true]"]
    printed = json.loads(cli("predict", "model", "a.jsonl"))
    assert (printed["id"], printed["text"]) == (12345678901234567890, "5")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "good\n\n \nbad\n"),
        ("a.csv", 'text\ngood\n\n""\nbad\n\n'),
        ("a.csv", "id,text\n1,good\n2,\n3,\u3000\n4,bad"),
        ("a.xlsx", workbook({"a": [["text"], ["good"], [], [" "], ["bad"]]})),
        ("a.jsonl", [{"text": text} for text in ("good", None, "", "bad")]),
    ],
    ids=range(5),
)
def test_an_empty_text_keeps_its_row_and_gets_no_answer(project, model, name, content):
    project.write(name, content)
    printed = [json.loads(line) for line in cli("predict", "model", name).splitlines()]
    assert [row["label"] for row in printed] == ["good", None, None, "-bad"]
    for suffix, load in {"csv": pd.read_csv, "xlsx": read_sheet, "jsonl": jsonl}.items():
        cli("predict", "model", name, "-o", f"out.{suffix}", "--probabilities")
        answers = pd.DataFrame(load(f"out.{suffix}"))[ADDED]
        assert answers.notna().sum(axis=1).tolist() == [4, 0, 0, 4]


def test_python_answers_no_empty_text(model):
    empty, good = model.predict([" ", "good"])
    assert empty == dict.fromkeys(["label", "confidence", "familiar"]) | {"empty": True}
    assert good["label"] == "good"
    tagger = encoderlab.load(HOME / "tests/stored/format-2-baseline")
    assert tagger.predict([""]) == [{"spans": [], "confidence": None, "empty": True}]
