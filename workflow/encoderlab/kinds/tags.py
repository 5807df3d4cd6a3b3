"""One tag for each of a text's given tokens, such as its part of speech."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

from encoderlab.baselines.frequent_tag import are_characters
from encoderlab.data.cells import parsing
from encoderlab.data.cells.span_cells import numbered
from encoderlab.data.reading import ReadingSettings, read_input
from encoderlab.kinds.base import Confusions, Kind, Place
from encoderlab.models.ensemble.voting import TagVoting
from encoderlab.scoring.metrics import Counts, Items, Measure, SetMeasure, counts_by, item_sets
from encoderlab.text.examples import Answer, Example, Input
from encoderlab.text.tags import bio_lines
from encoderlab.text.units import nfc

HIDDEN = {"_", "-1"}  # as the tag of every token, in a row that has none


class Tags(Kind):
    noun = "tag"
    shapes = [("tokens", "tags"), ("tokens", "upos")]
    task_keys = frozenset({"labels"})
    token_level, special_tokens, outputs = True, 2, ("linear", "crf")
    metrics = {"accuracy": "Accuracy", "f1": "F1"}
    headline_metrics = ["accuracy"]
    scores_title = "Scores over tokens"
    caption_note = "F1 is macro-averaged over tags"
    network_class = "encoderlab.nn.heads.tagger:TokenTagger"
    voting = TagVoting
    baseline_class = "encoderlab.baselines.frequent_tag:FrequentTagger"
    baseline_input, baseline_title = "frequent-tag", "each token's most frequent tag"

    def standardise(self, rows: list[dict[str, Any]], settings: ReadingSettings) -> list[str]:
        """Rename the tags, or name those that are numbers, by the task's `labels`."""
        names = numbered(dict(settings.tag_names))
        for row in rows if names else []:
            role = "tags" if "tags" in row else "upos"
            with suppress(ValueError):  # reading the row reports it
                row[role] = [names.get(tag, tag) for tag in parsing.words(row[role], "tags")]
        return []

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        cell = values.get("tags", values.get("upos"))
        tokens = parsing.words(values["tokens"], "tokens")
        tags = [nfc(tag.strip()) for tag in parsing.words(cell or [], "tags")]
        row = read_input(values, language) | {"tokens": tokens}
        if set(tags) <= HIDDEN:
            return row
        if len(tokens) != len(tags) or "" in tags:
            count = len(tags) - tags.count("")
            raise ValueError(f"{len(tokens)} tokens have {count} tags. Give each token one tag")
        return row | {"tags": tags}

    def sheet_values(
        self, text: str, second: str | None, answer: Any, tokens: Any, place: Place | None
    ) -> dict[str, Any]:
        if isinstance(answer, str):
            pairs = [part.strip().rpartition("/") for part in answer.split("; ")]
            return {"tokens": [x for x, _, _ in pairs], "tags": [tag for _, _, tag in pairs]}
        words = parsing.words(tokens or text.split(), "tokens")
        ranges = Input(text=text, tokens=words).token_ranges()
        spans = parsing.spans(answer, text)
        tags = [next((x.label for x in spans if x.start < b and a < x.end), "") for a, b in ranges]
        return {"tokens": words, "tags": tags}

    def read_prediction(self, cell: Any, example: Example, settings: ReadingSettings) -> Answer:
        """Return the tags. If they are too few or too many, no token gets one."""
        tags, count = parsing.words(cell or [], "tags"), len(example.tokens or [])
        return Answer(tags=list(map(nfc, tags)) if len(tags) == count else [""] * count)

    def confusions(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Confusions:
        rows = zip(examples, answers, strict=True)
        pairs = (pair for e, a in rows for pair in zip(e.tags or [], a.tags or [], strict=False))
        return Counter((gold, found) for gold, found in pairs if found and gold != found)

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        tags = _tagged(examples, answers)
        return {
            "accuracy": SetMeasure("recall", tags),
            "f1": SetMeasure("macro", tags, class_of=itemgetter(1)),
        }

    def counts_by_label(
        self, examples: Sequence[Example], answers: Sequence[Answer]
    ) -> dict[str, Counts]:
        return counts_by(_tagged(examples, answers), itemgetter(1))

    def shown(self, example: Input, answer: Answer) -> list[str]:
        return [
            f"{x}/{tag}" for x, tag in zip(example.tokens or [], answer.tags or [], strict=True)
        ]

    def output_config(self, train: Sequence[Example]) -> dict[str, Any]:
        labels = sorted({tag for example in train for tag in example.tags or []})
        return {"labels": labels, "by_character": are_characters(train)}

    def split_files(self, examples: Sequence[Example], language: str) -> dict[str, Iterator[str]]:
        return {"conll": bio_lines([e.tokens or [], e.tags or []] for e in examples)}


def _tagged(examples: Sequence[Example], answers: Sequence[Answer]) -> Items:
    """Return each token's place with its tag. A token that a model did not see has none."""
    return item_sets(examples, answers, lambda _, a: (x for x in enumerate(a.tags or []) if x[1]))
