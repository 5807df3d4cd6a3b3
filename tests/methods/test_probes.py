"""`method: probe` and `method: tuned-probe`, against scikit-learn and transformers."""

import random
import re

import numpy as np
import pytest
import torch
import transformers
from sklearn.linear_model import LogisticRegression, Ridge
from torch.nn.functional import normalize

import encoderlab
from encoderlab import kinds
from encoderlab.encoders import windowers
from encoderlab.errors import InputError
from encoderlab.methods import probe_training
from encoderlab.nn.pretrained.text_encoder import TextEncoder
from encoderlab.nn.probe import linear_model, vector_cache
from encoderlab.nn.probe.input_layer import ProbeInput
from encoderlab.text.examples import Example
from support import FILLERS, PLACES, cli, repeats_the_test


def rows(count, seed=0):
    """Distinct texts, whose place gives every kind of answer."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        place = rng.randrange(3)
        found[PLACES[place] + "".join(rng.choices(FILLERS[:6], k=3))] = place
    return list(found.items())


ANSWERS = {
    "classification": lambda place: {"label": "abc"[place]},
    "multilabel": lambda place: {"labels": [["a"], ["a", "b"], ["c"]][place]},
    "aspects": lambda place: {"aspects": [{"A": "x"}, {"A": "y", "B": "x"}, {"B": "x"}][place]},
    "regression": lambda place: {"score": 100 + 10.0 * place},
}


def examples(kind, count, seed=0, **more):
    own = enumerate(rows(count, seed))
    return [Example(id=str(at), text=x, **ANSWERS[kind](place), **more) for at, (x, place) in own]


def vectors(folder, texts):
    """Each text's mean over all its tokens at unit length, with transformers alone."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder).eval()
    with torch.no_grad():
        means = [model(**tokenizer(x, return_tensors="pt"))[0][0].mean(0) for x in texts]
    return normalize(torch.stack(means)).double().numpy()


def fitted(tiny_bert, kind, train, dev, method="probe", **keys):
    keys = {"encoder": tiny_bert, "method": method, "precision": "fp32", "seq_len": 64} | keys
    return encoderlab.train(train, dev, kind, "zh", **keys)


def test_a_probe_is_scikit_learns_logistic_regression_on_unit_mean_vectors(tiny_bert, monkeypatch):
    monkeypatch.setattr(linear_model, "STRENGTHS", [20])
    train, new = examples("classification", 40), examples("classification", 12, 1)
    model = fitted(tiny_bert, "classification", train, new).model
    known, unknown = (vectors(tiny_bert, [e.text for e in split]) for split in (train, new))
    oracle = LogisticRegression(C=20, tol=1e-8).fit(known, [e.label for e in train])
    logits = model.description.sharpness * torch.tensor(oracle.decision_function(unknown))
    ours = [prediction.probabilities for prediction in model.predict(new)]
    assert np.array(ours) == pytest.approx(logits.softmax(1).numpy(), abs=0.01)


def test_scores_of_pairs_are_ridge_regression_with_the_cosine(tiny_bert, monkeypatch):
    monkeypatch.setattr(linear_model, "STRENGTHS", [2])
    seconds = [text for text, _ in rows(40, 2)]
    pairs = zip(examples("regression", 40), seconds, strict=True)
    train = [example.model_copy(update={"text_pair": second}) for example, second in pairs]
    a, b = vectors(tiny_bert, [e.text for e in train]), vectors(tiny_bert, seconds)
    features = np.hstack([a, b, abs(a - b), a * b, 10 * (a * b).sum(1, keepdims=True)])
    oracle = Ridge(alpha=1 / 4).fit(features, [e.score for e in train]).predict(features)
    ours = fitted(tiny_bert, "regression", train, train[:9]).model.predict(train)
    assert [prediction.score for prediction in ours] == pytest.approx(oracle, abs=0.05)


