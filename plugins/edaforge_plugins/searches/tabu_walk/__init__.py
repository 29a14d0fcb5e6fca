"""The search `tabu-walk`."""
