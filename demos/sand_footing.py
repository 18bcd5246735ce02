"""A rough strip footing, 2 m wide, pushed into sand that rests under its own weight.

    python demos/sand_footing.py [LAW.json]

The law is one that sand_law.py saved. Without it, one is learned from synthetic tests.
"""

import sys
from pathlib import Path

import numpy as np
from petsc4py import PETSc

import pinn.sand
import sfem_dolfinx as sfem

if sys.argv[1:]:
    law = sfem.NeuralSand.load(sys.argv[1]).in_unit("kPa")
else:
    PETSc.Sys.Print("No law was given, so one is learned from SYNTHETIC tests.")
    paths = pinn.sand.write_synthetic_tests("output/synthetic_tests")
    law = pinn.sand.fit(map(pinn.sand.read_test, paths[::2]))

weight, surcharge, at_rest = 16.0, 10.0, 0.5  # kN/m³, kPa and K0
mesh = sfem.read_mesh(
    Path(__file__).parent.parent / "meshes" / "footing.geo",
    size_factor=2,
    parameters={"half_width": 1, "width": 10, "depth": 8},
)
model = sfem.Model(mesh, law, plane="strain")
model.fix("bottom")
model.fix("left", x=0.0)
model.fix("right", x=0.0)

# The initial stress balances these loads, so that only the footing moves anything.
model.body_force((0, -weight))
model.pressure("surface", surcharge)
model.initial_state(
    stress=lambda x: np.outer([at_rest, 1, at_rest], weight * x[1] - surcharge), void_ratio=0.78
)
model.fix("footing", x=0.0, y=-0.05)

# The learned law warns of how many nodes lie outside the range of its tests.
solutions = {
    "Learned": model.solve(steps=15),
    "Hypoplastic": model.with_material(law.reference).solve(steps=15),
}
for name, solution in solutions.items():
    PETSc.Sys.Print(f"{name}: {-solution.reaction('footing')[1]:.0f} kPa at 50 mm of settlement")

sfem.plot_force_displacement(
    solutions, "footing", "-y", per_area=True, screenshot="output/sand_footing_curve.png"
)
sfem.plot(
    solutions["Learned"],
    ["void_ratio", "extrapolation"],
    zoom=((0, -3), (4, 0)),
    screenshot="output/sand_footing.png",
)
