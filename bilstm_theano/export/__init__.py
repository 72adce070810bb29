"""A model as a folder that runs on NumPy and ONNX Runtime alone."""
