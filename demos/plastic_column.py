"""The elastoplastic column of Zhou, Mei and Xu (Mathematics 11, 2023), forward and inverse.

It stands between rollers, and a body force pulls it up until its lower third yields. The paper's
reference values do not solve this problem, so our errors are from the exact solution.
"""

from time import perf_counter

import numpy as np
from dolfinx.mesh import CellType, create_unit_square
from mpi4py import MPI
from petsc4py import PETSc
from scipy.integrate import quad
from scipy.optimize import brentq

import pinn
import sfem_dolfinx as sfem

say = PETSc.Sys.Print
E, nu, limit, m, weight = 2.1, 0.3, 1.5, 0.1, 2.548
material = sfem.Hencky(E=E, nu=nu, yield_stress=limit, exponent=m)


# Statics gives the vertical stress, and the rollers allow no horizontal strain.
def strain(along, across):
    equivalent = max(np.sqrt(along**2 - along * across + across**2), limit)
    flow = (limit * (1 - m + m * (equivalent / limit) ** (1 / m)) / equivalent - 1) / E
    return (along - nu * across) / E + flow * (along - across / 2)


def syy(y):
    return weight * (1 - y)


def sxx(y):
    return brentq(strain, 0, weight, args=(syy(y),))


def uy(y):
    return quad(lambda height: strain(syy(height), sxx(height)), 0, y)[0]


def solve(n):
    mesh = create_unit_square(MPI.COMM_WORLD, n, n, CellType.quadrilateral)
    model = sfem.Model(mesh, material, plane="stress")
    model.fix(lambda x: np.isclose(x[1], 0))
    model.fix(lambda x: np.isclose(x[0], 0) | np.isclose(x[0], 1), x=0.0)
    model.body_force((0.0, weight))
    return model.solve()


def timed(job):
    began = perf_counter()
    return job(), perf_counter() - began


# Forward: S-FEM on 200 × 200 cells, and networks with and without the 100 × 100 data.
fields, data_time = timed(lambda: solve(100).fields())
results, times = {}, {}
results["S-FEM"], times["S-FEM"] = timed(lambda: solve(200).gather())
results["S-FEM + PINN"], times["S-FEM + PINN"] = timed(lambda: pinn.fit(fields))
results["PINN"], times["PINN"] = timed(lambda: pinn.fit(fields, data=False))
times["S-FEM + PINN"] += data_time

heights = np.linspace(0, 0.8, 5)
tables = {
    "Table 13: uy": (uy, heights + 0.1, lambda values: values.displacement[:, 1]),
    "Table 14: stress xx": (sxx, heights, lambda values: values.stress[:, 0, 0]),
    "Table 15: stress yy": (syy, heights, lambda values: values.stress[:, 1, 1]),
}
# The paper's largest error in each table, from its own reference, for each method.
published = [(3.65, 7.98, 12.93), (4.72, 5.58, 63.87), (4.72, 13.17, 24.89)]
for (title, (exact, ys, pick)), theirs in zip(tables.items(), published, strict=True):
    true, points = np.array([exact(y) for y in ys]), [(0.5, y) for y in ys]
    errors = np.transpose([100 * abs(pick(r.at(points)) / true - 1) for r in results.values()])
    say(f"\n{title}, errors in %\n{'y':>4}{'exact':>13}" + "".join(f"{n:>14}" for n in results))
    for y, value, ours in zip(ys, true, errors, strict=True):
        say(f"{y:4.1f}{value:13.6f}" + "".join(f"{error:14.4f}" for error in ours))
    say("the paper's worst" + "".join(f"{error:14.2f}" for error in theirs))

say("\nTable 16: seconds (the paper's in brackets, on other hardware)")
for (name, seconds), theirs in zip(times.items(), (153.34, 107.17, 23.33), strict=True):
    say(f"{name:<13}{seconds:6.1f} ({theirs})")

# Inverse: all three constants start at 1.
guess = sfem.Hencky(lmbda=1.0, mu=1.0, yield_stress=1.0, exponent=m)
found = pinn.identify(fields, guess, unknown=("lmbda", "mu", "yield_stress"))
constants = {name: getattr(material, name) for name in found.parameters}
say("\nTable 11: exact and identified constants, errors in % (the paper's in brackets)")
for (name, value), theirs in zip(constants.items(), (5.69, 1.60, 0.13), strict=True):
    ours = found.parameters[name]
    say(f"{name:<13}{value:10.6f}{ours:10.6f}{100 * abs(ours / value - 1):9.4f} ({theirs:.2f})")

found.plot_history("output/plastic_column_history.png", reference=constants)
sfem.compare(
    {"S-FEM 100 x 100": fields, "S-FEM + PINN": results["S-FEM + PINN"]},
    ["uy", "plastic_strain"],
    screenshot="output/plastic_column_contours.png",
)
