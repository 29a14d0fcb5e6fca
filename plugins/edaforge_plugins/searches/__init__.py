"""Ways to propose rows and learn from their outcomes."""
