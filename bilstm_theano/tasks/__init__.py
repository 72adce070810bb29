"""A short file for each task: which input, which head, and its defaults."""

TASK_NAMES = ("tag", "classify", "generate", "seq2seq", "regress", "forecast", "language")
