"""`columns`, `rows`, `where`, `delimiter` and `quote` read shapes that no code knows."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import encoderlab
from drafts import MOODS, TRIPS, init, place, table, tagged
from encoderlab.errors import InputError
from support import cli, jsonl

DONE = "state == 'done'"
COLUMNS = {"text": "note.body", "label": "votes[0].name"}
OPTIONS = ["--text", "note.body", "--label", "votes[0].name", "--where", DONE]
NESTED = [
    {
        "note": {"body": text, "title": f"Day {at}", "by": f"writer {at // 2}"},
        "votes": [{"name": mood}, {"name": "other"}],
        "state": "done" if at < 40 else "draft",
    }
    for at, (text, mood) in enumerate(MOODS)
]


def labels(examples):
    return sorted((example["text"], example["label"]) for example in examples)


def write(project, name, rows=NESTED):
    """Save nested rows in the format of the name's suffix. A sheet has JSON in its cells."""
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), name)
    elif name.endswith(".tsv"):
        cells = [[x if type(x) is str else json.dumps(x) for x in row.values()] for row in rows]
        project.write(name, table(cells, "\t".join(rows[0]), "\t"))
    else:
        project.write(name, json.dumps({"items": rows}) if name.endswith(".json") else rows)
    return name


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "a.tsv"])
def test_paths_and_a_condition_read_the_same_in_every_format(project, name):
    drafted = init(project, write(project, name), *OPTIONS)
    assert drafted.labels() == sorted(MOODS[:40])
    assert drafted.audit["dropped"] == {"not_selected": 10}
    examples = encoderlab.read(name, "classification", "en", **COLUMNS, where=DONE)
    assert [(example.text, example.label) for example in examples] == MOODS[:40]


TEXT, TOWN = TRIPS[1]
START, END = place(TEXT, TOWN)
WORDS = [{"form": word, "ne": tag} for word, tag in tagged(TEXT, TOWN)]
ONE_ROW = {
    "doc": {"body": TEXT, "words": WORDS, "ask": "Where to?"},
    "gold": {
        "stars": [2, 5],
        "topics": [{"name": "sea", "p": 0.9}, {"name": "air", "p": 0.1}, {"name": "map", "p": 0.6}],
        "opinions": [{"on": "VIEW", "is": "positive"}],
        "places": [{"at": [START, END], "sort": "LOC", "name": TOWN}],
    },
}
SPAN = {"start": START, "end": END, "label": "LOC"}


@pytest.mark.parametrize(
    ("kind", "columns", "key", "right"),
    [
        ("regression", {"label": "avg(gold.stars)"}, "score", 3.5),
        ("multilabel", {"label": "gold.topics[?p > `0.5`].name"}, "labels", ["map", "sea"]),
        (
            "aspects",
            {"aspects": "from_items(gold.opinions[*].[on, is])"},
            "aspects",
            {"VIEW": "positive"},
        ),
        ("spans", {"spans": "gold.places[*].[at[0], at[1], sort]"}, "spans", [SPAN]),
        ("spans", {"target": "gold.places[*].name"}, "spans", [SPAN | {"label": "TARGET"}]),
        ("spans", {"tokens": "doc.words[*].form", "tags": "doc.words[*].ne"}, "spans", [SPAN]),
        ("qa", {"question": "doc.ask", "answers": "gold.places[*].name"}, "question", "Where to?"),
    ],
)
def test_every_kind_takes_paths(project, kind, columns, key, right):
    text = {} if "tokens" in columns else {"text": "doc.body"}
    project.write("a.jsonl", [ONE_ROW])
    [example], _ = project.labelled("a.jsonl", kind=kind, language="en", columns=text | columns)
    assert (example["text"], example[key]) == (TEXT, right)


def test_paths_serve_pairs_groups_and_folds(project):
    columns = COLUMNS | {"text_pair": "note.title", "group": "note.by"}
    keys = {"files": write(project, "a.jsonl"), "columns": columns, "where": DONE, "folds": 2}
    splits, _ = project.task(kind="classification", language="en", **keys).prepare()
    assert labels(splits["test"]) == sorted(MOODS[:40])
    writers = {(row["note"]["body"], row["note"]["title"]): row["note"]["by"] for row in NESTED}
    folds = jsonl(project.planner()._tasks.folds("t"))
    placed = zip(splits["test"], folds, strict=True)
    assert len({(writers[e["text"], e["text_pair"]], own["test"]) for e, own in placed}) == 20


