"""Costs of orders whose moves have cheap differences, and the searches on those differences."""
