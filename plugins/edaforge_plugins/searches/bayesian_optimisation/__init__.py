"""The search for small budgets: each solution is the one that fitted models favour."""
