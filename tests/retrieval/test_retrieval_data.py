"""BEIR's layout and sheets are read, split by query, audited, and recognised by `init`."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import searches
from encoderlab.errors import InputError
from support import cli, jsonl, workbook


def prepared(project, keys):
    splits, audit = project.set(tasks={"t": keys}).prepare()
    return splits, audit, {x["id"]: x["text"] for x in jsonl("results/data/t/documents.jsonl")}


def append(path, text):
    Path(path).write_text(Path(path).read_text() + text)


def test_a_query_has_all_its_grades_and_every_row_is_accounted_for(project):
    keys = searches.beir(project)
    append(
        "beir/corpus.jsonl",
        '{"_id": "x", "title": "A title", "text": " Its text "}\n{"_id": "y", "text": ""}\n',
    )
    append("beir/qrels/test.tsv", "q132\tx\t0\nq132\tgone\t1\nq132\tdoc0\t1\nq0\tx\t0\n")
    append(
        "beir/queries.jsonl",
        '{"_id": "new", "text": "A title, its tex"}\n{"_id": "z", "text": "a TITLE its text?"}\n',
    )
    append("beir/qrels/test.tsv", "new\tx\t1\nz\tx\t1\n")
    splits, audit, documents = prepared(project, keys)
    assert splits["test"][0]["documents"] == {"doc0": 2, "doc12": 1, "x": 0, "gone": 1}
    assert (audit["rows_read"], audit["rows_kept"]) == (366, 182)
    assert audit["dropped"] == {"merged": 183, "no_label": 1}
    assert documents["x"] == "A title Its text"
    counts = json.loads(Path("results/data/t/documents-audit.json").read_bytes())
    assert counts["documents"] == {"rows": 26, "empty": 1, "repeated": 0}
    test, texts = counts["splits"]["test"], searches.documents().values()
    copied = sum(any(f" {x['text']} " in f" {y} " for y in texts) for x in splits["test"])
    assert (test["relevant"], test["without_document"], test["word_for_word"]) == (
        99,
        1,
        1 + copied,
    )
    assert f"{1 + copied} of 50 test queries stand" in " ".join(audit["findings"])


def test_our_splits_go_by_query_and_keep_twins_together(project):
    keys = searches.sheet(project, count=60)
    twins = [
        f"how do i reset the password of account number {word} right now"
        for word in "abcdefghijklmnop"
    ]
    append(
        "faq.csv",
        "".join(f"{x},First answer\n{x},Second answer\n" for x in twins)
        + ",Only a passage\nUnanswered,\n",
    )
    splits, audit, documents = prepared(project, keys)
    [own] = filter(None, ([x for x in rows if x["text"] in twins] for rows in splits.values()))
    assert len(own) == len(twins)
    assert {documents[key] for key in own[0]["documents"]} == {"First answer", "Second answer"}
    assert "Only a passage" in documents.values()
    assert audit["dropped"] == {"empty_text": 1, "merged": 16, "no_label": 1}


@pytest.mark.parametrize(
    ("path", "more", "message"),
    [
        ("qrels/test.tsv", "nobody\tdoc0\t1\n", "test.tsv, line 98: .* none with the id 'nobody'"),
        ("qrels/test.tsv", "q0\tdoc0\t0.5\n", "test.tsv, line 98: the score is '0.5'. Write a"),
        ("corpus.jsonl", '{"_id": "doc0", "text": "x"}\n', "line 25: an earlier document has"),
        ("corpus.jsonl", '{"_id": "a", "words": "x"}\n', "line 25: no column of the text"),
        ("queries.jsonl", '{"_id": "q0", "text": "x"}\n', "line 181: an earlier query has"),
    ],
)
def test_a_bad_row_is_named(project, path, more, message):
    keys = searches.beir(project)
    append(f"beir/{path}", more)
    with pytest.raises(InputError, match=message):
        prepared(project, keys)


def test_documents_with_other_ids_stop_a_table(project):
    keys = searches.beir(project)
    project.write(
        "beir/corpus.jsonl", [{"key": x, "text": y} for x, y in searches.documents().items()]
    )
    searches.study(project, keys, {"bm25": {"baseline": True}})
    with pytest.raises(InputError, match=r"none of the documents .* 'document_columns'"):
        project.table()
    assert project.set(tasks={"t": {"document_columns": {"id": "key"}}}).table()


def test_other_layouts_of_the_same_data_give_the_same_task(project):
    keys = searches.beir(project)
    wanted, _, texts = prepared(project, keys)
    rows = [["Our documents"], [], ["ID", "Text"], *map(list, searches.documents().items())]
    project.write("documents.xlsx", workbook({"Sheet": rows}))
    for split in ("train", "dev", "test"):
        project.write(f"{split}.qrels", Path(f"results/data/t/{split}.qrels").read_text())
    keys |= {split: f"{split}.qrels" for split in wanted} | {"documents": "documents.xlsx"}
    found = prepared(project, keys)
    assert (found[0], found[2]) == (wanted, texts)


@pytest.mark.parametrize(
    ("task", "model", "message"),
    [
        ({"clean": True}, {}, "'clean' is of no use to 'kind: retrieval'"),
        ({}, {"method": "probe"}, "'method: probe', which retrieval lacks"),
        ({}, {"frozen": True}, "leaves retrieval nothing to train"),
        ({}, {"context": "bilstm"}, "layers above its encoder"),
        ({}, {"encoder": "characters"}, "gives no text a vector"),
        ({"train": None, "dev": None}, {}, "there are only test rows"),
        ({"kind": "classification"}, {}, "'documents' needs 'kind: retrieval'"),
    ],
)
def test_what_cannot_work_is_refused_before_any_job(project, task, model, message):
    searches.study(project, searches.beir(project) | task, {"m": {"encoder": "org/name"} | model})
    with pytest.raises(InputError, match=message):
        project.planner().table("x")


def drafted(*arguments):
    config = yaml.safe_load(cli("init", *arguments, "-o", "-"))
    return config, *config["tasks"].values()


@pytest.mark.parametrize("path", ["beir", "beir.zip"])
def test_init_recognises_beirs_layout(project, path):
    keys = searches.beir(project)
    shutil.make_archive("beir", "zip", ".", "beir")
    config, task = drafted(path)
    inside = "beir.zip/" if path.endswith(".zip") else ""
    paths = ("documents", "queries", "train", "dev", "test")
    assert [task[key] for key in paths] == [inside + keys[key] for key in paths]
    assert project.set(**config).planner().table("beir").runs


def test_init_recognises_a_sheet_and_suggests_folds_for_a_small_one(project):
    keys = searches.sheet(project)
    config, task = drafted("faq.csv", "--language", "en")
    assert (task["kind"], task["columns"], task["folds"]) == ("retrieval", keys["columns"], 5)
    models = {run.model for run in project.set(**config).planner().table("faq").runs}
    assert models >= {"baseline", "minilm-zero-shot"}
    config, task = drafted("--test", "faq.csv", "--kind", "retrieval")
    assert task["test"] == "faq.csv"
    assert {own["method"] for own in config["models"].values()} == {"zero-shot"}


def test_init_takes_short_answers_for_classes(project):
    asked = searches.queries(60)
    project.write(
        "a.csv",
        "question,answer\n" + "".join(f"{x},{'yes' if y % 2 else 'no'}\n" for x, y in asked),
    )
    with pytest.raises(InputError, match="--kind retrieval"):  # It is offered, and not assumed.
        drafted("a.csv")
    options = "--text", "question", "--label", "answer"
    assert drafted("a.csv", *options)[1]["kind"] == "classification"


@pytest.mark.parametrize(
    ("name", "cells"), [("relevant", "1 0"), ("is_correct", "True False"), ("label", "2 0")]
)
def test_a_column_that_judges_the_pairs_is_never_left_out(project, name, cells):
    texts, asked = searches.documents(), searches.queries(60)
    rows = (
        f"{x},{texts[f'doc{(y + at) % 12}']},{cell}\n"
        for x, y in asked
        for at, cell in enumerate(cells.split())
    )
    project.write("a.csv", f"query,passage,{name}\n" + "".join(rows))
    assert drafted("a.csv")[1]["kind"] == "classification"
    assert drafted("a.csv", "--kind", "retrieval")[1]["columns"]["score"] == name


def test_a_sheet_and_a_file_of_documents_share_their_passages_and_their_encoding(project):
    project.write("faq.csv", "query,text\n" + "".join(f"q{n},Answer {n}\n" for n in range(30)))
    rows = "id,title,text\n7,Help,Answer 0\n8,More help,Answer 0\n9,,cafж\n"
    project.write("help.csv", rows, "cp1251")
    project.write("more.jsonl", [{"text": "жук"}])
    keys = {"kind": "retrieval", "language": "en", "test": "faq.csv", "encoding": "cp1251"}
    splits, _, texts = prepared(project, keys | {"documents": ["help.csv", "more.jsonl"]})
    assert [*texts.values()] == [
        "Help Answer 0",
        "cafж",
        "жук",
        *(f"Answer {n}" for n in range(1, 30)),
    ]
    assert [texts[key] for key in splits["test"][0]["documents"]] == ["Help Answer 0"]


def test_init_offers_retrieval_where_it_cannot_decide(project):
    texts = searches.documents()
    rows = (f"{x},{texts[f'doc{y}']} {at}\n" for at, (x, y) in enumerate(searches.queries(60)))
    project.write("a.csv", "question,our reply\n" + "".join(rows))
    with pytest.raises(InputError, match=r"init a\.csv .*--kind retrieval"):
        drafted("a.csv")
