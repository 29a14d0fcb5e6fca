"""Populations, the journal of evaluations, and the history."""
