"""Compiled debug functions over any graph."""
