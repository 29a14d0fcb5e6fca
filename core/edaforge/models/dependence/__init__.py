"""How variables depend on one another in data: measures of pairs, and independence tests."""
