"""Cache a probe's vector of each text, so that all seeds, folds and training sizes share it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from encoderlab import files
from encoderlab.encoders import windowers
from encoderlab.encoders.windowing import Floats, windows_of
from encoderlab.models.feature_index import VECTORS
from encoderlab.nn.probe.input_layer import ProbeInput, text_key
from encoderlab.progress import Progress
from encoderlab.text.examples import Example, chunks

if TYPE_CHECKING:
    from encoderlab.nn.pretrained.transformer import Transformer


def write(encoder: "Transformer", examples: Sequence[Example], folder: Path, name: str) -> int:
    """Encode the texts in the batches that `predict` would make, and return their tokens."""
    encoder.check()
    has_pairs = all(one.text_pair for one in examples)
    probe = ProbeInput(encoder, frozen=True, pairs=has_pairs)
    known, tokens, progress = dict[bytes, Floats](), 0, Progress(name, len(examples))
    for chunk in chunks(examples):
        probe.encode(texts := windowers.for_probe(encoder.windower, has_pairs, chunk))
        for window in windows_of(texts):
            assert window.features is not None
            for at, side in enumerate(window.sides or []):  # A pair's features start with both.
                start = at * encoder.width
                known[text_key(side)] = window.features[start : start + encoder.width].copy()
            tokens += len(window.ids)
        progress.advance(len(chunk))
    keys = np.array(list(map(list, known)), np.uint8)
    with files.replacing(folder / VECTORS) as scratch, scratch.open("wb") as file:
        np.savez(file, keys=keys, vectors=np.array(list(known.values()), np.float32))
    return tokens


def load(probe: ProbeInput, folders: Iterable[Path]) -> None:
    """Let a frozen probe look up the vectors in these folders. It encodes any other text itself."""
    for folder in folders:
        with np.load(folder / VECTORS) as stored:
            probe.known |= zip(map(bytes, stored["keys"]), stored["vectors"], strict=True)
