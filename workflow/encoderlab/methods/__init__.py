"""The ways of fitting a model. To add one, write a subclass of `Method` and list it here."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, SerializeAsAny, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from encoderlab import kinds
from encoderlab.config.schema import Catalogue, Model
from encoderlab.config.validation import key_error
from encoderlab.errors import InputError, nearest
from encoderlab.methods.base import Method
from encoderlab.methods.base import predict_in_chunks as predict_in_chunks
from encoderlab.models.base import DESCRIPTION, FittedModel, read_description

METHODS = {
    "neural": "encoderlab.methods.neural:Neural",
    "probe": "encoderlab.methods.probe:Probe",
    "tuned-probe": "encoderlab.methods.probe:TunedProbe",
    "zero-shot": "encoderlab.methods.probe:ZeroShot",
    "baseline": "encoderlab.methods.baseline:KindsBaseline",
    "ensemble": "encoderlab.methods.ensemble.method:Combination",
    "student": "encoderlab.methods.student.method:Student",
    "predictions": "encoderlab.methods.predictions:Predictions",
}


def get(name: str) -> type[Method]:
    """Return the method that a config calls by this name."""
    if name not in METHODS:
        raise ValueError(f"'{name}' is no method. {nearest(name, METHODS)}")
    return cast(type[Method], resolve_name(METHODS[name]))


def of(catalogue: Catalogue, model: str, kind: str | None = None) -> Method:
    """Return a catalogue's model, which `from_keys` has made an instance of its method.

    To fit, describe or check it on a task, give that task's kind.
    """
    method = cast(Method, catalogue.models[model])
    return on_kind(method, kind) if kind else method


def on_kind(method: Method, kind: str) -> Method:
    """Return a model as an instance of the class that serves this kind of task."""
    if not (variant := (kinds.get(kind).method_classes or {}).get(method.method_name)):
        return method
    return cast(Method, resolve_name(variant)(**dict(method)))


def from_keys(keys: Any) -> Any:
    """Return the model that an entry describes. A key of another method may only be its default."""
    if not isinstance(keys, Mapping):
        return keys
    common = Model.model_validate({key: keys[key] for key in keys if key in Model.model_fields})
    method = get(name := common.method_name)
    if common.baseline and name != "baseline":
        raise ValueError(f"'baseline' cannot stand beside 'method: {name}'. Remove one")
    for key in (key for key in keys if key not in method.model_fields):
        owners = {x: own[key] for x in METHODS if key in (own := get(x).model_fields)}
        if not owners:
            raise key_error(key, f"unknown key. {nearest(key, method.model_fields)}")
        if not any(_is_default(keys[key], field) for field in owners.values()):
            others = " or ".join(f"'method: {other}'" for other in owners)
            raise ValueError(
                f"'{key}' is of no use to 'method: {name}', and needs {others}. Remove it, or set "
                "it to null"
            )
    own = {key: value for key, value in keys.items() if key in method.model_fields}
    return method.model_validate(own)


def _is_default(value: Any, field: FieldInfo) -> bool:
    with suppress(ValidationError):
        return bool(TypeAdapter(field.annotation or Any).validate_python(value) == field.default)
    return False


# A field of this type holds a model of any method, also in JSON.
AnyMethod = Annotated[SerializeAsAny[Method], BeforeValidator(from_keys)]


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
