"""Readers, vocabularies and batches. NumPy only."""
