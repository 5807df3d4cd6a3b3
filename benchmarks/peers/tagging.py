"""Run flair's tagger over a frozen encoder: `tagging.py grid|predict best|defaults ENCODER`.

It works in a folder with prepared splits, and prints its figures as the last line.
"""

import json
import logging
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from flair.data import Corpus, Sentence
from flair.embeddings import TransformerWordEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer
from flair.trainers.plugins import LinearSchedulerPlugin
from torch.utils.data import Sampler

from hardware import has_bf16

EPOCHS, BATCH, RATE, RATES = 20, 64, 3e-3, 3


class ByLength(Sampler[int]):
    """This sampler shuffles whole sorted batches. flair's ChunkSampler fails with this torch."""

    def set_dataset(self, sentences: list[Sentence]) -> None:
        self.size = len(sentences)

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[int]:
        for batch in torch.randperm(self.size // BATCH).tolist():
            yield from range(batch * BATCH, (batch + 1) * BATCH)
        yield from range(self.size // BATCH * BATCH, self.size)


def read(path: Path) -> list[Sentence]:
    """Read a split as sentences with one token for each character."""
    sentences = []
    for row in map(json.loads, path.read_bytes().splitlines()):
        kept = [at for at, character in enumerate(row["text"]) if character.strip()]
        sentence = Sentence([row["text"][at] for at in kept])
        for span in row["spans"] if len(sentence) == len(kept) else []:
            first, last = kept.index(span["start"]), kept.index(span["end"] - 1)
            sentence[first : last + 1].add_label("target", span["label"])
        sentences.append(sentence)
    return sentences


def grid(best: bool, encoder: str) -> dict[str, float]:
    """Train at one learning rate. The others would reuse its embeddings and take as long."""
    splits = [sorted(read(Path(f"{name}.jsonl")), key=len) for name in ("train", "dev", "test")]
    embeddings = TransformerWordEmbeddings(encoder, fine_tune=False, allow_long_sentences=True)
    with torch.autocast("cpu", enabled=best and has_bf16()):
        for split in splits:
            for start in range(0, len(split), 32):
                embeddings.embed(split[start : start + 32])
    corpus = Corpus(*splits)
    tagger = SequenceTagger(
        embeddings,
        corpus.make_label_dictionary("target"),
        "target",
        hidden_size=128,
        tag_format="BIO",
        reproject_embeddings=False,
        dropout=0.3,
        word_dropout=0,
        locked_dropout=0,
    )
    started = time.monotonic()
    result = ModelTrainer(tagger, corpus).train_custom(
        "flair",
        learning_rate=RATE,
        mini_batch_size=BATCH,
        max_epochs=EPOCHS,
        optimizer=torch.optim.AdamW,
        plugins=[LinearSchedulerPlugin(warmup_fraction=0.05)],
        use_final_model_for_eval=True,  # keeping the best would write the encoder again and again
        save_final_model=False,
        embeddings_storage_mode="cpu",
        use_amp=best and has_bf16(),
        sampler=ByLength() if best else None,
        shuffle=not best,
    )
    more = (RATES - 1) * (time.monotonic() - started)
    tagger.save("flair/model.pt")
    return {"score": 100 * result["test_score"], "seconds_not_run": more}


def predict(best: bool, model: str) -> dict[str, float]:
    tagger, sentences = SequenceTagger.load(model), read(Path("test.jsonl"))
    with torch.autocast("cpu", enabled=best and has_bf16()):
        tagger.predict(sentences, label_name="found")
    gold, found = (
        {
            (at, span[0].idx, span[-1].idx)
            for at, s in enumerate(sentences)
            for span in s.get_spans(name)
        }
        for name in ("target", "found")
    )
    return {"score": 200 * len(gold & found) / max(1, len(gold) + len(found))}


if __name__ == "__main__":
    logging.getLogger("flair").setLevel(logging.WARNING)
    torch.manual_seed(0)
    work, settings, source = sys.argv[1:]
    print(json.dumps({"grid": grid, "predict": predict}[work](settings == "best", source)))
