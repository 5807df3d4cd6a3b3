"""Saving a model together with its transformer, in the layout that `from_pretrained` reads."""

from pathlib import Path
from typing import Any

import transformers
from torch import nn

from encoderlab.models import inputs
from encoderlab.models.choices import Choices
from encoderlab.models.classifier import Classifier
from encoderlab.models.neural import NeuralModel
from encoderlab.models.saved import Model
from encoderlab.models.tagger import Tagger
from encoderlab.plan.model_jobs import Checkpoint


def bundle(model: Model, folder: Path) -> str:
    """Returns the class that loads it in transformers. `AutoModel` gives only the encoder."""
    assert isinstance(model, NeuralModel)
    assert isinstance(model.input, inputs.Frozen | inputs.Whole)
    described, transformer = model.description, model.input.transformer
    network, auto_class = transformer.network, "AutoModel"
    if isinstance(model, Classifier) and described.own_head:
        _name(network.config, _outputs(model.choices))
        auto_class = "AutoModelForSequenceClassification"
    elif isinstance(model, Tagger) and (tagger := _token_classifier(model, network)):
        network, auto_class = tagger, "AutoModelForTokenClassification"
    network.save_pretrained(folder)
    tokenizer, pairs = transformer.tokenizer, bool(described.choices and described.choices.pairs)
    tokenizer.model_max_length = described.reading.window + tokenizer.num_special_tokens_to_add(
        pairs
    )
    tokenizer.save_pretrained(folder)
    here = {"checkpoint": Checkpoint(folder=Path()), "bundled": True}
    model.description = described.model_copy(update=here)
    model.save(folder)
    return auto_class


def _name(config: Any, outputs: list[str]) -> None:
    config.id2label = dict(enumerate(outputs))
    config.label2id = {name: at for at, name in enumerate(outputs)}


def _outputs(choices: Choices) -> list[str]:
    """For aspects, each has as many as the largest needs."""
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
    """If the model is a tuned encoder under one linear layer, as transformers' own is."""
    layers, kind = model.description.layers, transformers.AutoModelForTokenClassification
    plain = not layers.frozen and (layers.context, layers.output) == ("none", "linear")
    if not (plain and type(encoder.config) in transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING):
        return None
    _name(encoder.config, model.tags.names)
    network = kind.from_config(encoder.config)  # type: ignore[no-untyped-call]
    heads = [m for m in network.children() if m is not network.base_model and list(m.parameters())]
    if [type(head) for head in heads] != [nn.Linear]:
        return None
    setattr(network, network.base_model_prefix, encoder)
    heads[0].load_state_dict(model.output.project.state_dict())
    return network
