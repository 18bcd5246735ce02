"""A plate with a hole in tension: the stress concentration, and how far to trust it."""

from pathlib import Path

from petsc4py import PETSc

import sfem_dolfinx as sfem

# A quarter of a plate twenty holes wide, which is nearly Kirsch's infinite one.
script = Path(__file__).parent.parent / "meshes" / "plate_with_hole.geo"
mesh = sfem.read_mesh(script, size_factor=0.5, parameters={"side": 20})
model = sfem.Model(mesh, sfem.Elastic(E=210e3, nu=0.3), plane="stress")
model.fix("left", x=0.0)
model.fix("bottom", y=0.0)
model.traction("right", (100.0, 0.0))
solution = model.solve()

peak = solution.at([0, 1]).stress[0, 0, 0]
PETSc.Sys.Print(f"Stress concentration {peak / 100:.3f}; in an infinite plate it is 3")
PETSc.Sys.Print(solution.error)
low, high = model.energy_bracket()
PETSc.Sys.Print(f"Strain energy {solution.energy:.5f}, bracketed by {low:.5f} and {high:.5f}")

sfem.plot(
    solution, ["sxx", "error"], zoom=((0, 0), (4, 4)), screenshot="output/plate_with_hole.png"
)
