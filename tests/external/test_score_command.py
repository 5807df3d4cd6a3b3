"""How `encoderlab score` matches rows, and reads answers that are not as the gold's."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import encoderlab
from encoderlab.cli.main import app
from encoderlab.errors import InputError
from support import cli


@pytest.fixture
def score(project):
    """Returns the value of each metric, and what the command said beside them."""

    def run(gold, found, *options, name="found.csv"):
        gold = project.write("gold.csv" if isinstance(gold, str) else "gold.jsonl", gold)
        arguments = ["score", gold, project.write(name, found), "--json", *options]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        rows = map(json.loads, result.stdout.splitlines())
        return {row["metric"]: round(row["value"], 2) for row in rows}, result.stderr

    return run


def gold_with(name="Case", ids=("k1", "k2", "k3", "k4")):
    rows = ["warm tea,up", "soft bed,up", "cold tea,down", "hard bed,down"]
    return "\n".join([f"{name},text,label", *map("{},{}".format, ids, rows)])


@pytest.mark.parametrize("answer", ["I cannot tell", "", ["up", "down"], None])
def test_an_answer_that_is_no_label_is_wrong_and_no_class(score, answer):
    found = [{"prediction": label} for label in ["up.", "UP", "**Down**", answer]]
    values, said = score(gold_with(), found, name="found.jsonl")
    assert values == {"f1": 83.33, "accuracy": 75, "mcc": 67.08}
    assert "1 answer is no label" in said


def test_a_label_of_the_training_file_is_a_class_as_in_a_table(score, project):
    train = project.write("train.csv", "text,label\nsome tea,up\nsome bed,flat\n")
    values, said = score(gold_with(), "up\nup\ndown\nflat\n\n", "--train", train, name="found.txt")
    assert (values["f1"], "no label" in said) == (55.56, False)


@pytest.mark.parametrize(
    ("gold", "found", "by"),
    [
        (gold_with(), "case,pred\nk3,down\nk1,up\nk4,down\nk2,up", "'case'"),
        (gold_with(), "ref,pred\nk3,down\nk1,up\nk4,down\nk2,up", "'ref', which is 'case'"),
        (gold_with("Doc ID", "2413"), "id,pred\n1,down\n2,up\n3,down\n4,up", "'id', which is"),
        (gold_with("nr", "2413"), "nr,pred\n1,down\n2,up\n3,down\n4,up", "'nr'"),
        (gold_with("", "0123"), ",pred\n2,down\n0,up\n3,down\n1,up", "the column without"),
        (gold_with("id", "0123"), "id,pred\n2.0,down\n0.0,up\n3.0,down\n1.0,up", "'id'"),
        (
            gold_with("", "0123"),
            ",input,pred\n0,cold tea,down\n1,warm tea,up\n2,hard bed,down\n3,Soft bed,up",
            "their texts, in another order",
        ),
        ("case,text,label\nB,a,up\nA,b,down", "case,pred\nA,down\nB,up", "'case'"),
        (gold_with(), "pred_prob,pred\n.9,up\n.8,up\n.7,down\n.6,down", "order"),
        (gold_with(), "predicted label\nup\nup\ndown\ndown", "order"),
    ],
    ids=range(10),
)
def test_rows_are_matched_and_the_command_says_how(score, gold, found, by):
    values, said = score(gold, found)
    assert values == {"f1": 100, "accuracy": 100, "mcc": 100}
    assert f"rows matched by {by}" in said


TWO_KEYS = "a,b,text,label\np,r,warm tea,up\nq,s,cold tea,down", "a,b,pred\nq,r,down\np,s,up"


@pytest.mark.parametrize(
    ("gold", "found", "message"),
    [
        (gold_with(), "case,pred\nk3,down\nk1,up\nk4,down\nk9,up", "lacks 1 ids in 'case'"),
        (gold_with("shop", "aabb"), "shop,pred\nb,down\na,up\nb,down\na,up", "another order.*--id"),
        (gold_with("", "2031"), ",pred\n0,up\n1,up\n2,down\n3,down", "in another order"),
        (*TWO_KEYS, "in different ways. Name the id column with --id"),
        (
            "text,label\nfine,up\nfine,down\nbad tea,down",
            "text,pred\nbad tea,down\nfine,down\nfine,up",
            "lines 2 and 3 have one text",
        ),
        (gold_with(), "pred a,pred b" + "\nup,down" * 4, "several columns of .* with --column"),
        (
            gold_with("nr", "1234"),
            "custom_id,pred\nrequest-3,down\nrequest-1,up\nrequest-4,down\nrequest-2,up",
            "numbers in 'custom id' show",
        ),
        (
            gold_with("id", ["010", "020", "030", "040"]),
            "id,pred\n30,a\n10,b\n40,a\n20,b",
            "lacks 4 ids",
        ),
        ("text,label\na,up\nb,up\nc,down", ",pred\n2,down\n0,up\n1,up", "in another order"),
        (
            "text,label\nwarm tea,up\ncold tea,down",
            "text,label,response\nwarm tea,up,down\ncold tea,down,up",
            "also has response",
        ),
    ],
    ids=range(10),
)
def test_rows_that_may_be_mismatched_are_refused(score, gold, found, message):
    with pytest.raises(InputError, match=message):
        score(gold, found)


def test_the_id_column_can_be_named(score):
    assert score(*TWO_KEYS, "--id", "A")[0]["accuracy"] == 100


PEOPLE = [
    {"text": "Ann met Ann in Rome", "spans": [[0, 3, "PER"], [8, 11, "PER"], [15, 19, "LOC"]]},
    {"text": "Paris left Paris", "spans": [[0, 5, "PER"], [11, 16, "LOC"]]},
    {"text": "It rains", "spans": []},
]
NAMES = [[("Ann", "PER"), ("Rome", "LOC")], [("Paris", "PER"), ("Paris", "LOC")], []]


def objects(names):
    return [{"text": text, "label": label} for text, label in names]


@pytest.mark.parametrize(
    "written",
    [
        objects,
        lambda names: json.dumps(objects(names)),
        lambda names: f"Here you are:\n```json\n{json.dumps(objects(names), indent=1)}\n```",
        lambda names: {"entities": [{"entity": x.lower(), "type": y.lower()} for x, y in names]},
        lambda names: {label: [text] for text, label in names},
        lambda names: repr(names),
        lambda names: {"text": "as it was given", "reasoning": "so", "entities": objects(names)},
        lambda names: {"ORG": None} | {label: [text] for text, label in names},
        lambda names: f'Kinds [PER, LOC]: {json.dumps(objects(names))} I left out "it" [1].',
        lambda names: f'<think>Is it ["Bo", "Eve", "Max"]?</think>{json.dumps(objects(names))}',
        lambda names: objects(names) or {"error": "no entities"},
        lambda names: [*objects(names), {}, {"text": None, "label": None}],
        lambda names: [[15, 19, "LOC"] if name[0] == "Rome" else name for name in names],
    ],
    ids=range(13),
)
def test_spans_without_offsets_are_found_in_their_texts(score, written):
    found = [{"prediction": written(names)} for names in NAMES]
    assert set(score(PEOPLE, found, name="found.jsonl")[0].values()) == {100}


@pytest.mark.parametrize("name", ["found.txt", "found.jsonl"])
def test_invented_spans_and_unreadable_answers_are_wrong_and_reported(score, name):
    first = json.dumps(objects([("Ann", "PER"), ("Oslo", "LOC"), ("Rome", "CITY")]))
    values, said = score(PEOPLE, f'{first}\n[{{"text": "Par\n[]\n', name=name)
    assert (values["precision"], values["recall"]) == (50, 40)
    for part in ["1 span is not in its text", "'CITY' (1)", "first on line 2"]:
        assert part in said


@pytest.mark.parametrize(
    "form",
    [
        '{{"entities": ["{}"]}}',
        '{{"targets": "{}"}}',
        '```json\n["{}"]\n```',
        'The places: ["{}"]',
        "{}",
    ],
)
def test_lists_of_strings_may_be_wrapped_too(score, form):
    places = ["Rome", "Oslo [1]"]
    gold = [{"text": f"In {x} now", "spans": [[3, 3 + len(x), "LOC"]]} for x in places]
    found = [{"prediction": form.format(place)} for place in places]
    assert set(score(gold, found, name="found.jsonl")[0].values()) == {100}


def test_a_file_without_any_readable_span_is_refused(score):
    with pytest.raises(InputError, match=r"line 1: .* is no list of spans"):
        score(PEOPLE, [{"prediction": [{"from": 0, "to": 3}]}] * 3, name="found.jsonl")


def test_of_two_spellings_of_an_aspect_the_first_polarity_holds_as_in_a_task(score):
    gold = [{"text": "Good room", "aspects": {"ROOM": "good", "room": "bad"}}]
    values, _ = score(gold, [{"prediction": {"room": "good"}}], name="found.jsonl")
    assert values["classification_f1"] == 100


def test_conllevals_file_has_the_gold_and_then_the_predictions(project):
    project.write("a.txt", "in O O\nCork B-LOC B-LOC\n\nto O O\nSan B-LOC O\nJuan I-LOC O\n")
    rows = map(json.loads, cli("score", "a.txt", "a.txt", "--json").splitlines())
    assert [round(row["value"], 2) for row in rows] == [66.67, 100, 50]


def test_it_says_when_it_is_given_training_rows(project, capsys):
    project.study({"baseline": True}).table()
    project.prepare()
    train, test = (f"results/data/t/{split}.jsonl" for split in ("train", "test"))
    said = [
        CliRunner().invoke(app, ["score", path, shutil.copy(path, "theirs.jsonl")]).stderr
        for path in (train, test)
    ]
    assert ["rows are training rows of the task 't'" in own for own in said] == [True, False]
    for path, is_seen in [(train, True), (test, False)]:
        capsys.readouterr()
        encoderlab.score(encoderlab.load("x"), encoderlab.read(path, "spans", "zh"), "spans")
        assert ("training rows of this model" in capsys.readouterr().err) == is_seen
