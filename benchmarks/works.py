"""Each workload writes a slice of real data into a folder, and gives the commands to time."""

import csv
import gzip
import json
import subprocess
import sys
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import transformers
import yaml

from encoderlab import kinds
from encoderlab.corpora.audit import KEPT, CorpusAudit
from encoderlab.downloads import hub_models
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.home import HOME
from encoderlab.pipeline import job_store
from encoderlab.pipeline.stages.pretrained.pretraining import TrainTokenizer
from encoderlab.text.examples import Answer, Example, Span

FOLDER = Path("results/benchmarks").absolute()
ENCODERLAB = [sys.executable, "-c", "from encoderlab.cli.main import main; main()"]
SPLITS = ("train", "dev", "test")
MODELS = yaml.safe_load((HOME / "config.yaml").read_bytes())["models"]
TOKENIZER = {"corpora": "viwiki", "entries": 20_481 - 261}


class Sizes(NamedTuple):
    """The time for the whole size is extrapolated from the two smaller ones, which are run."""

    least: int
    part: int
    whole: int


class Shelf(NamedTuple):
    """The shelf prepares the real data and encoders once, outside any timing."""

    mirror: str

    def build(self, target: str) -> Path:
        config = {"mirror": self.mirror, "tokenizers": {"bench": TOKENIZER}}
        (FOLDER / "shelf.yaml").write_text(yaml.safe_dump(config | {"suites": "retrieval"}))
        if not (FOLDER / target).exists():
            command = [*ENCODERLAB, "run", target, "--configfile", "shelf.yaml", "--quiet"]
            subprocess.run(command, cwd=FOLDER, check=True)
        return FOLDER / target

    def splits(self, task: str) -> dict[str, list[bytes]]:
        paths = {split: self.build(f"results/data/{task}/{split}.jsonl") for split in SPLITS}
        return {split: path.read_bytes().splitlines(True) for split, path in paths.items()}

    def encoder(self, model: str) -> str:
        name, revision = MODELS[model]["encoder"].split("@")
        patterns = ["*.json", "*.txt", "*.model", "model.safetensors"]
        return str(hub_models.snapshot(EncoderFiles(hub=name, revision=revision), patterns))


class Work(ABC):
    name: str
    unit: str
    metric = "test F1"
    peer = "Trainer"

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf

    @property
    @abstractmethod
    def sizes(self) -> Sizes: ...

    @abstractmethod
    def ours(self, folder: Path, size: int) -> list[str]:
        """Write the input, and return our command."""

    @abstractmethod
    def theirs(self, settings: str) -> list[str]: ...

    def score(self, folder: Path) -> float:
        with (folder / "results/tables/x.csv").open(encoding="utf-8") as file:
            return float(next(csv.DictReader(file))["value"])

    def flop(self) -> float | None:
        """Return the FLOP of all matrix products, if their share of the peak is reported."""
        return None


def peer(environment: str, script: str, *arguments: Any) -> list[str]:
    words = [word if isinstance(word, str) else json.dumps(word) for word in arguments]
    python, folder = HOME / f".venv-{environment}/bin/python", HOME / "benchmarks/peers"
    return [str(python), str(folder / script), *words]


def pipeline(folder: Path, target: str, **config: Any) -> list[str]:
    (folder / "bench.yaml").write_text(yaml.safe_dump(config))
    return [*ENCODERLAB, "run", target, "--configfile", "bench.yaml"]


