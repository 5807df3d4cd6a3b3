"""Score rankings of documents with trec_eval's own code."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import islice

import numpy as np

DEPTH = 100  # the documents of a ranking that are kept, and that recall reads
TOP = 10  # those that nDCG and MRR read
# Each metric's name in trec_eval, and the documents that it is given.
_METRICS = {
    "ndcg_at_10": ("ndcg_cut_10", TOP),
    "mrr_at_10": ("recip_rank", TOP),
    "recall_at_100": ("recall_100", DEPTH),
}

Ranking = Mapping[str, float]  # each document's score, or in judgements its grade


def ranked(scores: Ranking) -> dict[str, float]:
    """Return the best documents in trec_eval's order: by score in 32 bits, and then by id."""
    with np.errstate(over="ignore"):
        rounded = np.array(list(scores.values()), np.float32).tolist()
    return {key: scores[key] for _, key in nlargest(DEPTH, zip(rounded, scores, strict=True))}


def credits(judgements: Sequence[Ranking], rankings: Sequence[Ranking]) -> dict[str, list[float]]:
    """Return each metric's value for each query, from 0 to 1. nDCG's gain is the grade itself."""
    import pytrec_eval

    # Numbers stand for the documents, since trec_eval would end an id at a null character.
    grades, orders = {}, {}
    for at, (judged, scores) in enumerate(zip(judgements, rankings, strict=True)):
        numbers = {key: str(number) for number, key in enumerate(dict.fromkeys([*judged, *scores]))}
        grades[str(at)] = {numbers[key]: int(grade) for key, grade in judged.items()}
        orders[str(at)] = {numbers[key]: -float(rank) for rank, key in enumerate(ranked(scores))}
    found = {}
    for name, (theirs, depth) in _METRICS.items():
        run = {query: dict(islice(own.items(), depth)) for query, own in orders.items() if own}
        each = pytrec_eval.RelevanceEvaluator(grades, {theirs}).evaluate(run) if run else {}
        found[name] = [each.get(query, {}).get(theirs, 0.0) for query in grades]
    return found
