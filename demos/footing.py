"""Prandtl's strip footing, pushed into weightless clay until it flows and then lifted a little."""

from math import pi, sqrt
from pathlib import Path

from petsc4py import PETSc

import sfem_dolfinx as sfem

cohesion = 490.0
clay = sfem.VonMises(E=1e7, nu=0.48, yield_stress=sqrt(3) * cohesion)
mesh = sfem.read_mesh(Path(__file__).parent.parent / "meshes" / "footing.geo")
model = sfem.Model(mesh, clay, plane="strain")
model.fix("bottom")
model.fix("left", x=0.0)
model.fix("right", x=0.0)

# Driving the settlement, and not the load, follows the curve along its plateau.
model.fix("footing", y=-0.1)
loaded, plain = model.solve(steps=20), model.solve("fem", steps=20)
for name, solution in {"S-FEM": loaded, "Plain FEM": plain}.items():
    pressure = -solution.reaction("footing")[1] / 50
    PETSc.Sys.Print(
        f"{name} carries {pressure / cohesion:.3f} c; Prandtl's limit is {2 + pi:.3f} c"
    )

# A second stage starts from the first one's state.
model.fix("footing", y=-0.085)
unloaded = model.solve(start=loaded, steps=3)

sfem.plot_force_displacement(
    {"S-FEM": unloaded, "Plain FEM": plain},
    "footing",
    per_area=True,
    levels={"Prandtl": (2 + pi) * cohesion},
    screenshot="output/footing_curve.png",
)
sfem.plot(
    loaded, "plastic_strain", zoom=((0, -200), (300, 0)), screenshot="output/footing_zone.png"
)
unloaded.write("output/footing.pvd")
