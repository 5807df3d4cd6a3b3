"""A model searches in Python and from an export, under torch or on ONNX Runtime."""

import json
import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import encoderlab
import searches
from encoderlab.errors import InputError
from encoderlab.inference.onnx_export import choosing
from searches import BM25, PROMPTS, four_rows, leading, study
from support import cli


def scores(model, texts, asked):
    model.top = len(texts)
    found = ({x["id"]: x["score"] for x in own["documents"]} for own in model.predict(asked))
    return np.array([[own.get(key, 0) for key in texts] for own in found])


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
        ours = scores(model, texts, asked)
        for peer in peers:
            theirs = peer.similarity(
                peer.encode_query(asked), peer.encode_document([*texts.values()])
            )
            assert ours == pytest.approx(theirs.numpy(), abs=1e-4)
    assert all(peers[0].prompts[key] == text for key, text in settings.get("prompts", {}).items())


def test_predict_searches_a_file_of_documents_also_with_an_exported_ensemble(
    project, encoder, monkeypatch
):
    searches.keep_both_members(monkeypatch)
    study(project, searches.beir(project), four_rows(encoder)).table()
    cli("export", "x", "out", "--model", "both")
    project.write("lines.txt", "d1 d1 d1 f2\nd4 d4 d4 f9\n")
    project.write("table.csv", "Id;Note;Words\n7;x;d1 d1 d1 f2\n8;y;d4 d4 d4 f9\n")
    project.write("queries.txt", "d4 d4 f3\n \nd1 d1\n")
    for run, more in [("x", ["lines.txt"]), ("out", ["table.csv", "--document-text", "Words"])]:
        lines = cli("predict", run, "queries.txt", "--top", "1", "--documents", *more).splitlines()
        found = [[x["text"] for x in json.loads(line)["documents"]] for line in lines]
        assert found == [["d4 d4 d4 f9"], [], ["d1 d1 d1 f2"]]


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("both", {"prompts": PROMPTS | {"query": "query query: "}, "include_prompt": False}),
        ("untuned", {"prompts": PROMPTS, "similarity_fn_name": "dot"}),
    ],
)
def test_an_export_for_onnx_runtime_ranks_as_torch_does(project, monkeypatch, model, settings):
    monkeypatch.setattr("encoderlab.inference.measuring.LEAST_SECONDS", 0)
    searches.keep_both_members(monkeypatch)
    monkeypatch.setattr(choosing, "MOST_DOCUMENTS", 4)
    encoder, keys = searches.write_encoder(project.folder / "e", **settings), searches.beir(project)
    project.write("more.jsonl", [{"_id": f"x{at}", "text": f"f{at} f1"} for at in range(26)])
    keys["documents"] = [keys["documents"], "more.jsonl"]
    study(project, keys, four_rows(encoder), seq_lens=[8]).set(recipes={"r": {"epochs": 2}}).table()
    cli("export", "x", "out", "--model", model, "--onnx", *["--fp32"] * (model == "both"))
    texts, asked = (
        searches.documents(5),
        [*(text for text, _ in searches.queries(5)), "", "f1 " * 30],
    )
    exported, expected = encoderlab.load("out"), encoderlab.load("x", model=model).search_in(texts)
    with pytest.raises(InputError, match="--documents"):
        exported.predict(asked)
    card = Path("out/README.md").read_text()
    theirs, tolerance = scores(expected, texts, asked), 0.02 if "It is in int8" in card else 1e-3
    ours = scores(exported.search_in(texts), texts, asked)
    assert ours == pytest.approx(theirs, abs=tolerance * abs(theirs).max())
    assert exported.predict(asked)[-1]["truncated"]
    assert "among 26 documents" in card
    assert re.search(r"ONNX Runtime, fp32 \| [\d.]+ \| (100|9\d)\.\d%", card)
    assert not [x for x in Path("out").rglob("*") if x.suffix in (".npy", ".sqlite")]


@pytest.mark.slow
def test_an_export_of_a_further_sets_model_is_checked_on_devs_own_documents(
    project, encoder, monkeypatch
):
    monkeypatch.setattr("encoderlab.inference.measuring.LEAST_SECONDS", 0)
    project.write("new.csv", "Question,Answer\nd3 d3,d3 f1\nd4 d4,d4 f2\n")
    keys = searches.sheet(project) | {"also_test": {"de": {"files": "new.csv", "language": "de"}}}
    row = leading(study(project, keys, {"m": four_rows(encoder)["untuned"]}).table())["m"]
    cli("export", "x", "out", "--task", "t.de", "--onnx", "--fp32")
    [found] = re.findall(r"ONNX Runtime, fp32 \| ([\d.]+)", Path("out/README.md").read_text())
    assert float(found) == pytest.approx(float(row["dev_value"]), abs=0.02)


def test_python_reads_trains_and_scores_as_the_pipeline_does(project, encoder):
    keys, task = searches.beir(project), {"kind": "retrieval", "language": "en"}
    models = {x: own for x, own in four_rows(encoder).items() if x != "both"}
    rows = leading(study(project, keys, models).table())
    train, dev, test = (
        encoderlab.read(keys[split], **task, queries=Path(keys["queries"]))
        for split in ("train", "dev", "test")
    )
    for name, own in models.items():
        settings = own | searches.RECIPE | {"seq_len": 16, "documents": keys["documents"]}
        found = encoderlab.score(
            encoderlab.train(train, dev, **task, **settings), test, "retrieval"
        )
        assert found["ndcg_at_10"] == pytest.approx(float(rows[name]["value"]), abs=0.01)


def test_answers_that_differ_only_in_their_spaces_are_one_document(project):
    answers = ["d1 f1 f2", "d1\xa0f1  f2", "d2 f3"]
    project.write("faq.jsonl", [{"query": f"d1 f{at}", "text": x} for at, x in enumerate(answers)])
    rows = encoderlab.read("faq.jsonl", "retrieval", "en")
    assert rows[0].documents == rows[1].documents != rows[2].documents
    for given in (answers, "faq.jsonl"):
        model = encoderlab.train(rows, rows, "retrieval", "en", documents=given, **BM25)
        assert [x["text"] for x in model.predict(["d1"])[0]["documents"]] == answers[:1]


def test_python_takes_a_sheet_and_says_which_documents_are_missing(project, capsys):
    columns, task = searches.sheet(project)["columns"], {"kind": "retrieval", "language": "en"}
    rows, answers = encoderlab.read("faq.csv", **task, **columns), [*searches.documents().values()]
    train = partial(encoderlab.train, rows[20:], rows[:20], **task, **BM25)
    train(documents=answers[:12]).save("saved")
    assert "lack" not in capsys.readouterr().err
    project.write("new.csv", "Note,Question\nf5,d3 d3\n")
    assert json.loads(cli("predict", "saved", "new.csv"))["documents"][0]["text"] == answers[3]
    encoderlab.score(encoderlab.load("saved").search_in(answers[:9]), rows, "retrieval")
    assert "The documents lack 3 of 12 relevant ones" in capsys.readouterr().err
    with pytest.raises(InputError, match="For a sheet, give the texts"):
        train(documents=searches.documents())
    with pytest.raises(InputError, match="Give `documents`"):
        train()
