"""Ask several models for their predictions. Heads over one frozen encoder share its pass."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from encoderlab import methods
from encoderlab.models.base import FittedModel
from encoderlab.models.network_config import NetworkConfig
from encoderlab.text.examples import Example, Input, Prediction, chunks

if TYPE_CHECKING:
    from encoderlab.nn.network import Network


def is_network(model: FittedModel) -> TypeGuard["Network"]:
    """Tell whether a model is a network, without importing torch for one that is not."""
    return isinstance(model.description, NetworkConfig)


def _encoder_owners(models: Sequence[FittedModel]) -> list[int]:
    """Return for each model the index of the first that reads the same features, or its own."""
    keys: list[object] = []
    for at, config in enumerate(model.description for model in models):
        if isinstance(config, NetworkConfig) and config.reads_features:
            keys.append((config.checkpoint, config.conventions, config.reading, config.precision))
        else:
            keys.append(at)
    return list(map(keys.index, keys))


class Members:
    """`owners` has, for each model, the index of the model whose frozen encoder it reads."""

    def __init__(self, models: Sequence[FittedModel], vote: bool = True) -> None:
        self.models, self.owners = models, _encoder_owners(models)
        for model, owner in zip(models, self.owners, strict=True):
            if is_network(model):
                model.gives_marginals = vote
                if (first := models[owner]) is not model and is_network(first):
                    model.share_encoder_of(first)

    def predict(self, inputs: Sequence[Input]) -> list[list[Prediction]]:
        """Return each member's predictions. One encoder's features are held at a time."""
        found: dict[int, list[Prediction]] = {}
        for owner in dict.fromkeys(self.owners):
            group: dict[int, Any] = {
                at: model for at, model in enumerate(self.models) if self.owners[at] == owner
            }
            if len(group) == 1:
                found[owner] = group[owner].predict(inputs)
            else:
                group[owner].give_features(texts := group[owner].tokenize(inputs))
                found |= {at: model.predict_tokenized(texts) for at, model in group.items()}
        return [found[at] for at in range(len(self.models))]


def saved_predictions(
    folders: Mapping[str, Path], examples: Sequence[Example], features: Mapping[str, Path]
) -> dict[str, list[Prediction]]:
    """Return each saved model's predictions by its name, from any cached `features` that it has."""
    found: dict[str, list[Prediction]] = {name: [] for name in folders}
    for name in folders.keys() & features.keys():
        from encoderlab.methods.network_training import predict_from_features

        found[name] = predict_from_features(folders[name], examples, features[name], marginals=True)
    others = [name for name in folders if name not in features]
    members = Members([methods.load_model(folders[name]) for name in others])
    for chunk in chunks(examples):
        for name, predictions in zip(others, members.predict(chunk), strict=True):
            found[name] += predictions
    return found
