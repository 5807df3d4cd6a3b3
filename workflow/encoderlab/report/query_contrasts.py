"""Find the queries on which a task's best model and BM25 differ most, for the report."""

from collections.abc import Sequence
from typing import NamedTuple

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.retrieval.documents import DOCUMENTS, Documents
from encoderlab.runs.results import model_folder
from encoderlab.scoring import ranking
from encoderlab.text.examples import Example, SavedPrediction

QUERIES_SHOWN = 5  # that each of the two wins


class Side(NamedTuple):
    ndcg: float
    first: str  # the text of the document that it ranks first
    is_relevant: bool


class Query(NamedTuple):
    text: str
    wanted: str  # the text of its most relevant document
    sides: list[Side]


class Contrast(NamedTuple):
    runs: list[ScoredRun]  # the best model, and any BM25
    queries: list[Query]


def contrast(runs: Sequence[ScoredRun]) -> Contrast:
    """Compare BM25 with the best other model. Without either, show the best one's worst queries."""
    ordered = sorted(runs, key=lambda run: (run.selection.elsewhere, -run.merit))
    lexical = [run for run in ordered if run.records.provenance.settings.get("lexical")]
    shown = [run for run in ordered if run not in lexical][:1] + lexical[:1]
    gold = shown[0].gold[shown[0].split]
    found = [run.predictions(run.split, run.selection.best_seed) for run in shown]
    judged = [example.documents or {} for example in gold]
    scores = [
        ranking.credits(judged, [x.documents or {} for x in own])["ndcg_at_10"] for own in found
    ]
    leads = [own[0] - (own[1] if own[1:] else 1) for own in zip(*scores, strict=True)]
    order = sorted(range(len(gold)), key=lambda at: -leads[at])
    places = [at for at in order[:QUERIES_SHOWN] if leads[at] > 0]
    places += [at for at in order[-QUERIES_SHOWN:] if leads[at] < 0]
    folders = (model_folder(run.folder, run.selection.best_seed) for run in ordered)
    path = next((path for folder in folders for path in folder.rglob(DOCUMENTS)), None)
    documents = Documents(path) if path else None
    answers = ([(own[at], x[at]) for own, x in zip(found, scores, strict=True)] for at in places)
    return Contrast(
        shown, [_query(gold[at], x, documents) for at, x in zip(places, answers, strict=True)]
    )


def _query(
    example: Example, answers: list[tuple[SavedPrediction, float]], documents: Documents | None
) -> Query:
    """Return a query with its texts. A document that is not at hand is shown by its id."""
    judged = example.documents or {}
    firsts = [next(iter(ranking.ranked(answer.documents or {})), "") for answer, _ in answers]
    wanted = max(judged, key=judged.__getitem__)
    texts = documents.texts([wanted, *firsts]) if documents else {}
    sides = [
        Side(100 * ndcg, texts.get(first, first), bool(judged.get(first)))
        for first, (_, ndcg) in zip(firsts, answers, strict=True)
    ]
    return Query(example.text, texts.get(wanted, wanted), sides)
