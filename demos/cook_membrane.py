"""Cook's membrane of rubber: plain triangles lock, and the default does not."""

from pathlib import Path

from petsc4py import PETSc

import sfem_dolfinx as sfem

mesh = sfem.read_mesh(Path(__file__).parent.parent / "meshes" / "cook.geo")
model = sfem.Model(mesh, sfem.Elastic(E=250.0, nu=0.4999), plane="strain")
model.fix("left")
model.traction("right", (0.0, 100 / 16))

# One mesh, and every method that it can take.
default = model.solve()
solutions = {f"{default.method} (the default)": default}
solutions |= {method: model.solve(method) for method in ("selective", "node", "edge", "fem")}

PETSc.Sys.Print("Deflection of the tip, published as 7.77")
for name, solution in solutions.items():
    PETSc.Sys.Print(f"  {name:<22} {solution.at([48, 60]).displacement[0, 1]:.3f}")
PETSc.Sys.Print(default.error)

results = {"S-FEM": default, "Plain FEM": solutions["fem"]}
sfem.compare(results, "uy", warp=1.0, screenshot="output/cook_membrane.png")
