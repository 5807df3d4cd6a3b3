"""`encoderlab init`."""

import random
import re
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

from drafts import MOODS, TRIPS, init, table
from encoderlab.errors import InputError
from support import HOME, cli, reviews, sentences, strings, workbook

SAMPLE = HOME / "data/sample"


def started(project, *arguments):
    """The task that it writes, and its table, once they have been planned and prepared."""
    project.config = yaml.safe_load(cli("init", *arguments, "-o", "-"))
    [name] = project.config["default"]
    project.planner().table(name)
    project.splits, project.audit = project.prepare(name)
    return project.config["tasks"][name], project.config["tables"][name]


@pytest.mark.parametrize(
    ("name", "kind", "columns"),
    [
        ("vietnamese/entities.conll", "spans", {"tokens": "tokens", "tags": "tags"}),
        ("vietnamese/sentiment.csv", "classification", {"text": "text", "label": "label"}),
        ("vietnamese/aspects.jsonl", "aspects", {"text": "text", "aspects": "aspects"}),
        (
            "vietnamese/pairs.jsonl",
            "classification",
            {x: x for x in ("text", "text_pair", "label")},
        ),
        ("crawl/site-a.csv", "spans", {"text": "comments", "target": "poi", "id": "id"}),
    ],
)
def test_each_kind_of_file_gets_a_config_that_runs(project, name, kind, columns):
    task, table = started(project, shutil.copy(SAMPLE / name, "."))
    chinese = name.startswith("crawl")
    assert (task["kind"], task["columns"]) == (kind, columns)
    assert (task["language"], task.get("clean")) == (("zh", True) if chinese else ("vi", None))
    assert table["models"][-1].startswith(
        "bert-targets" if chinese else "xlmr-spans" if kind == "spans" else "multilingual"
    )


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "txt", "parquet"])
def test_a_sheet_with_its_own_names_and_habits(project, suffix):
    rows = [
        [str(n), "2024-05-01", r["text"], r["target"], str(n % 5)]
        for n, r in enumerate(reviews(40))
    ]
    rows += [["40", "", "西湖比故宫大", "西湖、故宫", "1"], ["41", "", "随便走走", "", "2"]]
    header = ["序号", "日期", "游客 #感受: 原文", "no", "星级"]
    frame = pd.DataFrame(rows, columns=header)
    content = {
        "xlsx": workbook({"a": [["点评汇总"], [], header, *rows]}),
        "csv": ("点评汇总;;;;\n" + frame.to_csv(sep=";", index=False)).encode("gb18030"),
        "txt": frame.to_csv(sep="\t", index=False).encode("utf-16"),
        "parquet": frame.to_parquet(),
    }[suffix]
    task, _ = started(project, project.write(f"我的 点评.{suffix}", content).name)
    assert task["columns"] == {"text": header[2], "target": "no"}
    assert (task["separator"], task["keep_empty"], project.audit["rows_kept"]) == ("、", True, 42)
    assert ["西湖", "故宫"] in [strings(e) for split in project.splits.values() for e in split]


def test_files_named_for_their_splits_or_their_targets(project):
    for split in ("train", "valid", "test"):
        project.write(f"baidu_{split}.jsonl", reviews(20, len(split)))
    task, _ = started(project, "baidu_train.jsonl")
    assert (task["dev"], task["test"]) == ("baidu_valid.jsonl", "baidu_test.jsonl")
    frame = pd.DataFrame(reviews(90)).assign(stars=["1", "2"] * 45)
    paths = [
        project.write(f"baidu/site-{place}.csv", rows.drop(columns="target").to_csv()).relative_to(
            project.folder
        )
        for place, rows in frame.groupby("target")
    ]
    task, _ = started(project, *paths)
    assert (task["files"], project.config["default"]) == ("baidu/site-{target}.csv", ["my-baidu"])
    assert project.audit["rows_kept"] == 90


def test_segmented_vietnamese_and_english(project):
    rows = [
        {"text": "Hà_Nội có " + text, "label": str(n % 2)} for n, text in enumerate(sentences(30))
    ]
    assert started(project, project.write("a.jsonl", rows).name)[0]["segmented"]
    rows = [{"Review": f"The room was number {n}.", "target": str(n % 2)} for n in range(30)]
    task, _ = started(project, project.write("b.jsonl", rows).name)
    assert (task["language"], task["columns"]) == ("en", {"text": "Review", "label": "target"})


