"""Models of one output, fitted to the evaluations."""
