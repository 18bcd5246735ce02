"""Time to a given error in strain energy, against stock DOLFINx: `accuracy [PER CENT] [PROBLEM]`.

Each contender gets the coarsest mesh of a ladder on which it is within the tolerance, as it must
also be on the next two, so that no lucky cancellation counts. The peers get their fastest solver.
Times run from the mesh to the displacement, with compiled kernels and forms cached.
"""

import sys
from functools import cache, partial
from itertools import count

import sfem_dolfinx as sfem

from . import reference, stock
from .timing import header, row, seconds

RUBBER = sfem.Elastic(E=1000.0, nu=0.499)
# Each problem, its coarsest size, and the size on which cubic elements give the true energy.
PROBLEMS = {
    "2D bending: cantilever": (reference.cantilever, 4.0, 0.5),
    "2D concentration: L-bracket": (reference.l_bracket, 12.0, 0.3),
    "2D ν = 0.4999: Cook's membrane": (partial(reference.cook, incompressible=True), 16.0, 0.4),
    "3D bending: beam": (reference.beam, 4.0, 0.67),
    "3D concentration: drilled bar": (reference.bar_with_hole, 8.0, 1.2),
    "3D concentration: hollow sphere": (reference.hollow_sphere, 8.0, 1.2),
    "3D ν = 0.499: beam": (partial(reference.beam, nu=0.499), 4.0, 0.67),
    "3D ν = 0.499: hollow sphere": (partial(reference.hollow_sphere, material=RUBBER), 8.0, 1.2),
}
_STEP, _MOST_UNKNOWNS = 2**-0.25, 120_000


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
            last_size, error = size, abs(solve(problem).energy / truth - 1)
            close = [*close, problem] if error <= tolerance else []
            if len(close) == 3 or size > _MOST_UNKNOWNS:
                return (close[0], True) if close else (problem, False)


def solve_ours(problem):
    solution = problem.model().solve()
    solution.displacement  # noqa: B018
    return solution


def solve_stock(degree, solver, problem):
    if solver is None:
        large = problem.plane is None and unknowns(problem, degree) > 30_000
        solver = "gamg" if large and problem.material.nu < 0.45 else "cholmod"
    return problem.model(stock.Model, degree=degree).solve(solver)


def main():
    tolerance = float(sys.argv[1]) / 100 if sys.argv[1:] else 0.01
    header("Problem", "Ours, ms", "P1, ms", "P2, ms", "P1 / ours", "P2 / ours")
    for name, (build, coarsest, finest) in PROBLEMS.items():
        if sys.argv[2:] and sys.argv[2] not in name:
            continue
        truth = build(finest).model(stock.Model, degree=3).solve().energy
        ladder = cache(lambda rung, build=build, size=coarsest: build(size * _STEP**rung))
        problem, reached = first_within(ladder, solve_ours, truth, tolerance, 1)
        ours = seconds(partial(solve_ours, problem))
        times, ratios = [f"{'' if reached else '> '}{1e3 * ours:.1f} ({unknowns(problem, 1)})"], []
        for degree in (1, 2):
            problem, reached = first_within(
                ladder, partial(solve_stock, degree, None), truth, tolerance, degree
            )
            solvers = [s for s in stock.SOLVERS if s != "gamg" or problem.material.nu < 0.45]
            best = min(seconds(partial(solve_stock, degree, s, problem)) for s in solvers)
            V = problem.model(stock.Model, degree=degree).V
            size, sign = V.dofmap.index_map.size_global * V.dofmap.bs, "" if reached else "> "
            times.append(f"{sign}{1e3 * best:.1f} ({size})")
            ratios.append(f"{sign}{best / ours:.1f}")
        row(name, *times, *ratios)
