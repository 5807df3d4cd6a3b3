"""Trace a network into the two graphs that `runtime` runs, and check them against torch."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.numpy
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.windowing import Window
from encoderlab.errors import InputError, first_line
from encoderlab.models.base import DESCRIPTION, WEIGHTS
from encoderlab.models.network_config import OnnxLayout
from encoderlab.nn.input_layers import EmbeddingInput
from encoderlab.nn.network import Network
from encoderlab.nn.pretrained.transformer import Transformer
from encoderlab.nn.probe.input_layer import ProbeInput
from encoderlab.nn.retrieval.dual_encoder import DualEncoder
from encoderlab.runtime import ENCODER, HEAD, TOKENIZER, arrays
from encoderlab.runtime.arrays import Arrays
from encoderlab.runtime.graphs import Graph

OPSET = 20
TOLERANCE = 1e-3  # of the largest output, between torch and a graph in fp32


class _Encoder(nn.Module):
    def __init__(self, transformer: Transformer) -> None:
        super().__init__()
        self.transformer, self.network = transformer, transformer.network
        self.network.set_attn_implementation("eager")  # Its graph is the simplest, and the fastest.

    def forward(self, inputs: Tensor, pooled: Tensor | None = None) -> Tensor:
        output = self.transformer.forward(self.network, inputs, with_vector=True)
        if pooled is None or not self.transformer.pooling:
            return output
        return self.transformer.pooling(output, pooled)[:, None]


class _Head(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, mask: Tensor, first: Tensor, places: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Return the outputs from the ids, or from the transformer's output, as `first`."""
        layer: Any = self.network.input
        if isinstance(layer, EmbeddingInput):
            first = layer.embedded(first)
        elif isinstance(layer, ProbeInput):
            first = layer.of_sides(nn.functional.normalize(first))[:, None]
        elif places is not None:
            first = layer.places(first, places)
        return self.network.outputs(self.network.context(first, mask), mask)


def save(network: Network, folder: Path, encoder_in: Path | None = None) -> None:
    """Write a network's files. `encoder_in` leads to the folder that has its encoder already."""
    config, transformer = network.description, getattr(network.eval().input, "transformer", None)
    batches, layout = _examples(network), OnnxLayout(token_level=network.TOKEN_LEVEL)
    if transformer:
        layout = OnnxLayout(
            token_level=network.TOKEN_LEVEL,
            framing=transformer.framing,
            between=list(transformer.windower.between),
            needs_transformers=not transformer.tokenizer.is_fast,
        )
        encoded = list(map(arrays.encoded_windows, batches))
        if not encoder_in:
            inputs = [arrays.for_encoder(transformer.framing, windows) for windows in encoded]
            _trace(_Encoder(transformer), inputs, folder / ENCODER)
            _save_tokenizer(transformer, folder)
        for windows in encoded:
            for window, features in zip(windows, transformer.predict(windows, True), strict=True):
                window.features = features.float().numpy()
        here = {"checkpoint": EncoderFiles(folder=encoder_in or Path()), "bundled": True}
        config = config.model_copy(update=here)
    if isinstance(network, DualEncoder):  # It has no layers above its transformer.
        framings = {"framing": network.framing(False), "document_framing": network.framing(True)}
        layout = layout.model_copy(update=framings)
    else:
        _trace(_Head(network), [arrays.for_head(config, x) for x in batches], folder / HEAD)
    safetensors.numpy.save_file(network.decoding_weights(), folder / WEIGHTS)
    config.model_copy(update={"onnx": layout}).write(folder / DESCRIPTION)


def write_graph(graph: onnx.ModelProto, path: Path) -> None:
    """Write the weights beside the graph, where they may exceed 2 GB and are mapped, not read."""
    weights = path.with_name(f"{path.name}.data")
    weights.unlink(missing_ok=True)  # ONNX would append to it.
    onnx.save(graph, path, save_as_external_data=True, location=weights.name)


def _examples(network: Network) -> list[list[Window]]:
    """Return batches of several shapes, all of which are checked.

    The first is traced, in case long texts take another branch.
    """
    config, random = network.description, np.random.default_rng(0)
    transformer: Transformer | None = getattr(network.input, "transformer", None)
    table = config.table.entries if config.table else []
    entries = len(transformer.tokenizer) if transformer else len(table) + 1
    longest = config.reading.window if transformer else 40

    def window(length: int) -> Window:
        ids = random.integers(entries, size=max(1, min(length, longest)))
        plain = Window(ids, np.arange(len(ids)), 0, slice(None))
        if transformer and transformer.pooling:
            plain.anchors = np.arange(1)
        return plain

    def for_probe(length: int) -> Window:
        sides = [[window(length)] for _ in config.roles]
        return Window(sides[0][0].ids, np.arange(1), 0, slice(None), sides=sides)

    shapes = [[longest, longest - 1, 2], [1], [longest // 2] * 5, [4, 3, 2]]
    return [list(map(for_probe if config.probe else window, lengths)) for lengths in shapes]


def _save_tokenizer(transformer: Transformer, folder: Path) -> None:
    if not transformer.tokenizer.is_fast:
        transformer.tokenizer.save_pretrained(folder)
        return
    backend = Tokenizer.from_str(transformer.tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    backend.save(str(folder / TOKENIZER), pretty=False)


@torch.no_grad()
def _trace(module: nn.Module, batches: Sequence[Arrays], path: Path) -> None:
    """Write a module's graph, and refuse one that gives other outputs than the module."""
    tensors = [tuple(map(torch.from_numpy, batch.values())) for batch in batches]
    free = [
        {axis: torch.export.Dim.AUTO for axis in range(array.ndim) if _is_free(name, axis, array)}
        for name, array in batches[0].items()
    ]
    for cell in (torch.ops.aten.lstm.input, torch.ops.aten.gru.input):
        cell._dispatch_cache.clear()  # or a second export would give its LSTM a fixed length
    try:
        with _quietly():
            traced = torch.onnx.export(
                module.eval(),
                tensors[0],
                input_names=list(batches[0]),
                dynamic_shapes=free,
                opset_version=OPSET,
                verbose=False,
            )
        assert traced
        write_graph(_without_metadata(traced.model_proto), path)
        graph = Graph(path)
        for batch, own in zip(batches, tensors, strict=True):
            outputs = module(*own)
            wanted = (x.numpy() for x in (outputs if isinstance(outputs, tuple) else [outputs]))
            for found, expected in zip(graph(batch), wanted, strict=True):
                scale = np.abs(expected[np.isfinite(expected)]).max()
                np.testing.assert_allclose(found, expected, atol=TOLERANCE * scale)
    except Exception as error:  # Each family of transformers fails in its own way.
        reason = first_line(error.__cause__ or error)
        raise InputError(f"ONNX cannot hold this model ({reason}). Leave --onnx out.") from error


def _is_free(name: str, axis: int, array: Any) -> bool:
    """Tell whether an axis counts windows or tokens, and so differs from batch to batch."""
    return bool(axis > 0 if name == "inputs" else name != "vectors" or axis < array.ndim - 1)


def _without_metadata(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Remove the exporter's notes, whose stack traces name this machine's paths."""
    own = graph.graph
    parts: list[Any] = [graph, own, *own.node, *own.input, *own.output]
    for part in [*parts, *own.value_info, *own.initializer]:
        part.ClearField("metadata_props")
    return graph


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