def spread(rows: list[bytes], count: int) -> bytes:
    count = max(1, min(count, len(rows)))
    return b"".join(rows[at * len(rows) // count] for at in range(count))


class Table(Work):
    """This workload builds a table, from text to scores, through Snakemake."""

    unit = "training examples"
    task: str
    keys: dict[str, str]
    models: dict[str, dict[str, Any]]
    recipe: dict[str, Any]
    seq_len: int
    least: int
    part: int

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self.least, self.part, len(self.shelf.splits(self.task)["train"]))

    def ours(self, folder: Path, size: int) -> list[str]:
        for split, rows in self.shelf.splits(self.task).items():
            (folder / f"{split}.jsonl").write_bytes(
                spread(rows, len(rows) * size // self.sizes.whole)
            )
        table = {"tasks": "t", "models": list(self.models), "seq_lens": self.seq_len, "recipe": "r"}
        return pipeline(
            folder,
            "results/tables/x.csv",
            tasks={"t": self.keys | {split: f"{split}.jsonl" for split in SPLITS}},
            models=self.models,
            recipes={"r": self.recipe},
            tables={"x": table},
        )


class Grid(Table):
    name, peer, task, keys = (
        "frozen-grid",
        "flair",
        "mafengwo-30",
        {"kind": "spans", "language": "zh"},
    )
    models, seq_len, least, part = {"bert-bilstm-crf": {}}, 100, 64, 704
    recipe = {"epochs": 20, "batch_size": 64, "learning_rates": [1e-3, 3e-3, 1e-2]}

    def theirs(self, settings: str) -> list[str]:
        return peer(
            "flair",
            "tagging.py",
            "grid",
            settings,
            self.shelf.encoder("bert-bilstm-crf"),
        )


class TuneEntities(Table):
    name, task, keys = "tune-phoner", "phoner", {"kind": "spans", "language": "vi"}
    models, seq_len, least, part = {"xlmr": {}}, 128, 32, 512
    recipe = {"epochs": 1, "learning_rates": [5e-5]}

    def theirs(self, settings: str) -> list[str]:
        keys = {"encoder": self.shelf.encoder("xlmr"), "rate": 5e-5}
        return peer("trainer", "training.py", "tune", settings, keys)


class TuneSentiment(TuneEntities):
    name, task, keys = "tune-vsfc", "vsfc-sentiment", {"kind": "classification", "language": "vi"}
    part = 1024


class Predict(Work):
    """This workload predicts with the models that the grid has trained."""

    name, peer, unit, sizes = "predict", "flair", "reviews", Sizes(20, 2000, 2000)

    def _trained(self, side: str) -> Path:
        if not (found := sorted(FOLDER.glob(f"{Grid.name}/{side}-*/out.txt"), key=_age)):
            raise SystemExit(f"{self.name} uses the models of {Grid.name}. Run that first.")
        return found[-1].parent

    def ours(self, folder: Path, size: int) -> list[str]:
        (folder / "test.jsonl").write_bytes(spread(self.shelf.splits(Grid.task)["test"], size))
        table = self._trained("encoderlab") / "results/tables/x.csv"
        return [*ENCODERLAB, "predict", str(table), "test.jsonl"]

    def theirs(self, settings: str) -> list[str]:
        model = self._trained("best") / "flair/model.pt"
        return peer("flair", "tagging.py", "predict", settings, str(model))

    def score(self, folder: Path) -> float:
        found = [
            Answer(
                spans=[Span(**{k: s[k] for k in ("start", "end", "label")}) for s in row["spans"]]
            )
            for row in map(json.loads, (folder / "out.txt").read_bytes().splitlines())
        ]
        return kinds.get("spans").score(Example.read_all(folder / "test.jsonl"), found)["f1"]

    def flop(self) -> float:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            self.shelf.encoder("bert-bilstm-crf")
        )
        rows = spread(self.shelf.splits(Grid.task)["test"], self.sizes.whole).splitlines()
        lengths = [len(tokenizer.encode(json.loads(row)["text"])) for row in rows]
        return sum(12 * n * (24 * 768**2 + 4 * 768 * min(n, 102)) for n in lengths)


def _age(path: Path) -> float:
    return path.stat().st_mtime


class PretrainSmall(Work):
    """This workload pretrains for one epoch on Vietnamese Wikipedia, starting from its text."""

    name, unit, metric, least, part = "pretrain-small", "steps", "held-out loss", 2, 50
    shape = {"layers": 4, "width": 256, "heads": 4, "block": 128, "batch_size": 32}
    rate = 1e-3

    @cached_property
    def _tokenizer(self) -> str:
        return str(self.shelf.build("results/tokenizers/bench/tokenizer.json").parent)

    @cached_property
    def _lines(self) -> list[tuple[str, int]]:
        """Return each line of the corpus with its number of tokens."""
        tokenizer = transformers.AutoTokenizer.from_pretrained(self._tokenizer)
        [path] = (FOLDER / job_store.JOBS / TrainTokenizer.RULE).glob("bench-*.json")
        passages = TrainTokenizer.read(path).text.passages()
        lines = [line.strip() for text in passages for line in text.splitlines() if line.strip()]
        counts = (
            len(row) - 1
            for start in range(0, len(lines), 5000)
            for row in tokenizer(lines[start : start + 5000])["input_ids"]
        )
        return list(zip(lines, counts, strict=True))

    @property
    def _step(self) -> float:
        """Return the tokens of the corpus that a step takes, with its share of those held out."""
        return (self.shape["block"] - 2) * self.shape["batch_size"] / 0.98

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self.least, self.part, int(sum(n for _, n in self._lines) / self._step))

    def _keys(self) -> dict[str, Any]:
        return self.shape | {"tokenizer": self._tokenizer, "learning_rate": self.rate}

    def ours(self, folder: Path, size: int) -> list[str]:
        wanted = size * self._step + 1.5 * self.shape["block"]
        with (folder / "corpus.txt").open("w", encoding="utf-8") as file:
            for line, tokens in self._lines:
                if tokens <= wanted:
                    wanted -= tokens
                    file.write(line + "\n")
        return pipeline(
            folder,
            "results/encoders/e/report.json",
            corpora={"c": {"files": "corpus.txt"}},
            encoders={"e": self._keys() | {"corpora": "c", "attention": "random"}},
        )

    def theirs(self, settings: str) -> list[str]:
        return peer("trainer", "training.py", "pretrain", settings, self._keys())

    def score(self, folder: Path) -> float:
        report = json.loads((folder / "results/encoders/e/report.json").read_bytes())
        return float(report["held_out_loss"])

    def flop(self) -> float:
        layers, width, _, block, batch = self.shape.values()
        token = layers * (24 * width**2 + 4 * width * block) + 0.15 * 2 * width * (width + 20_481)
        return 3 * token * block * batch * self.sizes.whole


