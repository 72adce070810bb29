"""A file for each kind of target: its network, decoding, record and scores."""
