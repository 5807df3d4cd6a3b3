"""Every kind of row stands in a table, and its model then searches, exports and bundles."""

import csv
import json
import zipfile
from pathlib import Path

import pytest
import pytrec_eval

import encoderlab
import searches
from encoderlab.encoders.search_prompts import for_search
from encoderlab.errors import InputError
from searches import BM25, four_rows, leading, study
from support import cli, jsonl


@pytest.mark.slow
def test_a_table_through_snakemake_with_all_that_follows_it(project, encoder):
    keys = searches.beir(project) | {"shards": 3}
    study(project, keys, four_rows(encoder), seq_lens=[8], show=["parameters"])
    project.snakemake("results/tables/x.csv")
    rows = leading(project.cells())
    values = {model: float(row["value"]) for model, row in rows.items()}
    assert values["tuned"] > 80 > 60 > max(values["bm25"], values["untuned"])
    assert values["both"] > 80
    assert float(rows["bm25"]["p_value"]) < 0.05
    logs = {
        x: len([*Path("results/logs", x).rglob("*.log")]) for x in ("encode_documents", "index")
    }
    assert logs == {"encode_documents": 6, "index": 1}
    judged = pytrec_eval.parse_qrel(Path("results/data/t/test.qrels").read_text().splitlines())
    for model, row in rows.items():
        run = pytrec_eval.parse_run(Path(row["run"], "seed0/run.trec").read_text().splitlines())
        each = pytrec_eval.RelevanceEvaluator(judged, {"ndcg_cut_10"}).evaluate(run).values()
        theirs = 100 * sum(x["ndcg_cut_10"] for x in each) / len(judged)
        assert values[model] == pytest.approx(theirs, abs=0.01)
    assert "cut off 9 of 24 documents at length 8" in (
        page := Path("results/tables/x.html").read_text()
    )
    assert "and bm25 differ most" in page
    assert any(text in page for text in searches.documents().values())

    cli("bundle", "x", "x.zip")
    cli("verify", "x.zip")
    with zipfile.ZipFile("x.zip") as bundle:
        content = b"".join(map(bundle.read, bundle.namelist())).decode()
    texts = [*searches.documents().values(), *(x for x, _ in searches.queries(180))]
    assert not [text for text in [*texts, '"doc1"', '"q140"'] if text in content]

    cli("prune")
    assert not project.pending()
    test = jsonl("results/data/t/test.jsonl")
    for model, row in rows.items():
        saved = jsonl(f"{row['run']}/seed0/predictions.jsonl")
        found = encoderlab.load("x", model=model).predict([one["text"] for one in test])
        assert [[x["id"] for x in own["documents"]] for own in found] == [
            [*own["documents"]][:10] for own in saved
        ]


def test_a_task_for_testing_only_with_a_system_that_ran_elsewhere(project, encoder):
    keys = searches.beir(project) | {"train": None, "dev": None}
    ideal = (f"q{at} Q0 doc{at % 12 + more} 0 {-more} x\n" for at in range(156) for more in (0, 12))
    project.write("theirs.trec", "".join(ideal))
    theirs = {"method": "predictions", "files": "theirs.trec"}
    study(project, keys, {"untuned": four_rows(encoder)["untuned"], "bm25": BM25, "theirs": theirs})
    rows = leading(project.table())
    assert float(rows["theirs"]["value"]) == 50  # It lacks half of the queries.
    best = max(["bm25", "untuned"], key=lambda model: float(rows[model]["value"]))
    assert (
        encoderlab.load("x").model.description
        == encoderlab.load(rows[best]["run"]).model.description
    )
    assert "Audit of t" in project.audit_page().read_text()
    cli("bundle", "x", "x.zip")
    cli("verify", "x.zip")
    cli("export", "x", "out", "--model", "untuned")
    assert "| `ndcg_at_10` | – |" in Path("out/README.md").read_text()
    for gold in ("beir/qrels/test.tsv", "results/data/t/test.jsonl"):
        assert (
            json.loads(cli("score", gold, "theirs.trec", "--json").splitlines()[0])["value"] == 50
        )


def test_a_sheet_in_folds_with_groups_and_fewer_rows(project, encoder):
    keys = searches.sheet(project)
    lines = Path("faq.csv").read_text().splitlines()
    project.write(
        "faq.csv", "".join(f"{x},{at // 3 if at else 'Author'}\n" for at, x in enumerate(lines))
    )
    keys["columns"]["group"] = "Author"
    models = {x: own for x, own in four_rows(encoder).items() if x != "both"}
    study(project, keys | {"folds": 2}, models, train_sizes=[12])
    rows = leading(project.table())
    assert float(rows["tuned"]["value"]) > float(rows["untuned"]["value"]) + 10
    project.write("new.csv", "Answer,Question\nf1 f2 f3 f4,d3 d3\n,\nf5,d5 d6\n")
    cli("predict", "x", "new.csv", "--model", "bm25", "--top", "2", "-o", "out.csv")
    first, second = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert (first["prediction"], first["prediction 2"]) == (searches.documents()["doc3"], "")
    assert float(second["score"]) >= float(second["score 2"]) > 0


