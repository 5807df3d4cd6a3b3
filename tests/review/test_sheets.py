"""Sheets in `reviewed` give or replace answers, and picked rows are never scored."""

import csv
import io
import json
import os
import zipfile
from pathlib import Path

import pytest

import generated
from encoderlab.data.splits import folds
from encoderlab.errors import InputError
from encoderlab.text.examples import Example
from support import articles, cli, jsonl, reviews, strings, workbook

TEXTS = articles(120, sentences=1)
HEADER = ["text", "suggestion", "label", "drawn"]


def as_csv(rows, header=HEADER, **dialect):
    csv.writer(content := io.StringIO(), **dialect).writerows([*filter(None, [header]), *rows])
    return content.getvalue()


def answers(project):
    return {row["text"]: row["label"] for row in project.prepare()[0]["train"]}


@pytest.fixture
def own(project):
    """Sixty labelled rows, in three folds."""
    project.study({"baseline": True})
    project.write(
        "reviews.jsonl", [{"text": x, "label": "ab"[n % 2]} for n, x in enumerate(TEXTS[:60])]
    )
    return project.task(kind="classification", language="vi", folds=3, reviewed="sheets")


ROWS = [
    [TEXTS[0], "", "B ", ""],
    [TEXTS[60], "b", "a", "at random"],
    [TEXTS[61], "a", "", "picked"],
]
SAVED = {
    "plain.csv": as_csv(ROWS),
    "excel.CSV": ("\ufeff" + as_csv(ROWS, [x.title() for x in HEADER], delimiter=";")),
    "unicode.tsv": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "title.csv": "My sheet\n\n" + as_csv([*ROWS[:1], [""] * 4, *ROWS[1:]]),
    "book.xlsx": workbook({"Texts": [HEADER, *ROWS]}),
    "tabs.xlsx": workbook({"Mine": [HEADER, ROWS[0]], "Yours": [HEADER, *ROWS[1:]]}),
    "rows.jsonl": [dict(zip(HEADER, row, strict=True)) for row in ROWS],
}


@pytest.mark.parametrize("name", SAVED)
def test_a_sheet_corrects_and_adds_however_it_was_saved(own, name):
    before, source = answers(own), Path("reviews.jsonl").read_bytes()
    own.write(f"sheets/{name}", SAVED[name])
    for other in (f"~${name}", f".ipynb_checkpoints/{name}", "Thumbs.db"):
        own.write(f"sheets/{other}", "?")
    assert answers(own) == before | {TEXTS[0]: "b", TEXTS[60]: "a"}
    splits, audit = own.prepare()
    assert TEXTS[60] in [row["text"] for row in splits["test"]]
    assert (audit["rows_read"], audit["dropped"]) == (62, {"correction": 1})
    assert Path("reviews.jsonl").read_bytes() == source


def test_the_newest_sheet_wins_and_an_empty_one_trains_nothing_again(own):
    old, new = (own.write(f"sheets/{x}.csv", as_csv([[TEXTS[60], "", x, ""]])) for x in "ba")
    os.utime(old, (1, 1))
    assert answers(own)[TEXTS[60]] == "a"
    os.utime(new, (0, 0))
    assert answers(own)[TEXTS[60]] == "b"
    keys = [trial.key for trial in own.trials()]
    own.write("sheets/c.csv", as_csv([[TEXTS[61], "a", " ", "picked"]]))
    assert [trial.key for trial in own.trials()] == keys


def test_picked_rows_are_trained_on_but_never_beside_a_twin_that_is_held_out(own):
    twin, picked = TEXTS[0] + " !", TEXTS[60:80]
    own.write("sheets/1.csv", as_csv([[x, "", "a", "picked"] for x in [twin, *picked]]))
    own.prepare()
    own.table()
    rows = Example.read_all(Path("results/data/t/train.jsonl"))
    each = folds.splits_of(rows, Path("results/data/t/folds.jsonl"))
    each = [{name: {x.text for x in split} for name, split in fold.items()} for fold in each]
    assert set().union(*(fold["test"] | fold["dev"] for fold in each)) == {*TEXTS[:60]}
    assert all(fold["train"] >= {*picked} for fold in each)
    assert all((twin in fold["train"]) == (TEXTS[0] in fold["train"]) for fold in each)
    said = Path("results/tables/x.md").read_text(encoding="utf-8")
    assert "Each of the 60 examples" in said
    assert "21 further rows were picked" in said
    cli("bundle", "x", "x.zip")
    cli("verify", "x.zip")


