"""The fitted model `sparse-polynomial`."""
