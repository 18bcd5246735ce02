"""A small solve in a new process with its kernels cached, against the same in stock DOLFINx."""

import subprocess
import sys
from functools import partial

from .timing import header, row, seconds

MESH = """
import numpy as np
from dolfinx import mesh
from mpi4py import MPI
square = mesh.create_unit_square(MPI.COMM_WORLD, 16, 16)
left = lambda x: np.isclose(x[0], 0)
"""
OURS = """
import sfem_dolfinx as sfem
model = sfem.Model(square, sfem.Elastic(lmbda=1, mu=1), plane="strain")
model.fix(left)
model.body_force((0, -1))
model.solve().displacement
"""
STOCK = """
import ufl
from dolfinx import fem
from dolfinx.fem.petsc import LinearProblem
V = fem.functionspace(square, ("Lagrange", 1, (2,)))
u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
a = (ufl.div(u) * ufl.div(v) + 2 * ufl.inner(ufl.sym(ufl.grad(u)), ufl.grad(v))) * ufl.dx
bc = fem.dirichletbc(np.zeros(2), fem.locate_dofs_geometrical(V, left), V)
options = {"ksp_type": "preonly", "pc_type": "cholesky"}
LinearProblem(a, -v[1] * ufl.dx, bcs=[bc], petsc_options_prefix="a", petsc_options=options).solve()
"""


def main():
    scripts = [
        partial(subprocess.run, [sys.executable, "-c", MESH + s], check=True) for s in (OURS, STOCK)
    ]
    ours, stock = (seconds(script, repeats=5, budget=30) for script in scripts)
    header("Ours, s", "DOLFINx, s", "Difference")
    row(ours, stock, ours - stock)
