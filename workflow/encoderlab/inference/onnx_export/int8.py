"""Make a graph multiply by its weights in 8 bits.

ONNX Runtime's own dynamic quantisation has one scale for a whole batch, so that an answer would
depend on the texts beside it. Here each token has its own, which also halves the error.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

LARGEST_WEIGHT = 63  # With 127, sums would overflow on a CPU without VNNI.
LEAST_WIDTH = 16  # A narrower matrix, as of a classifier, stays as it is.
_CONSTANTS: dict[str, Any] = {
    "int8.step": np.float32(1 / 127),
    "int8.zero": np.uint8(128),
    "int8.tiny": np.float32(1e-9),
    "int8.axis": np.array([-1]),
}


def quantise(model: onnx.ModelProto) -> None:
    graph, nodes, scaled = model.graph, list[onnx.NodeProto](), set[str]()
    weights = {
        own.name: own
        for own in graph.initializer
        if own.data_type == onnx.TensorProto.FLOAT
        and len(own.dims) == 2
        and min(own.dims) >= LEAST_WIDTH
    }
    added = dict(_CONSTANTS)
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        (rows, name), [output] = node.input, node.output
        matrix = to_array(weights[name])
        added[f"{name}.scale"] = scale = np.abs(matrix).max(0).clip(min=1e-12) / LARGEST_WEIGHT
        added[f"{name}.int8"] = np.round(matrix / scale).astype(np.int8)
        nodes += [] if rows in scaled else _in_8_bits(rows)
        scaled.add(rows)
        factors = [f"{rows}.int8", f"{name}.int8", "int8.step", f"{name}.scale", "int8.zero"]
        nodes += [
            make_node("MatMulIntegerToFloat", factors, [f"{output}.unit"], domain="com.microsoft"),
            make_node("Mul", [f"{output}.unit", f"{rows}.peak"], [output]),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)
    used = {name for node in nodes for name in node.input}
    for name in [name for name in weights if f"{name}.int8" in added and name not in used]:
        graph.initializer.remove(weights[name])
    graph.initializer.extend(from_array(np.asarray(value), name) for name, value in added.items())
    model.opset_import.append(make_opsetid("com.microsoft", 1))


def _in_8_bits(rows: str) -> Iterator[onnx.NodeProto]:
    """Yield the nodes that divide each row by its largest value, and round it."""
    for operation, inputs, result in [
        ("Abs", [rows], "size"),
        ("ReduceMax", [f"{rows}.size", "int8.axis"], "largest"),
        ("Max", [f"{rows}.largest", "int8.tiny"], "peak"),
        ("Div", [rows, f"{rows}.peak"], "fraction"),
        ("QuantizeLinear", [f"{rows}.fraction", "int8.step", "int8.zero"], "int8"),
    ]:
        yield make_node(operation, inputs, [f"{rows}.{result}"])
