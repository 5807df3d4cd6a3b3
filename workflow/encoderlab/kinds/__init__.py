"""The kinds of task. To add one, write a subclass of `Kind` and list it here."""

from functools import cache
from pkgutil import resolve_name

from encoderlab.config.schema import Task
from encoderlab.errors import InputError, nearest
from encoderlab.kinds.base import Kind

KINDS = {
    "spans": "encoderlab.kinds.spans:Spans",
    "classification": "encoderlab.kinds.classification:Classification",
    "aspects": "encoderlab.kinds.aspects:Aspects",
    "multilabel": "encoderlab.kinds.multilabel:Multilabel",
    "regression": "encoderlab.kinds.regression:Regression",
    "tags": "encoderlab.kinds.tags:Tags",
    "qa": "encoderlab.kinds.qa:QuestionAnswering",
    "retrieval": "encoderlab.kinds.retrieval:Retrieval",
}


@cache
def get(name: str, metric: str | None = None, language: str | None = None) -> Kind:
    """Return the kind of task that a config calls by this name, led by any given metric.

    To score answers, give their language, since a metric that compares words depends on it.
    """
    if name not in KINDS:
        raise InputError(f"'{name}' is no kind of task. {nearest(name, KINDS)}")
    kind: Kind = resolve_name(KINDS[name])(metric, language)
    return kind


def chosen_metric(task: Task) -> str | None:
    """Return a task's metric, or None for its kind's default, so that jobs keep their hash."""
    return None if task.metric == get(task.kind).default_metric else task.metric
