"""From an Aesara graph to machine code."""
