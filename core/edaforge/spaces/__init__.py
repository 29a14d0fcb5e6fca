"""The spaces that solutions come from, and how a solution is written as a row."""
