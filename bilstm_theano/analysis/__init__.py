"""The self-check, gate traces, gradient flow and comparisons."""
