"""The fitted model `sparse-terms`."""
