"""A student learns its teacher's answers on unlabelled texts, and asks it where it is unsure."""

import json
import random
import shutil
from pathlib import Path

import pytest

import encoderlab
import families
import generated
from encoderlab import kinds
from encoderlab.data.unlabelled import unlike_scored
from encoderlab.errors import InputError
from encoderlab.methods.student import cascade, teaching
from encoderlab.runs.size_and_speed import Speed
from encoderlab.text.examples import Example, Input, Prediction
from support import articles, cli, jsonl, repeats_the_test, reviews

NEW = [row["text"] for row in reviews(300, seed=5)]


@pytest.fixture
def school(project, tiny_bert):
    """The table `x` has the teacher `m` and its student `s`."""
    recipe = {"epochs": 6, "learning_rates": 3e-3}
    project.study({"encoder": str(tiny_bert)}, recipe, seq_lens=40, models=["m", "s"])
    project.write("new.txt", "\n".join(NEW))
    project.task(unlabelled="new.txt").set(
        models={"s": {"method": "student", "teacher": "m", "recipe": "brief"}},
        recipes={
            "brief": {"epochs": 3, "precision": "fp32", "learning_rates": 0.01, "batch_size": 16}
        },
    )
    return project


def unlabelled(project):
    return [
        row["text"]
        for row in jsonl(project.build(project.job(project.trials()[-1].unlabelled)).output)
    ]


def test_no_dev_or_test_text_nor_a_twin_of_one_is_unlabelled(school):
    school.write(
        "more.jsonl", [{"text": "这家店的汤包皮薄馅大，汤汁鲜美，值得排队", "target": "汤包"}]
    )
    splits = school.task(also_test={"more": "more.jsonl"}).prepare()[0]
    scored = [row["text"] for row in [*splits["dev"], *splits["test"], *jsonl("more.jsonl")]]
    others = ["长城上风很大，记得多带一件外套", "夜里的外滩灯火通明"]
    twins = [f" {text}！！" for text in scored] + [scored[-1] + "啊"]
    school.write(
        "new.csv", "\n".join(["id;Text", *(f"1;{x}" for x in [*scored, *twins, *others * 2, ""])])
    )
    assert unlabelled(school.task(unlabelled="new.csv")) == others


def test_nor_does_an_unlabelled_text_hold_one_or_pair_it_anew():
    first, second, fixed, new, other = articles(5, sentences=1)
    scored = [Input(text=first, text_pair=second), Input(text=other, text_pair=fixed)]
    pairs = [(new, second), (f"{new} {first} {new}", fixed), (new, fixed)]
    inputs = [Input(text=text, text_pair=pair) for text, pair in pairs]
    assert unlike_scored(inputs, scored, [Input(text="a", text_pair=fixed)]) == inputs[2:]


@pytest.mark.parametrize(
    "row", [{"tokens": ["长", "城"]}, {"text": ["长", "城"]}, {"text": "长城", "text_pair": "山"}]
)
def test_unlabelled_rows_may_be_tokens_and_have_other_columns(school, row):
    school.write("new.jsonl", [row])
    job = school.build(school.job(school.task(unlabelled="new.jsonl").trials()[-1].unlabelled))
    assert [row["text"] for row in jsonl(job.output)] == ["长城"]


def test_a_family_that_needs_a_layer_says_so(school):
    encoder = families.checkpoint("modernbert", families.byte_level_tokenizer())
    with pytest.raises(InputError, match="Give the student 'depth: 1'"):
        school.set(models={"m": {"encoder": str(encoder)}}, recipes={"r": {"epochs": 1}}).table()
    assert school.set(models={"s": {"depth": 1}}).table()


def test_unlabelled_texts_train_no_other_model_again(school):
    before = [trial.key for trial in school.trials()]
    school.write("new.txt", "\n".join(NEW[1:]))
    assert [old == trial.key for old, trial in zip(before, school.trials(), strict=True)] == [
        True,
        False,
    ]


