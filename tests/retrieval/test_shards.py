"""Each model reads each document once, in shards that change no ranking."""

import re
from collections import Counter
from pathlib import Path

import pytest

import encoderlab
import searches
from encoderlab.methods.retrieval import dense
from encoderlab.pipeline.stages.collection import EncodeDocuments
from encoderlab.retrieval.vector_index import DenseRetriever
from encoderlab.runs.results import Selection
from searches import four_rows, leading, study
from support import jsonl


@pytest.fixture
def encoded(monkeypatch):
    """How often each text has been encoded as a document, outside of a tuning."""
    counts, real, tune = Counter(), DenseRetriever.encode_shard, dense._tune

    def counting(model, documents, rows, *others):
        counts.update(one.text for one in documents.at(rows))
        return real(model, documents, rows, *others)

    def uncounted(*arguments):
        with monkeypatch.context() as inner:
            inner.setattr(DenseRetriever, "encode_shard", real)
            return tune(*arguments)

    monkeypatch.setattr(DenseRetriever, "encode_shard", counting)
    monkeypatch.setattr(dense, "_tune", uncounted)
    return counts


def rankings(row, name, seed=0):
    return [[*own["documents"]][:10] for own in jsonl(f"{row['run']}/seed{seed}/{name}.jsonl")]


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


@pytest.mark.parametrize("search", ["grid", "race"])
def test_only_the_tuned_winner_reads_all_documents_and_dev_is_scored_on_all(
    project, encoder, monkeypatch, encoded, search
):
    keys = searches.beir(project)
    others = [f"{text} d{topic} d{topic}" for text, topic in searches.queries(200, 5)]
    project.write("more.jsonl", [{"_id": f"x{at}", "text": x} for at, x in enumerate(others)])
    keys["documents"] = [keys["documents"], "more.jsonl"]
    monkeypatch.setattr(dense, "MOST_PER_EPOCH", 10)
    searches.keep_both_members(monkeypatch)
    models = {x: own for x, own in four_rows(encoder).items() if x != "untuned"}
    study(project, keys | {"shards": 2}, models, seeds=[0, 1])
    project.set(recipes={"r": {"epochs": 4, "learning_rates": [1e-6, 5e-3], "search": search}})
    sharded = leading(project.table())
    assert encoded == Counter(2 * [*others, *searches.documents().values()])
    selection = Selection.read(Path(sharded["tuned"]["run"], "selection.json"))
    assert all(
        own.dev_is_on_sample != (own in selection.chosen)
        for own in selection.trials
        if not own.stopped
    )
    caption = " ".join(Path("results/tables/x.md").read_text().split())
    assert re.search(
        r"had its epoch( and its settings)? chosen by a search in only 3\d of", caption
    )

    project.set(tasks={"t": {"shards": 1}}, recipes={"r": {"learning_rates": [5e-3]}})
    whole = leading(project.table())
    expected = Selection.read(Path(whole["tuned"]["run"], "selection.json"))
    assert (selection.learning_rate, selection.best_seed) == (5e-3, expected.best_seed)
    for ours, theirs in zip(selection.chosen, expected.chosen, strict=True):
        assert ours.dev == pytest.approx(theirs.dev)
        assert ours.dev["ndcg_at_10"] < ours.epochs[ours.best_epoch - 1].dev["ndcg_at_10"]
    for model in ("tuned", "both"):
        for name in ("dev-predictions", "predictions"):
            assert rankings(sharded[model], name, 1) == rankings(whole[model], name, 1)


@pytest.mark.parametrize("keys", [{}, {"shards": 2}, {"shards": 2, "folds": 2}])
def test_each_encoder_reads_a_further_collection_once(project, encoder, encoded, monkeypatch, keys):
    searches.keep_both_members(monkeypatch)
    other = searches.beir(project, "other", seed=7)
    further = {"files": other["test"], "documents": other["documents"], "queries": other["queries"]}
    task, models = searches.beir(project) | {"also_test": {"own": further}}, four_rows(encoder)
    if "folds" in keys:
        task |= {"files": task["train"], "train": None, "dev": None, "test": None}
        del models["both"]
    study(project, task | keys, models).set(recipes={"r": {"epochs": 3}})
    cells = project.table()
    assert [encoded[text] for text in searches.documents(7).values()] == [2] * 24
    for model, row in leading(cells, "t.own").items():
        assert rankings(row, "dev-predictions") == rankings(
            leading(cells)[model], "dev-predictions"
        )
        asked = [one["text"] for one in project.prepare("t.own")[0]["test"]]
        found = encoderlab.load(leading(cells)[model]["run"]).search_in(other["documents"])
        assert [[x["id"] for x in own["documents"]] for own in found.predict(asked)] == rankings(
            row, "predictions"
        )


def test_the_documents_of_a_first_task_are_left_unread(project, encoder, encoded):
    study(project, searches.beir(project), {"warm": {"encoder": encoder, "first": "o"}})
    project.set(tasks={"o": searches.beir(project, "other", seed=7) | {"shards": 2}})
    assert float(leading(project.table())["warm"]["value"]) > 80
    assert not encoded.keys() & searches.documents(7).values()


def test_a_winner_keeps_its_vectors_when_the_grid_grows_and_its_encoder_moves(project, encoded):
    searches.write_encoder(project.folder / "here")
    study(project, searches.beir(project) | {"shards": 2}, {"m": {"encoder": "./here"}})
    before = leading(project.set(recipes={"r": {"epochs": 3}}).table())["m"]
    project.set(recipes={"r": {"learning_rates": [1e-6, 5e-3]}}, tables={"x": {"seeds": [0, 1]}})
    after = leading(project.table())["m"]
    assert set(encoded.values()) == {2}  # once for each seed
    Path("here").rename("there")
    moved = project.set(models={"m": {"encoder": "./there"}}, tasks={"t": {"shards": 3}}).table()
    assert len({x["run"] for x in (before, after, leading(moved)["m"])}) == 3
    assert rankings(leading(moved)["m"], "predictions") == rankings(before, "predictions")
