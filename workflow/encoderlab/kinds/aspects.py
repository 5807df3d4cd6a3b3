"""The aspects that a text speaks of, each with its polarity."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from encoderlab.data.cells import parsing
from encoderlab.data.labelling import normalise_label
from encoderlab.data.reading import read_input
from encoderlab.kinds.base import Place, is_nothing
from encoderlab.kinds.classification import SoftmaxKind
from encoderlab.scoring.metrics import Measure, SetMeasure, item_sets
from encoderlab.text.examples import Answer, Example


class Aspects(SoftmaxKind):
    noun = "aspect"
    shapes = [("text", "aspects")]
    metrics = {"detection_f1": "Detection F1", "classification_f1": "Classification F1"}

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        return read_input(values, language) | {"aspects": parsing.aspects(values["aspects"])}

    def sheet_values(
        self, text: str, second: str | None, answer: Any, tokens: Any, place: Place | None
    ) -> dict[str, Any]:
        if isinstance(answer, str) and "{" not in answer:
            parts = [] if is_nothing(answer) else filter(str.strip, answer.split(";"))
            pairs = (part.rsplit(":", 1) for part in parts)
            answer = {name.strip(): "".join(polarity).strip() or None for name, *polarity in pairs}
        return {"text": text, "aspects": answer}

    def contradicts_itself(self, values: dict[str, Any]) -> bool:
        """Tell whether a row gives one aspect two polarities, in whatever spelling."""
        given = parsing.aspect_pairs(values["aspects"])
        pairs = {(normalise_label(name), normalise_label(own or "")) for name, own in given}
        return len(pairs) > len({name for name, _ in pairs})

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        """Return micro F1 with and without polarities. An aspect that has none is only detected."""
        named = item_sets(examples, answers, lambda _, answer: answer.aspects)
        polar = item_sets(
            examples, answers, lambda _, a: (item for item in (a.aspects or {}).items() if item[1])
        )
        return {
            "classification_f1": SetMeasure("f1", polar),
            "detection_f1": SetMeasure("f1", named),
        }

    def without_texts(
        self, gold: Sequence[Example], answers: Sequence[Sequence[Answer]], train: Sequence[Example]
    ) -> tuple[list[Example], list[list[Answer]], list[Example]]:
        """Number the names that the gold lacks, since another system may have written anything."""
        known = {x for one in [*gold, *train] for pair in (one.aspects or {}).items() for x in pair}
        codes = (code for code in map("?{}".format, count(1)) if code not in known)
        names = defaultdict[str | None, Any](codes.__next__, {x: x for x in [*known, None, ""]})

        def coded(answer: Answer) -> Answer:
            return Answer(aspects={names[x]: names[y] for x, y in (answer.aspects or {}).items()})

        return super().without_texts(gold, [list(map(coded, own)) for own in answers], train)
