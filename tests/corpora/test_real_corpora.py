"""Cleaning and searching on Wikipedia, with planted faults."""

import gzip
import json
import os
import random
import unicodedata
from collections import Counter
from pathlib import Path

import pytest

from encoderlab.corpora import contamination
from encoderlab.corpora.sightings import seen_rows
from encoderlab.text.examples import Input
from planted_corpora import JUNK, planted, units
from support import cleaned

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("language", ["vi", "zh"])]


@pytest.fixture
def articles(language):
    path = Path(os.environ.get("ENCODERLAB_TEST_DATA", ""), f"corpus/{language}wiki.jsonl.gz")
    if not path.is_file():
        pytest.skip(f"ENCODERLAB_TEST_DATA has no corpus/{path.name}")
    return [json.loads(line)["text"] for line in gzip.decompress(path.read_bytes()).splitlines()]


def test_cleaning_removes_the_faults_and_keeps_the_articles(project, articles, language):
    rows = planted(articles, 600)
    project.write("crawl.jsonl", [{"text": text} for _, text in rows])
    kept = Counter(cleaned(project, files="crawl.jsonl", language=language)[0])
    total, removed = Counter(), Counter()
    for kind, text in rows:
        group, text = "junk" if kind in JUNK else kind, unicodedata.normalize("NFC", text.strip())
        total[group] += 1
        removed[group] += kept[text] <= 0
        kept[text] -= 1
    print(
        f"\n{language}wiki: removed", {kind: f"{removed[kind]} of {total[kind]}" for kind in total}
    )
    assert removed["good"] < 0.05 * total["good"]
    assert all(removed[kind] >= 0.95 * total[kind] for kind in ("near", "exact", "junk"))


def test_every_text_of_thirteen_words_is_found_in_any_case_and_spacing(project, articles):
    rng, searched, others = random.Random(0), articles[:500], articles[500:]

    def excerpt(article):
        words, gap = units(article)
        counted = [at for at, word in enumerate(words) if is_word(word, gap)]
        length = rng.choice([13, 13, 14, 20, 26, 60])
        first = rng.randrange(len(counted) - length)
        own = words[counted[first] : counted[first + length - 1] + 1]
        text = rng.choice([gap, "  ", "\n", "\u3000"]).join(own)
        return Input(text=rng.choice([str.upper, str.lower, str.title, str])(text))

    def is_word(word, gap):
        return any(map(str.isalpha, word)) if gap else "\u4e00" <= word <= "\u9fff"

    def excerpts(texts):
        long = [
            x for x in texts if sum(is_word(w, gap) for own, gap in [units(x)] for w in own) > 100
        ]
        return [excerpt(text) for text in rng.sample(long, 150)]

    splits = {"inside": excerpts(searched), "outside": excerpts(others)}
    contamination.search(searched, splits).write(path := Path("found.json"))
    found = seen_rows([path])
    assert len(found["inside"].rows) == 150
    assert len(found["outside"].rows) < 8  # Articles share some set phrases.
