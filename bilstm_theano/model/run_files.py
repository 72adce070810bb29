"""The names of the files that a run leaves in its folder."""

DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
RECORD, CHECKPOINT, HISTORY = "run.json", "checkpoint.safetensors", "history.jsonl"
CURVES, FORECAST, SCORES = "curves.png", "forecast.png", "scores.json"
PREDICTIONS, ERRORS = "test_predictions.jsonl", "test_errors.txt"
COMPARED = "compared.json"  # what `compare` needs of a finished run

REPORTS = (COMPARED, SCORES, CURVES, FORECAST, PREDICTIONS, ERRORS)
# Removed in this order, so that what a kill leaves is never taken for more than it is.
FILES = (*REPORTS, HISTORY, CHECKPOINT, WEIGHTS, DESCRIPTION, RECORD)
