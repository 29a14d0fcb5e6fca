"""The search `portfolio`."""
