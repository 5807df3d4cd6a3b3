"""Labelled spans of a text, such as named entities or opinion targets."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from encoderlab import files
from encoderlab.config.schema import Layers
from encoderlab.data.cells import parsing
from encoderlab.data.cells.span_cells import standardise_offsets, standardise_tags
from encoderlab.data.labelling import LabellingSettings
from encoderlab.data.reading import ReadingSettings, read_input, read_tagged_spans
from encoderlab.data.rows import Reason, Row
from encoderlab.kinds.base import Disagreement, Kind, Place, is_nothing
from encoderlab.models.ensemble.voting import SpanVoting
from encoderlab.scoring.metrics import Counts, Items, Measure, SetMeasure, counts_by, item_sets
from encoderlab.text.examples import TARGET, Answer, Example, Input, SavedPrediction
from encoderlab.text.mentions import MentionFinder, find_targets
from encoderlab.text.segmenters import unjoin_syllables
from encoderlab.text.string_codes import StringCodes
from encoderlab.text.tags import bio_lines, bio_table
from encoderlab.text.units import KOREAN, nfc

if TYPE_CHECKING:
    from encoderlab.nn.network import Network

LEAST_DOUBT = 0.5  # A model that is less sure of its own span says little against the gold.


class Spans(Kind):
    noun = "span"
    shapes = [("text", "spans"), ("tokens", "tags"), ("text", "target")]
    task_keys = frozenset(
        {"names", "separator", "merge", "keep_empty", "labels", "offsets", "overlaps"}
    )
    token_level = has_spans = cuts_korean_words = True
    special_tokens = 2
    outputs = ("linear", "crf", "targets", "spans")
    metrics = {"precision": "P", "recall": "R", "f1": "F1"}
    headline_metrics = ["f1"]
    scores_title = "Exact-span scores"
    network_class = "encoderlab.nn.heads.tagger:Tagger"
    voting = SpanVoting
    baseline_class = "encoderlab.baselines.lookup:LookupTagger"
    baseline_input, baseline_title = "lookup", "looks up the training set's spans"

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        row = read_input(values, language)
        if "tags" in values:
            return row | {"spans": read_tagged_spans(values, language)}
        if "spans" in values:
            return row | {"spans": parsing.spans(values["spans"], row["text"])}
        return row | {"targets": parsing.targets(values.get("target"), separator)}

    def standardise(self, rows: list[dict[str, Any]], settings: ReadingSettings) -> list[str]:
        standardise_tags(rows, dict(settings.tag_names))
        return standardise_offsets(rows, settings)

    def sheet_values(
        self, text: str, second: str | None, answer: Any, tokens: Any, place: Place | None
    ) -> dict[str, Any]:
        if is_nothing(answer):
            answer = []
        elif place:
            typed, shown = str(answer).strip(), f"{text[slice(*place)]} ("
            answer = [[*place, typed[len(shown) : -1] if typed.startswith(shown) else typed]]
        return {"text": text, "spans": answer}

    def labeller(
        self, settings: LabellingSettings, names: Sequence[str] = ()
    ) -> Callable[[Row], Row | Reason]:
        """Where a row has no offsets, mark every mention of its targets or of the listed names."""
        listed = map(unjoin_syllables, names) if settings.segmented else names
        mentions = MentionFinder.for_gold(listed, settings.language)

        def label(row: Row) -> Row | Reason:
            if row.spans is not None:
                return row
            text, language = row.text, settings.language
            spans = mentions.find(text) if names else find_targets(row.targets, text, language)
            if not spans and (row.targets or not settings.keep_empty):
                return "target_not_in_text" if row.targets else "no_target"
            return row.model_copy(update={"spans": spans})

        return label

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        """Score exact spans, micro-averaged. With `train`, add F1 on seen and unseen strings."""
        spans = item_sets(examples, answers, lambda _, answer: answer.spans)
        found: dict[str, Measure] = {x: SetMeasure(x, spans) for x in ("f1", "precision", "recall")}
        if all(label == TARGET for example in examples for label in example.label_names):
            strings = item_sets(examples, answers, lambda t, a: (s.of(t) for s in a.spans or []))
            found["string_f1"] = SetMeasure("f1", strings)
        if train:
            known = {nfc(span.of(e.text)) for e in train for span in e.spans or []}
            seen = item_sets(
                examples, answers, lambda t, a: (s for s in a.spans or [] if nfc(s.of(t)) in known)
            )
            unseen: Items = [(a - b, c - d) for (a, c), (b, d) in zip(spans, seen, strict=True)]
            for name, items in {"seen_f1": seen, "unseen_f1": unseen}.items():
                if any(gold for gold, _ in items):
                    found[name] = SetMeasure("f1", items)
        return found

    def counts_by_label(
        self, examples: Sequence[Example], answers: Sequence[Answer]
    ) -> dict[str, Counts]:
        spans = item_sets(examples, answers, lambda _, answer: answer.spans)
        return counts_by(spans, lambda span: span.label)

    def disagreements(self, example: Example, prediction: SavedPrediction) -> list[Disagreement]:
        """Return each predicted span that is not gold, and each gold one where none was found."""
        gold, found, whole = example.spans or [], prediction.spans or [], prediction.confidence or 0
        shares = prediction.parts or [whole] * len(found)
        # What remains of the whole answer's probability is that of there being no further span.
        no_more = min(1.0, whole / (math.prod(prediction.parts) or 1))
        pairs = [
            ([x for x in gold if x.overlaps(span)], [span], share)
            for span, share in zip(found, shares, strict=True)
            if span not in gold
        ]
        pairs += [([x], [], no_more) for x in gold if not any(map(x.overlaps, found))]
        return [
            Disagreement(
                example.model_copy(update={"spans": given}),
                SavedPrediction(id=example.id, spans=suggested),
                size,
                ((suggested or given)[0].start, (suggested or given)[0].end),
            )
            for given, suggested, size in pairs
            if size >= LEAST_DOUBT
        ]

    def without_texts(
        self, gold: Sequence[Example], answers: Sequence[Sequence[Answer]], train: Sequence[Example]
    ) -> tuple[list[Example], list[list[Answer]], list[Example]]:
        """Rebuild each text from a code for each of its spans, which shows only equal strings."""
        pairs = (pair for own in [gold, *answers] for pair in zip(gold, own, strict=True))
        marked = chain(pairs, zip(train, train, strict=True))
        codes = StringCodes(span.of(one.text) for one, own in marked for span in own.spans or [])
        rows = [codes.recode(example, own) for example, *own in zip(gold, *answers, strict=True)]
        systems = [[own[at] for _, own in rows] for at in range(len(answers))]
        return [one for one, _ in rows], systems, [codes.recode(one, [])[0] for one in train]

    def network(self, layers: Layers) -> type["Network"]:
        from encoderlab.nn.heads.span_classifier import SpanClassifier
        from encoderlab.nn.heads.span_ranker import SpanRanker

        own = {"targets": SpanRanker, "spans": SpanClassifier}
        return own.get(layers.output) or super().network(layers)

    def output_config(self, train: Sequence[Example]) -> dict[str, Any]:
        return {"labels": sorted({label for example in train for label in example.label_names})}

    def shown(self, example: Input, answer: Answer) -> list[str]:
        return [f"{span.of(example.text)} ({span.label})" for span in answer.spans or []]

    def split_files(self, examples: Sequence[Example], language: str) -> dict[str, Iterator[str]]:
        exact = language in KOREAN
        tables = (bio_table(e.text, language, e.spans or [], exact=exact) for e in examples)
        return {"bio": bio_lines(tables)}

    def write_predictions(
        self, folder: Path, examples: Sequence[Example], answers: Sequence[Answer], language: str
    ) -> None:
        """Write each token with its gold and predicted tag, and seqeval's report of those tags."""
        from seqeval.metrics import classification_report
        from seqeval.scheme import IOB2

        sentences = [
            bio_table(gold.text, language, gold.spans or [], answer.spans or [], exact=True)
            for gold, answer in zip(examples, answers, strict=True)
        ]
        files.write_lines(folder / "predictions.bio", bio_lines(sentences))
        gold_tags, predicted_tags = ([columns[at] for columns in sentences] for at in (1, 2))
        report = classification_report(
            gold_tags, predicted_tags, digits=4, mode="strict", scheme=IOB2, zero_division=0
        )
        files.write_lines(folder / "seqeval.txt", report.splitlines())
