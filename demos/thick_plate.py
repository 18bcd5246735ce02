"""NAFEMS LE10, a thick plate under pressure, on linear tetrahedra. Units are mm and MPa."""

from pathlib import Path

from petsc4py import PETSc

import sfem_dolfinx as sfem

mesh = sfem.read_mesh(Path(__file__).parent.parent / "meshes" / "thick_plate.geo")
model = sfem.Model(mesh, sfem.Elastic(E=210e3, nu=0.3))
model.fix("left", x=0.0)
model.fix("front", y=0.0)
model.fix("outer", x=0.0, y=0.0)
model.fix("midline", z=0.0)
model.pressure("top", 1.0)
solution = model.solve()

stress = solution.at([2000, 0, 300]).stress[0, 1, 1]
PETSc.Sys.Print(f"σyy at point D is {stress:.3f} MPa; NAFEMS gives -5.38")
PETSc.Sys.Print(f"The supporting curve carries {solution.reaction('midline')[2] / 1e6:.3f} MN")

# The stress is singular along that curve, so the colours are limited to those at D.
sfem.plot(solution, "syy", limits=(-6, 6), screenshot="output/thick_plate.png")
solution.write("output/thick_plate.pvtu")