def test_with_given_splits_a_correction_stays_in_its_split(own):
    own.write("test.jsonl", [{"text": x, "label": "ab"[n % 2]} for n, x in enumerate(TEXTS[100:])])
    own.task(kind="classification", language="vi", files=None, folds=None)
    own.set(tasks={"t": {"train": "reviews.jsonl", "test": "test.jsonl"}})
    own.write(
        "sheets/1.csv", as_csv([[TEXTS[100], "", "b", ""], [TEXTS[60], "", "a", "at random"]])
    )
    splits, _ = own.prepare()
    train, test = ({x["text"]: x["label"] for x in splits[name]} for name in ("train", "test"))
    assert (test[TEXTS[100]], train[TEXTS[60]], TEXTS[100] in train) == ("b", "a", False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "1.csv",
            as_csv([[TEXTS[60], "", "bb", ""]]),
            r"1.csv, line 2: 'bb' is no label.*mean 'b'",
        ),
        ("1.csv", "review,verdict\nSome text,a\n", "needs the columns 'text' and 'label'"),
        ("1.csv", as_csv(ROWS, ["text", "suggestion", "topic", "drawn"]), "needs the columns"),
        ("1.csv", as_csv([["", "", "a", ""], *ROWS]), "line 2: it has an answer and no text"),
        ("1.numbers", "?", "is no sheet. Save it as"),
    ],
)
def test_a_bad_sheet_is_named(own, name, content, message):
    own.set(tasks={"t": {"labels": ["a", "b"]}}).write(f"sheets/{name}", content)
    with pytest.raises(InputError, match=message):
        own.prepare()


def corrected_suspects(project, change):
    path = Path("results/suspects/x.csv")
    rows = list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
    change(rows[0])
    project.write(path, as_csv([row.values() for row in rows], [*rows[0]]))
    return rows[0]


def test_a_corrected_suspect_is_read_and_the_winners_are_compared_on_todays_answers(own):
    [old, *_] = own.table()
    first = corrected_suspects(own, lambda row: row.update(label=row["suggested"]))
    [new, *_] = own.table()
    assert answers(own)[first["text"]] == first["suggested"]
    assert old["value"] in Path("results/earlier/x/1/x.csv").read_text(encoding="utf-8")
    gold = {row["id"]: row["label"] for row in jsonl("results/data/t/test.jsonl")}
    own.set(tasks={"t": {"metric": "accuracy"}}).table()
    then, now = (
        sum(gold[x["id"]] == x["label"] for x in jsonl(f"{cell['run']}/seed0/predictions.jsonl"))
        / 0.6
        for cell in (old, own.cells()[0])
    )
    said = " ".join(Path("results/work/summaries/x.txt").read_text(encoding="utf-8").split())
    assert old["run"] != new["run"]
    assert "On the 60 rows that both held out" in said
    assert f"has Accuracy {then:.4g} and today's m has {now:.4g}, which is no difference" in said


def test_an_answer_that_is_typed_over_the_given_one_is_not_lost_silently(own):
    own.table()
    corrected_suspects(own, lambda row: row.update(given=row["suggested"]))
    own.table()
    assert "Only a sheet's 'label' is read" in Path("results/work/findings/x.txt").read_text(
        "utf-8"
    )


