"""Export a model in fp32 and in int8, measure both on dev, and keep the better one."""

import shutil
from collections.abc import Sequence
from operator import eq
from pathlib import Path
from statistics import fmean, median
from time import perf_counter
from typing import NamedTuple

import onnx

from encoderlab import files, kinds, methods
from encoderlab.errors import InputError
from encoderlab.inference.measuring import measure_speed, sample
from encoderlab.inference.model_location import ModelLocation
from encoderlab.inference.onnx_export import int8, tracing
from encoderlab.kinds.base import Kind
from encoderlab.methods.ensemble.members import is_network
from encoderlab.methods.ensemble.model import Ensemble, single_models
from encoderlab.methods.retrieval.variants import retrievers
from encoderlab.models.base import DESCRIPTION, FittedModel
from encoderlab.retrieval.documents import Documents
from encoderlab.runs import results
from encoderlab.runs.size_and_speed import Speed
from encoderlab.runtime import ENCODER
from encoderlab.scoring import bootstrap, paired_test
from encoderlab.scoring.metrics import Measure
from encoderlab.text.examples import Example, Prediction

TOLERATED_LOSS = 0.5  # points of a percentage
MOST_DEV_ROWS, TEXTS_ALONE = 2000, 30
MOST_DOCUMENTS = 1000  # beside those that dev judges


class _Dev(NamedTuple):
    kind: Kind
    rows: list[Example]
    documents: Documents | None  # that they are searched for in


class Measured(NamedTuple):
    runtime: str
    predictions: list[Prediction]
    measure: Measure
    agreement: float  # the share of answers that are those of torch
    speed: Speed
    milliseconds: float  # for one text alone


class Comparison(NamedTuple):
    """This is what the card says of an export for ONNX Runtime."""

    verdict: str
    rows: Sequence[Measured] = ()
    metric: str = ""
    documents: int = 0  # that a model for retrieval has searched


def export(model: FittedModel, found: ModelLocation, folder: Path, may_round: bool) -> Comparison:
    """Write the graphs into a folder. Unless `may_round` allows int8, they stay in fp32."""
    if not any(map(is_network, single_models(model))):
        raise InputError("This model has no network, and so needs no torch. Leave --onnx out.")
    if not (dev := _dev(found)):
        _save(model, folder)
        return Comparison("It is in fp32. It has no dev split here, so int8 could not be checked.")
    rows = [_measured("torch", model, dev)]
    _save(model, folder)
    rows.append(_measured("ONNX Runtime, fp32", methods.load_model(folder), dev, rows[0]))
    verdict = "It is in fp32."
    if may_round and any(folder.rglob(ENCODER)):
        shutil.copytree(folder, rounded := folder.with_name("int8"))
        for path in rounded.rglob(ENCODER):
            int8.quantise(graph := onnx.load(path))
            tracing.write_graph(graph, path)
        rows.append(_measured("ONNX Runtime, int8", methods.load_model(rounded), dev, rows[0]))
        if fault := _fault(dev.kind, *rows[1:]):
            verdict = f"It is in fp32, since int8 {fault}."
        else:
            files.remove(folder)
            rounded.rename(folder)
            verdict = "It is in int8, which is faster and as good."
    return Comparison(verdict, rows, dev.kind.score_name, len(dev.documents or ()))


def _fault(kind: Kind, exact: Measured, rounded: Measured) -> str | None:
    if rounded.speed.texts_per_second <= exact.speed.texts_per_second:
        return "was no faster"
    loss = (exact.measure.value - rounded.measure.value) * (-1 if kind.selects_lowest else 1)
    if loss <= (0 if kind.metric in kind.own_units else TOLERATED_LOSS):
        return None
    first, second = bootstrap.estimates([[exact.measure], [rounded.measure]])
    is_noise = paired_test.p_value(first, second, 2) >= bootstrap.LEVEL
    return None if is_noise else "was worse on dev beyond noise"


def _save(model: FittedModel, folder: Path) -> None:
    """Save a network, or each member in its folder. A shared frozen encoder is saved once."""
    if isinstance(model, Ensemble):
        names, members = list(model.description.folders.values()), model.members
        for name, member, owner in zip(names, members.models, members.owners, strict=True):
            (folder / name).mkdir()
            if names[owner] != name and is_network(member):
                tracing.save(member, folder / name, Path("..", names[owner]))
            else:
                _save(member, folder / name)
        model.description.write(folder / DESCRIPTION)
    elif is_network(model):
        tracing.save(model, folder)
    else:
        model.save(folder)


def _dev(found: ModelLocation) -> _Dev | None:
    """Return rows from all over the dev split that a run has read, unless it is gone."""
    assert found.run
    settings = results.RunProvenance.read(found.run / results.PROVENANCE).settings
    outcome = results.Selection.read(found.run / results.SELECTION).chosen[0]
    reading, rows = settings["reading"], results.split_read(found.run, found.project, "dev")
    kind = kinds.get(reading["kind"], next(iter(outcome.dev), None), reading["language"])
    path = results.documents_read(found.run, found.project)
    if not rows or (kind.searches and not path):
        return None
    rows = rows[:: -(-len(rows) // MOST_DEV_ROWS)]
    return _Dev(kind, rows, Documents(path).thinned(rows, MOST_DOCUMENTS) if path else None)


def _measured(
    runtime: str, model: FittedModel, dev: _Dev, torch: Measured | None = None
) -> Measured:
    kind, rows, documents = dev
    for retriever in retrievers(model):
        assert documents
        retriever.index(documents)
    predictions, seconds = list(methods.predict_in_chunks(model, rows)), []
    for one in (texts := sample(rows))[:: -(-len(texts) // TEXTS_ALONE)]:
        started = perf_counter()
        model.predict([one])
        seconds.append(perf_counter() - started)
    speed = measure_speed(model, rows)
    for retriever in retrievers(model):
        retriever.documents = None  # so that they are not saved with it
    parts = slice(1 if documents else None)  # Of a ranking, only the first document must agree.
    ours, theirs = (
        [kind.shown(one, found)[parts] for one, found in zip(rows, own, strict=True)]
        for own in (predictions, torch.predictions if torch else predictions)
    )
    return Measured(
        runtime,
        predictions,
        kind.ordered_measures(rows, predictions)[kind.metric],
        fmean(map(eq, ours, theirs)),
        speed,
        1000 * median(seconds),
    )
