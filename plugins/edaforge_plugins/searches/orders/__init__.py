"""Searches on permutations, alone or beside other variables."""
