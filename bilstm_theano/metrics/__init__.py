"""Scores for tags, labels and output sequences."""
