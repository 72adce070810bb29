"""Vectors for tokens from a model that someone else trained. Its libraries are extras."""
