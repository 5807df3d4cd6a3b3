"""`init` starts from the classes' names, and makes use of texts without answers."""

import pytest
import yaml

from drafts import MOODS, table
from encoderlab.errors import InputError
from support import cli

TEXTS = [text for text, _ in MOODS]
FILES = {
    "a.txt": "\n".join(TEXTS),
    "b.csv": table([(n, x, "") for n, x in enumerate(TEXTS)], "id,message,label"),
    "c.csv": table(
        [(x, ["chat", "mail"][n % 2]) for n, x in enumerate(TEXTS)], "Body;Channel", ";"
    ),
    "e.csv": "\n".join(["message", *TEXTS]),
    "d.jsonl": [{"id": n, "text": x} for n, x in enumerate(TEXTS)],
}


def drafted(project, *arguments):
    project.config = yaml.safe_load(cli("init", *arguments, "-o", "-"))
    [name] = project.config["default"]
    return project.planner().table(name), project.config["tasks"][name]


@pytest.mark.parametrize("name", FILES)
def test_plain_texts_and_names_give_a_zero_shot_model(project, name):
    planned, task = drafted(
        project, project.write(name, FILES[name]).name, "--labels", "calm, tense"
    )
    assert (task["labels"], task["reviewed"]) == (["calm", "tense"], f"{name[0]}-reviewed")
    [(model, selection)] = planned.unscored.runs.items()
    assert model == "mpnet-zero-shot"
    texts = project.build(project.job(project.job(selection).trials[0].unlabelled)).output
    assert texts.read_text().count("\n") == len(TEXTS)
    assert all(text in texts.read_text() for text in TEXTS)


@pytest.mark.parametrize(("labels", "message"), [("calm", "two classes"), ("c1,c2", "says what")])
def test_names_that_say_nothing(project, labels, message):
    assert drafted(project, project.write("a.txt", FILES["a.txt"]), "--labels", "rain,sun,fog,yes")
    with pytest.raises(InputError, match=message):
        drafted(project, project.write("a.txt", FILES["a.txt"]), "--labels", labels)


@pytest.mark.parametrize("further", [True, False])
def test_unlabelled_texts_bring_a_student(project, further):
    new = [f"{text} and once more" for text in TEXTS]
    project.write("new.txt", "\n".join(new))
    project.write("moods.csv", table([*MOODS, *([] if further else [(x, "") for x in new])]))
    planned, task = drafted(project, "moods.csv", *["--unlabelled", "new.txt"] * further)
    assert (planned.runs[-1].model, task["reviewed"]) == ("fast", "moods-reviewed")
    assert project.config["models"]["fast"] == {"method": "student", "teacher": "e5-probe"}


def test_a_labelled_file_with_a_fault_is_not_taken_for_plain_texts(project):
    project.write("a.csv", table([(text, 1) for text in TEXTS], "message,mood"))
    with pytest.raises(InputError, match="which column"):
        drafted(project, "a.csv", "--labels", "calm,tense", "--text", "message")


def test_a_few_labels_among_many_texts_get_folds(project):
    project.write(
        "a.csv", table([(x, own if at < 12 else "") for at, (x, own) in enumerate(MOODS)])
    )
    assert drafted(project, "a.csv")[1]["folds"] in (2, 3)