def test_it_asks_where_it_cannot_tell_and_overwrites_nothing(project):
    frame = pd.DataFrame(
        {"words here": sentences(30), "a": ["x", "y"] * 15, "b": ["1", "2", "3"] * 10}
    )
    project.write("a.csv", frame.to_csv(index=False))
    project.write("bare.csv", frame.to_csv(index=False, header=False))
    project.write("plain.csv", frame[["words here"]].to_csv())
    for arguments, message in [
        (["a.csv"], r"(?s)several tasks.*'x', 'y'.*--label a.*--label b"),
        (["a.csv", "--label", "bb"], "no column 'bb'; it has words here, a, b"),
        (["bare.csv"], r"(?s)--label 2.*--label 3"),
        (["plain.csv"], "plain.csv has texts and no answers"),
        (["gone.csv"], "There is no file gone.csv"),
    ]:
        with pytest.raises(InputError, match=message):
            print(cli("init", *arguments))
    assert cli("init", "a.csv", "--label", "B") == (project.folder / "a.yaml").read_text()
    with pytest.raises(InputError, match=r"a.yaml exists"):
        cli("init", "a.csv", "--label", "a")


@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [
        ("Review Text,Topic", "Remark {n} is long.,{place}", ["Review Text", "Topic"]),
        ("Reviews\nFeedback,Rating", "Remark {n} is long.,{bit}", ["Feedback", "Rating"]),
        ("用户评论,评价", "第{n}次来这里玩了,{bit}评", ["用户评论", "评价"]),
        ("id,keyword,text,target", "{n},fire,A fire at {n}.,{bit}", ["text", "target", "id"]),
        ("text,label", "I liked the dish{n} here.,Dish{n}", ["text", "label"]),
    ],
)
def test_no_row_and_no_name_is_taken_for_what_it_is_not(project, header, cells, columns):
    rows = [cells.format(n=n, bit=n % 2, place=["food", "place"][n % 2]) for n in range(40)]
    task, _ = started(project, project.write("a.csv", "\n".join([header, *rows])).name)
    assert (list(task["columns"].values()), project.audit["rows_kept"]) == (columns, 40)
    assert (task["kind"] == "spans") == ("Dish" in cells)


def test_given_splits_inside_an_archive_but_not_an_unlabelled_test(project):
    frame = pd.DataFrame(reviews(20))
    with zipfile.ZipFile("set.zip", "w") as archive:
        for name in ("Train", "Test"):
            archive.writestr(f"in/{name}.csv", frame.to_csv())
    assert started(project, "set.zip/in/Train.csv")[0]["test"] == "set.zip/in/Test.csv"
    project.write("train.csv", frame.to_csv())
    project.write("test.csv", frame[["text"]].to_csv())
    assert started(project, "train.csv")[0]["files"] == "train.csv"


@pytest.mark.parametrize(("second", "merge"), [("故宫", True), ("西湖", None)])
def test_a_row_for_each_target_is_no_disagreement(project, second, merge):
    rows = [
        {"text": f"第{n}天去西湖和故宫", "target": x} for n in range(40) for x in ("西湖", second)
    ]
    rows.append({"text": rows[0]["text"], "target": "故宫"})
    task, _ = started(project, project.write("a.jsonl", rows).name)
    assert (task.get("merge"), project.audit["conflicting_texts"]) == (merge, 0 if merge else 1)


def numbered(header, cells, count=60):
    rows = (cells.format(n=n, bit=n % 2, third=n % 3, text=TRIPS[n % 50][0]) for n in range(count))
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    "names",
    ["sentence_A,sentence_B", "question,sentence", "#1 String,#2 String", "question1,question2"],
)
def test_two_texts_with_the_names_of_a_pair_are_a_pair(project, names):
    project.write("a.csv", numbered(f"{names},label", "Is it {n} now?,{text} on day {n},{bit}"))
    assert ",".join(list(init(project, "a.csv").task["columns"].values())[:2]) == names


@pytest.mark.parametrize(
    ("header", "cells", "flags"),
    [
        (
            "title,body,label",
            "{text},So {text} {n},{bit}",
            {"--text title --pair body": 3, "--text body": 2},
        ),
        (
            "text,place,sentiment",
            "Day {n} in Cork{third},Cork{third},{bit}",
            {"--target place": 2, "--label sentiment": 2},
        ),
        ("text,stars", "{text} {n},{third}", {"--kind classification": 2}),
    ],
    ids=range(3),
)
def test_where_readings_differ_it_stops_and_each_flag_works(project, header, cells, flags):
    project.write("a.csv", numbered(header, cells))
    with pytest.raises(InputError) as error:
        init(project, "a.csv")
    for flag, columns in flags.items():
        assert flag in str(error.value)
        assert len(init(project, "a.csv", *flag.split()).task["columns"]) == columns


