"""Aesara graph in, faster Aesara graph out. Knows no cell, model or file."""
