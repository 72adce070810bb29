"""Embeddings, CRF, attention and the four networks: graphs only."""
