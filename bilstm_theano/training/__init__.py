"""One loop for every task, with its optimisers, checkpoints and saved models."""
