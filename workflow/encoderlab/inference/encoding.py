"""Turn a user's texts into vectors, with an encoder as it was published."""

from collections.abc import Iterable
from os import PathLike, fspath
from typing import Any

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Precision, SegmenterName
from encoderlab.downloads import hub_models
from encoderlab.encoders.windowing import Floats
from encoderlab.errors import InputError
from encoderlab.methods.catalogue import load_catalogue
from encoderlab.nn.fast_cpu import memory
from encoderlab.text.examples import Input
from encoderlab.text.units import has_units, without_surrogates


def encode(
    texts: Iterable[str],
    encoder: str | PathLike[str],
    *,
    prompt: str | None = None,
    seq_len: int = 128,
    language: str = "und",
    segmenter: SegmenterName | None = None,
    precision: Precision = "auto",
    device: str | None = None,
) -> Floats:
    """Return the vector that a probe reads for each text, as float32 of shape (texts, width).

    `encoder` is a Hub model or a folder. A sentence encoder pools as it was trained to, with its
    prompt for classification unless `prompt` is given. Any other gives the mean of its tokens. A
    text of more than `seq_len` tokens is read in windows. Each vector has unit length.
    """
    if isinstance(texts, str):
        raise TypeError("encode takes a list of texts. Write encode([text], encoder).")
    inputs = [_input(index, text) for index, text in enumerate(texts)]
    task = {"kind": "classification", "language": language, "seq_len": seq_len, "files": "-"}
    own: dict[str, Any] = {"prompt": prompt, "segmenter": segmenter}
    model, recipe = {"encoder": fspath(encoder), **own}, {"precision": precision}
    config = {"tasks": {"task": task}, "models": {"model": model}, "recipes": {"recipe": recipe}}
    own |= load_catalogue(config).tasks["task"].model_dump(include={"kind", "language", "seq_len"})
    memory.limit_kernel_caches()  # which must come before torch is imported
    from encoderlab.methods.network_training import frozen_encoder
    from encoderlab.nn.pretrained.text_encoder import TextEncoder

    files, reading = hub_models.obtain(fspath(encoder)), InputSettings(**own, whole_text=True)
    transformer = frozen_encoder(files, reading, precision, True, probe=True, device=device)
    transformer.check()
    return TextEncoder(transformer).encode(inputs)


def _input(index: int, text: object) -> Input:
    if not isinstance(text, str):
        raise TypeError(f"Item {index} is of type {type(text).__name__}. Pass a string.")
    if not has_units(text):
        raise InputError(f"Text {index} is empty, so it has no vector. Leave it out.")
    return Input(text=without_surrogates(text))
