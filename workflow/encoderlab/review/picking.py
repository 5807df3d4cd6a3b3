"""Choose the texts to label next: some at random, and the others where a model is unsure.

Of those, the ones nearest to the centres of their clusters are taken, so that a sheet is varied.
"""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from encoderlab import methods
from encoderlab.data.splits.folds import rank
from encoderlab.encoders.windowing import Floats
from encoderlab.kinds.base import Kind
from encoderlab.methods import zero_shot_training
from encoderlab.methods.base import as_read
from encoderlab.methods.fitting import Context, Examples
from encoderlab.methods.network_training import build
from encoderlab.methods.probe import Probe
from encoderlab.methods.probe_training import vectors_of
from encoderlab.models.base import FittedModel
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.nn.probe import vector_cache
from encoderlab.review.offers import Offer
from encoderlab.review.settings import ONE_RANDOM_IN
from encoderlab.text.examples import Example, Input, Prediction

UNSURE_PER_PICK = 6  # The picks are spread among this many times as many unsure texts.
READ_PER_PICK = 10  # texts that a model reads for each pick, if their vectors are not cached
MOST_CLUSTERED = 20_000
FEWEST_TO_LEARN, MOST_TO_CALIBRATE = 10, 200  # labelled rows


class Judge(NamedTuple):
    """A judge suggests answers, and may know how sure it is and which texts are alike."""

    model: FittedModel | None = None
    knows_doubt: bool = False
    vectors: Callable[[Sequence[Input]], Floats] | None = None

    def answers(self, texts: Sequence[Input]) -> list[Prediction]:
        return list(methods.predict_in_chunks(self.model, texts)) if self.model else []


def by_model(model: FittedModel | None) -> Judge:
    return Judge(model, knows_doubt=model is not None)


def by_probe(kind: Kind, train: Examples, settings: TrialSettings, context: Context) -> Judge:
    """Fit a probe on labelled rows. Without enough, any classes' names give suggestions."""
    probe = Probe(method="probe")
    own = probe.network_settings(kind, settings, context)
    has_learned = len(train) >= FEWEST_TO_LEARN and len({str(x.answer) for x in train}) > 1
    model: FittedModel | None = None
    if has_learned:
        model = probe.fit(kind, train, train[:MOST_TO_CALIBRATE], settings, context).model
    elif zero_shot_training.can_fit(kind, train, settings.classes):
        model = zero_shot_training.fit(own, kind, train, [], context).model
    encoder: Any = model
    if not model:  # Only its vectors are used, which are the same for any answers.
        first = dict(next(iter(context.unlabelled())).as_input())
        encoder = build(own, [Example(id="", label="any", score=0, **first)])
        vector_cache.load(encoder.input, context.features)
    return Judge(model, has_learned, lambda texts: vectors_of(encoder, texts))


def choose(texts: Sequence[Input], count: int, seed: int, judge: Judge) -> list[Offer]:
    """Return a sheet's texts, in an order that does not tell how each was drawn.

    A random fifth of all texts is never picked. Otherwise later draws would lack the hard ones.
    """
    texts = sorted(texts, key=lambda one: _place_in_draw(one, seed))
    reserved, at_random = sum(_place_in_draw(x, seed) < 1 / ONE_RANDOM_IN for x in texts), count
    if judge.knows_doubt or judge.vectors:
        at_random = min(reserved, max(-(-count // ONE_RANDOM_IN), count - len(texts) + reserved))
    chosen = [*texts[:at_random], *_picked(texts[reserved:], count - at_random, seed, judge)]
    read = [as_read(judge.model, x.as_input()) if judge.model else x.as_input() for x in chosen]
    offers = [
        Offer(
            text=one,
            is_random=at < at_random,
            group=getattr(chosen[at], "group", None),
            suggestion=answer,
        )
        for at, (one, answer) in enumerate(zip_longest(read, judge.answers(read)))
    ]
    return sorted(offers, key=lambda offer: rank(offer.text, seed + 1))


def _place_in_draw(one: Input, seed: int) -> float:
    """Return a number between 0 and 1 that follows from the text alone."""
    return int.from_bytes(rank(one, ~seed)[:4]) / 2**32  # Folds are dealt in another order.


def _picked(texts: Sequence[Input], count: int, seed: int, judge: Judge) -> Sequence[Input]:
    if not 0 < count < len(texts):
        return texts[:count]
    if not judge.vectors:
        texts = texts[: READ_PER_PICK * count]
    if judge.model and judge.knows_doubt:
        margins = list(map(_margin, judge.answers([as_read(judge.model, x) for x in texts])))
        if min(margins) < max(margins):  # A score has no confidence.
            texts = [
                texts[at] for at in np.argsort(margins, kind="stable")[: UNSURE_PER_PICK * count]
            ]
    if not judge.vectors:
        return texts[:count]
    vectors = judge.vectors(texts[: max(MOST_CLUSTERED, count)])
    distances = KMeans(count, n_init=1, max_iter=30, random_state=seed).fit_transform(vectors)
    nearest = []
    for cluster in range(count):
        nearest.append(at := int(distances[:, cluster].argmin()))
        distances[at] = np.inf
    return [texts[at] for at in nearest]


def _margin(answer: Prediction) -> float:
    """Return by how much the best class leads, or else the confidence in the whole answer."""
    if answer.label and len(answer.probabilities) > 1:
        second, first = sorted(answer.probabilities)[-2:]
        return first - second
    return answer.confidence or 0
