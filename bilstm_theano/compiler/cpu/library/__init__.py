"""Kernels that are the same for every program."""
