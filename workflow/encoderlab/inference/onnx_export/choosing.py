"""Export a model in fp32 and in int8, measure both on dev, and keep the better one."""

import shutil
from collections.abc import Sequence
from functools import partial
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


def export(
    model: FittedModel,
    found: ModelLocation,
    folder: Path,
    may_round: bool,
    documents: Documents | None = None,
) -> Comparison:
    """Write the graphs into a folder. Unless `may_round` allows int8, they stay in fp32.

    A model for retrieval is measured on some of these `documents`.
    """
    if not any(map(is_network, single_models(model))):
        raise InputError("This model has no network, and so needs no torch. Leave --onnx out.")
    kind, dev = _dev(found)
    if not dev:
        _save(model, folder)
        return Comparison("It is in fp32. It has no dev split here, so int8 could not be checked.")
    searched = documents.thinned(dev, MOST_DOCUMENTS) if documents else None
    measured = partial(_measured, kind, dev, searched)
    rows = [measured("torch", model)]
    compared = partial(Comparison, rows=rows, metric=kind.score_name, documents=len(searched or ()))
    _save(model, folder)
    rows.append(measured("ONNX Runtime, fp32", methods.load_model(folder), rows[0]))
    if not (may_round and any(folder.rglob(ENCODER))):
        return compared("It is in fp32.")
    shutil.copytree(folder, rounded := folder.with_name("int8"))
    for path in rounded.rglob(ENCODER):
        int8.quantise(graph := onnx.load(path))
        tracing.write_graph(graph, path)
    rows.append(measured("ONNX Runtime, int8", methods.load_model(rounded), rows[0]))
    if fault := _fault(kind, *rows[1:]):
        return compared(f"It is in fp32, since int8 {fault}.")
    files.remove(folder)
    rounded.rename(folder)
    return compared("It is in int8, which is faster and as good.")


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


def _dev(found: ModelLocation) -> tuple[Kind, list[Example]]:
    """Return the run's kind, and rows from all over the dev split that it has read."""
    assert found.run
    settings = results.RunProvenance.read(found.run / results.PROVENANCE).settings
    outcome = results.Selection.read(found.run / results.SELECTION).chosen[0]
    reading, rows = settings["reading"], results.split_read(found.run, found.project, "dev")
    kind = kinds.get(reading["kind"], next(iter(outcome.dev), None), reading["language"])
    return kind, rows[:: -(-len(rows) // MOST_DEV_ROWS) or 1]


def _measured(
    kind: Kind,
    dev: list[Example],
    documents: Documents | None,
    runtime: str,
    model: FittedModel,
    torch: Measured | None = None,
) -> Measured:
    for retriever in retrievers(model):
        assert documents
        retriever.index(documents)
    predictions, seconds = list(methods.predict_in_chunks(model, dev)), []
    for one in (texts := sample(dev))[:: -(-len(texts) // TEXTS_ALONE)]:
        started = perf_counter()
        model.predict([one])
        seconds.append(perf_counter() - started)
    speed = measure_speed(model, dev)
    for retriever in retrievers(model):
        retriever.documents = None  # so that they are not saved with it
    rows = zip(dev, predictions, torch.predictions if torch else predictions, strict=True)
    return Measured(
        runtime,
        predictions,
        kind.ordered_measures(dev, predictions)[kind.metric],
        fmean(kind.shown(one, ours) == kind.shown(one, theirs) for one, ours, theirs in rows),
        speed,
        1000 * median(seconds),
    )
