"""A network that has memorised noisy answers says how often it is right on new texts."""

import random
from statistics import fmean

import pytest

import encoderlab
from encoderlab import kinds
from encoderlab.nn.training.loop import TrainingLoop
from encoderlab.text.examples import Example, Excerpt, SavedPrediction, Span


def noisy_examples(kind, count, seed):
    """Each text has one x, which is the answer in two of three. Otherwise any word is."""
    generator, examples = random.Random(seed), []
    for number in range(count):
        words = generator.sample("abcdefghijklmnop", 5)
        words[at := generator.randrange(5)] = "x"
        at = at if generator.random() < 2 / 3 else generator.randrange(5)
        place = {"start": 2 * at, "end": 2 * at + 1}
        answer = {
            "spans": {"spans": [Span(**place, label="T")]},
            "tags": {"tokens": words, "tags": ["YN"[own != at] for own in range(5)]},
            "qa": {"question": "x", "answers": [Excerpt(**place)]},
        }[kind]
        examples.append(Example(id=str(number), text=" ".join(words), **answer))
    return examples


@pytest.mark.parametrize(
    ("kind", "output"),
    [("spans", "crf"), ("spans", "targets"), ("tags", "linear"), ("qa", "linear")],
)
def test_confidences_match_accuracy_and_change_no_answer(kind, output, tiny_bert, monkeypatch):
    monkeypatch.setattr(TrainingLoop, "_best_epoch", property(lambda loop: len(loop._epochs)))
    train, dev, new = (noisy_examples(kind, size, size) for size in (40, 300, 400))
    keys = {"epochs": 25, "learning_rates": 0.01, "dropout": 0, "batch_size": 20, "output": output}
    encoder = {"encoder": tiny_bert, "context": "bilstm", "hidden": 16}
    model = encoderlab.train(train, dev, kind, "en", 32, **encoder, **keys).model
    calibrated = model.predict(new)
    model.sharpen(1)
    raw = model.predict(new)
    assert [x.answer for x in raw] == [x.answer for x in calibrated]
    errors = map(kinds.get(kind).error, new, map(SavedPrediction.of, new, raw))
    accuracy = fmean(error is None for error in errors)
    assert fmean(x.confidence for x in raw) > accuracy + 0.15
    assert fmean(x.confidence for x in calibrated) == pytest.approx(accuracy, abs=0.08)
