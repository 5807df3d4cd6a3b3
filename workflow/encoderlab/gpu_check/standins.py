"""Build what the GPU check trains: encoders with random weights, and random texts."""

import json
import os
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers

from encoderlab import files
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Layers, Pretraining, Schedule
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.traits import BERT_DROPOUTS
from encoderlab.gpu_check.bench import Bench, ModelSize
from encoderlab.gpu_check.parts import TrainingPath
from encoderlab.methods.fitting import Context, Fitted
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn import devices
from encoderlab.nn.devices import Device
from encoderlab.nn.pretrained.loading import auto_class
from encoderlab.pretrain.blocks import CorpusTokens
from encoderlab.pretrain.initialisation import initial_model
from encoderlab.pretrain.masked_lm import PretrainingLoop
from encoderlab.pretrain.processes import Processes
from encoderlab.runs.resuming import ResumeFile
from encoderlab.text.examples import Example, Span

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SEQ_LEN = 126
SPAN_WORDS = 5  # the first few words of the vocabulary are the spans
DEV_EXAMPLES = 6  # the first training examples serve as dev too


def tokenizer(size: ModelSize) -> Any:
    words = [*SPECIAL, *(f"w{number}" for number in range(size.entries - len(SPECIAL)))]
    return transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)})


def config(family: str, size: ModelSize, dropout: float) -> Any:
    shape = {"vocab_size": size.entries, "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    shape |= {"num_hidden_layers": size.layers, "num_attention_heads": size.heads}
    shape |= {"hidden_size": size.width}
    bert = {"intermediate_size": 4 * size.width, **dict.fromkeys(BERT_DROPOUTS, dropout)}
    own: Any = {
        "deberta-v2": bert | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
        "distilbert": {"hidden_dim": 4 * size.width},
        "modernbert": {"intermediate_size": size.width * 3 // 2, "local_attention": 16},
        "llama": {"intermediate_size": 2 * size.width, "num_key_value_heads": size.heads // 2},
        "t5": {"d_ff": 4 * size.width, "d_kv": size.width // size.heads, "dropout_rate": dropout},
    }.get(family, bert)
    return transformers.AutoConfig.for_model(family, **shape, **own)


def random_encoder(bench: Bench, encoder: str, dropout: float) -> EncoderFiles:
    folder = bench.encoder_folder / f"{encoder}-{dropout}"
    if not (folder / "tokenizer_config.json").is_file():
        torch.manual_seed(0)
        own = config(encoder.removeprefix("sentence-"), bench.size, dropout)
        auto_class(own).from_config(own).save_pretrained(folder)
        if encoder.startswith("sentence-"):
            _add_pooling(folder)
        tokenizer(bench.size).save_pretrained(folder)
    return EncoderFiles(folder=folder)


def _add_pooling(folder: Path) -> None:
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    modules = [{"type": f"sentence_transformers.models.{k}", "path": v} for k, v in paths.items()]
    files.write_lines(folder / "modules.json", [json.dumps(modules)])
    files.write_lines(folder / "1_Pooling/config.json", ['{"pooling_mode_mean_tokens": true}'])


def word_numbers(count: int, size: ModelSize, median: int) -> list[list[int]]:
    """Return texts with lengths and word frequencies that are skewed as real ones are."""
    random, words = np.random.default_rng(0), size.entries - len(SPECIAL)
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
                    if number < SPAN_WORDS
                ]
            },
        }
        pair = " ".join(words[::3]) if path.pairs else None
        found.append(
            Example(id=str(index), text=" ".join(words), text_pair=pair, **answers[path.kind])
        )
    return found


def network_settings(bench: Bench, path: TrainingPath, schedule: Schedule) -> NetworkSettings:
    layers = Layers(**path.layers)
    source: dict[str, Any] = {"input": path.encoder}
    if path.encoder == "vectors":
        source["vectors"] = _word_vectors()
    elif path.encoder != "characters":
        encoder = random_encoder(bench, path.encoder, schedule.dropout)
        source = {"input": "transformer", "checkpoint": encoder}
    is_tuned = source["input"] == "transformer" and not layers.frozen
    return NetworkSettings(
        name="check",
        reading=InputSettings(language="en", kind=path.kind, seq_len=SEQ_LEN),
        seed=0,
        layers=layers,
        schedule=schedule,
        learning_rate=1.5e-2 / bench.size.width if is_tuned else 3e-3,
        **source,
    )


def train(
    settings: NetworkSettings, data: list[Example], device: Device, resume: ResumeFile | None = None
) -> Fitted:
    """Train a network on the device. A frozen encoder encodes the texts there first."""
    # These are imported late, so that the other parts can run without their packages.
    from encoderlab.methods.network_training import frozen_encoder, train_network
    from encoderlab.nn.pretrained.feature_cache import FeatureWriter

    dev, features = data[:DEV_EXAMPLES], []
    with patch.dict(os.environ, {devices.VARIABLE: device.place.type}):
        if settings.checkpoint and settings.layers.frozen:
            cache, precision = Path(mkdtemp(dir=".")), settings.schedule.precision
            encoder = frozen_encoder(settings.checkpoint, settings.reading, precision, False)
            writer = FeatureWriter(encoder, cache, "", settings.name)
            features = [cache / "train", cache / "dev"]
            for split, folder in zip([data, dev], features, strict=True):
                writer.encode(split, folder, as_predicted=False)
        return train_network(settings, data, dev, Context(features=features, resume=resume))


def _word_vectors() -> Path:
    from gensim.models import KeyedVectors

    vectors, path = KeyedVectors(400), Path("vectors.bin")
    rows = np.random.default_rng(0).normal(0, 0.3, (200, 400))
    vectors.add_vectors([f"w{number}" for number in range(len(rows))], rows)
    vectors.save_word2vec_format(str(path), binary=True)
    return path


def pretraining_settings(size: ModelSize, **keys: Any) -> Pretraining:
    return Pretraining(
        attention="random", layers=size.layers, width=size.width, heads=size.heads, **keys
    )


def corpus(size: ModelSize, settings: Pretraining, steps: int) -> Any:
    """Return tokens for that many steps in an epoch, and for a block that is held out."""
    blocks = steps * settings.batch_size + 2
    words, random = size.entries - len(SPECIAL), np.random.default_rng(0)
    numbers = words ** random.random(blocks * (settings.block - 2)) - 1
    return (numbers + len(SPECIAL)).astype(np.uint16)


def pretrain(
    size: ModelSize,
    settings: Pretraining,
    tokens: Any,
    device: Device,
    resume: ResumeFile | None = None,
) -> PretrainingLoop:
    """Pretrain a new model on the device, and return the finished loop."""
    vocabulary = tokenizer(size)
    model = initial_model("check", settings, vocabulary)
    corpora = [CorpusTokens(tokens[settings.block :], held_out=tokens[: settings.block])]
    loop = PretrainingLoop("check", settings, model, vocabulary, corpora, Processes(device), resume)
    loop.run()
    return loop
