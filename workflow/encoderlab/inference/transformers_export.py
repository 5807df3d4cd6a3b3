"""Save a model together with its transformer, in the layout that `from_pretrained` reads."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import transformers
from torch import nn

from encoderlab import files
from encoderlab.checkpoints import sentence_encoders
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.models.base import FittedModel
from encoderlab.models.label_set import LabelSet
from encoderlab.nn import input_layers
from encoderlab.nn.classifier import Classifier
from encoderlab.nn.encoders import loading, sentence_pooling
from encoderlab.nn.network import Network
from encoderlab.nn.tagger import Tagger


def bundle(model: FittedModel, folder: Path) -> str:
    """Save the model, and return the transformers class that loads it, or at least its encoder."""
    assert isinstance(model, Network)
    assert isinstance(model.input, input_layers.FrozenEncoder | input_layers.EncoderWithHead)
    described, transformer = model.description, model.input.transformer
    assert transformer
    network = transformer.network
    auto_class: str = loading.auto_class(network.config).__name__
    if isinstance(model, Classifier) and described.own_head:
        _set_labels(network.config, _outputs(model.choices))
        auto_class = "AutoModelForSequenceClassification"
    elif isinstance(model, Tagger) and (tagger := _token_classifier(model, network)):
        network, auto_class = tagger, "AutoModelForTokenClassification"
    network.save_pretrained(folder)
    tokenizer, pairs = transformer.tokenizer, bool(described.choices and described.choices.pairs)
    special_tokens = tokenizer.num_special_tokens_to_add(pairs)
    tokenizer.model_max_length = described.reading.window + special_tokens
    tokenizer.save_pretrained(folder)
    if described.conventions.sentence:
        _copy_pooling(transformer.folder, folder, described.conventions, tokenizer.model_max_length)
    here = {"checkpoint": Checkpoint(folder=Path()), "bundled": True}
    model.description = described.model_copy(update=here)
    model.save(folder)
    return auto_class


def _copy_pooling(source: Path, folder: Path, conventions: Conventions, length: int) -> None:
    """Copy the files with which sentence-transformers loads the folder as a sentence encoder."""
    for name in [sentence_encoders.MODULES, *sentence_encoders.module_files(source)]:
        path = source / name
        if path.suffix == ".bin":  # an export holds no pickle
            (folder / name).parent.mkdir(exist_ok=True)
            target = (folder / name).with_name(sentence_encoders.WEIGHTS[0])
            safetensors.torch.save_file(sentence_pooling.load_weights(path.parent), target)
        else:
            files.copy(path, folder / name)
    assert conventions.sentence
    prompts: dict[str, Any] = {"truncate_dim": conventions.sentence.dimensions}
    if conventions.prompt:
        prompts |= {"prompts": {"text": conventions.prompt}, "default_prompt_name": "text"}
    reading = {"max_seq_length": length, "do_lower_case": conventions.sentence.lower_case}
    files.write_lines(folder / sentence_encoders.PROMPTS, [json.dumps(prompts)])
    files.write_lines(folder / sentence_encoders.SETTINGS, [json.dumps(reading)])


def _set_labels(config: Any, outputs: list[str]) -> None:
    config.id2label = dict(enumerate(outputs))
    config.label2id = {name: at for at, name in enumerate(outputs)}


def _outputs(choices: LabelSet) -> list[str]:
    """Return the names of a classifier's outputs. All aspects are padded to the same number."""
    return choices.labels or [
        f"{aspect}#{option}"
        for aspect, polarities in choices.aspects.items()
        for option in [
            "absent",
            *(polarity or "present" for polarity in polarities),
            *(f"unused{at}" for at in range(max(choices.sizes) - len(polarities) - 1)),
        ]
    ]


def _token_classifier(model: Tagger, encoder: Any) -> Any:
    """Convert a tuned encoder under one linear layer to transformers' class, or return None."""
    layers, kind = model.description.layers, transformers.AutoModelForTokenClassification
    plain = not layers.frozen and (layers.context, layers.output) == ("none", "linear")
    whole = loading.auto_class(encoder.config) is transformers.AutoModel  # unlike T5's encoder
    is_supported = type(encoder.config) in transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING
    if not (plain and whole and is_supported):
        return None
    _set_labels(encoder.config, model.tags.names)
    network = kind.from_config(encoder.config)  # type: ignore[no-untyped-call]
    heads = [m for m in network.children() if m is not network.base_model and list(m.parameters())]
    if [type(head) for head in heads] != [nn.Linear]:
        return None
    setattr(network, network.base_model_prefix, encoder)
    heads[0].load_state_dict(model.output.project.state_dict())
    return network
