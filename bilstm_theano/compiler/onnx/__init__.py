"""The graph IR, spelled as ONNX."""
