"""The two problems of Zhou, Mei and Xu, forward and inverse: the worst of five seeds.

Arguments: any of "square" and "column". By default both.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np

import pinn
import sfem_dolfinx as sfem

from . import reference
from .parts import SEEDS, Part
from .timing import cpu_timed, header, row

PLASTIC = ("lmbda", "mu", "yield_stress")
_square = partial(reference.square, cell="quadrilateral")
_column = partial(reference.column, cell="quadrilateral")
SQUARES = {
    "the paper's": _square,
    "steel, Pa and m": partial(_square, lmbda=121e9, mu=81e9, length=0.05),
}
COLUMNS = {
    "the paper's": _column,
    "steel, MPa and mm": partial(_column, E=210e3, yield_stress=250.0, weight=4.2, length=100.0),
}


def noisy(fields, level, seed):
    """With Gaussian noise on each component, at `level` times that component's rms."""
    random = np.random.default_rng(seed)

    def noise(values):
        return level * np.sqrt(np.mean(values**2, axis=0)) * random.standard_normal(values.shape)

    upper = np.triu(noise(fields.stress))
    return replace(
        fields,
        displacement=fields.displacement + noise(fields.displacement),
        stress=fields.stress + upper + np.triu(upper, 1).mT,
    )


def table_error(result, problem):
    """The largest relative error of an entry in their Tables 5 to 7."""
    side = problem.mesh.geometry.x.max()
    points = side * np.array([(x / 199, 1.0) for x in (20, 60, 100, 140, 180)])
    ours, true = (
        np.column_stack([values.displacement[:, 1], values.stress[:, 1, :2]])
        for values in (result.at(points), problem.exact(points))
    )
    return float(np.abs(ours / true - 1).max())


def forward(title, problem, check=None):
    part = Part.solve(problem)
    fits, times = zip(*(cpu_timed(pinn.fit, part.fields, seed=s) for s in SEEDS), strict=True)
    worst = np.max([part.errors(fit) for fit in fits], axis=0)
    tables = f"{max(check(fit, problem) for fit in fits):.3%}" if check else ""
    row(title, *part.errors(part.fields), *worst, tables, np.median(times))


def inverse(title, problem, guess, unknown, noise=0.0):
    fields, errors, times = problem.model().solve().fields(), [], []
    for seed in SEEDS:
        data = noisy(fields, noise, seed)
        found, time = cpu_timed(pinn.identify, data, guess, unknown, seed=seed)
        errors.append(
            [abs(found.parameters[n] / getattr(problem.material, n) - 1) for n in unknown]
        )
        times.append(time)
    row(title, ", ".join(f"{error:.3%}" for error in np.max(errors, axis=0)), np.median(times))


def main():
    wanted = sys.argv[1:] or ["square", "column"]
    squares, columns = (
        (SQUARES if "square" in wanted else {}),
        (COLUMNS if "column" in wanted else {}),
    )
    header("Forward", "data u", "data σ", "network u", "network σ", "Tables 5-7", "CPU s")
    for title, build in squares.items():
        forward(f"square 16², {title}", build(16), table_error)
    for title, build in columns.items():
        forward(f"column 100², {title}", build(100))

    print()
    header("Inverse", "errors of λ, μ (and σs)", "CPU s")
    for title, build in squares.items():
        for n in (16, 128):
            inverse(f"square {n}², {title}", build(n), sfem.Elastic(lmbda=2, mu=2), PLASTIC[:2])
    for title, build in columns.items():
        guess = sfem.Hencky(lmbda=1, mu=1, yield_stress=1, exponent=0.1)
        for noise in (0.0, 0.01):
            inverse(f"column 100², {title}, {noise:.0%} noise", build(100), guess, PLASTIC, noise)