def test_further_tests_a_first_task_and_a_race(project, encoder):
    other = searches.beir(project, "other", seed=7)
    further = {
        "own": {
            "files": other["test"],
            "documents": other["documents"],
            "queries": other["queries"],
        }
    }
    further["same"] = "beir/qrels/dev.tsv"
    models = four_rows(encoder) | {"warm": {"encoder": encoder, "first": "o", "recipe": "short"}}
    study(project, searches.beir(project) | {"also_test": further}, models, recipe=None)
    race = searches.RECIPE | {"learning_rates": [1e-6, 5e-3], "search": "race"}
    short = searches.RECIPE | {"epochs": 4}
    project.set(
        tasks={"o": other},
        recipes={"race": race, "short": short},
        models={"tuned": {"recipe": "race"}},
    )
    cells = project.table()
    assert float(leading(cells)["warm"]["value"]) > 80
    for task, seed in {"t": 0, "t.same": 0, "t.own": 7}.items():
        assert float(leading(cells, task)["tuned"]["value"]) > 70
        for row in leading(cells, task).values():
            [found] = encoderlab.load(row["run"]).predict(["d3 d3"])
            best = found["documents"][0]
            assert best["text"] == searches.documents(seed)[best["id"]]


def test_a_further_sheet_searches_the_tasks_passages_unless_its_language_is_another(project):
    keys = searches.sheet(project)
    project.write("new.csv", "Question,Answer\nd3 d3,d3 is here\n")
    project.write("zh.csv", "Question,Answer\n北京在哪里,我住在北京\n上海大吗,上海很大\n")
    keys["also_test"] = {"new": "new.csv", "zh": {"files": "zh.csv", "language": "zh"}}
    cells = study(project, keys, {"bm25": BM25}).table()
    for task in ("t", "t.new", "t.zh"):
        project.prepare(task)
    assert [len(jsonl(f"results/data/{x}/documents.jsonl")) for x in ("t", "t.new", "t.zh")] == [
        12,
        13,
        2,
    ]
    assert float(leading(cells, "t.zh")["bm25"]["value"]) == 100


@pytest.mark.parametrize(
    ("card", "prompts"),
    [
        ('Each input text should start with "query: " or "passage: ".', ("query: ", "passage: ")),
        (
            "```\nencode(['search_query: a', 'search_document: b'])\n```",
            ("search_query: ", "search_document: "),
        ),
        ("It maps sentences to vectors.", ("", "")),
        ("For retrieval, you need to add an instruction to each query.", None),
    ],
)
def test_prompts_come_from_a_card_and_an_unknown_one_is_asked_for(tmp_path, card, prompts):
    (tmp_path / "README.md").write_text(card)
    if prompts:
        assert for_search(tmp_path, "name") == prompts
    else:
        with pytest.raises(InputError, match="Set the model's 'prompt'"):
            for_search(tmp_path, "name")


def test_a_query_that_is_a_document_too_does_not_find_itself(project, encoder):
    """As in ArguAna, the answer to an argument is another, and all of them are the documents."""
    texts = {f"a{at}": " ".join([f"d{at // 2}"] * 3 + [f"f{at}", "query"]) for at in range(24)}
    others = {f"x{at}": "query" + " passage" * 6 for at in range(120)}
    rows = [{"_id": x, "title": "passage", "text": y} for x, y in (texts | others).items()]
    project.write("corpus.jsonl", rows)
    asked = texts | {"a0": texts["a0"].replace(" ", "  "), "a2": "d1 f3 only shares its id"}
    asked["a6"] = "f6 query"  # A document that merely ends so is another text.
    project.write("queries.jsonl", [{"_id": x, "text": y} for x, y in asked.items()])
    answers = {f"a{at}": f"a{at ^ 1}" for at in range(24)} | {"a4": "a4"}
    judged = "".join(f"{x}\t{y}\t1\n" for x, y in answers.items())
    project.write("test.tsv", "query-id\tcorpus-id\tscore\n" + judged)
    keys = {"kind": "retrieval", "language": "en", "documents": "corpus.jsonl"}
    keys |= {"queries": "queries.jsonl", "test": "test.tsv"}
    rows = leading(study(project, keys, {"bm25": BM25, "m": four_rows(encoder)["untuned"]}).table())
    assert float(rows["bm25"]["value"]) > 95
    ranked = jsonl(f"{rows['bm25']['run']}/seed0/predictions.jsonl")
    assert {x["id"]: next(iter(x["documents"])) for x in ranked} == answers | {"a6": "a6"}
    for row in rows.values():
        found = {x["id"]: x["documents"] for x in jsonl(f"{row['run']}/seed0/predictions.jsonl")}
        assert [key for key, own in found.items() if key in own] == ["a2", "a4", "a6"]
        assert len(found["a0"]) == 100
    page = Path("results/tables/x.md").read_text()
    assert "21 of 24 test queries are among the documents" in " ".join(page.split())
    project.prepare()
    counts = json.loads(Path("results/data/t/documents-audit.json").read_bytes())
    assert counts["splits"]["test"]["word_for_word"] == 1
