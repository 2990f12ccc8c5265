"""Export a fitted model as an ONNX graph. `to_onnx` loads this package on first use."""
