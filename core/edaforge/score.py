"""For plugins: what a network score is built from."""

from edaforge.models.scoring.scorer import Scorer
from edaforge.steps.score import LocalScorer, Score

__all__ = ["LocalScorer", "Score", "Scorer"]
