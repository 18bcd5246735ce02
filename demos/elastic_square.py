"""The elastic square of Zhou, Mei and Xu (Mathematics 11, 2023), forward and inverse.

A coarse S-FEM solution trains a network, which ends up far closer to the exact solution than its
own data. The same data then give away the material's constants.
"""

import numpy as np
from dolfinx.mesh import CellType, create_unit_square
from mpi4py import MPI
from numpy import cos, pi, sin
from petsc4py import PETSc

import pinn
import sfem_dolfinx as sfem

say = PETSc.Sys.Print
lmbda, mu, Q = 1.0, 0.5, 4.0


def exact(points):
    x, y = np.transpose(points)
    displacement = np.column_stack([cos(2 * pi * x) * sin(pi * y), Q * sin(pi * x) * y**4 / 4])
    strain = np.zeros((len(x), 3, 3))
    strain[:, 0, 0] = -2 * pi * sin(2 * pi * x) * sin(pi * y)
    strain[:, 1, 1] = Q * sin(pi * x) * y**3
    shear = pi * cos(2 * pi * x) * cos(pi * y) + pi * Q * cos(pi * x) * y**4 / 4
    strain[:, 0, 1] = strain[:, 1, 0] = shear / 2
    stress = 2 * mu * strain + lmbda * np.einsum("nii,jk->njk", strain, np.eye(3))
    return sfem.PointValues(displacement, stress, strain, {})


def body_force(points):
    x, y = points[:2]
    fx = (4 * lmbda + 9 * mu) * pi**2 * cos(2 * pi * x) * sin(pi * y)
    fx -= (lmbda + mu) * pi * cos(pi * x) * Q * y**3
    fy = (lmbda + mu) * 2 * pi**2 * sin(2 * pi * x) * cos(pi * y)
    fy += Q * sin(pi * x) * (mu * pi**2 * y**4 / 4 - 3 * (lmbda + 2 * mu) * y**2)
    return fx, fy


def top(x):
    return np.isclose(x[1], 1)


def solve(n):
    mesh = create_unit_square(MPI.COMM_WORLD, n, n, CellType.quadrilateral)
    model = sfem.Model(mesh, sfem.Elastic(lmbda=lmbda, mu=mu), plane="strain")
    model.fix(lambda x: np.isclose(x[1], 0))
    model.fix(lambda x: np.isclose(x[0], 0) | np.isclose(x[0], 1), y=0.0)
    model.fix(top, x=0.0)
    model.traction(top, lambda x: (0 * x[0], (lmbda + 2 * mu) * Q * sin(pi * x[0])))
    model.body_force(body_force)
    return model.solve().fields()


# Forward: the network with the 16 × 16 data, and without.
fields = solve(16)
results = {"S-FEM": fields, "PINN": pinn.fit(fields, data=False), "S-FEM + PINN": pinn.fit(fields)}
say(results["S-FEM + PINN"].report)

# For each table: what it shows, and the paper's errors in percent for PINN and S-FEM + PINN.
tables = {
    "Table 5: uy": (
        lambda values: values.displacement[:, 1],
        [(44.47, 3.39), (11.42, 5.15), (0.89, 2.00), (9.48, 9.41), (45.37, 19.13)],
    ),
    "Table 6: stress yy": (
        lambda values: values.stress[:, 1, 1],
        [(44.65, 11.04), (11.20, 3.76), (0.93, 2.87), (9.49, 0.46), (45.01, 4.39)],
    ),
    "Table 7: stress xy": (
        lambda values: values.stress[:, 0, 1],
        [(47.57, 38.30), (19.21, 3.30), (8.65, 7.59), (116.97, 10.93), (13.40, 5.98)],
    ),
}
points = [(x / 199, 1.0) for x in (20, 60, 100, 140, 180)]
for title, (pick, published) in tables.items():
    true = pick(exact(points))
    errors = np.transpose([100 * abs(pick(r.at(points)) / true - 1) for r in results.values()])
    say(f"\n{title} at y = 1, errors in % (the paper's in brackets)")
    say(f"{'x':>6}{'exact':>10}{'S-FEM 16x16':>13}{'PINN':>19}{'S-FEM + PINN':>18}")
    for (x, _), value, ours, theirs in zip(points, true, errors, published, strict=True):
        networks = f"{ours[1]:10.4f} ({theirs[0]:6.2f}){ours[2]:10.4f} ({theirs[1]:5.2f})"
        say(f"{x:6.4f}{value:10.5f}{ours[0]:13.4f}{networks}")

sfem.compare(
    {"exact": exact} | results, ["ux", "sxy"], screenshot="output/elastic_square_contours.png"
)

# Inverse: both constants start at 2. Each finer mesh resumes from the last network.
say("\nTables 2 and 3: identified constants, errors in % (the paper's in brackets)")
say(f"{'mesh':>9}{'lambda':>10}{'error':>16}{'mu':>10}{'error':>16}")
guess, true, found = sfem.Elastic(lmbda=2.0, mu=2.0), {"lmbda": lmbda, "mu": mu}, None
for n, published in {16: (6.5, 2.6), 32: (3.7, 0.2), 64: (1.0, 0.0), 128: (0.2, 0.0)}.items():
    found = pinn.identify(solve(n), guess, unknown=("lmbda", "mu"), start=found)
    cells = [
        f"{value:10.6f}{100 * abs(value / true[name] - 1):10.4f} ({theirs:3.1f})"
        for (name, value), theirs in zip(found.parameters.items(), published, strict=True)
    ]
    say(f"{f'{n} x {n}':>9}{''.join(cells)}")
    if n == 16:
        found.plot_history("output/elastic_square_history.png", reference=true)
