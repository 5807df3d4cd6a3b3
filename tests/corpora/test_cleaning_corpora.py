"""Corpora are read in any format, and cleaned alike in any number of shards."""

import gzip
import random
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from backports import zstd

from encoderlab.corpora import duplicates
from encoderlab.errors import InputError
from encoderlab.pipeline.planning.pretraining import corpora
from planted_corpora import JUNK, junk, planted
from support import articles, cleaned, cli, reviews, workbook

TEXTS = articles(12)
FRAME = pd.DataFrame({"url": "https://a.example/x", "Body": TEXTS})


def zipped(content):
    with zipfile.ZipFile("made.zip", "w") as archive:
        archive.writestr("a.csv", content)
    return Path("made.zip").read_bytes()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", FRAME.to_csv(index=False)),
        ("a.csv", "Pages of May\r\n\r\n" + FRAME.to_csv(index=False, sep=";")),
        ("a.txt", FRAME.to_csv(index=False, sep="\t")),
        ("a.csv.gz", gzip.compress(FRAME.to_csv().encode("utf-8-sig"))),
        ("a.jsonl.zst", zstd.compress(FRAME.to_json(orient="records", lines=True).encode())),
        ("a.parquet", FRAME.to_parquet()),
        ("a.json", FRAME.to_json(orient="records", indent=1)),
        ("a.jsonl", FRAME.to_dict("records")),
        ("a.xlsx", workbook({"a": [list(FRAME), *FRAME.to_numpy().tolist()]})),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_each_format_gives_the_column_alone(project, name, content):
    project.write(name, content)
    assert cleaned(project, files=name, column="body", clean=False) == (TEXTS, {"kept": 12})


def test_json_without_a_suffix_is_not_taken_for_text(project):
    project.write("part-00000", [{"text": text} for text in TEXTS])
    with pytest.raises(InputError, match="format: jsonl"):
        cleaned(project, files="part-00000", clean=False)
    assert cleaned(project, format="jsonl", clean=False)[0] == TEXTS


def test_a_chinese_review_needs_no_full_stop(project):
    review = "，".join(row["text"].replace("。", "") for row in reviews(12))
    project.write("a.txt", review)
    assert cleaned(project, files="a.txt", language="zh")[0] == [review]


@pytest.mark.parametrize("learner", ["tokenizers", "encoders"])
def test_nothing_learns_from_a_corpus_without_text(project, declare, learner):
    project.write("none.txt", "Too short.")
    project.set(corpora={"none": {"files": "none.txt", "clean": True, "language": "und"}})
    project.set(**{learner: {"k" if learner == "tokenizers" else "e": {"corpora": ["c", "none"]}}})
    with pytest.raises(InputError, match=r"'none' has no text. Its audit.html"):
        project.build(declare())


def test_a_file_in_a_zip_is_read(project):
    project.write("c.zip", zipped(FRAME.to_csv()))
    assert cleaned(project, files="c.zip/a.csv", column="body", clean=False)[0] == TEXTS


def test_every_row_is_counted_and_its_text_stays_text_on_the_page(project):
    markup = "<script>alert(1)</script>" * 5
    rows = [{"text": text, "site": "a"} for text in [*TEXTS, TEXTS[0].upper(), "", markup, [7]]]
    project.write("a.jsonl", [*rows, {"text": articles(1, 9)[0], "site": "b"}])
    keys = {"files": "a.jsonl", "language": "vi", "where": "site == 'a'"}
    with pytest.raises(InputError, match=r"a.jsonl, line 16.*allow: bad-rows"):
        cleaned(project, **keys)
    removed = dict.fromkeys(["duplicate", "empty", "markup", "bad_row", "not_selected"], 1)
    assert cleaned(project, allow="bad-rows") == (TEXTS, removed | {"kept": 12})
    page = Path("results/corpora/c/audit.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page


@pytest.mark.parametrize("kind", JUNK)
def test_each_kind_of_junk_is_removed(project, kind):
    rng = random.Random(0)
    project.write("a.jsonl", [{"text": x} for x in [*TEXTS, *(junk(kind, x, rng) for x in TEXTS)]])
    assert cleaned(project, files="a.jsonl", language="vi")[0] == TEXTS


def test_shards_and_buckets_change_nothing(project, monkeypatch):
    good = articles(150, sentences=10)
    rows = [{"text": text} for _, text in planted(good, 60)]
    project.write("one.jsonl", rows)
    whole = cleaned(project, files="one.jsonl", language="vi")
    assert whole[0][:150] == good
    assert len(whole[0]) <= 152
    for part in range(3):
        project.write(f"parts/{part}.jsonl", rows[part * 100 :][:100])
    monkeypatch.setattr(corpora, "SHARD_BYTES", 30_000)
    monkeypatch.setattr(duplicates, "SIGNATURES_AT_ONCE", 7)
    monkeypatch.setattr(duplicates, "BUCKETS", 4)
    monkeypatch.setattr(duplicates, "KEYS_PER_BUCKET", 300)
    assert cleaned(project, files="parts/*") == whole
    assert len(list(Path("results/corpora/c").glob("*.gz"))) > 6


def test_thai_is_deduplicated_without_spaces(project):
    rng, letters = random.Random(0), [chr(code) for code in range(0xE01, 0xE2F)]
    texts = ["".join(rng.choices(letters, k=400)) for _ in range(9)]
    project.write("a.txt", "\n".join([*texts, *(f"กข{x[:200]}ค{x[201:]}" for x in texts)]))
    kept, steps = cleaned(project, files="a.txt", language="und")
    assert (kept, steps["near_duplicate"]) == (texts, 9)


def test_a_language_that_the_filter_lacks_is_refused(project):
    project.write("a.txt", TEXTS[0])
    with pytest.raises(InputError, match=r"corpora.c: .* know 'vie'.*language: und"):
        cleaned(project, files="a.txt", language="vie")


@pytest.mark.slow
def test_pruning_leaves_a_cleaned_corpus_finished_and_it_can_still_change(project):
    project.write("a.txt", "\n".join([*TEXTS, *TEXTS]))
    cleaned(project, files="a.txt", language="vi")
    cli("prune")
    assert not list(Path("results/work").rglob("*.parquet"))
    assert not project.pending("results/corpora/c/audit.html")
    assert cleaned(project, min_words=61) == ([], {"short": 24})
