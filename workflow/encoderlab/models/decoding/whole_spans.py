"""Decode the scores of whole spans: take the likeliest, and then each that overlaps none taken."""

from itertools import starmap

import numpy as np

from encoderlab.encoders.windowing import Floats, WindowedText
from encoderlab.models.decoding.base import LEAST_MARGINAL, Logits, Texts, UnitDecoder, unit_logits
from encoderlab.text.examples import Prediction, Span

# A model that has seen few entities finds too few. This was fixed on CrossNER's dev splits.
LEAST_LIKELY = 0.2  # that a span has any label
_FAR_BEHIND = -8  # in logits. Such a span hardly changes a confidence.


class WholeSpanDecoder(UnitDecoder):
    def decode(self, texts: Texts, logits: Logits) -> list[Prediction]:
        return [self._decoded(text, unit_logits(text, logits)) for text in texts]

    def _decoded(self, text: WindowedText, scores: Floats) -> Prediction:
        """The spans do not depend on `sharpness`, which only calibrates their confidences."""
        if not len(scores):
            return Prediction(spans=[], confidence=1)
        firsts, extras = np.nonzero(scores[..., 1:].max(2) - scores[..., 0] > _FAR_BEHIND)
        candidates = scores[firsts, extras]
        plain, shares = _softmax(candidates), _softmax(self.sharpness * candidates)
        is_taken, found, confidence = np.zeros(len(scores), bool), {}, 1.0
        for at in np.argsort(plain[:, 0], kind="stable").tolist():
            own = is_taken[firsts[at] : firsts[at] + extras[at] + 1]
            if own.any():
                continue
            label = 1 + int(plain[at, 1:].argmax()) if 1 - plain[at, 0] > LEAST_LIKELY else 0
            confidence *= shares[at, label]
            if label:
                own[:], found[at] = True, label

        def place(at: int, label: int) -> tuple[int, int, str]:
            first, last = text.units[firsts[at]], text.units[firsts[at] + extras[at]]
            return first.start, last.end, self.config.labels[label - 1]

        chosen = sorted(found.items())
        likely = np.argwhere(shares >= LEAST_MARGINAL).tolist() if self.gives_marginals else []
        return Prediction(
            spans=[Span(start=a, end=b, label=x) for a, b, x in starmap(place, chosen)],
            confidence=confidence,
            parts=[shares[own] for own in chosen],
            marginals={place(at, x): float(shares[at, x]) for at, x in likely if x},
        )


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(1, keepdims=True, initial=-np.inf))
    shares: Floats = odds / odds.sum(1, keepdims=True)
    return shares
