"""Gold is checked: offsets, missing labels, Korean particles and Vietnamese tone marks."""

import json
import random

import pytest

import encoderlab
from drafts import MOODS, TRIPS, cautions, init, place, table
from encoderlab.errors import InputError
from support import cli, reviews, strings

COUNTS = {
    "code-points": len,
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "crlf": lambda text: len(text.replace("\r\n", "\n")),
    "utf-16,crlf": lambda text: len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2,
    "utf-8": lambda text: len(text.encode()),
}
PAIRS = {
    "en": TRIPS,
    "zh": [(row["text"] + "好", row["target"]) for row in reviews(40)],
    "ja": [
        (f"{a}{x}{b}", x)
        for a in ("きのう", "ともだちと")
        for x in ("京都", "札幌", "奈良", "パリ")
        for b in ("へ行きました", "を歩いた")
    ],
}


def annotated(pairs, way="code-points", shift=0):
    count = COUNTS[way]
    return [
        {"text": t, "spans": [[count(t[:a]), count(t[:b]) + shift, "LOC"]]}
        for t, x in pairs
        for a, b in [place(t, x)]
    ]


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("way", ["code-points", "utf-16", "crlf", "utf-16,crlf"])
@pytest.mark.parametrize("share", [0.3, 1])
def test_offsets_are_recognised_however_a_tool_counts_them(project, language, way, share):
    rng = random.Random(f"{language} {way}")
    starts = ["🌄 ", "🚆🚆 ", "1\r\n", "🌄 1\r\n2\r\n"]
    pairs = [(rng.choice(starts) * (rng.random() < share) + t, x) for t, x in PAIRS[language]]
    examples = encoderlab.read(project.write("a.jsonl", annotated(pairs, way)), "spans", language)
    assert [(e.text, e.spans[0].of(e.text)) for e in examples] == pairs


@pytest.mark.parametrize("language", ["en", "zh"])
def test_inclusive_ends_and_bytes_are_asked_about(project, language):
    pairs = [("é " + text, name) for text, name in PAIRS[language]]
    for way, rows in {
        "inclusive": annotated(pairs, shift=-1),
        "utf-8": annotated(pairs, "utf-8"),
    }.items():
        project.write("a.jsonl", rows)
        with pytest.raises(InputError, match=f"--offsets, to {way} or to code-points"):
            init(project, "a.jsonl")
        assert init(project, "a.jsonl", "--offsets", way).spans() == sorted(pairs)


def test_offsets_that_nothing_decides_are_refused(project):
    names = ["กขค", "งจฉ", "ชซญ", "ดตถ"]
    project.write("a.jsonl", annotated([(f"🌄นบ{name}ปผฝ", name) for name in names], "utf-16"))
    with pytest.raises(InputError, match="'ขคป' in code-points, and 'กขค' if counted as utf-16"):
        project.labelled("a.jsonl", language="th")
    assert [
        strings(e)[0] for e in project.labelled("a.jsonl", offsets="utf-16", language="th")[0]
    ] == names


def test_a_single_span_in_doubt_is_refused_if_doccano_has_exported_it(project):
    rows = annotated([*PAIRS["zh"], ("😀😀北京天气很好", "北京")], "utf-16")
    export = [{"id": 1, "text": x["text"], "label": x["spans"], "Comments": []} for x in rows]
    project.write("a.jsonl", export)
    with pytest.raises(InputError, match="'天气' in code-points, and '北京' if counted as utf-16"):
        init(project, "a.jsonl")
    assert ("😀😀北京天气很好", "北京") in init(project, "a.jsonl", "--offsets", "utf-16").spans()


def test_spans_that_cut_words_are_trained_on_only_when_asked(project):
    project.write("a.jsonl", annotated([(text.replace(x, f"ex{x}ian"), x) for text, x in TRIPS]))
    with pytest.raises(InputError, match=r"50 of 50 spans cut a word, as 'Lima'.*code-points"):
        project.labelled("a.jsonl", language="en")
    assert len(project.labelled("a.jsonl", language="en", offsets="code-points")[0]) == 50


def test_nested_spans_are_refused_or_counted(project):
    rows = annotated(TRIPS)
    for row in rows[:4]:
        row["spans"].append([0, len(row["text"]), "ALL"])
    with pytest.raises(InputError, match=r"line 1: the spans at .* overlap.*'overlaps: longest'"):
        project.labelled(project.write("a.jsonl", rows).name, language="en")
    assert init(project, "a.jsonl").span_labels() == {"ALL", "LOC"}
    assert '"4 of 54"' in cautions(project, "a")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["yes", "no"] * 10 + ["#N/A", "#VALUE!", "NA", "n/a", "nan"], {"yes", "no"}),
        (["EU", "APAC"] * 10 + ["NA", "#N/A"], {"EU", "APAC", "NA"}),
        (["born in", "NA", "NA"] * 10, {"born in", "NA"}),
        ([-1, 0, 1] * 10, {"-1", "0", "1"}),
        ([-1, 1] * 10, {"-1", "1"}),
        ([-2, 0, 1, 2] * 20 + [-1], {"-2", "-1", "0", "1", "2"}),
        ([0, 1, 2] * 20 + [-1], {"0", "1", "2"}),
    ],
    ids=range(7),
)
def test_marks_of_a_missing_label_are_no_classes(project, labels, classes):
    project.write("a.csv", table((f"row {at}", label) for at, label in enumerate(labels)))
    examples, dropped = project.labelled("a.csv", kind="classification", language="en")
    assert {example["label"] for example in examples} == classes
    assert {row["reason"] for row in dropped} <= {"no_label"}
    names = sorted(set(map(str, labels)))
    assert not project.labelled("a.csv", kind="classification", labels=names)[1]


