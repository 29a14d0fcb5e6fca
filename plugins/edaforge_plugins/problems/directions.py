"""The options by which users state the objectives of their own function or program."""

from dataclasses import dataclass
from typing import Any

import edaforge as ef


@dataclass(frozen=True, kw_only=True)
class DirectionOptions:
    direction: Any = ef.option(
        "minimize", "minimize or maximize; for several objectives also one each, with commas."
    )
    objectives: int | None = ef.option(None, "The number of values for each solution.")

    def __post_init__(self) -> None:
        """As text and a number, so that a stored run can rebuild them."""
        directions = ef.Objectives.of(self.direction, self.objectives).directions
        is_uniform = len(set(directions)) == 1
        object.__setattr__(self, "direction", directions[0] if is_uniform else ",".join(directions))
        object.__setattr__(self, "objectives", len(directions))
