"""The parts of the head in tags.py: records, probabilities, dictionaries and choices on dev."""
