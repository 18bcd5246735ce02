"""Time to a given error in strain energy, against stock DOLFINx: `accuracy [PER CENT] [PROBLEM]`.

Each contender gets the coarsest mesh of a ladder on which it is within the tolerance, as it must
also be on the next two, so that no lucky cancellation counts. The peers get their fastest solver.
A ladder ends once a solve takes two seconds.
Times run from the mesh to the displacement, with compiled kernels and forms cached.
"""

import sys
import time
from functools import cache, partial
from itertools import count

import numpy as np

import sfem_dolfinx as sfem

from . import reference, stock
from .timing import header, row, seconds

RUBBER = sfem.Elastic(E=1000.0, nu=0.499)


def graded(problem):
    """The beam's cells drawn towards the singular rim of its clamped end."""
    x = problem.mesh.geometry.x
    x[:, 0], x[:, 1:] = 5 * (x[:, 0] / 5) ** 2.2, (1 - np.cos(np.pi * x[:, 1:])) / 2
    return problem


def beam(cell, nu=0.3):
    build = partial(reference.beam, nu=nu, cell=cell)
    fine = partial(reference.beam, 0.25 if cell == "triangle" else 1, nu, cell or "tetrahedron")
    return build, 4.0, lambda: graded(fine())


def meshed(build, coarsest, finest, **options):
    return partial(build, **options), coarsest, partial(build, finest, **options)


# Each problem by size, its coarsest size, and the one whose cubic elements give the true energy.
PROBLEMS = {
    "2D bending: beam": beam("triangle"),
    "2D concentration: L-bracket": meshed(reference.l_bracket, 12.0, 0.5),
    "2D ν = 0.4999: Cook's membrane": meshed(reference.cook, 16.0, 0.5, incompressible=True),
    "3D bending: beam": beam(None),
    "3D bending: structured beam": beam("tetrahedron"),
    "3D concentration: drilled bar": meshed(reference.bar_with_hole, 8.0, 1.6),
    "3D concentration: hollow sphere": meshed(reference.hollow_sphere, 8.0, 1.5),
    "3D ν = 0.499: beam": beam(None, nu=0.499),
    "3D ν = 0.499: hollow sphere": meshed(reference.hollow_sphere, 8.0, 1.5, material=RUBBER),
}
_STEP, _PATIENCE = 2**-0.25, 2.0


def unknowns(problem, degree):
    """Roughly, for degree 2."""
    topology = (
        problem.mesh.mesh.topology if hasattr(problem.mesh, "mesh") else problem.mesh.topology
    )
    return topology.dim * topology.index_map(0).size_global * degree**topology.dim


def first_within(ladder, solve, truth, tolerance, degree):
    """The coarsest problem from which three in a row are close enough, or the last one tried."""
    close, last_size = [], 0
    for problem in map(ladder, count()):
        size = unknowns(problem, degree)
        if size > last_size:
            last_size, started = size, time.process_time()
            error = abs(solve(problem).energy / truth - 1)
            close = [*close, problem] if error <= tolerance else []
            if len(close) == 3 or (time.process_time() - started > _PATIENCE and size > 10_000):
                return (close[0], True) if close else (problem, False)


def solve_ours(problem):
    solution = problem.model().solve()
    solution.displacement  # noqa: B018
    return solution


def iterates(problem):
    """Whether an iterative solver has a chance against a factorisation."""
    return problem.material.nu < 0.45


def solve_stock(degree, solver, problem):
    if solver is None:
        solver = "gamg" if iterates(problem) and unknowns(problem, degree) > 30_000 else "cholmod"
    return problem.model(stock.Model, degree=degree).solve(solver)


def main():
    tolerance = float(sys.argv[1]) / 100 if sys.argv[1:] else 0.01
    header("Problem", "Ours, ms", "P1, ms", "P2, ms", "P1 / ours", "P2 / ours")
    for name, (build, coarsest, finest) in PROBLEMS.items():
        if sys.argv[2:] and sys.argv[2] not in name:
            continue
        truth = finest().model(stock.Model, degree=3).solve().energy
        ladder = cache(lambda rung, build=build, size=coarsest: build(size * _STEP**rung))
        problem, reached = first_within(ladder, solve_ours, truth, tolerance, 1)
        ours = seconds(partial(solve_ours, problem))
        times, ratios = [f"{'' if reached else '> '}{1e3 * ours:.1f} ({unknowns(problem, 1)})"], []
        for degree in (1, 2):
            problem, reached = first_within(
                ladder, partial(solve_stock, degree, None), truth, tolerance, degree
            )
            solvers = [s for s in stock.SOLVERS if s in ("cholmod", "mumps") or iterates(problem)]
            if (
                problem.plane and "icc" in solvers
            ):  # Far behind in 2D, where it may also break down.
                solvers.remove("icc")
            best = min(seconds(partial(solve_stock, degree, s, problem)) for s in solvers)
            V = problem.model(stock.Model, degree=degree).V
            size, sign = V.dofmap.index_map.size_global * V.dofmap.bs, "" if reached else "> "
            times.append(f"{sign}{1e3 * best:.1f} ({size})")
            ratios.append(f"{sign}{best / ours:.1f}")
        row(name, *times, *ratios)
