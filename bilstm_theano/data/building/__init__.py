"""From examples to a checked `Corpus`, and what is said of it."""
