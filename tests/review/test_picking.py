"""`pick` offers random texts and hard ones, and a task goes from class names to a score."""

import csv
from pathlib import Path

import numpy as np
import pytest

import encoderlab
import families
import generated
from encoderlab import kinds
from encoderlab.data.splits import folds
from encoderlab.errors import InputError
from encoderlab.nn.pretrained.text_encoder import TextEncoder
from encoderlab.review import picking
from encoderlab.review.offers import Offer, write_sheet
from encoderlab.text.examples import Example, Input, Prediction
from support import cli, jsonl, reviews

CLASSES = ["西湖", "故宫", "泰山"]
GOLD = {row["text"]: row["target"] for row in reviews(700) if row["target"] in CLASSES}


def pick(project, count, excel=False):
    job = project.build((planner := project.planner()).pick("t", count, 0))
    kind = kinds.get(planner.catalogue.tasks["t"].kind, language="zh")
    return write_sheet(Path("sheets"), kind, Offer.read_all(job.output), excel)


def rows_of(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(sheet):
    rows = [row | {"label": GOLD[row["text"]]} for row in rows_of(sheet)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(rows)
    return rows


@pytest.fixture
def inbox(project, tiny_bert):
    project.write("inbox.txt", "\n".join(GOLD))
    models = {x: {"encoder": str(tiny_bert), "method": x} for x in ("zero-shot", "probe")}
    project.task(kind="classification", labels=CLASSES, unlabelled="inbox.txt", reviewed="sheets")
    return project.set(
        models=models, tables={"x": {"tasks": "t", "seq_lens": 40, "models": ["baseline", *models]}}
    )


def test_from_names_to_a_score_and_no_unlabelled_text_is_encoded_twice(inbox, monkeypatch):
    assert inbox.table() == []
    assert "run `encoderlab pick t -n 100`" in Path("results/work/summaries/x.txt").read_text()
    assert encoderlab.load("x").predict(["推荐西湖"])[0]["label"] in CLASSES
    encoded, real = [], TextEncoder.vectors
    monkeypatch.setattr(
        TextEncoder, "vectors", lambda self, texts: encoded.extend(texts) or real(self, texts)
    )
    first = fill(pick(inbox, 60))
    assert len(encoded) < 10  # the classes' names
    assert inbox.table() == []
    rows = [*first, *fill(pick(inbox, 60))]
    assert len({row["text"] for row in rows}) == 120
    drawn = {row["text"] for row in rows if row["drawn"] == "at random"}
    assert {cell["model"] for cell in inbox.table()} == {"baseline", "zero-shot", "probe"}
    assert len(drawn) == 24
    scored = {row["text"] for row in inbox.prepare()[0]["test"]}
    by_chance = picking.choose([Input(text=text) for text in GOLD], 24, 0, picking.Judge())
    assert scored == drawn == {offer.text.text for offer in by_chance}
    self_trained = {row["text"] for row in jsonl(inbox.trials()[1].unlabelled)}
    assert self_trained
    assert self_trained.isdisjoint(scored)


def test_picks_do_not_depend_on_the_answers_that_are_scored(inbox):
    rows = fill(first := pick(inbox, 60))
    first.unlink()

    def next_texts(changed):
        own = [
            x | {"label": "泰山"} if x["drawn"] == changed and at % 2 else x
            for at, x in enumerate(rows)
        ]
        inbox.write("sheets/filled.jsonl", own)
        offered = rows_of(sheet := pick(inbox, 20))
        sheet.unlink()
        return [row["text"] for row in offered]

    assert next_texts("at random") == next_texts(None) != next_texts("picked")


def test_a_sheet_that_is_still_out_is_not_offered_again(inbox):
    first, second = (pick(inbox, 30, excel) for excel in (True, False))
    assert (first.name, second.name) == ("sheet-001.xlsx", "sheet-002.csv")
    assert {row["label"] for row in rows_of(second)} == {""}
    assert len(rows_of(pick(inbox, 1000))) == len(GOLD) - 60
    with pytest.raises(InputError, match="neither labelled nor in a sheet"):
        pick(inbox, 1)


def test_a_text_that_saving_has_damaged_is_refused(inbox):
    fill(sheet := pick(inbox, 5))
    sheet.write_bytes(sheet.read_text(encoding="utf-8").replace("，", "?").encode())
    with pytest.raises(InputError, match=r"sheet-001.csv, line \d: its text is not the one"):
        inbox.table()


def test_groups_stay_together_and_a_further_test_set_is_not_offered(inbox):
    users = {text: str(at % 50) for at, text in enumerate(GOLD)}
    inbox.write("inbox.jsonl", [{"text": text, "user": user} for text, user in users.items()])
    inbox.write("more.jsonl", [{"text": x, "label": GOLD[x]} for x in [*GOLD][:9]])
    keys = {"unlabelled": "inbox.jsonl", "columns": {"group": "user"}, "folds": 2}
    rows = fill(pick(inbox.set(tasks={"t": keys | {"also_test": {"more": "more.jsonl"}}}), 120))
    assert {row["text"] for row in rows}.isdisjoint([*GOLD][:9])
    inbox.prepare()
    train = Example.read_all(Path("results/data/t/train.jsonl"))
    for fold in folds.splits_of(train, Path("results/data/t/folds.jsonl")):
        assert {users[x.text] for x in fold["train"]}.isdisjoint(
            users[x.text] for x in fold["test"]
        )


def test_a_text_stays_text_in_a_csv(inbox):
    inbox.write("inbox.txt", "=西湖+1")
    [row] = rows_of(sheet := pick(inbox, 5))
    assert row["text"] == "'=西湖+1"
    sheet.write_text("text,label\n'=西湖+1,西湖\n", encoding="utf-8")
    with pytest.raises(InputError, match="neither labelled nor in a sheet"):
        pick(inbox, 1)


def test_picks_are_unsure_and_varied_and_the_random_part_ignores_the_model():
    """Texts lie in eight clusters, and the model is unsure only in four."""
    texts = [Input(text=str(number)) for number in range(400)]

    class Model:
        description = type("Config", (), {"roles": ("text",)})

        def predict(self, inputs):
            shares = (0.5 if int(one.text) % 8 < 4 else 0.9 for one in inputs)
            return [Prediction(label="a", probabilities=[x, 1 - x]) for x in shares]

    def vectors(inputs):
        return np.eye(8)[[int(one.text) % 8 for one in inputs]]

    offers = picking.choose(texts, 5, 0, picking.Judge(Model(), True, vectors))
    assert sorted(int(x.text.text) % 8 for x in offers if not x.is_random) == [0, 1, 2, 3]
    [at_random] = [x.text for x in offers if x.is_random]
    assert at_random == picking.choose(texts, 1, 0, picking.Judge())[0].text


@pytest.mark.parametrize("kind", ["spans", "tags", "qa", "multilabel", "regression", "pairs"])
def test_every_kind(project, frozen, kind):
    is_token_level = kind in ("spans", "tags", "qa")
    project.study({"encoder": frozen["encoder"], "frozen": True}, {"epochs": 1}, seq_lens=40)
    if kind == "pairs":
        families.labelled(project, pairs=True)
    elif kind != "spans":
        generated.declare(project, kind, 60)
    second = {"qa": {"question": "推荐"}, "pairs": {"text_pair": "西湖"}}.get(kind, {})
    project.write(
        "new.jsonl", [{"text": x["text"] + "啊" * 9} | second for x in reviews(80, seed=3)]
    )
    project.set(tasks={"t": {"unlabelled": "new.jsonl", "reviewed": "sheets", "folds": 3}})
    project.set(tables={"t": project.config["tables"]["x"]}).table("t")
    keys, sheet = [trial.key for trial in project.trials()], pick(project, 10)
    assert [trial.key for trial in project.trials()] == keys
    rows = jsonl(sheet) if is_token_level else rows_of(sheet)
    assert [row["drawn"] for row in rows].count("picked") == 8
    assert all(
        row["suggestion"] and not row["label"] and row.items() >= second.items() for row in rows
    )
    if not is_token_level:
        project.write(sheet.with_suffix(".jsonl"), [x | {"label": x["suggestion"]} for x in rows])
        assert len(project.prepare()[0]["train"]) == 70


def test_a_segmented_text_keeps_its_words_through_a_sheet(inbox):
    inbox.write("inbox.txt", "\n".join(f"Hà_Nội đẹp lần {number}" for number in range(9)))
    sheet = pick(inbox.set(tasks={"t": {"language": "vi", "segmented": True}}), 5)
    rows = [row | {"label": "西湖"} for row in rows_of(sheet)]
    sheet.unlink()
    inbox.write("sheets/filled.jsonl", rows)
    train = jsonl(inbox.supply(inbox.planner().pick("t", 1, 0)).train)
    assert {row["segmented"] for row in train} == {row["text"] for row in rows}
    assert all(row["text"].startswith("Hà Nội") for row in train)
    assert len(rows_of(pick(inbox, 9))) == 4


def test_every_command_on_a_table_without_a_score(inbox):
    inbox.table()
    inbox.write_config()
    assert "has no score yet" in cli("status", "x", "--configfile", "mine.yaml")
    cli("export", "x", "out")
    assert "has no score" in Path("out/README.md").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="no score"):
        cli("bundle", "x", "x.zip")
