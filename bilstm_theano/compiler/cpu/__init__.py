"""The back end for processors: from fused loops to machine code."""
