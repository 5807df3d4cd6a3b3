"""Name the inputs of an export's two graphs, and fill them for a batch of windows."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from encoderlab.encoders.batching import pad_batch
from encoderlab.encoders.framing import Framing, places_in_token, unit_mask
from encoderlab.encoders.windowing import Window
from encoderlab.models.network_config import NetworkConfig

Arrays = dict[str, NDArray[Any]]


def encoded_windows(windows: Sequence[Window]) -> list[Window]:
    """Return the windows that the transformer reads. Those of a probe hold others."""
    return [own for x in windows for own in (chain(*x.sides) if x.sides else [x])]


def for_encoder(framing: Framing, windows: Sequence[Window]) -> Arrays:
    inputs = framing.inputs(windows)
    pooled = {"pooled": framing.pooled(windows, inputs)} if framing.gives == "vector" else {}
    return {"inputs": inputs, **pooled}


def for_head(config: NetworkConfig, windows: Sequence[Window]) -> Arrays:
    """Return the inputs of all layers above the transformer, whose output the windows have."""
    mask = unit_mask(windows)
    if config.table:
        return {"mask": mask, "ids": pad_batch([window.ids for window in windows])}
    features: list[Any] = [window.features for window in encoded_windows(windows)]
    if config.own_head:
        return {"mask": mask, "vectors": np.stack(features)}
    if config.probe:  # A side's vector is the sum of its windows', weighted by their tokens.
        sides = [side for window in windows for side in window.sides or []]
        weighted = np.concatenate(features) * [[len(window.ids)] for window in chain(*sides)]
        starts = np.cumsum([0, *map(len, sides[:-1])])
        return {"mask": mask, "vectors": np.add.reduceat(weighted, starts).astype(np.float32)}
    vectors = np.zeros((*mask.shape, features[0].shape[1]), np.float32)
    for row, own, window in zip(vectors, features, windows, strict=True):
        anchors = window.anchors  # With `clip`, numpy writes them in place.
        own.astype(np.float32, copy=False).take(anchors, 0, row[: len(anchors)], "clip")
    return {"mask": mask, "vectors": vectors, "places": places_in_token(windows)}
