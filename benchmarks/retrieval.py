"""These workloads search SciFact with MiniLM, as it is and tuned, from text to nDCG."""

import json
from functools import cached_property
from pathlib import Path

from encoderlab.baselines.bm25 import TermIndex
from encoderlab.config import suites
from encoderlab.downloads import hub_models
from encoderlab.retrieval import reading
from encoderlab.retrieval.triples import Triples
from encoderlab.text.examples import Example
from works import Sizes, Work, peer, pipeline, spread

SUITE = suites.entries({"suites": "retrieval"})


class Search(Work):
    name, peer, unit, metric = "search", "sentence-transformers", "documents", "nDCG@10"
    sizes = Sizes(64, 5183, 5183)
    model, splits = "minilm-zero-shot", ("test",)

    @cached_property
    def _encoder(self) -> str:
        return str(hub_models.folder_of(hub_models.obtain(SUITE["models"][self.model]["encoder"])))

    def ours(self, folder: Path, size: int) -> list[str]:
        """Write a share of the queries, their documents, and others up to the size."""
        given, wanted = self.shelf.splits("scifact"), set()
        for split in self.splits:
            rows = spread(given[split], max(2, len(given[split]) * size // self.sizes.whole))
            (folder / f"{split}.jsonl").write_bytes(rows)
            lines = ["query\tcorpus-id"]
            for example in Example.read_all(folder / f"{split}.jsonl"):
                lines += [f"{example.text}\t{key}" for key in example.documents]
                wanted.update(example.documents)
            (folder / f"{split}.tsv").write_text("\n".join(lines), encoding="utf-8")
        rows = (
            self.shelf.build("results/data/scifact/documents.jsonl").read_bytes().splitlines(True)
        )
        first = sorted(rows, key=lambda row: json.loads(row)["id"] not in wanted)
        (folder / "documents.jsonl").write_bytes(b"".join(first[:size]))
        task = {
            "kind": "retrieval",
            "language": "en",
            "documents": "documents.jsonl",
            "quote": "none",
        }
        return pipeline(
            folder,
            "results/tables/x.csv",
            tasks={"t": task | {split: f"{split}.tsv" for split in self.splits}},
            models={"m": SUITE["models"][self.model] | {"encoder": self._encoder}},
            recipes=SUITE["recipes"],
            tables={"x": {"tasks": "t", "models": "m", "seq_lens": 254}},
        )

    def theirs(self, settings: str) -> list[str]:
        return peer("runtimes", "searching.py", settings, self._encoder)


class TuneSearch(Search):
    """The peer gets our mined negatives, outside its time."""

    name, model, splits = "tune-search", "minilm-contrastive", ("train", "dev", "test")

    def ours(self, folder: Path, size: int) -> list[str]:
        command = super().ours(folder, size)
        documents = reading.given_collection(folder / "documents.jsonl", {}, "en")
        train = Example.read_all(folder / "train.jsonl")
        triples = Triples.of(train, documents, lambda texts: TermIndex.of(texts, "en"))
        (folder / "triples.json").write_text(json.dumps(triples._asdict()))
        return command

    def theirs(self, settings: str) -> list[str]:
        return [*super().theirs(settings), json.dumps(SUITE["recipes"]["contrastive"])]
