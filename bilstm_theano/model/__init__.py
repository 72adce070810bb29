"""A trained model: loading, saving and predicting."""
