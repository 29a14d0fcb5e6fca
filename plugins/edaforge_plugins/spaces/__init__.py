"""Spaces beyond bits, categories and reals."""
