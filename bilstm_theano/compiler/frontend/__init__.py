"""Reading and rewriting Aesara graphs."""
