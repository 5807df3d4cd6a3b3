"""Save a model together with its transformer, in the layout that `from_pretrained` reads."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn
from transformers.models.modernbert.modeling_modernbert import ModernBertPredictionHead

from encoderlab.encoders import templates
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.inference import sentence_export
from encoderlab.models.base import FittedModel
from encoderlab.nn import input_layers
from encoderlab.nn.heads.answer_extractor import AnswerExtractor
from encoderlab.nn.heads.classifier import Classifier
from encoderlab.nn.heads.multilabel import MultilabelClassifier
from encoderlab.nn.heads.regressor import Regressor
from encoderlab.nn.heads.tagger import Tagger
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.nn.network import Network
from encoderlab.nn.pretrained import loading
from encoderlab.nn.probe.input_layer import ProbeInput

_FAMILIES = {
    "AutoModelForTokenClassification": transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING,
    "AutoModelForQuestionAnswering": transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING,
}


def bundle(model: FittedModel, folder: Path) -> str:
    """Save the model, and return the transformers class that loads it, or at least its encoder."""
    assert isinstance(model, Network)
    assert isinstance(
        model.input, input_layers.FrozenEncoder | input_layers.EncoderWithHead | ProbeInput
    )
    described, transformer = model.description, model.input.transformer
    assert transformer
    network = transformer.network
    auto_class: str = loading.auto_class(network.config).__name__
    if isinstance(model, TextNetwork) and described.own_head:
        _describe_head(model, network.config)
        auto_class = "AutoModelForSequenceClassification"
    elif isinstance(model, Tagger):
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
    tokenizer, pairs = transformer.tokenizer, len(described.roles) > 1 and not described.probe
    if isinstance(model, AnswerExtractor) and auto_class in _FAMILIES:
        pair, between = templates.Template.of(tokenizer, pair=True), transformer.windower.between
        if tokenizer.is_fast and pair.between != between:  # as in a decoder's, which has none
            templates.set_pair(tokenizer, pair._replace(between=list(between)))
    special_tokens = tokenizer.num_special_tokens_to_add(pairs)
    tokenizer.model_max_length = described.reading.window + special_tokens
    tokenizer.save_pretrained(folder)
    if described.conventions.sentence:
        length = tokenizer.model_max_length
        source = transformer.folder if described.layers.lets_encoder_pool else None
        sentence_export.copy_pooling(source, folder, described.conventions, length)
    if described.probe or described.searches:
        sentence_export.complete_modules(folder, described.conventions, network.config.hidden_size)
    if isinstance(model, TextNetwork) and described.probe:
        sentence_export.add_probe(model, folder)
    here = {"checkpoint": EncoderFiles(folder=Path()), "bundled": True}
    model.description = described.model_copy(update=here)
    model.save(folder)
    return auto_class


def _describe_head(model: TextNetwork, config: Any) -> None:
    """Tell transformers what the outputs of the encoder's own head mean."""
    model.for_export(model.last_layer)
    if isinstance(model, Classifier):
        _set_labels(config, model.choices.output_names)
    elif isinstance(model, MultilabelClassifier):
        _set_labels(config, model.labels)
        config.problem_type = "multi_label_classification"
        config.thresholds = model.probability_thresholds()
    elif isinstance(model, Regressor):
        _set_labels(config, ["score"])
        config.problem_type = "regression"


def _set_labels(config: Any, outputs: list[str]) -> None:
    config.id2label = dict(enumerate(outputs))
    config.label2id = {name: at for at, name in enumerate(outputs)}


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
    if [type(layer) for layer in heads] == [ModernBertPredictionHead, nn.Linear]:
        _make_identity(heads.pop(0), encoder.final_norm)
    if [type(layer) for layer in heads] != [nn.Linear]:
        return None
    setattr(network, network.base_model_prefix, encoder)
    heads[0].load_state_dict(head.state_dict())
    return network


@torch.no_grad()
def _make_identity(block: Any, last_norm: nn.LayerNorm) -> None:
    """Make the block that ModernBERT has before its classifier pass the encoder's states on.

    It is a dense layer, an activation and a norm. The dense layer undoes the scale and the shift of
    the encoder's last norm, so that the block's norm has nothing to normalise, and restores them.
    """
    scale, shift = last_norm.weight, last_norm.bias
    block.config.update({"classifier_activation": "linear", "classifier_bias": shift is not None})
    inverse = torch.where(scale == 0, 0, 1 / scale)
    block.dense.weight.copy_(inverse.diag())
    block.dense.bias = None if shift is None else nn.Parameter(-shift * inverse)
    block.norm.load_state_dict(last_norm.state_dict())
