"""Export networks for ONNX Runtime, in fp32 or int8. `runtime` is what then runs them."""
