"""Every kind of row stands in a table, and its model then searches, exports and bundles."""

import csv
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import pytrec_eval

import encoderlab
import searches
from encoderlab.encoders.search_prompts import for_search
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.collection import EncodeDocuments
from searches import leading, study
from support import cli, jsonl

PROMPTS = {"query": "query: ", "document": "passage: "}
BM25 = {"baseline": True}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return searches.write_encoder(tmp_path_factory.mktemp("encoder"))


def four_rows(encoder):
    untuned, both = {"encoder": encoder, "method": "zero-shot"}, ["bm25", "tuned"]
    models = {"bm25": BM25, "untuned": untuned, "tuned": {"encoder": encoder}}
    return models | {"both": {"method": "ensemble", "of": both}}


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
    assert len(list(Path("results/logs/encode_documents").rglob("*.log"))) == 3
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


def test_shards_are_encoded_once_and_change_no_ranking(project, encoder, monkeypatch):
    jobs, real = [], EncodeDocuments.run
    monkeypatch.setattr(EncodeDocuments, "run", lambda job: jobs.append(job.key) or real(job))
    study(project, searches.beir(project), {"m": four_rows(encoder)["untuned"]}, seeds=[0, 1])
    whole = leading(project.table())["m"]
    sharded = leading(project.set(tasks={"t": {"shards": 30}}).table())["m"]
    assert (whole["value"], len(jobs)) == (sharded["value"], 31)
    project.write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq170\tdoc2\t1\n")
    project.table()
    assert len(jobs) == 31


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
    ("method", "settings"),
    [
        ("neural", {}),
        ("neural", {"prompts": PROMPTS, "include_prompt": False}),
        ("zero-shot", {"prompts": PROMPTS, "similarity_fn_name": "dot"}),
    ],
)
def test_an_export_scores_as_in_sentence_transformers_and_holds_no_document(
    project, method, settings
):
    from sentence_transformers import SentenceTransformer

    encoder = searches.write_encoder(project.folder / "encoder", **settings)
    study(
        project, searches.beir(project), {"m": {"encoder": encoder, "method": method}}, seq_lens=[8]
    )
    project.set(recipes={"r": {"epochs": 1}}).table()
    cli("export", "x", "out")
    texts, asked = searches.documents(), [text for text, _ in searches.queries(5)]
    content = b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    assert not [text for text in texts.values() if text.encode() in content]
    assert not list(Path("out").glob("*.npy"))
    with pytest.raises(InputError, match="--documents"):
        encoderlab.load("out").predict(asked)
    peers = [SentenceTransformer("out", device="cpu")]
    if method == "zero-shot":
        peers.append(SentenceTransformer(encoder, device="cpu"))
        peers[-1].max_seq_length = 10
    for model in (encoderlab.load("x"), encoderlab.load("out").search_in(texts)):
        model.top = len(texts)
        found = ({x["id"]: x["score"] for x in own["documents"]} for own in model.predict(asked))
        ours = np.array([[scores[key] for key in texts] for scores in found])
        for peer in peers:
            theirs = peer.similarity(
                peer.encode_query(asked), peer.encode_document([*texts.values()])
            )
            assert ours == pytest.approx(theirs.numpy(), abs=1e-4)
    assert all(peers[0].prompts[key] == text for key, text in settings.get("prompts", {}).items())


def test_predict_searches_a_file_of_documents_also_with_an_exported_ensemble(project, encoder):
    study(project, searches.beir(project), four_rows(encoder)).table()
    cli("export", "x", "out", "--model", "both")
    project.write("lines.txt", "d1 d1 d1 f2\nd4 d4 d4 f9\n")
    project.write("table.csv", "Id;Note;Words\n7;x;d1 d1 d1 f2\n8;y;d4 d4 d4 f9\n")
    project.write("queries.txt", "d4 d4 f3\n \nd1 d1\n")
    for run, more in [("x", ["lines.txt"]), ("out", ["table.csv", "--document-text", "Words"])]:
        lines = cli("predict", run, "queries.txt", "--top", "1", "--documents", *more).splitlines()
        found = [[x["text"] for x in json.loads(line)["documents"]] for line in lines]
        assert found == [["d4 d4 d4 f9"], [], ["d1 d1 d1 f2"]]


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


def test_given_documents_leave_no_temporary_file_and_are_saved_with_the_model(
    project, encoder, monkeypatch
):
    study(project, searches.beir(project), four_rows(encoder)).set(
        recipes={"r": {"epochs": 1}}
    ).table()
    (scratch := project.folder / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for name in four_rows(encoder):
        model = encoderlab.load("x", model=name).search_in(searches.documents(seed=3))
        assert not list(scratch.iterdir())
        model.save(name)
        [found] = encoderlab.load(name).predict(["d3 d3"])
        assert [found] == model.predict(["d3 d3"])
        assert found["documents"][0]["text"] in searches.documents(seed=3).values()
