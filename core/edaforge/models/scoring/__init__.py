"""Scoring many changes to a network at once, from counts."""
