"""Size a compressed-air tank: as light as possible, and holding as much air as possible.

The tank is a cylinder with two half-sphere ends. The result is the whole trade-off between the two
aims, from which an engineer picks a design. The materials' figures are round, typical values.
"""

import math

import edaforge as ef

#: Density in kg/m³, and the allowed stress in MPa.
MATERIALS = {"steel": (7850, 160), "aluminium": (2700, 60), "high-strength steel": (7850, 300)}
LONGEST, THINNEST = 1.5, {"steel": 2, "aluminium": 3, "high-strength steel": 6}  # m, mm

SPACE = {
    "material": ef.Choice(list(MATERIALS)),
    "radius": ef.Real(0.05, 0.4),  # m, inside
    "length": ef.Real(0, 1.5),  # m, of the cylinder
    "wall": ef.Real(2, 20, step=0.5),  # mm, as plate is sold
    "pressure": ef.Real(0.5, 10),  # MPa, above the atmosphere's
}


def tank(x):
    density, allowed = MATERIALS[x["material"]]
    radius, length, wall = x["radius"], x["length"], x["wall"] / 1000

    def volume(radius):
        return math.pi * radius**2 * (length + 4 / 3 * radius)

    mass = density * (volume(radius + wall) - volume(radius))
    air = volume(radius) * x["pressure"] / 0.1013  # m³ at the atmosphere's pressure
    stress = x["pressure"] * (radius + wall / 2) / wall  # round the cylinder
    limits = [
        stress / allowed - 1,
        length + 2 * (radius + wall) - LONGEST,
        THINNEST[x["material"]] - x["wall"],
    ]
    return ef.Outcome((mass, air), constraints=limits, info={"stress": stress})


def main():
    result = ef.optimize(
        tank, SPACE, direction=["minimize", "maximize"], max_evaluations=3000, rng=1
    )
    print(f"{len(result.x):,} designs on the front. Six of them, and a compromise:")
    step = max((len(result.x) - 1) // 5, 1)
    for x, (mass, air) in [
        *zip(result.x[::step], result.fun[::step], strict=True),
        result.compromise(),
    ]:
        sizes = f"radius {x['radius']:.3f} m, wall {x['wall']:.1f} mm, {x['pressure']:.2f} MPa"
        print(f"{mass:7.1f} kg {air:7.2f} m³  {x['material']}, {sizes}")
    return result


if __name__ == "__main__":
    main()
