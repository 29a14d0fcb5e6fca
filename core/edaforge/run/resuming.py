"""Going on with a stored run."""

from edaforge.storage.checkpoint import Checkpoint

__all__ = ["Checkpoint"]
