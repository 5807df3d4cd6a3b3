"""Have a teacher answer the training texts and the unlabelled ones, and train a student on them."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from encoderlab import methods
from encoderlab.config.schema import Layers
from encoderlab.errors import InputError
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import as_read
from encoderlab.methods.ensemble.members import is_network
from encoderlab.methods.ensemble.model import Ensemble
from encoderlab.methods.fitting import Context, Examples, Fitted
from encoderlab.methods.network_training import train_network
from encoderlab.methods.student.cascade import Cascade, choose_threshold, is_unsure
from encoderlab.models.base import DevChoices, FittedModel
from encoderlab.models.ensemble.cascade_config import CascadeConfig
from encoderlab.models.ensemble.config import Member
from encoderlab.models.network_config import NetworkConfig
from encoderlab.models.trial_settings import NetworkSettings, TrialSettings
from encoderlab.nn.probe import vector_cache
from encoderlab.nn.probe.input_layer import ProbeInput
from encoderlab.progress import Progress, say
from encoderlab.text.examples import UNSEEN_TAG, Input, Prediction, SavedPrediction, TaughtExample

TAGGER_WIDTH = 128
THRESHOLD, SHARE_ASKED = "asks_below", "share_asked"  # among the choices of dev


def fit_student(
    depth: int,
    defers: bool,
    kind: Kind,
    train: Examples,
    dev: Examples,
    settings: TrialSettings,
    context: Context,
) -> Fitted:
    started, [run] = time.monotonic(), context.runs
    teacher = methods.load_model(saved := run.model_folder(settings.seed))
    if run.features and is_network(teacher) and isinstance(teacher.input, ProbeInput):
        vector_cache.load(teacher.input, [run.features])
    own = _settings(settings, depth, kind, *_transformer_of(teacher, saved, settings.name))
    taught = _taught(teacher, kind, train, list(context.unlabelled()), settings.name)
    answers = list(methods.predict_in_chunks(teacher, dev)) if defers else []
    tested_with = [teacher] if context.all_rows and dev else []  # A fold answers its test rows now.
    del teacher
    seconds = time.monotonic() - started
    fitted = train_network(own, taught, dev, context)
    fitted = fitted._replace(seconds=seconds + (fitted.seconds or 0))
    chosen = context.choices or _choices(kind, dev, fitted.dev_predictions, answers)
    fitted = fitted._replace(choices=fitted.choices | chosen)
    if not (fitted.model and (share := chosen[SHARE_ASKED])):
        return fitted
    threshold = chosen[THRESHOLD]
    say(f"{settings.name}: it asks its teacher below {threshold}, as for {share:.0%} of dev")
    members = [
        Member(name=f"student of {run.name}", weight=1 - share),
        Member(name=run.name, weight=share),
    ]
    config = CascadeConfig(kind=own.reading.kind, members=members, voting={}, threshold=threshold)
    found = [
        SavedPrediction.of(one, theirs) if is_unsure(ours, threshold) else ours
        for one, ours, theirs in zip(dev, fitted.dev_predictions, answers, strict=True)
    ]
    return fitted._replace(
        model=Cascade(config, [fitted.model, *tested_with]),
        outcome=fitted.outcome.model_copy(update={"dev": kind.score(dev, found) if dev else {}}),
        dev_predictions=found,
    )


def _choices(
    kind: Kind, dev: Examples, student: Sequence[SavedPrediction], teacher: Sequence[Prediction]
) -> DevChoices:
    """Choose below which confidence a student asks. A score has none, so its student never does."""
    if not (student and teacher and teacher[0].confidence is not None):
        return {THRESHOLD: 0, SHARE_ASKED: 0}
    threshold = choose_threshold(kind, dev, student, teacher)
    return {THRESHOLD: threshold, SHARE_ASKED: fmean(is_unsure(x, threshold) for x in student)}


def _transformer_of(teacher: FittedModel, saved: Path, name: str) -> tuple[NetworkConfig, Path]:
    """Return a teacher's config and folder, or those of its heaviest member with a transformer."""
    networks = [(0.0, teacher.description, saved)]
    if isinstance(teacher, Ensemble):
        config = teacher.description
        members = zip(config.members, config.parts, config.folders.values(), strict=True)
        networks = [(member.weight, part, saved / folder) for member, part, folder in members]
    for _, part, folder in sorted(networks, key=lambda network: -network[0]):
        if isinstance(part, NetworkConfig) and part.checkpoint:
            return part, folder
    raise InputError(f"{name}: its teacher has no transformer to start from. Name another.")


def _settings(
    settings: TrialSettings, depth: int, kind: Kind, teacher: NetworkConfig, saved: Path
) -> NetworkSettings:
    layers = Layers(pooling="mean")
    if kind.token_level:
        own = teacher.layers.model_dump(include={"output", "lookup"})
        own |= {} if own["output"] == "targets" else {"output": "crf"}
        layers = Layers(context="bilstm", hidden=TAGGER_WIDTH, **own)
    elif "text_pair" in teacher.roles and not depth:
        raise InputError(
            f"{settings.name}: embeddings alone cannot compare a pair. Set 'depth: 1'."
        )
    if teacher.depth is not None and depth > teacher.depth:
        raise InputError(f"{settings.name}: its teacher has 'depth: {teacher.depth}'. Set no more.")
    shared = {name: getattr(settings, name) for name in TrialSettings.model_fields}
    shared |= {"input": "transformer", "checkpoint": teacher.checkpoint}
    shared["reading"] = teacher.reading.model_copy(update={"prompt": None})
    start = None if teacher.layers.frozen else saved
    return NetworkSettings(**shared, layers=layers, depth=depth, start=start)


def _taught(
    teacher: FittedModel, kind: Kind, train: Examples, unlabelled: Sequence[Input], name: str
) -> list[TaughtExample]:
    """Return all texts with the teacher's probabilities. Labelled ones keep their own answers."""
    config, known = teacher.description, {one.whole_text for one in train}
    others = [as_read(teacher, one.as_input()) for one in unlabelled if one.whole_text not in known]
    choices = getattr(config, "choices", None)
    # A teacher that has met other classes than these rows have gives its answers alone.
    is_soft = bool(choices) and choices == kind.output_config(train).get("choices")
    asked = [*train, *others] if is_soft else others
    taught = [] if is_soft else [TaughtExample(**dict(one)) for one in train]
    progress = Progress(f"{name}, its teacher", len(asked))
    for one, answer in zip(asked, methods.predict_in_chunks(teacher, asked), strict=True):
        fields: dict[str, Any] = (
            {"id": ""} | answer.answer | {x: own for x, own in one if own is not None}
        )
        taught.append(
            TaughtExample(**fields, probabilities=answer.probabilities if is_soft else [])
        )
        progress.advance(1)
    return [one for one in taught if UNSEEN_TAG not in (one.tags or [])]
