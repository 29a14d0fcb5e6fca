"""Searches that model each constraint, and the cost, on its own."""
