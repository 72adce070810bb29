"""Embeddings, encoders, CRF, attention and decoder: graphs only."""
