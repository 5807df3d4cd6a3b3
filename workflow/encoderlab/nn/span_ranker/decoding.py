"""Decode the scores of a text's candidate strings into the spans of its best set of targets."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from torch import Tensor

from encoderlab.nn.heads.unit_network import LEAST_MARGINAL
from encoderlab.nn.span_ranker.candidates import Candidates
from encoderlab.nn.span_ranker.subsets import SEVERAL
from encoderlab.text.examples import Ballot, Prediction, Span
from encoderlab.text.units import Unit

RUNNERS_UP = 64  # strings with negative scores that are still considered as a second target


class ScoredString(NamedTuple):
    score: float
    probability: float
    label: str
    mentions: list[range]  # ranges of unit indices


def top_strings(
    scores: Tensor, shares: Tensor, found: Candidates, labels: list[str]
) -> Iterator[list[ScoredString]]:
    """Yield each text's top strings, best first. Both tensors are (rows, places * labels)."""
    rows, units, longest = found.shape
    best, items = scores.topk(min(int((scores > 0).sum(1).max()) + RUNNERS_UP, scores.shape[1]))
    places = items.numpy() // len(labels) + units * longest * np.arange(rows)[:, None]
    owners, mentions = found.places[found.string_of], defaultdict(list)
    wanted = np.isin(owners, places)
    for owner, place in zip(owners[wanted].tolist(), found.mentions[wanted].tolist(), strict=True):
        first, extra = divmod(place % (units * longest), longest)
        mentions[owner].append(range(first, first + extra + 1))
    columns = best, shares.gather(1, items), items % len(labels), places
    for row in zip(*(column.tolist() for column in columns), strict=True):
        yield [
            ScoredString(score, share, labels[label], mentions[place])
            for score, share, label, place in zip(*row, strict=True)
            if place in mentions
        ]


def best_prediction(
    units: list[Unit], choices: list[ScoredString], priors: list[float], log_sum: float
) -> Prediction:
    """Return the highest-scoring choice among no string, the best string and several strings."""

    def score(chosen: list[ScoredString]) -> float:
        return priors[min(len(chosen), SEVERAL)] + sum(choice.score for choice in chosen)

    chosen = max([_without_overlaps(choices[:1]), _without_overlaps(choices), []], key=score)
    mentions = sorted((m[0], m[-1], c.label, c.probability) for c in chosen for m in c.mentions)
    return Prediction(
        spans=[
            Span(start=units[first].start, end=units[last].end, label=label)
            for first, last, label, _ in mentions
        ],
        confidence=math.exp(min(0, score(chosen) - log_sum)),
        parts=[probability for *_, probability in mentions],
    )


def likely_spans(units: list[Unit], choices: list[ScoredString], best: Prediction) -> Ballot:
    """Return each mention of a likely string, with the probability that the string is a target.

    A string of the `best` answer lacks the mentions that it gave up there to a longer one.
    """
    marked, ballot = {(x.start, x.end, x.label) for x in best.spans or []}, Ballot()
    for choice in (choice for choice in choices if choice.probability >= LEAST_MARGINAL):
        spans = [(units[x[0]].start, units[x[-1]].end, choice.label) for x in choice.mentions]
        ballot |= dict.fromkeys([x for x in spans if x in marked] or spans, choice.probability)
    return ballot


def _without_overlaps(choices: list[ScoredString]) -> list[ScoredString]:
    """Greedily keep the best strings, each with those mentions that overlap no other string's.

    A better string loses a mention only to a longer string, and only if it has another mention: a
    text may then have both 北京 and 北京大学. Otherwise the two compete for the same position.
    """
    kept: list[tuple[ScoredString, set[range]]] = []
    holders: dict[int, tuple[int, range]] = {}  # unit -> (index in `kept`, mention)
    for choice in choices:
        if choice.score <= 0 and len(kept) >= SEVERAL:
            break
        own: set[range] = set()
        covered = {holders[unit] for m in choice.mentions for unit in m if unit in holders}
        losses = Counter(index for index, _ in covered)
        sparing = {index for index, lost in losses.items() if lost < len(kept[index][1])}
        for mention in choice.mentions:
            held = {holders[unit] for unit in mention if unit in holders}
            if all(len(m) < len(mention) and i in sparing for i, m in held):
                for index, shorter in held:
                    kept[index][1].remove(shorter)
                    for unit in shorter:
                        del holders[unit]
                holders |= dict.fromkeys(mention, (len(kept), mention))
                own.add(mention)
        if own:
            kept.append((choice, own))
    return [choice._replace(mentions=list(own)) for choice, own in kept]
