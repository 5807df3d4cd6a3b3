"""The ways of fitting a model. To add one, write a subclass of `Method` and list it here."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from encoderlab.config.schema import Model
from encoderlab.errors import InputError, nearest
from encoderlab.methods.base import Method
from encoderlab.models.base import DESCRIPTION, FittedModel, read_description
from encoderlab.nn.fast_cpu import memory
from encoderlab.text.examples import Input, Prediction, chunks

METHODS = {
    "neural": "encoderlab.methods.neural:Neural",
    "probe": "encoderlab.methods.probe:Probe",
    "tuned-probe": "encoderlab.methods.probe:TunedProbe",
    "baseline": "encoderlab.methods.baseline:BaselineMethod",
    "ensemble": "encoderlab.methods.ensemble.method:EnsembleMethod",
    "predictions": "encoderlab.methods.predictions:Predictions",
}
FEW_CHARACTERS = 10_000  # as in a request that is soon followed by the next


@cache
def get(name: str) -> Method:
    """Return the method that a config calls by this name."""
    if name not in METHODS:
        raise InputError(f"'{name}' is no method. {nearest(name, METHODS)}")
    method: Method = resolve_name(METHODS[name])()
    return method


def name_of(model: Model) -> str:
    return model.method or ("baseline" if model.baseline else "neural")


def load_model(folder: Path, project: Path = Path(), device: str | None = None) -> FittedModel:
    """Open a saved model of any method. `project` is the folder that it was trained in."""
    stored = read_description(folder)
    for name in METHODS:
        if model := get(name).load(stored, folder, project, device):
            return model
    raise InputError(
        f"{folder / DESCRIPTION} is a model of the type '{stored['input']}', which this "
        "encoderlab does not know. Upgrade encoderlab."
    )


def predict_in_chunks(model: FittedModel, inputs: Iterable[Input]) -> Iterator[Prediction]:
    """Predict any number of inputs. Test examples and a user's texts both go through here."""
    for chunk in chunks(inputs):
        yield from model.predict(chunk)
        if sum(len(one.text) for one in chunk) > FEW_CHARACTERS:
            memory.release()  # or the heap creeps up over a long file