def test_it_learns_from_the_unlabelled_texts_and_not_their_labels(school):
    families.labelled(school, count=60).set(models={"s": {"defer": False}})
    school.set(recipes={"brief": {"epochs": 6}})

    def agreement():
        school.table()
        others = [row["text"] for row in reviews(200, seed=6)]
        ours, theirs = (encoderlab.load("x", model=x).predict(others, True) for x in "sm")
        return sum(
            abs(a["probabilities"]["good"] - b["probabilities"]["good"])
            for a, b in zip(ours, theirs, strict=True)
        )

    taught = agreement()
    school.set(tasks={"t": {"unlabelled": None}})
    assert taught < agreement() / 2


@pytest.mark.slow
def test_it_asks_its_teacher_below_the_threshold_also_as_an_export(school, monkeypatch):
    def median(_kind, _dev, own, _teachers):
        return sorted(answer.confidence for answer in own)[len(own) // 2]

    monkeypatch.setattr(teaching, "choose_threshold", median)
    cell = school.table()[-1]
    saved = Path(cell["run"], "seed0/model")
    threshold = json.loads((saved / "model.json").read_bytes())["threshold"]
    student, teacher = (encoderlab.load(saved / x).predict(NEW) for x in ("member1", "member2"))
    expected = [
        b if a["confidence"] < threshold else a for a, b in zip(student, teacher, strict=True)
    ]
    spans = [answer["spans"] and answer["spans"][0]["text"] for answer in expected]
    assert student != expected != teacher
    (
        cli("export", "x", "out", "--model", "s"),
        cli("export", cell["run"], "onnx", "--onnx", "--fp32"),
    )
    for folder in (saved, "out", "onnx"):
        found = encoderlab.load(folder).predict(NEW)
        assert [answer["spans"] and answer["spans"][0]["text"] for answer in found] == spans
    tested = [row["text"] for row in school.prepare()[0]["test"]]
    assert repeats_the_test(encoderlab.load(saved).predict(tested), cell["run"])
    assert "s asked its teacher for 50% of dev" in Path("results/tables/x.md").read_text("utf-8")


@pytest.mark.parametrize(("teacher_is_right", "threshold"), [(True, 0.1), (False, 0.05)])
def test_the_threshold_is_lower_where_disagreeing_costs_less(teacher_is_right, threshold):
    wrong = {*range(40), 399}
    teacher = [Prediction(label="ab"[at % 2], confidence=1) for at in range(400)]
    student = [
        Prediction(label="ab"[(at + (at in wrong)) % 2], confidence=at / 400) for at in range(400)
    ]
    gold = teacher if teacher_is_right else student
    dev = [Example(id=str(at), text="a", label=x.label) for at, x in enumerate(gold)]
    kind = kinds.get("classification", "accuracy")
    assert cascade.choose_threshold(kind, dev, student, teacher) == pytest.approx(
        threshold, abs=0.011
    )
    assert cascade.choose_threshold(kind, dev, teacher, teacher) == 0


@pytest.mark.parametrize("kind", ["multilabel", "regression", "tags"])
def test_other_kinds(school, kind):
    cells = generated.declare(school, kind, 60).set(models={"s": {"depth": 1}}).table()
    assert cells[-1]["model"] == "s"
    assert encoderlab.load("x", model="s").predict(NEW[:2])


def test_with_folds_no_teacher_has_seen_the_rows_that_are_tested(school, monkeypatch):
    """A student that always asks must give the answers of its teacher's folds."""
    draw = random.Random(0)
    rows = [{"text": text, "label": draw.choice("ab")} for text in articles(60, sentences=1)]
    school.write("reviews.jsonl", rows)
    school.task(kind="classification", language="vi", folds=3)
    school.set(models={"m": {"method": "probe"}})
    monkeypatch.setattr(teaching, "choose_threshold", lambda *_: cascade.ALWAYS)
    teacher, student = (
        jsonl(Path(run, "seed0/predictions.jsonl"))
        for run in dict.fromkeys(cell["run"] for cell in school.table())
    )
    assert student == teacher
    texts = [row["text"] for row in rows]
    shipped, of_teacher = (encoderlab.load("x", model=x).predict(texts) for x in "sm")
    assert shipped == of_teacher
    assert [x["confidence"] for x in shipped] != [x["confidence"] for x in student]


def test_rows_with_an_empty_answer_are_unlabelled_unless_their_group_is_scored(school):
    texts = articles(64, sentences=1)
    rows = [{"text": x, "label": "ab"[at % 2], "user": at} for at, x in enumerate(texts[:60])]
    rows += [
        {"text": x, "label": "", "user": at}
        for at, x in zip([1, 70, 71, 72], texts[60:], strict=True)
    ]
    school.write("reviews.jsonl", rows)
    school.task(kind="classification", language="vi", folds=3, columns={"group": "user"})
    assert unlabelled(school.set(tasks={"t": {"unlabelled": None}})) == texts[61:]


def test_it_follows_an_encoder_that_has_moved(school, tiny_bert):
    shutil.copytree(tiny_bert, "here")
    school.set(models={"m": {"encoder": "here"}}).table()
    before = encoderlab.load("x", model="s").predict(NEW[:9])
    Path("here").rename("there")
    shutil.rmtree("results/runs")
    school.set(models={"m": {"encoder": "there"}}).table()
    assert encoderlab.load("x", model="s").predict(NEW[:9]) == before


def test_aspects_from_a_probe(school):
    rows = [
        {"text": x["text"], "aspects": {x["target"]: "ab"[len(x["text"]) % 2]}} for x in reviews(60)
    ]
    school.write("reviews.jsonl", rows)
    assert school.task(kind="aspects").set(models={"m": {"method": "probe"}}).table()[-1]["value"]


def test_an_ensemble_of_targets_as_the_teacher(school, frozen):
    members = {"a": frozen | {"output": "targets"}, "b": frozen}
    school.set(models=members | {"m": {"encoder": None, "method": "ensemble", "of": [*members]}})
    assert float(school.table()[-1]["value"]) >= 0


def test_pairs_need_a_layer_and_both_texts(school):
    families.labelled(school, pairs=True)
    with pytest.raises(InputError, match=r"new.txt, line 1: no column 'text_pair'"):
        school.table()
    school.write("new.jsonl", [{"text": text, "text_pair": "西湖"} for text in NEW])
    with pytest.raises(InputError, match="Set 'depth: 1'"):
        school.set(tasks={"t": {"unlabelled": "new.jsonl"}}).table()
    assert school.set(models={"s": {"depth": 1}}).table()


def test_the_report_names_a_much_faster_model_that_is_as_good(school, monkeypatch):
    def timed(model, _inputs):
        is_student = getattr(model.description, "depth", None) == 0
        return Speed(
            texts_per_second=900 if is_student else 100,
            texts=1,
            passes=1,
            machine="a",
            arithmetic=None,
        )

    monkeypatch.setattr("encoderlab.inference.measuring.measure_speed", timed)
    families.labelled(school).set(
        models={"s": {"defer": False}}, tables={"x": {"show": "speed"}}
    ).table()
    said = " ".join(Path("results/work/summaries/x.txt").read_text(encoding="utf-8").split())
    assert "For speed, take s, which answers 9.0 times as many texts a second" in said


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": {"s": {"teacher": None}}}, "'teacher' is missing"),
        ({"models": {"s": {"teacher": "baseline"}}}, "has no transformer to start from"),
        ({"models": {"s": {"depth": 3}}}, "has 2 layers. Lower 'depth'"),
        ({"tasks": {"t": {"kind": "qa"}}}, "does not answer questions"),
        ({"tasks": {"t": {"unlabelled": "gone.txt"}}}, "tasks.t.unlabelled"),
    ],
)
def test_students_that_cannot_be(school, changes, message):
    with pytest.raises(InputError, match=message):
        school.set(**changes).table()
