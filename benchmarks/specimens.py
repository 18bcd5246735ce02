"""Tests to calibrate on, with measurements made from much finer P2 solutions in stock DOLFINx."""

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem, geometry
from dolfinx.fem.petsc import NonlinearProblem
from mpi4py import MPI

import sfem_dolfinx as sfem

from . import ROOT, stock

STEEL = sfem.Elastic(E=210e3, nu=0.3)
MILD_STEEL = sfem.VonMises(E=210e3, nu=0.3, yield_stress=250.0, hardening=5000.0)
PLATE_FORCE = 2000.0
BAR_FORCES = 200.0 * np.arange(1, 11)


def plate_mesh(size=1.0, comm=MPI.COMM_WORLD):
    return sfem.read_mesh(ROOT / "meshes" / "tensile_plate.geo", comm, size_factor=size)


def plate(mesh, material, build=sfem.Model, **options):
    """80 × 20 with a hole of radius 4, pulled by `PLATE_FORCE`."""
    model = build(mesh, material, plane="stress", **options)
    model.fix("left", x=0.0)
    model.fix("corner", y=0.0)
    model.traction("right", (PLATE_FORCE / 20, 0.0))
    return model


def plate_truth(size=0.2, spacing=0.55):
    """A grid of points (n, 2) on the plate, and their displacements."""
    points = _grid((80, 20), spacing, hole=(40, 10))
    solution = plate(plate_mesh(size, MPI.COMM_SELF), STEEL, stock.Model).solve()
    return points, Probe(solution.model.mesh, points)(solution.u)


def bar_mesh(size=1.0, comm=MPI.COMM_WORLD):
    path = ROOT / "benchmarks" / "shapes" / "notched_bar.geo"
    return sfem.read_mesh(path, comm, size_factor=size)


def bar(mesh, material, build=sfem.Model):
    """A quarter of a notched bar, 20 × 10, pulled by the last of `BAR_FORCES`."""
    model = build(mesh, material, plane="stress")
    model.fix("left", x=0.0)
    model.fix("bottom", y=0.0)
    model.traction("right", (BAR_FORCES[-1] / 10, 0.0))
    return model


def bar_truth(size=0.35, substeps=2):
    """Points (n, 2) on the bar, and their displacements (10, n, 2) at `BAR_FORCES`.

    The radial return is written again in UFL. The thickness strain is a field of its own.
    """
    law, model = MILD_STEEL, bar(bar_mesh(size, MPI.COMM_SELF), MILD_STEEL, stock.Model)
    mesh, dx = model.mesh, ufl.dx(degree=2)
    thinning = fem.functionspace(mesh, ("DG", 1))
    u, e = fem.Function(model.V), fem.Function(thinning)
    v, w = model.v, ufl.TestFunction(thinning)
    element = basix.ufl.quadrature_element("triangle", (4,), degree=2)
    state = fem.Function(fem.functionspace(mesh, element))  # Plastic xx, yy, xy and equivalent.

    def tensor(xx, yy, xy, zz):
        return ufl.as_matrix([[xx, xy, 0], [xy, yy, 0], [0, 0, zz]])

    def strain(u, zz):
        return tensor(u[0].dx(0), u[1].dx(1), (u[0].dx(1) + u[1].dx(0)) / 2, zz)

    elastic = strain(u, e) - tensor(state[0], state[1], state[2], -state[0] - state[1])
    trial = 2 * law.mu * ufl.dev(elastic)
    mises = ufl.sqrt(1.5 * ufl.inner(trial, trial) + 1e-12)
    excess = mises - law.yield_stress - law.hardening * state[3]
    slip = ufl.max_value(excess, 0) / (3 * law.mu + law.hardening)
    flow = 1.5 * slip * trial / mises
    stress = law.bulk * ufl.tr(elastic) * ufl.Identity(3) + trial - 2 * law.mu * flow
    factor = fem.Constant(mesh, 0.0)
    problem = NonlinearProblem(
        [ufl.inner(stress, strain(v, 0)) * dx - factor * model.L, stress[2, 2] * w * dx],
        [u, e],
        bcs=model.bcs,
        petsc_options_prefix="bar_truth_",
        petsc_options=stock.SOLVERS["cholmod"]
        | {"snes_error_if_not_converged": True, "snes_linesearch_type": "none"},
    )
    update = fem.Expression(
        state + ufl.as_vector([flow[0, 0], flow[1, 1], flow[0, 1], slip]),
        state.function_space.element.interpolation_points,
    )
    points = _grid((20, 10), 0.4, hole=(0, 10))
    probe, cells, frames = Probe(mesh, points), np.arange(len(mesh.geometry.dofmaps[0])), []
    unknowns, before = (u.x.array, e.x.array), (0.0, 0.0)
    for share in np.linspace(0, 1, substeps * len(BAR_FORCES) + 1)[1:]:
        factor.value, now = share, [values.copy() for values in unknowns]
        for values, earlier in zip(unknowns, before, strict=True):
            values += values - earlier  # The last step again is a good first guess.
        before = now
        problem.solve()
        state.x.array[:] = update.eval(mesh, cells.astype(np.int32)).ravel()
        frames.append(probe(u))
    return points, np.array(frames[substeps - 1 :: substeps])


def measure(points, displacement, force, random, noise=0.01, outliers=0.05):
    """A frame with noise as a share of the rms displacement, outliers, an offset and a turn."""
    rms = np.sqrt(np.mean(displacement**2))
    angle = 2e-3 * random.normal()
    turn = np.eye(points.shape[1])
    turn[:2, :2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    measured = (points + displacement) @ turn - points + rms * random.normal(size=len(turn))
    measured += noise * rms * random.normal(size=points.shape)
    wild = random.random(len(points)) < outliers
    measured[wild] += rms * random.normal(size=measured[wild].shape)
    return sfem.Frame(points, measured, force)


class Probe:
    """Evaluates DOLFINx functions at points (n, 2) that are located once."""

    def __init__(self, mesh, points):
        self.x = np.pad(points, ((0, 0), (0, 1)))
        tree = geometry.bb_tree(mesh, 2, padding=1e-9)
        candidates = geometry.compute_collisions_points(tree, self.x)
        cells = geometry.compute_colliding_cells(mesh, candidates, self.x)
        if np.any(np.diff(cells.offsets) == 0):
            raise ValueError("A point is outside the mesh.")
        self.cells = cells.array[cells.offsets[:-1]]

    def __call__(self, function):
        return function.eval(self.x, self.cells)


def _grid(sides, spacing, hole):
    """Image correlation does not reach the edges, or the hole of radius 4."""
    axes = np.meshgrid(*(np.arange(0.3, side - 0.2, spacing) for side in sides))
    points = np.column_stack([axis.ravel() for axis in axes])
    return points[np.linalg.norm(points - hole, axis=1) > 4.2]
