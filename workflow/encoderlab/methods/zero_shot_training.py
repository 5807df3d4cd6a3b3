"""Classify by the classes' names, and move each class towards the texts that seem to be of it.

No answer is read. Dev only calibrates the confidences. The constants were fixed on the dev splits
of banking77 and CLINC150.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import normalize

from encoderlab.data.splits import folds
from encoderlab.errors import InputError
from encoderlab.kinds.base import Kind
from encoderlab.methods.fitting import Context, Examples, Fitted, outcome_of
from encoderlab.methods.network_training import build
from encoderlab.methods.probe_training import vectors_of
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.nn.probe import vector_cache
from encoderlab.nn.probe.input_layer import ProbeInput
from encoderlab.text.examples import Input, SavedPrediction
from encoderlab.text.wording import listed

ROUNDS, NEIGHBOURS, SCALE = 5, 10, 15
NAME_WEIGHT = 0.5  # against the mean of a class's texts
BALANCING = 0.5  # With 1, all classes would get equally many texts.
MOST_TEXTS = 20_000  # Finding neighbours takes quadratic time.
FEWEST_PER_CLASS = 5  # texts, below which only the names count


def can_fit(kind: Kind, train: Examples, classes: Mapping[str, str]) -> bool:
    return len(classes) > 1 and not _nameless(kind, train, classes)


def fit(
    settings: NetworkSettings, kind: Kind, train: Examples, dev: Examples, context: Context
) -> Fitted:
    classes = {str(example.label): "" for example in train} | settings.classes
    names = kind.names_as_examples(train, classes)
    if nameless := _nameless(kind, train, classes):
        raise InputError(
            f"{settings.name}: a zero-shot model reads single texts, and needs classes whose names "
            f"say what they mean. Give the task 'descriptions', as for {listed(nameless[:3])}."
        )
    if len({name.label for name in names}) < 2:
        raise InputError(f"{settings.name}: there are no two classes. List them under 'labels'.")
    if context.shared.get("names") != names:
        texts = list(context.unlabelled())
        # With enough unlabelled texts, the labelled ones add little, and all folds share one model.
        own = texts if len(texts) >= len(context.all_rows or train) else [*texts, *train]
        model = _self_trained(settings, names, own, context)
        context.shared.update(names=names if own is texts else None, model=model)
    model = context.shared["model"]
    model.sharpen(context.choices["sharpness"] if context.choices else 1)
    saved, outcome = [], outcome_of(kind, settings)
    if dev:
        dev_texts = model.tokenize(dev)
        found = model.calibrate(dev_texts, model.scores(dev_texts), partial(kind.are_right, dev))
        saved = list(map(SavedPrediction.of, dev, found))
        outcome = outcome_of(kind, settings, dev=kind.score(dev, saved))
    hardware = model.device.described(settings.schedule.precision)
    return Fitted(model, outcome, saved, model.dev_choices(), hardware=hardware)


def _nameless(kind: Kind, train: Examples, classes: Mapping[str, str]) -> list[str]:
    """Return the classes that have neither a telling name nor a description."""
    named = {example.label for example in kind.names_as_examples(train, classes)}
    lacking = sorted({*classes, *(str(example.label) for example in train)} - named)
    # Too many such names keep all others from being used.
    return [name for name in lacking if not kind.names_as_examples([], {name: ""})] or lacking


def _self_trained(
    settings: NetworkSettings, names: Examples, texts: Sequence[Input], context: Context
) -> TextNetwork:
    model = build(settings, names)
    assert isinstance(model, TextNetwork)
    assert isinstance(model.input, ProbeInput)
    vector_cache.load(model.input, context.features)
    texts = sorted(
        {one.text: one for one in texts}.values(), key=partial(folds.rank, seed=settings.seed)
    )
    vectors = torch.from_numpy(vectors_of(model, texts[:MOST_TEXTS]))
    assert model.description.choices
    owners = torch.tensor([model.description.choices.encode(name)[0] for name in names])
    own = torch.from_numpy(vectors_of(model, names))
    classes = normalize(torch.zeros(int(owners.max()) + 1, own.shape[1]).index_add(0, owners, own))
    has_enough = len(vectors) >= FEWEST_PER_CLASS * len(classes)
    mean = (vectors if has_enough else classes).mean(0)
    classes = normalize(classes - classes.mean(0))  # Names share what no sentence has.
    if has_enough:
        classes = self_train(classes, vectors, mean)
    weight = SCALE * classes / (vectors - mean).norm(dim=1).mean()
    model.output.load_state_dict({"weight": weight, "bias": -weight @ mean})
    model.learn_centres(vectors.numpy(), ((vectors - mean) @ classes.T).argmax(1).tolist())
    return model


def self_train(names: Tensor, texts: Tensor, mean: Tensor) -> Tensor:
    """Return each class's direction from the mean. A text takes its neighbours' probabilities."""
    count = min(NEIGHBOURS, max(1, len(texts) // len(names) // 2))
    neighbours = torch.cat(
        [(rows @ texts.T).topk(count).indices for rows in torch.split(texts, 1024)]
    )
    classes, centred = names, normalize(texts - mean)
    for _ in range(ROUNDS):
        own = (SCALE * centred @ classes.T).softmax(1)
        shares = torch.nn.functional.embedding_bag(neighbours, own)
        shares = normalize((shares / shares.sum(0) ** BALANCING).square(), p=1)
        classes = normalize(normalize(shares.T @ centred) + NAME_WEIGHT * names)
    return classes