def test_a_model_of_a_nested_task_is_tested_on_other_rows_and_reads_such_files(project):
    drafts = {"files": write(project, "a.jsonl"), "where": "state == 'draft'"}
    keys = {"files": "a.jsonl", "columns": COLUMNS, "where": DONE, "also_test": {"late": drafts}}
    project.task(kind="classification", language="en", **keys)
    project.set(tables={"x": {"tasks": "t", "models": "baseline"}}).table()
    assert labels(project.prepare("t.late")[0]["test"]) == sorted(MOODS[40:])

    def answered(*options):
        lines = cli("predict", "x", "a.jsonl", "--task", "t", *options).splitlines()
        return [json.loads(line)["text"] for line in lines]

    assert answered() == [text for text, _ in MOODS]
    assert answered("--text", "note.title", "--where", "note.by == 'writer 1'") == [
        "Day 2",
        "Day 3",
    ]
    cli("predict", "x", "a.jsonl", "--task", "t", "-o", "out.jsonl")
    assert [{key: row[key] for key in NESTED[0]} for row in jsonl("out.jsonl")] == NESTED


def test_score_reads_the_gold_by_paths(project):
    guesses = [(text, "calm" if at < 9 else mood) for at, (text, mood) in enumerate(MOODS[:40])]
    project.write("p.csv", table(guesses, "text,prediction"))
    printed = cli("score", write(project, "a.jsonl"), "p.csv", *OPTIONS, "--json")
    scores = {row["metric"]: row["value"] for row in map(json.loads, printed.splitlines())}
    assert scores["accuracy"] == 100 * 37 / 40


def test_rows_unfolds_lists_and_keeps_the_keys_around_them(project):
    threads = [
        {"mood": mood, "posts": [{"body": text} for text, own in MOODS if own == mood]}
        for mood in ("calm", "tense")
    ]
    project.write("a.json", json.dumps({"site": "diary", "boards": [{"threads": threads}]}))
    options = ["--rows", "boards[].threads[].posts[]", "--text", "body", "--label", "mood"]
    assert init(project, "a.json", *options).labels() == sorted(MOODS)


@pytest.mark.parametrize("keys", [{"rows": "posts[]"}, {"delimiter": "^", "quote": "~"}])
def test_predict_reads_a_file_as_the_task_did_where_that_fits(project, keys):
    threads = [{"label": mood, "posts": [{"body": text}]} for text, mood in MOODS]
    sheet = table([(f"~{text}~", mood) for text, mood in MOODS], "~body~^label", "^")
    name = project.write(*(("a.jsonl", threads) if "rows" in keys else ("a.csv", sheet))).name
    project.task(kind="classification", language="en", files=name, columns={"text": "body"}, **keys)
    project.set(tables={"x": {"tasks": "t", "models": "baseline"}}).table()
    texts = [text for text, _ in MOODS]
    for file in (name, project.write("new.txt", "\n".join(texts))):
        assert [json.loads(x)["text"] for x in cli("predict", "x", file).splitlines()] == texts
    assert len(cli("predict", "x", name, "--text", "body").splitlines()) == len(texts)
    with pytest.raises(InputError, match="meets 'where'"):
        cli("predict", "x", name, "--where", "label == 'wry'")


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("'{1}';'{0}; so'", []),
        ("{1}~^{0}; so^", ["--delimiter", "~", "--quote", "^"]),
        ("{1} |{0}; so|", ["--delimiter", "space", "--quote", "|"]),
    ],
)
def test_a_table_may_have_any_delimiter_and_quote(project, line, options):
    rows = [line.format(*row) for row in MOODS]
    project.write("a.csv", "\n".join([*rows, line.format("Ferries; gulls", "calm")]))
    right = [(f"{text}; so", mood) for text, mood in [*MOODS, ("Ferries; gulls", "calm")]]
    assert init(project, "a.csv", *options).labels() == sorted(right)


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("a || b", [0, 1, 2]),
        ("b || a", [0, 1, 2]),
        ("!(a || b)", [3]),
        ("(a || b) && n > `0`", [1, 2]),
        ("contains(`[1, 2]`, n)", [1, 2]),
        ("!contains(`[1, 2]`, n)", [0, 3]),
    ],
)
def test_conditions_hold_on_a_sheets_cells(project, condition, kept):
    rows = [
        (*MOODS[n], n, *("TRUE" if x else "FALSE" for x in (n < 2, n % 2 == 0))) for n in range(4)
    ]
    project.write("a.csv", table(rows, "text,label,n,a,b"))
    examples = encoderlab.read("a.csv", "classification", "en", where=condition)
    assert [example.text for example in examples] == [MOODS[n][0] for n in kept]


