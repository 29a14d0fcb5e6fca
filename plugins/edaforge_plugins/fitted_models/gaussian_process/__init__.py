"""A Gaussian process on numbers, categories and conditional variables."""
