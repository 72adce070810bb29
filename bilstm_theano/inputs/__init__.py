"""A file for each kind of input: what it learns from the data, its arrays and its encoder."""