@pytest.mark.parametrize("method", ["probe", "tuned-probe"])
def test_dev_changes_no_label_that_a_probe_gives(tiny_bert, method):
    train, dev = examples("classification", 30), examples("classification", 30, 1)
    wrong = [e.model_copy(update={"label": "a" if e.label != "a" else "b"}) for e in dev]
    first, second = (
        fitted(tiny_bert, "classification", train, own, method).predict([e.text for e in dev])
        for own in (dev, wrong)
    )
    assert [x["label"] for x in first] == [x["label"] for x in second]
    assert sum(x["confidence"] for x in first) > sum(x["confidence"] for x in second) + 5


def test_tuning_starts_at_the_probe_and_leaves_the_embeddings(tiny_bert, monkeypatch):
    monkeypatch.setattr(linear_model, "STRENGTHS", [probe_training.USUAL_STRENGTH])
    train = examples("classification", 30)
    plain, still, tuned = (
        fitted(tiny_bert, "classification", train, train, *method, **keys).model
        for method, keys in [
            ([], {}),
            (["tuned-probe"], {"learning_rates": 1e-12}),
            (["tuned-probe"], {"learning_rates": 1e-2}),
        ]
    )
    assert torch.allclose(still.output.weight, plain.output.weight, atol=0.02)
    before = plain.input.transformer.network.state_dict()
    moved = {x for x, own in tuned.input.encoder.state_dict().items() if not own.equal(before[x])}
    assert moved
    assert not any("embeddings" in name for name in moved)


def test_a_long_text_is_the_mean_of_its_windows(tiny_bert):
    train = examples("classification", 30)
    probe = fitted(tiny_bert, "classification", train, train, seq_len=16)
    start = "今天去了" * 10
    first, second = probe.model.predict([Example(id="", text=start + x * 4) for x in PLACES[:2]])
    assert first.probabilities != second.probabilities
    assert not first.truncated


@pytest.mark.parametrize(
    ("names", "texts"),
    [
        (["card_lost", "topUp"], ["card lost", "top Up"]),
        (["好", "差"], ["好", "差"]),
        (["0", "1"], []),
        (["LABEL_0", "LABEL_1"], []),
        (["yes", "no"], []),
        (["A", "billing"], []),
    ],
)
def test_labels_serve_as_examples_only_if_their_names_mean_something(names, texts):
    train = [Example(id=name, text="a text", label=name) for name in names]
    found = kinds.get("classification").names_as_examples(train)
    assert {e.label: e.text for e in found} == dict(zip(names, texts, strict=False))


@pytest.fixture
def study(project, tiny_bert):
    def declare(kind, method="probe", **keys):
        content = [{"text": text, **ANSWERS[kind](place)} for text, place in rows(80)]
        project.write("rows.jsonl", content)
        return project.task(kind=kind, files="rows.jsonl").set(
            models={"m": {"encoder": str(tiny_bert), "method": method, **keys}},
            recipes={"r": {"precision": "fp32", "learning_rates": 1e-3}},
            tables={
                "x": {
                    "tasks": "t",
                    "models": "m",
                    "recipe": "r",
                    "seq_lens": 64,
                    "show": "parameters",
                }
            },
        )

    return declare


@pytest.mark.slow
@pytest.mark.parametrize("method", ["probe", "tuned-probe"])
@pytest.mark.parametrize("kind", ANSWERS)
def test_each_kind_learns_and_its_export_needs_only_sentence_transformers(study, kind, method):
    import sentence_transformers  # noqa: F401  # the card's example imports it

    project = study(kind, method)
    cell = project.table()[0]
    assert float(cell["value"]) > 85
    texts = [row["text"] for row in project.prepare()[0]["test"]]
    answers = encoderlab.load("x").predict(texts)
    assert repeats_the_test(answers, cell["run"])
    cli("export", "x", "out")
    assert encoderlab.load("out").predict(texts) == answers
    card = (project.folder / "out/README.md").read_text(encoding="utf-8")
    code = re.findall(r"```python\n(.*?)```", card, re.S)[1].replace('"A text."', repr(texts[0]))
    exec(code, found := {"FOLDER": "out"})
    field = kinds.get(kind).field
    expected = answers[0][field]
    assert found["answer"] == (pytest.approx(expected) if field == "score" else expected)
    if field == "label":
        assert float(found["confidence"]) == pytest.approx(answers[0]["confidence"], abs=1e-3)


