"""A file for each format, with `recognises(file)` and `read(file)`. See registry.py."""
