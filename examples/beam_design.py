"""The cheapest hollow cantilever that carries a load: mixed variables and constraints.

Run it as a script, or with `edaforge --plugin function file=examples/beam_design.py`.
"""

from typing import Any, NamedTuple

import edaforge as ef

LENGTH = 2000.0  # mm
LOAD = 5000.0  # N, at the tip
MOST_DEFLECTION = 12.0  # mm


class Material(NamedTuple):
    stiffness: float  # MPa
    strength: float  # MPa, allowed
    price: float  # per litre


MATERIALS = {
    "aluminium": Material(69_000, 160, 9.5),
    "steel": Material(200_000, 165, 7.0),
    "titanium": Material(114_000, 550, 110.0),
}

space = {
    "material": ef.Choice(list(MATERIALS)),
    "wall": ef.Integer(2, 12),  # sheet comes in whole millimetres
    "width": ef.Real(30, 200),
    "height": ef.Real(30, 300),
}


def objective(beam: dict[str, Any]) -> ef.Outcome:
    """The price, and each limit in its own units. A limit is met at 0 or less."""
    width, height, wall = beam["width"], beam["height"], beam["wall"]
    material = MATERIALS[beam["material"]]
    area = 2 * wall * (width + height - 2 * wall)
    inertia = (width * height**3 - (width - 2 * wall) * (height - 2 * wall) ** 3) / 12
    stress = LOAD * LENGTH * height / (2 * inertia)
    deflection = LOAD * LENGTH**3 / (3 * material.stiffness * inertia)
    limits = [
        stress - material.strength,
        deflection - MOST_DEFLECTION,
        height - 60 * wall,  # a thinner web buckles
        height - 3 * width,  # a narrower beam tips over
    ]
    return ef.Outcome(area * LENGTH / 1e6 * material.price, limits)


if __name__ == "__main__":
    result = ef.minimize(objective, space, max_evaluations=1000, rng=1)
    print(result.x)
    print(f"cost {result.fun:.3f}, feasible: {result.feasible}")
    names = "stress", "deflection", "buckling", "tipping"
    for name, limit in zip(names, result.constraints, strict=True):
        print(f"{name}: {limit['value']:.3g}", "(binding)" * limit["binding"])