def test_seeds_and_training_sizes_share_one_vector_for_each_text(study, monkeypatch):
    project, encoded, encode = study("regression"), [], TextEncoder.vectors
    monkeypatch.setattr(
        TextEncoder, "vectors", lambda own, sides: encoded.extend(sides) or encode(own, sides)
    )
    cell = project.set(tables={"x": {"seeds": [0, 1], "train_sizes": [20]}}).table()[0]
    assert len(encoded) == 80
    texts = [example["text"] for example in project.prepare()[0]["test"]]
    assert repeats_the_test(encoderlab.load(cell["run"]).predict(texts), cell["run"])


def test_cached_vectors_of_pairs_give_the_answers_of_fresh_ones(tiny_bert, tmp_path):
    train = examples("regression", 30, text_pair=PLACES[0])
    model = fitted(tiny_bert, "regression", train, train[:9]).model
    fresh = [prediction.score for prediction in model.predict(train)]
    vector_cache.write(model.input.transformer, train, tmp_path, "pairs")
    vector_cache.load(model.input, [tmp_path])
    model.input.text_encoder = None
    assert [prediction.score for prediction in model.predict(train)] == pytest.approx(fresh)


def test_a_tables_recipe_gives_a_frozen_probe_no_grid(study):
    project = study("classification").set(
        recipes={"r": {"epochs": [1, 2], "learning_rates": [1, 2]}}
    )
    [trial] = project.trials()
    assert (trial.learning_rate, trial.encoder_use.tuned) == (None, False)
    assert trial.encoder_use.probe


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"encoder": "characters"}, "a probe needs a transformer"),
        ({"context": "bilstm"}, "'context' is of no use to 'method: probe'"),
        ({"recipe": "r"}, "needs .*'method: tuned-probe'"),
    ],
)
def test_keys_that_cannot_affect_a_probe_are_refused(study, keys, message):
    with pytest.raises(InputError, match=message):
        study("classification", **keys).planner()


def test_a_probe_does_not_fit_spans(project, tiny_bert):
    with pytest.raises(InputError, match="'method: probe', which is for a whole text's answer"):
        project.study({"encoder": str(tiny_bert), "method": "probe"}).planner().table("x")


def test_uneven_classes_do_not_collapse_to_the_commonest(tiny_bert, monkeypatch):
    """A strong penalty only looks good if the weights are scaled up and the biases are not."""
    random, shares = np.random.default_rng(0), [0.55, 0.2, 0.15, 0.1]
    centres, labels = random.normal(size=(4, 32)), random.choice(4, 480, p=shares)
    points = torch.tensor(centres[labels] + 0.3 * random.normal(size=(480, 32)) + 4).float()
    rows = [Example(id=str(at), text=f"西湖{at}", label=str(x)) for at, x in enumerate(labels)]
    tokenize, known = windowers._as_one_window, {}

    def noting(one, side):
        known[(text := tokenize(one, side)).windows[0]] = points[int(one.id)]
        return text

    monkeypatch.setattr(windowers, "_as_one_window", noting)
    monkeypatch.setattr(
        ProbeInput,
        "_features",
        lambda _, windows: normalize(torch.stack([known[w] for w in windows])),
    )
    model = fitted(tiny_bert, "classification", rows[:240], rows[:9])
    assert encoderlab.score(model, rows[240:], "classification")["f1"] > 95
