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
from encoderlab.nn.encoders import loading, sentence_pooling
from encoderlab.nn.heads.answer_extractor import AnswerExtractor
from encoderlab.nn.heads.classifier import Classifier
from encoderlab.nn.heads.multilabel import MultilabelClassifier
from encoderlab.nn.heads.regressor import Regressor
from encoderlab.nn.heads.tagger import Tagger
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.nn.heads.token_tagger import TokenTagger
from encoderlab.nn.network import Network

_FAMILIES = {
    "AutoModelForTokenClassification": transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING,
    "AutoModelForQuestionAnswering": transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING,
}


def bundle(model: FittedModel, folder: Path) -> str:
    """Save the model, and return the transformers class that loads it, or at least its encoder."""
    assert isinstance(model, Network)
    assert isinstance(model.input, input_layers.FrozenEncoder | input_layers.EncoderWithHead)
    described, transformer = model.description, model.input.transformer
    assert transformer
    network = transformer.network
    auto_class: str = loading.auto_class(network.config).__name__
    if isinstance(model, TextNetwork) and described.own_head:
        _describe_head(model, network.config)
        auto_class = "AutoModelForSequenceClassification"
    elif isinstance(model, Tagger | TokenTagger):
        kind = "AutoModelForTokenClassification"
        if joined := _with_linear_head(
            kind, model, network, model.output.project, model.tags.names
        ):
            network, auto_class = joined, kind
    elif isinstance(model, AnswerExtractor):
        kind = "AutoModelForQuestionAnswering"
        if joined := _with_linear_head(kind, model, network, model.output, ["start", "end"]):
            network, auto_class = joined, kind
    network.save_pretrained(folder)
    tokenizer, pairs = transformer.tokenizer, len(described.roles) > 1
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


def _describe_head(model: TextNetwork, config: Any) -> None:
    """Tell transformers what the outputs of the encoder's own head mean."""
    if isinstance(model, Classifier):
        _set_labels(config, _outputs(model.choices))
    elif isinstance(model, MultilabelClassifier):
        _set_labels(config, model.labels)
        config.problem_type = "multi_label_classification"
        config.thresholds = dict(
            zip(model.labels, model.thresholds.sigmoid().tolist(), strict=True)
        )
    elif isinstance(model, Regressor):
        _set_labels(config, ["score"])
        config.problem_type = "regression"
        model.unstandardise()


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


def _with_linear_head(
    auto_class: str, model: Network, encoder: Any, head: nn.Linear, outputs: list[str]
) -> Any:
    """Convert a tuned encoder under one linear layer to transformers' class, or return None."""
    layers, kind = model.description.layers, getattr(transformers, auto_class)
    plain = not layers.frozen and (layers.context, layers.output) == ("none", "linear")
    whole = loading.auto_class(encoder.config) is transformers.AutoModel  # unlike T5's encoder
    if not (plain and whole and type(encoder.config) in _FAMILIES[auto_class]):
        return None
    _set_labels(encoder.config, outputs)
    network = kind.from_config(encoder.config)
    heads = [m for m in network.children() if m is not network.base_model and list(m.parameters())]
    if [type(layer) for layer in heads] != [nn.Linear]:
        return None
    setattr(network, network.base_model_prefix, encoder)
    heads[0].load_state_dict(head.state_dict())
    return network
