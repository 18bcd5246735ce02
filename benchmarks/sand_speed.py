"""How long it takes to learn a sand, and what the learned law costs in tests and in a footing."""

import subprocess
import sys
import warnings

import numpy as np

import sfem_dolfinx as sfem
from pinn.sand import fit, simulate

from . import ROOT
from .karlsruhe import SPLITS, TRIAXIAL, read_karlsruhe
from .reference import geo
from .timing import header, row, seconds

LEARN = """
from benchmarks.karlsruhe import SPLITS, read_karlsruhe
from pinn.sand import fit
fit(read_karlsruhe(SPLITS[{!r}]))
"""


def footing(law):
    """A rough strip 2 m wide, pushed 100 mm into medium dense sand with a free surface."""
    model = sfem.Model(geo("footing", 1, half_width=1, width=10, depth=8), law, plane="strain")
    model.fix("bottom")
    model.fix("left", x=0.0)
    model.fix("right", x=0.0)
    model.body_force((0, -16))
    model.initial_state(stress=lambda x: np.outer([8, 16, 8], x[1]), void_ratio=0.85)
    model.fix("footing", x=0.0, y=-0.1)
    return model


def main():
    tests = read_karlsruhe(TRIAXIAL)
    law = fit(test for test in tests if test.name in SPLITS["sparse"])
    header("job", "seconds")
    row("37 tests simulated with the learned law", seconds(lambda: simulate(law, tests)))
    for split in ("sparse", "large"):
        command = [sys.executable, "-c", LEARN.format(split)]
        spent = seconds(lambda c=command: subprocess.run(c, cwd=ROOT, check=True))
        row(f"{len(SPLITS[split])} files to a law, in a new process", spent)

    warnings.filterwarnings("ignore", ".*training range")
    for name, sand in {"reference": law.reference, "learned": law}.items():
        model, solutions = footing(sand), []
        spent = seconds(lambda m=model, kept=solutions: kept.append(m.solve(steps=20)), 2, 30)
        steps = solutions[-1].history
        iterations = sum(len(step.residuals) - 1 for step in steps)
        row(f"footing, {name} law: {len(steps)} steps, {iterations} iterations", spent)
