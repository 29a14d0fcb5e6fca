"""Models of permutations."""
