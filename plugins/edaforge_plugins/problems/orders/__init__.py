"""The problems whose solutions are permutations."""
