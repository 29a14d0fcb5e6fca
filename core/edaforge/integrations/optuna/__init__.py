"""An Optuna sampler on ask and tell."""

import importlib.util

from edaforge.support.errors import missing_extra

if importlib.util.find_spec("optuna") is None:
    raise missing_extra("The Optuna sampler", "optuna", "optuna")

from edaforge.integrations.optuna.sampler import OptunaSampler

__all__ = ["OptunaSampler"]