def test_a_hidden_test_is_no_class_and_init_tests_on_validation(project):
    rows = [{"sentence": text, "label": int(label == "calm")} for text, label in MOODS]
    project.write("train.jsonl", rows[:30])
    project.write("validation.jsonl", rows[30:40])
    project.write("test.jsonl", [row | {"label": -1} for row in rows[40:]])
    found = init(project, "train.jsonl")
    assert (found.task["test"], "dev" in found.task) == ("validation.jsonl", False)
    assert "test.jsonl is left out" in found.said
    project.config = {}
    keys = {"kind": "classification", "language": "en", "columns": {"text": "sentence"}}
    assert project.task(files="*.jsonl", **keys).prepare()[1]["dropped"] == {"no_label": 10}
    with pytest.raises(InputError, match=r"test.jsonl has no row with a label"):
        init(project, "train.jsonl", "--test", "test.jsonl")


def test_a_test_file_that_is_all_o_is_left_out(project):
    for name, tag in {"train": "B-LOC", "dev": "B-LOC", "test": "O"}.items():
        project.write(
            f"{name}.txt",
            "".join(f"{name}{n} O\nin O\nCork {tag}\n\n" for n in range(0, 30_000, 997)),
        )
    assert init(project, "train.txt").task["test"] == "dev.txt"


def test_init_asks_whether_a_rare_minus_one_is_a_class(project):
    project.write(
        "a.csv", table((text, at % 2 if at > 2 else -1) for at, (text, _) in enumerate(MOODS))
    )
    with pytest.raises(InputError, match=r"(?s)--labels=-1,0,1\n.*--labels 0,1"):
        init(project, "a.csv")
    assert init(project, "a.csv", "--labels=0,1").audit["rows_kept"] == 47


KOREAN = [
    (f"{before} {town}{after}", town)
    for before in ("어제", "가족과", "여름마다", "혼자서", "방학에")
    for town in ("대구", "강릉", "울릉도", "KTX")
    for after in ("에서 놀았다", "까지는 멀었다", "입니다", " 사진을 봤다")
]


@pytest.mark.parametrize("column", ["spans", "target"])
def test_a_korean_name_before_a_particle_is_found(project, column):
    rows = annotated(KOREAN) if column == "spans" else [{"text": t, "target": x} for t, x in KOREAN]
    project.write("a.jsonl", rows)
    project.task(files="a.jsonl", language="ko").set(
        tables={"x": {"tasks": "t", "models": "baseline"}}
    )
    assert float(project.table()[0]["value"]) == 100
    assert project.prepare()[1]["rows_kept"] == len(KOREAN)
    assert "대구\tB-" in (project.folder / "results/data/t/train.bio").read_text(encoding="utf-8")
    [answer] = map(
        json.loads, cli("predict", "x", "-", stdin="대구탕과 동대구, 강릉으로").splitlines()
    )
    assert strings(answer) == ["강릉"]


@pytest.mark.slow
def test_a_transformer_tags_a_korean_name_before_a_particle(project, frozen):
    pairs = [(f"{'好' * (n % 5)} {'西湖 ' * (n // 10)}대구에", "대구") for n in range(60)]
    project.study(frozen, {"epochs": 15, "learning_rates": 0.03})
    project.write(
        "reviews.jsonl", annotated([(f"{n * 7919} {t}", x) for n, (t, x) in enumerate(pairs)])
    )
    assert float(project.task(language="ko").table()[0]["value"]) > 80


@pytest.mark.parametrize(
    ("text", "target", "found"),
    [
        ("Về Thanh Hoá ăn nem", "Thanh Hóa", ["Thanh Hoá"]),
        ("Chị Thúy và chị Thuý", "thuý", ["Thúy", "Thuý"]),
        ("KHOẺ quá", "KHỎE", ["KHOẺ"]),
        ("Hoàng ở Hòa Bình, không phải Hóa Bình", "Hoà Bình", ["Hòa Bình"]),
    ],
)
def test_a_vietnamese_target_is_found_wherever_its_tone_mark_stands(project, text, target, found):
    project.write("a.jsonl", [{"text": text, "target": target}])
    [example], _ = project.labelled("a.jsonl", language="vi")
    assert (example["text"], strings(example)) == (text, found)
