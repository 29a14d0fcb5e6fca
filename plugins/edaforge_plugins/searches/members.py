"""Makes the parts that a search's options name."""

from typing import Any

import edaforge as ef


def fitted_model(given: Any, owner: ef.Search) -> ef.FittedModel:
    """A copy of the one fitted model that the option `model` names."""
    parts = ef.instantiate(given)
    if len(parts) != 1 or not isinstance(parts[0], ef.FittedModel):
        raise ef.PluginError(
            f"Option 'model' of '{owner.name}' must be one fitted model, not {given!r}."
        )
    return parts[0].for_one_run()
