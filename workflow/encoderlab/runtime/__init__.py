"""Run an exported network on ONNX Runtime. Nothing here imports torch."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this as it starts.

ENCODER, HEAD, TOKENIZER = "encoder.onnx", "head.onnx", "tokenizer.json"  # the files of an export
