"""Choose an ensemble's members and weights on dev, and combine their predictions."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from encoderlab import kinds, methods
from encoderlab.kinds.base import Kind
from encoderlab.methods.ensemble.members import Members
from encoderlab.models.base import DESCRIPTION, FittedModel
from encoderlab.models.ensemble.config import EnsembleConfig, Member
from encoderlab.models.ensemble.stacking import mean_ballot
from encoderlab.models.ensemble.voting import Dev
from encoderlab.text.examples import Example, Input, Prediction

ByMember = Sequence[Sequence[Prediction]]  # each member's prediction for each input


class Ensemble:
    VOTES = True  # Its members must then list their likely alternatives too.

    def __init__(self, config: EnsembleConfig, members: Sequence[FittedModel]) -> None:
        self.members = Members(members, self.VOTES)
        self.description = config.model_copy(update={"parts": [x.description for x in members]})

    @classmethod
    def opened(
        cls, config: EnsembleConfig, folder: Path, project: Path, device: str | None
    ) -> Self:
        folders = config.folders.values()
        return cls(config, [methods.load_model(folder / x, project, device) for x in folders])

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        return combine(self.description, inputs, self.members.predict(inputs))

    def save(self, folder: Path) -> None:
        for name, model in zip(
            self.description.folders.values(), self.members.models, strict=False
        ):
            model.save(folder / name)
        self.description.write(folder / DESCRIPTION)


def single_models(model: FittedModel) -> list[FittedModel]:
    """Return a model itself, or the members of an ensemble and of any ensembles within it."""
    if not isinstance(model, Ensemble):
        return [model]
    return [one for member in model.members.models for one in single_models(member)]


def combine(config: EnsembleConfig, inputs: Sequence[Input], found: ByMember) -> list[Prediction]:
    """Return the ensemble's predictions from its members'. A single member's are unchanged."""
    if len(found) == 1:
        return list(found[0])
    voting_class = kinds.get(config.kind).voting
    assert voting_class
    voting, weights = voting_class(**config.voting), [member.weight for member in config.members]
    return [
        voting.decide(mean_ballot(map(voting.ballot, votes), weights), one).model_copy(
            update={
                "truncated": any(vote.truncated for vote in votes),
                "familiar": _familiar(votes, weights),
            }
        )
        for one, *votes in zip(inputs, *found, strict=True)
    ]


def _familiar(votes: Sequence[Prediction], weights: Sequence[float]) -> bool | None:
    """Tell whether the members that find a text familiar outweigh those that do not."""
    pairs = zip(votes, weights, strict=True)
    signed = [weight if x.familiar else -weight for x, weight in pairs if x.familiar is not None]
    return sum(signed) >= 0 if signed else None


def choose(
    kind_name: str,
    kind: Kind,
    train: Sequence[Example],
    dev: Sequence[Example],
    found: Mapping[str, Sequence[Prediction]],
) -> tuple[EnsembleConfig, list[Prediction]]:
    """Return the ensemble that these predictions on dev choose, and its own predictions there.

    If the best member alone scores higher than the weighted mean, it is the whole ensemble.
    """

    def merit(predictions: Sequence[Prediction]) -> float:
        return kind.merit(kind.score(dev, predictions))

    assert kind.voting
    voting = kind.voting.of(train)
    ballots = [list(map(voting.ballot, own)) for own in found.values()]
    judge = Dev(dev, kind.metric, merit, partial(kind.are_right, dev))
    weights = voting.weights(ballots, judge)
    kept = [at for at, weight in enumerate(weights) if weight]
    means = [
        mean_ballot((own[at] for at in kept), (weights[at] for at in kept))
        for own in zip(*ballots, strict=True)
    ]
    fields = voting.fitted(means, judge).model_dump()
    together = [Member(name=x, weight=w) for x, w in zip(found, weights, strict=True) if w]
    alone = [Member(name=max(found, key=lambda name: merit(found[name])), weight=1)]
    configs = [EnsembleConfig(kind=kind_name, members=x, voting=fields) for x in (together, alone)]
    tried = [(x, combine(x, dev, [found[member.name] for member in x.members])) for x in configs]
    return max(tried, key=lambda pair: merit(pair[1]))