class PretrainBase(PretrainSmall):
    name, least, part, rate = "pretrain-base", 1, 8, 1.5e-4
    shape = {"layers": 12, "width": 768, "heads": 12, "block": 512, "batch_size": 4}


class Clean(Work):
    """This workload filters Vietnamese Wikipedia and removes its duplicates, in four files."""

    name, peer, unit, metric = "clean", "datatrove", "articles", "share kept"

    @cached_property
    def _articles(self) -> list[bytes]:
        paths = sorted(Path(self.shelf.mirror, "viwiki").glob("*.jsonl.gz"))
        return [
            row for path in paths for row in gzip.decompress(path.read_bytes()).splitlines(True)
        ]

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(40, len(self._articles), len(self._articles))

    def ours(self, folder: Path, size: int) -> list[str]:
        (folder / "crawl").mkdir()
        rows = spread(self._articles, size).splitlines(True)
        for part in range(4):
            (folder / f"crawl/{part}.jsonl.gz").write_bytes(gzip.compress(b"".join(rows[part::4])))
        corpus = {"files": "crawl/*.jsonl.gz", "language": "vi", "clean": True}
        return pipeline(folder, "results/corpora/c/audit.html", corpora={"c": corpus})

    def theirs(self, settings: str) -> list[str]:
        return peer("datatrove", "cleaning.py", settings)

    def score(self, folder: Path) -> float:
        audit = CorpusAudit.read(folder / "results/corpora/c/audit.json")
        return 100 * audit.steps[KEPT].passages / audit.total.passages


class MoreReviews(Grid):
    """This workload runs every stage with a small encoder, and is timed against a tenth of it."""

    name, recipe = "ten-times-the-reviews", {"epochs": 1, "batch_size": 64}
    models = {"baseline": {}, "small": {"encoder": "sample-tiny", "frozen": True, "output": "crf"}}
    seq_len, least, part = 64, 1237, 12_370


class MoreText(PretrainSmall):
    name, least, part = "ten-times-the-corpus", 20, 200
    shape = {"layers": 1, "width": 64, "heads": 1, "block": 128, "batch_size": 32}


AGAINST_PEERS = [Grid, Predict, TuneSentiment, TuneEntities, PretrainSmall, PretrainBase, Clean]
AGAINST_ITSELF = [MoreReviews, MoreText]