def test_without_a_folder_corrected_suspects_are_kept(own):
    own.set(tasks={"t": {"reviewed": None}}).table()
    corrected_suspects(own, lambda row: row.update(label="mine"))
    own.table()
    [kept] = Path("results/suspects").glob("x-corrected-*.csv")
    assert "mine" in kept.read_text(encoding="utf-8")
    own.set(tasks={"t": {"reviewed": "sheets"}}).table()
    assert "mine" in answers(own).values()
    assert "Only sheets have some labels: mine" in Path("results/work/findings/x.txt").read_text()


def test_a_correction_outlasts_an_older_sheet_that_is_saved_again(own):
    rows = [[x, "", "ab"[n % 2], "at random"] for n, x in enumerate(TEXTS[60:])]
    sheet = own.write("sheets/1.csv", as_csv(rows))
    own.set(
        tasks={"t": {"files": None, "unlabelled": "reviews.jsonl", "labels": ["a", "b"]}}
    ).table()
    corrected_suspects(own, lambda row: row.update(label="mistyped"))
    with pytest.raises(InputError, match="'mistyped' is no label"):
        own.table()
    first = corrected_suspects(own, lambda row: row.update(label=row["suggested"]))
    own.table()
    sheet.touch()
    assert answers(own)[first["text"]] == first["suggested"]


def test_a_sheets_text_is_cleaned_and_its_label_is_a_mapped_name(own):
    own.write(
        "reviews.jsonl",
        [{"text": f"{x}<br>", "label": 1 + n % 3} for n, x in enumerate(TEXTS[:60])],
    )
    own.set(tasks={"t": {"clean": True, "labels": {"1": "0", "2": "1", "3": "2"}}})
    before = answers(own)
    own.write("sheets/1.csv", as_csv([[f"{TEXTS[0]}<br>", "", "2", ""]]))
    assert answers(own) == before | {TEXTS[0]: "2"} != before


def test_a_suspect_is_one_span_and_its_correction_leaves_the_others(project):
    rows = [row | {"spans": []} for row in reviews(80)]
    for row in rows:
        start, size = row["text"].index(row["target"]), len(row["target"])
        row["spans"] = [[start, start + size, "PLACE"]]
    rows.append({"text": "西湖，泰山", "spans": [[0, 2, "PLACE"]]})
    project.study({"baseline": True}).write("reviews.jsonl", rows)
    project.task(folds=3, reviewed="sheets").table()
    first = corrected_suspects(project, lambda row: row.update(label="泰山 (HILL)"))
    assert (first["given"], first["suggested"], first["span"]) == ("", "泰山 (PLACE)", "泰山")
    project.table()
    [row] = [x for x in project.prepare()[0]["train"] if x["text"] == "西湖，泰山"]
    assert [span["label"] for span in row["spans"]] == ["PLACE", "HILL"]


