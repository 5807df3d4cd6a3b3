import gzip
import json

import pytest
from gensim.models import KeyedVectors

from encoderlab.errors import InputError
from encoderlab.pipeline.stages.pretrained.publishing import PublishVectors
from support import reviews

SOGOU = """<doc>
<url>http://example.com/?a=1&b=2</url>
<docno>69713306</docno>
<contenttitle>西湖&故宫</contenttitle>
<content>泰山\ue40c𠮷ＣＢＤ，</content>
</doc>
<doc>
<url>http://example.com/</url>
<docno>2</docno>
<contenttitle></contenttitle>
<content></content>
</doc>
"""
LINES = ["西湖&故宫", "泰山", "𠮷CBD，"]
JSONL = "".join(json.dumps({"title": "题", "Text": line}) + "\n\n" for line in LINES)


def learn(project, name, content, **corpus):
    project.write(name, content)
    entry = {"corpora": ["c"], "language": "zh", "min_count": 1, "dimensions": 8}
    project.set(corpora={"c": {"files": name, **corpus}}, vectors={"v": entry})
    job = project.build(project.planner().pretrained(PublishVectors, "v"))
    return KeyedVectors.load_word2vec_format(job.output, binary=True)


@pytest.mark.parametrize(
    ("name", "content", "corpus"),
    [
        ("a [1].txt", "\ufeff" + "\r\n".join(LINES), {}),
        ("a.jsonl", JSONL, {}),
        ("a.jsonl.gz", gzip.compress(JSONL.encode()), {}),
        ("a.dat", SOGOU.encode("gb18030"), {"format": "sogou"}),
    ],
    ids=["text", "jsonl", "gzip", "sogou"],
)
@pytest.mark.slow
def test_each_format_gives_the_same_words(project, name, content, corpus):
    vectors = learn(project, name, content, **corpus)
    assert set(vectors.index_to_key) == {"西湖", "&", "故宫", "泰山", "𠮷", "CBD", "，"}
    assert vectors.vector_size == 8


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            '{"text": "好"}\n{"body": "好"}',
            "a.jsonl, line 2: no column 'text'; it has body",
        ),
        ("a.jsonl", '{"text": "好"}\n\n{', "a.jsonl, line 3: not valid JSON"),
        (
            "a.dat",
            SOGOU.encode("gb18030"),
            "a.dat, line 4: this is not text in UTF-8.*format: sogou",
        ),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-20], "a.jsonl.gz cannot be unpacked"),
        ("a.txt", "\n", "has no text"),
    ],
    ids=["column", "json", "encoding", "cut", "empty"],
)
def test_bad_corpora(project, name, content, message):
    with pytest.raises(InputError, match=message):
        learn(project, name, content)
    assert not list(project.folder.rglob("vectors.bin"))


@pytest.mark.slow
def test_task_vectors_see_only_training_text_and_are_the_same_in_every_process(project):
    # More words than gensim gives one worker at a time.
    project.write("train.jsonl", reviews(3000))
    project.write("held.jsonl", [{"text": "长城，" * 9, "target": "长城"}])
    project.task(train="train.jsonl", dev="held.jsonl", test="held.jsonl")
    target = "results/vectors/word2vec/t/vectors.bin"
    project.snakemake(target, env={"PYTHONHASHSEED": "1"})
    first = (project.folder / target).read_bytes()
    project.build(
        project.job(project.planner().pretrained(PublishVectors, "word2vec/t").needs()[0])
    )
    project.build(project.planner().pretrained(PublishVectors, "word2vec/t"))
    assert (project.folder / target).read_bytes() == first
    vectors = KeyedVectors.load_word2vec_format(target, binary=True)
    assert ("西湖" in vectors, "长城" in vectors, vectors.vector_size) == (True, False, 400)
