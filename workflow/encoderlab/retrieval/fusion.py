"""An ensemble of retrievers ranks by a weighted mean of its members' scores."""

from collections.abc import Sequence

from encoderlab.models.ensemble.stacking import mean_ballot
from encoderlab.models.ensemble.voting import Dev, Voting
from encoderlab.retrieval.retriever import shortened
from encoderlab.scoring.ranking import ranked
from encoderlab.text.examples import Answer, Ballot, Input, Prediction

_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)  # Of equal ones, the first wins.
_LEAST = 0.01  # the share of a member's last document, which beats one that it does not list


class RankVoting(Voting):
    """An option is (a document's id,). A member's scores for a query are scaled to end at 1."""

    def certain(self, answer: Answer) -> Ballot:
        scores = answer.documents or {}
        low, high = min(scores.values(), default=0), max(scores.values(), default=0)
        shares = ((score - low) / (high - low) if high > low else 1 for score in scores.values())
        return {(x,): _LEAST + (1 - _LEAST) * own for x, own in zip(scores, shares, strict=True)}

    def decide(self, ballot: Ballot, one: Input) -> Prediction:
        return Prediction(documents=ranked({x: shortened(own) for (x,), own in ballot.items()}))

    def weights(self, members: Sequence[Sequence[Ballot]], dev: Dev) -> list[float]:
        """Start from the best member, and mix in each other one at the share that dev prefers."""

        def merit(weights: list[float]) -> float:
            kept = [at for at, weight in enumerate(weights) if weight]
            shares = [weights[at] for at in kept]
            means = (
                mean_ballot(x, shares) for x in zip(*(members[at] for at in kept), strict=True)
            )
            return dev.merit(list(map(self.decide, means, dev.examples)))

        alone = [[float(at == own) for at in range(len(members))] for own in range(len(members))]
        best, *others = sorted(alone, key=merit, reverse=True)
        for other in others:
            pairs = list(zip(best, other, strict=True))
            mixed = ([round((1 - x) * a + x * b, 6) for a, b in pairs] for x in _SHARES)
            best = max([best, *mixed], key=merit)
        return best
