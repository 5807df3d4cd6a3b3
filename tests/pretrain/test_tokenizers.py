import json
import random
import shutil
import unicodedata

import pytest
import transformers

from encoderlab.errors import InputError
from encoderlab.pipeline.stages.pretrained.publishing import PublishTokenizer
from support import require, sentences


def published(name):
    try:
        return transformers.AutoTokenizer.from_pretrained(name)
    except OSError:
        require(False, f"the tokenizer of {name} cannot be downloaded")


def build(project, **entry):
    project.write("corpus.txt", "\n".join(sentences(100)))
    if "entries" in entry:
        entry["corpora"] = "c"
    project.set(corpora={"c": {"files": "corpus.txt"}}, tokenizers={"k": entry})
    folder = project.build(project.planner().pretrained(PublishTokenizer, "k")).folder
    report = json.loads((folder / "report.json").read_bytes())
    return transformers.AutoTokenizer.from_pretrained(folder), report


def assert_any_text_decodes_to_itself(tokenizer):
    rng = random.Random(0)
    pieces = [*"a \n\t.,'西😂\u200b\x00", " n't", "Hà Nội", unicodedata.normalize("NFD", "đẹp")]
    for _ in range(100):
        text = "".join(rng.choices(pieces, k=12))
        assert tokenizer.decode(tokenizer.encode(text, add_special_tokens=False)) == text


@pytest.mark.slow
def test_gpt2_gains_a_mask_and_entries_and_keeps_its_ids(project):
    old = published("openai-community/gpt2")
    new, report = build(project, base="openai-community/gpt2", special="<mask>", entries=30)
    assert (new.mask_token, new.mask_token_id, len(new)) == ("<mask>", 50_257, 50_258 + 30)
    assert old.get_vocab().items() <= new.get_vocab().items()
    english = "The room was clean, and it's near the sea.<|endoftext|>"
    assert new.encode(english) == old.encode(english)
    assert report["after"]["tokens_per_word"] < report["before"]["tokens_per_word"] / 2
    text = sentences(100)[19]
    assert len(new.encode(text)) < len(old.encode(text)) / 2
    assert_any_text_decodes_to_itself(new)


@pytest.mark.slow
def test_a_special_token_alone_needs_no_corpus(project):
    published("openai-community/gpt2")
    new, report = build(project, base="openai-community/gpt2", special="<mask>")
    assert new.encode("a <mask>") == [64, 50_257]
    assert (report["before"]["entries"], report["after"]["entries"]) == (50_257, 50_258)


def test_a_wordpiece_tokenizer_gains_the_words_that_it_did_not_know(project, tiny_bert):
    old = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    new, _ = build(project, base=str(tiny_bert), entries=100)
    assert (old.tokenize("phở ngon"), new.tokenize("phở ngon")) == (["[UNK]"] * 2, ["phở", "ngon"])
    assert dict(new("西湖", "故宫")) == dict(old("西湖", "故宫"))


def test_a_base_may_have_only_a_list_of_its_entries(project, tiny_bert):
    old = transformers.AutoTokenizer.from_pretrained(tiny_bert).get_vocab()
    shutil.copytree(tiny_bert, "bert", ignore=shutil.ignore_patterns("tokenizer*"))
    project.write("bert/vocab.txt", "\n".join(sorted(old, key=old.get)))
    new, _ = build(project, base="bert", entries=100)
    tokens = new.convert_ids_to_tokens(new.encode("西湖 ngon"))
    assert tokens == ["[CLS]", "西", "湖", "ngon", "[SEP]"]
    assert old.items() <= new.get_vocab().items()


def test_a_unigram_tokenizer_gains_whole_words(project):
    vocabulary = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    vocabulary += [(letter, -5.0) for letter in "▁nog"]
    transformers.XLMRobertaTokenizer(vocab=vocabulary).save_pretrained("unigram")
    new, _ = build(project, base="unigram", entries=100)
    assert new.tokenize("ngon gon") == ["▁ngon", "▁", "g", "o", "n"]


def test_a_byte_level_bpe_from_nothing(project):
    new, report = build(project, entries=40)
    assert (new.bos_token_id, new.pad_token_id, new.eos_token_id) == (0, 1, 2)
    assert (len(new), report["before"]) == (5 + 256 + 40, None)
    assert new.encode("<mask>") == [0, new.mask_token_id, 2]
    assert_any_text_decodes_to_itself(new)


def test_an_entry_that_starts_from_itself_is_refused(project):
    with pytest.raises(InputError, match="leads back to this entry"):
        build(project, base="k", special="<mask>")
