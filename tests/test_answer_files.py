"""`encoderlab predict -o` keeps the user's columns, and no cell becomes a formula."""

import csv

import openpyxl
import pytest

import encoderlab
from encoderlab.errors import InputError
from encoderlab.text.examples import Example
from support import cli, jsonl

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
    assert header == [*HEADER[:5], "Note (2)", *(f"model {column}" for column in ADDED)]
    assert rows[0][:7] == ["007", "good good", "high", "-3.50", "'=1+1", "'@x", "good"]
    assert rows[1][:7] == [ROWS[1][0], "'=bad bad", *ROWS[1][2:], "'-bad"]
    [expected] = model.predict(["good good"], probabilities=True)
    assert list(map(float, rows[0][7:])) == [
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
        -3.5,
        "=1+1",
        "@x",
        "good",
    ]
    assert (second[0].value, second[1].value, second[3].value) == (*ROWS[1][:2], 12)
    assert {cell.data_type for cell in [*first, *second]} == {"s", "n"}
    assert not second[5].hyperlink


def test_json_lines_keep_every_field_of_every_row_and_a_bad_row_its_place(project, model):
    project.write("new.jsonl", [{"text": "good"}, {"other": 1}, {"text": "bad", "late": [1, "x"]}])
    with pytest.raises(InputError, match=r"1 rows of new\.jsonl have no answer"):
        cli("predict", "model", "new.jsonl", "-o", "out.jsonl")
    first, bad, last = jsonl("out.jsonl")
    assert (first["prediction"], last["prediction"], last["late"]) == ("good", "-bad", ["1", "x"])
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
