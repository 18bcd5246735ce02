"""One network for a range of materials: its error on twenty unseen ones, and the cost of a query.

A query is the mean over those twenty, at all the nodes. The rival is a repeated solve, with its
smoothing kept, on the coarsest mesh that is as accurate.
Arguments: names of cases. By default all.
"""

import sys
from dataclasses import replace

import numpy as np

import pinn
import sfem_dolfinx as sfem

from . import exact, reference
from .parts import SEEDS, Part, scatter
from .timing import cpu_timed, header, row, seconds

_ELASTIC = {"E": (70e3, 210e3), "nu": (0.2, 0.4)}
# How to build each for a size, its ranges, and its exact solution for a material.
CASES = {
    "plate_with_hole": (reference.plate_with_hole, _ELASTIC, lambda m: exact.kirsch(m, 1.0, 100.0)),
    "sphere_3d": (
        reference.hollow_sphere,
        _ELASTIC,
        lambda m: reference.hollow_sphere(4.0, m).exact,
    ),
    "column": (
        lambda size: reference.column(round(30 / size), cell="quadrilateral"),
        {"E": (1.8, 2.6), "yield_stress": (1.4, 1.8), "exponent": (0.1, 0.2)},
        lambda m: exact.column(m, 2.548, 1.0),
    ),
}


def rival(build, part, material, errors):
    """The nodes and seconds of a solve with these errors, or of the finest one tried."""
    for size in 2.0 ** np.arange(1.0, -4.1, -0.5):
        model = replace(build(size), material=material).model()
        result = model.solve().gather()
        matched = np.all(np.less_equal(part.errors(result), errors))
        if matched or len(result.points) > 15_000 * (1 + (model.plane is not None)):
            break
    time = seconds(lambda: model.with_material(material).solve().gather())
    return len(result.points), time, matched


def study(name):
    build, ranges, solution = CASES[name]
    model = build(1.0).model()
    cases, sweep_time = cpu_timed(sfem.sweep, model, ranges)
    fits, times = zip(
        *(cpu_timed(pinn.fit, cases, vary=ranges, seed=s) for s in SEEDS), strict=True
    )

    points, weights = scatter(cases[0])
    draws = np.random.default_rng(0).uniform(*np.transpose([*ranges.values()]), (20, len(ranges)))
    unseen, errors = [dict(zip(ranges, draw, strict=True)) for draw in draws.tolist()], []
    for values in unseen:
        material = model.material.replace(**values)
        part = Part(cases[0], points, weights, solution(material)(points))
        errors.append([part.errors(fit, **values) for fit in fits])

    query = seconds(lambda: [fits[0].at(cases[0].points, **v) for v in unseen]) / len(unseen)
    nodes, solve, matched = rival(build, part, material, errors[-1][0])
    accepted = sum(fit.report.outcome == "accepted" for fit in fits)
    row(
        name,
        len(cases),
        sweep_time,
        np.median(times),
        f"{accepted} of {len(fits)}",
        *np.max(errors, axis=(0, 1)),
        f"{1e3 * query:.2g} ({len(cases[0].points)})",
        f"{1e3 * solve:.0f} ({nodes})",
        f"{'' if matched else 'over '}{solve / query:.0f}",
    )


def main():
    times = "query ms (nodes)", "solve ms (nodes)", "ratio"
    header("Case", "solves", "sweep s", "fit s", "accepted", "worst u", "worst σ", *times)
    for name in sys.argv[1:] or CASES:
        study(name)