@pytest.mark.parametrize("rows", ["threads[].posts[]", "threads[?posts || !posts].posts[*]"])
def test_unfolding_loses_no_text_and_lends_none(project, rows):
    posts = [[{"text": "a post"}, {"photo": "x.png"}], {"key": {"text": "another"}}]
    threads = [{"text": "a title", "label": "calm", "posts": own} for own in posts]
    project.write("a.jsonl", [{"threads": threads}, {"threads": []}])
    examples, dropped = project.labelled(
        "a.jsonl", kind="classification", rows=rows, allow="one-class"
    )
    assert [example["text"] for example in examples] == ["a post", "another"]
    assert [row["reason"] for row in dropped] == ["empty_text", "not_selected"]
    project.write("b.jsonl", [{"text": ["a", "b"], "label": "x"}, {"text": "c", "label": "y"}])
    assert [x.text for x in encoderlab.read("b.jsonl", "classification", "en", rows="text[]")] == [
        *"abc"
    ]


def test_own_paths_and_conditions_leave_a_tools_rule_in_force(project):
    def chat(at, text, mood):
        turns = [{"role": "user", "content": text}, {"role": "assistant", "content": mood}]
        return {"messages": [turns[0], turns[1] | {"weight": int(at < 40)}]}

    def task(at, text, mood):
        result = [{"from_name": "mood", "value": {"choices": [mood]}}]
        return {
            "data": {"text": text},
            "annotations": [{"result": result, "was_cancelled": at >= 40}],
        }

    label = "annotations[0].result[0].value.choices[0]"
    for row, options in {
        chat: ["--where", "messages[1]"],
        task: ["--text", "data.text", "--label", label],
    }.items():
        project.write("a.jsonl", [row(at, *own) for at, own in enumerate(MOODS)])
        assert init(project, "a.jsonl", *options).labels() == sorted(MOODS[:40])


def test_r_writes_no_name_above_its_row_numbers(project):
    project.write("a.tsv", table([(n, *x) for n, x in enumerate(MOODS, 1)], "text\tlabel", "\t"))
    assert init(project, "a.tsv").labels() == sorted(MOODS)


def test_quotes_may_be_text(project):
    rows = [(f'"{text}', mood) for text, mood in MOODS]
    assert init(project, project.write("a.csv", table(rows)), "--quote", "none").labels() == sorted(
        rows
    )


def test_rows_may_be_as_python_prints_them(project):
    project.write("a.txt", "".join(f"{tagged(*trip)}\n" for trip in TRIPS))
    project.write("b.txt", "".join(f"{ {'text': t, 'label': x} }\n" for t, x in MOODS))
    assert init(project, "a.txt").spans() == sorted(TRIPS)
    assert init(project, "b.txt").labels() == sorted(MOODS)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"columns": COLUMNS | {"label": "votes[0].nam"}},
            "has the key 'nam', .* Did you mean 'name'",
        ),
        ({"columns": COLUMNS | {"label": "votes[5].name"}}, r"anything at votes\[5\]\.name"),
        ({"columns": COLUMNS | {"label": "votes[?nam].name"}}, "has the key 'nam'"),
        ({"where": "note.byy != 'writer 1'"}, "has the key 'byy'"),
        ({"where": "state == 'Done'"}, "No row of a.jsonl meets 'where'"),
        ({"where": "stat == 'done'"}, "the key 'stat'.* Did you mean 'state'"),
        ({"where": "state == done"}, "the key 'done'.*single quotes"),
        ({"where": "state = 'done'"}, "no JMESPath expression"),
        ({"rows": "posts[]"}, r"finds no list at posts\[\]"),
        ({"delimiter": ";;"}, "not one character"),
    ],
)
def test_a_mistyped_declaration_is_named(project, keys, message):
    own = {"kind": "classification", "language": "en", "columns": COLUMNS} | keys
    with pytest.raises(InputError, match=message):
        project.labelled(write(project, "a.jsonl"), **own)


def test_a_label_that_was_imported_into_label_studio_is_not_an_annotation(project):
    def task(text, *moods):
        result = [{"from_name": "label", "value": {"choices": [mood]}} for mood in moods]
        return {"data": {"text": text, "label": "stale"}, "annotations": [{"result": result}]}

    project.write("a.json", json.dumps([task("It rained"), *(task(*row) for row in MOODS)]))
    assert init(project, "a.json").labels() == sorted(MOODS)
