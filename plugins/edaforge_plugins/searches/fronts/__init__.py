"""Searches for several objectives."""
