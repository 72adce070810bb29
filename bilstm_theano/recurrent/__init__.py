"""Cells, one step each, and the layer that owns scan, mask and direction."""