def test_labels_with_punctuation_or_mentions_are_still_classes(project):
    for labels in (
        ["Arts, Culture", "Sport"],
        ["FOOD#PRICE", "FOOD#TASTE", "WINE#PRICE"],
        ["C#", "C", "C++"],
    ):
        project.write(
            "a.tsv",
            table(
                [(t, labels[n % len(labels)]) for n, (t, _) in enumerate(TRIPS)],
                "text\tlabel",
                "\t",
            ),
        )
        assert {label for _, label in init(project, "a.tsv").labels()} == set(labels)
    rows = [
        (f"{text} {mood * (at % 5 < 2)}".strip(), mood) for at, (text, mood) in enumerate(MOODS)
    ]
    assert init(project, project.write("b.csv", table(rows, "text,topic")).name).labels() == sorted(
        rows
    )


@pytest.mark.slow
def test_it_judges_the_whole_file(project):
    project.write("a.csv", numbered("text,label", "Day {n},up", 2500) + "\nThe end,down")
    assert yaml.safe_load(cli("init", "a.csv", "-o", "-"))["tasks"]["a"]["kind"] == "classification"
    project.write(
        "b.csv",
        numbered("text,target", "第{n}天去泰山和故宫,泰山", 2500) + "\n泰山和故宫,泰山、故宫",
    )
    assert yaml.safe_load(cli("init", "b.csv", "-o", "-"))["tasks"]["b"]["separator"] == "、"
    project.write("c.csv", numbered("text,label", "Day {n},{bit}", 2500) + "\nToo,many,cells")
    with pytest.raises(InputError, match=r"c.csv, line 2502"):
        cli("init", "c.csv")


def test_it_shows_examples_and_names_what_it_leaves_out(project):
    project.write(
        "a.csv", numbered("Nr,text,label,Desk", "{n},{text} {n},x{third},d{bit}") + "\n9,Open,,d0"
    )
    found = init(project, "a.csv")
    assert "# Columns left out: Nr, Desk (--label Desk)" in found.config
    assert (found.task["format"], found.task["encoding"]) == ("csv", "utf-8")
    for at in range(3):
        assert f"{TRIPS[at][0]} {at}\n    -> x{at}" in found.said
    assert "Dropped as no_label: 1, first a.csv, line 62" in found.said


@pytest.mark.parametrize(
    ("rows", "classes", "folds", "models"),
    [
        (30, 3, None, ["e5-probe", "minilm-tuned"]),
        (300, 3, 5, ["e5-probe", "minilm-tuned"]),
        (300, 25, 5, ["mpnet-probe", "minilm-tuned"]),
        (2000, 3, None, ["e5-probe", "minilm-tuned"]),
    ],
)
def test_labels_get_sentence_encoders_and_a_small_file_folds(project, rows, classes, folds, models):
    texts = (" ".join(map(str, random.Random(at).sample(range(999), 6))) for at in range(rows))
    content = [{"text": f"see {x}", "label": f"c{at % classes}"} for at, x in enumerate(texts)]
    project.write("a.jsonl", content)
    written = cli("init", "a.jsonl", "--language", "en", "-o", "-")
    project.config = yaml.safe_load(written)
    assert project.config["tasks"]["a"].get("folds") == folds
    assert list(project.planner().table("a").titles) == ["baseline", *models]
    assert re.search(r"takes about (a minute|\d minutes) on this machine", written)


@pytest.mark.parametrize(
    ("code", "modulus", "expected"), [("T-", 99, "Ticket ID"), ("T-", 7, None), ("a@b", 99, None)]
)
def test_a_column_of_distinct_codes_names_the_examples(project, code, modulus, expected):
    rows = [(f"{code}{at % modulus}", *row) for at, row in enumerate(MOODS)]
    Path("t.csv").write_text(table(rows, "Ticket ID,text,label"))
    found = init(project, "t.csv")
    assert found.task["columns"].get("id") == expected
    assert ({e["id"] for e in found.examples} == {row[0] for row in rows}) == bool(expected)


def test_few_sentences_get_a_span_classifier_and_folds(project):
    task, table = started(project, HOME / "data/sample/vietnamese/entities.conll")
    assert (task["folds"], table["models"]) == (5, ["baseline", "xlmr-spans"])


def test_a_taggers_rates_race(project, monkeypatch):
    monkeypatch.setattr("encoderlab.drafting.comparison.FEW_ROWS", 100)
    cli("init", HOME / "data/sample/vietnamese/entities.conll")
    project.config = yaml.safe_load(Path("entities.yaml").read_bytes())
    baseline, *taggers = (
        project.job(x.selection) for x in project.planner().table("entities").runs
    )
    assert not baseline.race
    assert [(bool(x.race), len(x.trials)) for x in taggers] == [(True, 9)] * 2
