"""The formats of runs, checkpoints and models on disk."""

from edaforge.storage.models import load_model, save_model
from edaforge.storage.runs import StoredRun, load_run

__all__ = ["StoredRun", "load_model", "load_run", "save_model"]
