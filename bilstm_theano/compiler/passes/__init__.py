"""Passes: each takes a program and gives one with the same values."""
