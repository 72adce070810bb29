"""Data that comes with the package: synthetic demos, and a catalog of public sets."""