def doccano(rows, **others):
    """An archive as doccano exports it, with a file for each annotator."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in (others | {"admin": rows}).items():
            lines = (json.dumps({"id": n, "Comments": []} | row) for n, row in enumerate(own))
            archive.writestr(f"{name}.jsonl", "\n".join(lines))
    return content.getvalue()


def test_doccanos_spans(project):
    rows = [
        {"text": "去了长城", "label": [[2, 4, "TARGET"]]},
        {"text": "没去哪里", "label": [], "Comments": ["None"]},
        {"text": "还没有看", "label": []},
    ]
    project.study({"baseline": True}).task(reviewed="sheets").write("sheets/a.zip", doccano(rows))
    found = {row["text"]: strings(row) for row in project.prepare()[0]["train"]}
    assert [found.get(row["text"]) for row in rows] == [["长城"], [], None]


@pytest.mark.parametrize(
    ("kind", "row", "expected"),
    [
        ("spans", {"label": [[4, 6, "X"]]}, {"spans": [{"start": 2, "end": 4, "label": "X"}]}),
        ("qa", {"question": "哪", "label": [[4, 6, "X"]]}, {"answers": [{"start": 2, "end": 4}]}),
        (
            "tags",
            {"tokens": ["😀😀", "北京", "天气"], "label": [[0, 4, "A"], [4, 6, "B"], [6, 8, "C"]]},
            {"tags": ["A", "B", "C"]},
        ),
    ],
)
def test_doccanos_page_counts_an_emoji_as_two(project, kind, row, expected):
    project.study({"baseline": True})
    if kind != "spans":
        generated.declare(project, kind, 60)
    project.set(tasks={"t": {"reviewed": "sheets"}})
    project.write("sheets/a.zip", doccano([{"text": "😀😀北京天气"} | row]))
    [added] = [x for x in project.prepare()[0]["train"] if x["text"] == "😀😀北京天气"]
    assert {key: added[key] for key in expected} == expected


def test_doccanos_grapheme_mode_is_recognised_and_a_scripts_offsets_are_code_points(project):
    rows = [
        {"text": "😀 Anna saw Paris today", "label": [[11, 16, "X"]]},
        {"text": "Old line\r\nDavid saw Lima today", "label": [[19, 23, "X"]]},
        {"text": "Ho\u0302m qua Greta di", "label": [[8, 13, "X"]]},
    ]
    project.study({"baseline": True}).task(reviewed="sheets").write("sheets/a.zip", doccano(rows))
    project.write("sheets/b.jsonl", [{"text": "😀😀北京天气", "label": [[2, 4, "X"]]}])
    found = [x for x in project.prepare()[0]["train"] if x["spans"][0]["label"] == "X"]
    assert sorted(map(strings, found)) == [["Greta"], ["Lima"], ["Paris"], ["北京"]]


def test_annotators_who_disagree_are_pointed_out_and_a_bad_row_gets_no_useless_key(project):
    admin, bob = ([{"text": "去了长城故宫", "label": [[x, x + 2, "X"]]}] for x in (2, 4))
    project.study({"baseline": True}).task(reviewed="sheets")
    project.write("sheets/a.zip", doccano(admin, bob=bob))
    splits, audit = project.prepare()
    assert [strings(x) for x in splits["train"] if x["text"] == "去了长城故宫"] == [["故宫"]]
    assert "several answers, and the last counts: 1 row of sheets/a.zip/bob" in str(audit)
    rows = [{"text": f"去了长城{at}", "label": [[2, 4 if at else 40, "X"]]} for at in range(60)]
    project.write("sheets/a.zip", doccano(rows))
    with pytest.raises(InputError, match="line 1: the span 2–40") as refused:
        project.prepare()
    assert "bad-rows" not in str(refused.value)


@pytest.mark.parametrize(
    ("kind", "row", "expected"),
    [
        ("multilabel", {"label": "view; price"}, {"labels": ["price", "view"]}),
        ("multilabel", {"label": "None"}, {"labels": []}),
        ("regression", {"label": "4.5"}, {"score": 4.5}),
        (
            "tags",
            {"tokens": ["去", "长城"], "label": [[0, 1, "X"], [1, 3, "PLACE"]]},
            {"tags": ["X", "PLACE"]},
        ),
        ("tags", {"label": "去/X; 长城/PLACE"}, {"tokens": ["去", "长城"], "tags": ["X", "PLACE"]}),
        (
            "qa",
            {"question": "哪", "label": [[1, 3, "ANSWER"]]},
            {"answers": [{"start": 1, "end": 3}]},
        ),
        ("qa", {"question": "哪", "label": "none"}, {"answers": []}),
        ("aspects", {"label": "view: good; price"}, {"aspects": {"view": "good", "price": None}}),
    ],
)
def test_every_kind(project, kind, row, expected):
    if kind == "aspects":
        project.write(
            "reviews.jsonl",
            [{"text": x["text"], "aspects": {x["target"]: "a"}} for x in reviews(60)],
        )
        project.task(kind=kind)
    else:
        generated.declare(project, kind, 60)
    project.set(tasks={"t": {"files": "reviews.jsonl", "reviewed": "sheets"}})
    project.write("sheets/1.jsonl", [{"text": "去长城"} | row])
    [added] = [x for x in project.prepare()[0]["train"] if x["text"] == "去长城"]
    assert {key: added[key] for key in expected} == expected
