"""Rows of cells, whichever format they came from: their header, columns and examples."""
