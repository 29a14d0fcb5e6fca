"""For plugins: what a network score is built from."""

from edaforge.steps.score import LocalScorer, Score, Scorer

__all__ = ["LocalScorer", "Score", "Scorer"]
