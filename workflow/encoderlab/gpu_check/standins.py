"""Checkpoints with random weights at a real size, random texts, and the jobs that train on them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from encoderlab import files
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Layers, Precision, Pretraining, Schedule
from encoderlab.gpu_check.bench import Bench, ModelSize
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.pretraining import Pack, Pretrain
from encoderlab.pipeline.stages.training import Train
from encoderlab.pipeline.stages.training_text import TrainingText
from encoderlab.text.examples import Example, Span

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SEQ_LEN = 126
NAMES = 5  # the first few words are the spans

_FROZEN = {"frozen": True, "context": "bilstm"}


class TrainingPath(NamedTuple):
    encoder: str  # a family of transformers, or one of the other inputs
    kind: str
    layers: dict[str, Any]
    pairs: bool = False


PATHS = {
    "tuned-labels": TrainingPath("bert", "classification", {}, pairs=True),
    "tuned-spans": TrainingPath("bert", "spans", {"output": "crf"}),
    "frozen-crf": TrainingPath("bert", "spans", _FROZEN | {"output": "crf"}),
    "frozen-targets": TrainingPath(
        "bert",
        "spans",
        _FROZEN | {"context": "self-attention", "output": "targets", "lookup": True},
    ),
    "characters": TrainingPath("characters", "aspects", {"context": "cnn-lstm"}),
    "word-vectors": TrainingPath("vectors", "spans", {"context": "bigru"}),
    "sentence-encoder": TrainingPath("sentence-bert", "classification", {}),
    "modernbert": TrainingPath("modernbert", "aspects", {}),
    "decoder": TrainingPath("llama", "spans", {}),
    "t5": TrainingPath("t5", "classification", {}, pairs=True),
}


def tokenizer(size: ModelSize) -> Any:
    words = [*SPECIAL, *(f"w{number}" for number in range(size.entries - len(SPECIAL)))]
    return transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)})


def config(family: str, size: ModelSize, dropout: float) -> Any:
    shape = {"vocab_size": size.entries, "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    shape |= {"num_hidden_layers": size.layers, "num_attention_heads": size.heads}
    shape |= {"hidden_size": size.width}
    inner = {"intermediate_size": 4 * size.width}
    own: Any = {
        "bert": inner | {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout},
        "modernbert": {"intermediate_size": size.width * 3 // 2, "local_attention": 16},
        "llama": {"intermediate_size": 2 * size.width, "num_key_value_heads": size.heads // 2},
        "t5": {"d_ff": 4 * size.width, "d_kv": size.width // size.heads, "dropout_rate": dropout},
    }[family]
    return transformers.AutoConfig.for_model(family, **shape, **own)


def checkpoint(bench: Bench, encoder: str, dropout: float) -> Checkpoint:
    folder = bench.checkpoint_folder / f"{encoder}-{dropout}"
    if not (folder / "tokenizer_config.json").is_file():
        from encoderlab.nn.encoders.loading import auto_class

        torch.manual_seed(0)
        own = config(encoder.removeprefix("sentence-"), bench.size, dropout)
        auto_class(own).from_config(own).save_pretrained(folder)
        if encoder.startswith("sentence-"):
            _add_pooling(folder)
        tokenizer(bench.size).save_pretrained(folder)
    return Checkpoint(folder=folder)


def _add_pooling(folder: Path) -> None:
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    modules = [{"type": f"sentence_transformers.models.{k}", "path": v} for k, v in paths.items()]
    files.write_lines(folder / "modules.json", [json.dumps(modules)])
    files.write_lines(folder / "1_Pooling/config.json", ['{"pooling_mode_mean_tokens": true}'])


def word_numbers(count: int, size: ModelSize, median: int, seed: int = 0) -> list[list[int]]:
    """Return texts with lengths and word frequencies that are skewed as real ones are."""
    random, words = np.random.default_rng(seed), size.entries - len(SPECIAL)
    lengths = random.lognormal(np.log(median), 0.5, count).clip(3, SEQ_LEN).astype(int)
    return [(words ** random.random(length) - 1).astype(int).tolist() for length in lengths]


def examples(path: TrainingPath, texts: list[list[int]]) -> list[Example]:
    found = []
    for index, numbers in enumerate(texts):
        words = [f"w{number}" for number in numbers]
        starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
        answers: dict[str, dict[str, Any]] = {
            "classification": {"label": "abc"[index % 3]},
            "aspects": {"aspects": {"A": "ab"[index % 2]} | ({"B": None} if index % 3 else {})},
            "spans": {
                "spans": [
                    Span(start=starts[at], end=starts[at + 1] - 1, label="AB"[number % 2])
                    for at, number in enumerate(numbers)
                    if number < NAMES
                ]
            },
        }
        pair = " ".join(words[::3]) if path.pairs else None
        found.append(
            Example(id=str(index), text=" ".join(words), text_pair=pair, **answers[path.kind])
        )
    return found


def trial(bench: Bench, path: TrainingPath, texts: list[list[int]], schedule: Schedule) -> Train:
    """Write the texts into the working directory, and return the job that trains on them."""
    splits = {"train": Path("train.jsonl"), "dev": Path("dev.jsonl")}
    Example.write_all(splits["train"], examples(path, texts))
    Example.write_all(splits["dev"], examples(path, texts[:6]))
    layers = Layers(**path.layers)
    reading = InputSettings(language="en", kind=path.kind, seq_len=SEQ_LEN)
    inputs: dict[str, Any] = {"input": path.encoder}
    if path.encoder == "vectors":
        inputs["vectors"] = _word_vectors()
    elif path.encoder != "characters":
        inputs = {"input": "transformer"}
        inputs["checkpoint"] = encoder = checkpoint(bench, path.encoder, schedule.dropout)
        if layers.frozen:
            shared = {"checkpoint": encoder, "reading": reading, "precision": schedule.precision}
            inputs["features"] = {
                name: Encode.model_validate({"name": name, "examples": split, **shared})
                for name, split in splits.items()
            }
    is_tuned = inputs["input"] == "transformer" and not layers.frozen
    return Train(
        name="check",
        reading=reading,
        seed=0,
        layers=layers,
        schedule=schedule,
        learning_rate=1.5e-2 / bench.size.width if is_tuned else 3e-3,
        train=splits["train"],
        dev=splits["dev"],
        **inputs,
    )


def _word_vectors() -> Path:
    from gensim.models import KeyedVectors

    vectors, path = KeyedVectors(400), Path("vectors.bin")
    rows = np.random.default_rng(0).normal(0, 0.3, (200, 400))
    vectors.add_vectors([f"w{number}" for number in range(len(rows))], rows)
    vectors.save_word2vec_format(str(path), binary=True)
    return path


def pretraining(size: ModelSize, precision: Precision, **settings: Any) -> Pretrain:
    shape = {"layers": size.layers, "width": size.width, "heads": size.heads}
    return Pretrain(
        name="check",
        tokens=Pack(name="tokens", tokenizer=Checkpoint(folder=Path()), text=TrainingText()),
        settings=Pretraining(attention="random", precision=precision, **shape, **settings),
    )


def corpus(size: ModelSize, job: Pretrain, steps: int) -> Any:
    """Return tokens for that many steps in an epoch, and for the blocks that are held out."""
    blocks = int(steps * job.settings.batch_size * 1.03) + 1
    words, random = size.entries - len(SPECIAL), np.random.default_rng(0)
    numbers = words ** random.random(blocks * (job.settings.block - 2)) - 1
    return (numbers + len(SPECIAL)).astype(np.uint16)
