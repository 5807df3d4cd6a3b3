"""Retrieval: the documents of a collection that answer a query, with the best ones first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from encoderlab import files
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import InputType, Task
from encoderlab.data.labelling import LabellingSettings
from encoderlab.data.rows import Reason, Row
from encoderlab.io.data_file import DataFile
from encoderlab.kinds.base import Kind
from encoderlab.retrieval import judgements, reading, trec
from encoderlab.retrieval.fusion import RankVoting
from encoderlab.scoring import ranking
from encoderlab.scoring.metrics import Measure, ShareMeasure
from encoderlab.text.examples import Answer, Example, Input, SavedPrediction

_VARIANTS = "encoderlab.methods.retrieval.variants"


class Retrieval(Kind):
    noun = "relevant document"
    shapes = judgements.SHAPES
    task_keys = frozenset({"documents", "queries", "document_columns", "shards"})
    refused_keys = frozenset(
        {"clean", "segmented", "unlabelled", "reviewed", "merge", "drop_empty_runs"}
    )
    searches = may_be_test_only = True
    special_tokens = 2
    metrics = {"ndcg_at_10": "nDCG@10", "mrr_at_10": "MRR@10", "recall_at_100": "Recall@100"}
    headline_metrics = ["ndcg_at_10"]
    caption_note = "An example is a query, for which all documents are searched"
    errors_template, lists_suspects = "queries.html", False
    method_classes = {
        "neural": f"{_VARIANTS}:Contrastive",
        "zero-shot": f"{_VARIANTS}:Untuned",
        "baseline": f"{_VARIANTS}:Lexical",
        "ensemble": "encoderlab.methods.ensemble.method:Combination",
        "predictions": "encoderlab.methods.predictions:Predictions",
    }
    network_class = "encoderlab.nn.retrieval.dual_encoder:DualEncoder"
    voting = RankVoting
    baseline_class = "encoderlab.baselines.bm25:Bm25"
    baseline_input, baseline_title = "bm25", "BM25"

    @property
    def field(self) -> str:
        return "documents"

    @property
    def default_metric(self) -> str:
        return "ndcg_at_10"

    def input_columns(self, columns: Mapping[str, str]) -> dict[str, str]:
        return {"text": columns.get("query", "query")}

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        return judgements.read(values)

    def gathered(self, rows: list[Row], queries: Sequence[DataFile]) -> list[Row]:
        return judgements.by_query(rows, reading.queries(queries))

    def read_answer_file(
        self, file: DataFile, examples: Sequence[Example]
    ) -> tuple[list[SavedPrediction], list[str]]:
        return trec.read_run(file, examples)

    def labeller(
        self, settings: LabellingSettings, names: Sequence[str] = ()
    ) -> Callable[[Row], Row | Reason]:
        return lambda row: row if any((row.documents or {}).values()) else "no_label"

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        found = ranking.credits(*([x.documents or {} for x in own] for own in (examples, answers)))
        return {name: ShareMeasure(credits) for name, credits in found.items()}

    def shown(self, example: Input, answer: Answer) -> list[str]:
        return list(ranking.ranked(answer.documents or {}))[: ranking.TOP]

    def without_texts(
        self, gold: Sequence[Example], answers: Sequence[Sequence[Answer]], train: Sequence[Example]
    ) -> tuple[list[Example], list[list[Answer]], list[Example]]:
        """Number the documents anew for each query, since an id may be a title or a text's hash.

        Ranks replace the scores, whose ties the ids have decided.
        """
        examples, systems = [], [list[Answer]() for _ in answers]
        for example, *found in zip(gold, *answers, strict=True):
            judged = example.documents or {}
            codes = {key: str(number) for number, key in enumerate(judged)}
            grades = {codes[key]: grade for key, grade in judged.items()}
            examples.append(Example(id=example.id, text="", documents=grades))
            for own, answer in zip(systems, found, strict=True):
                order = ranking.ranked(answer.documents or {})
                keys = [codes.setdefault(key, str(len(codes))) for key in order]
                own.append(Answer(documents={x: len(keys) - at for at, x in enumerate(keys)}))
        return examples, systems, [Example(id=one.id, text="", documents={}) for one in train]

    def split_files(self, examples: Sequence[Example], language: str) -> dict[str, Iterator[str]]:
        return {"qrels": trec.qrels_lines(examples)}

    def write_predictions(
        self, folder: Path, examples: Sequence[Example], answers: Sequence[Answer], language: str
    ) -> None:
        files.write_lines(folder / trec.RUN, trec.run_lines(examples, answers))

    def input_settings(self, task: Task, input_type: InputType | None, **own: Any) -> InputSettings:
        return super().input_settings(task, input_type, **own | {"whole_text": False})
