"""Metrics, exact search, BM25 and TREC's formats agree with independent computations."""

import json
import math
import random
import tracemalloc

import numpy as np
import pytest

from encoderlab import kinds
from encoderlab.baselines.bm25 import TermIndex, term_splitter
from encoderlab.errors import InputError
from encoderlab.io.data_file import DataFile
from encoderlab.retrieval import search, trec
from encoderlab.text.examples import Answer, Example
from support import cli

KIND = kinds.get("retrieval")


def drawn(seed, count=30):
    """Graded judgements, and rankings with many ties, of which some are empty or very long."""
    draw, ids = random.Random(seed), [f"d {number}" for number in range(150)]
    gold = [
        Example(
            id=f"q {at}",
            text="",
            documents={x: draw.randint(0, 3) for x in draw.sample(ids[1:], 20)} | {ids[0]: 1},
        )
        for at in range(count)
    ]
    lengths = (draw.choice([0, 5, 60, 140]) for _ in gold)
    found = ({x: draw.randint(-3, 9) / 4 for x in draw.sample(ids, size)} for size in lengths)
    return gold, [Answer(documents=scores) for scores in found]


def by_hand(judged, scores):
    grades = [judged.get(x, 0) for x in sorted(scores, key=lambda x: (scores[x], x), reverse=True)]

    def gain(own):
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(own[:10]))

    return (
        gain(grades) / gain(sorted(judged.values(), reverse=True)),
        next((1 / rank for rank, grade in enumerate(grades[:10], 1) if grade), 0),
        sum(map(bool, grades[:100])) / sum(map(bool, judged.values())),
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_metrics_follow_their_definitions_also_without_texts_and_through_files(project, seed):
    gold, found = drawn(seed)
    each = [by_hand(x.documents, y.documents) for x, y in zip(gold, found, strict=True)]
    wanted = pytest.approx(100 * np.mean(each, axis=0))
    assert list(KIND.score(gold, found).values()) == wanted
    coded, [ranks], _ = KIND.without_texts(gold, [found], [])
    assert list(KIND.score(coded, ranks).values()) == wanted
    assert all(key.isdigit() for answer in [*coded, *ranks] for key in answer.documents)
    project.write("qrels", "\n".join(trec.qrels_lines(gold)))
    project.write("run.trec", "\n".join(trec.run_lines(gold, found)))
    rows = map(json.loads, cli("score", "qrels", "run.trec", "--json").splitlines())
    assert [row["value"] for row in rows] == pytest.approx(100 * np.mean(each, axis=0), abs=1e-3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q Q0 e 2 high x", "line 2: .* is no line of a TREC run"),
        ("q Q0 e 2 nan x", "line 2: .* is no line of a TREC run"),
        ("q e 0.5", "line 2: .* is no line of a TREC run"),
        ("q Q0 d 2 0.5 x", "line 2: the query 'q' has the document 'd' twice"),
    ],
)
def test_a_bad_line_of_a_run_is_named(project, line, message):
    file = DataFile(project.write("run.trec", f"q Q0 d 1 0.9 x\n{line}\n"))
    with pytest.raises(InputError, match=message):
        trec.read_run(file, [Example(id="q", text="", documents={"d": 1})])


def test_a_run_with_other_ids_is_refused_and_not_scored_as_zero(project):
    file = DataFile(project.write("run.trec", "q Q0 d 1 0.9 x\n"))
    with pytest.raises(InputError, match="ranks nothing for any of the 1 queries"):
        trec.read_run(file, [Example(id="other", text="", documents={"d": 1})])
    with pytest.raises(InputError, match="names none of the judged documents"):
        trec.read_run(file, [Example(id="q", text="", documents={"other": 1})])


def shards(folder, vectors, borders):
    paths = [folder / f"{at}.npy" for at in range(len(borders) + 1)]
    for path, part in zip(paths, np.split(vectors, borders), strict=True):
        search.Shard.written(None, np.array_split(part, 3), part.shape).save(path)
    return list(map(search.Shard.at, paths))


@pytest.mark.parametrize("seed", range(8))
def test_a_search_in_blocks_finds_what_one_sort_finds(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(search, "VALUES_PER_BLOCK", 200)
    draw = np.random.default_rng(seed)
    count, depth = draw.choice([3, 40, 500]), draw.choice([1, 10])
    # Small whole numbers give exact products, and many ties.
    documents, queries = (draw.integers(-2, 3, (n, 6)).astype("f4") for n in (count, 9))
    paths = shards(tmp_path, documents, np.sort(draw.integers(0, count, 3)))
    rows, scores = search.best(queries, paths, depth)
    whole = queries @ documents.T
    assert (np.sort(rows) == np.sort(np.argsort(-whole, kind="stable")[:, :depth])).all()
    assert (scores == np.take_along_axis(whole, rows, 1)).all()


def test_a_search_needs_no_more_memory_for_more_documents(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "VALUES_PER_BLOCK", 50_000)
    draw, peaks = np.random.default_rng(0), []
    for count in (5000, 50_000):
        paths = shards(tmp_path, draw.standard_normal((count, 8), "f4"), [])
        tracemalloc.start()
        search.best(draw.standard_normal((50, 8), "f4"), paths, 100)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_bm25_has_lucenes_formula_and_lists_no_document_without_a_shared_term():
    texts = ["The cats were running", "a cat", "dogs run far and wide today", "of the"]
    terms = [["cat", "were", "run"], ["cat"], ["dog", "run", "far", "wide", "today"], [""]]
    mean = np.mean(list(map(len, terms)))
    idf = math.log(1 + (4 - 2 + 0.5) / (2 + 0.5))
    wanted = [
        sum(idf / (1 + 1.5 * (0.25 + 0.75 * len(own) / mean)) for x in ("cat", "run") if x in own)
        for own in terms
    ]
    index = TermIndex.of(texts, "en")
    places, scores = index.best("Cat runs", 10)
    assert places.tolist() == [0, 1, 2]
    assert scores == pytest.approx(wanted[:3])
    assert [len(index.best(query, 10)[0]) for query in ("the", "", "zebra")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("de", "Die Häuser", ["die", "haus"]),
        ("vi", "Nhà ở Huế", ["nhà", "ở", "huế"]),
        ("zh", "我爱北京，WiFi", ["我", "爱", "北京", "wifi"]),
        ("ja", "東京都 の JR", ["東京", "京都", "の", "jr"]),
        ("bn", "বাংলা ভাষা", ["বাংলা", "ভাষা"]),
    ],
)
def test_each_language_gets_its_own_terms(language, text, terms):
    assert term_splitter(language)(text) == terms


@pytest.mark.parametrize(
    ("line", "encoding"),
    [("q 0 d 1 2.5 mine\rq 0 e 2 1 mine", "utf-8"), ("q\tQ0\td\t1\t2\t7\r", "utf-16")],
)
def test_score_recognises_a_run_as_others_write_it(project, line, encoding):
    project.write("qrels", "q 4.5 d 1\nother 1 d 1\n")
    project.write("run", f"{line}\n", encoding)
    assert json.loads(cli("score", "qrels", "run", "--json").splitlines()[0])["value"] == 50
    with pytest.raises(InputError, match="Name the judgements first"):
        cli("score", "run", "qrels")
