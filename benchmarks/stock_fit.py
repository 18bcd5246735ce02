"""The peer of `calibrate`: SciPy's robust least squares around a stock DOLFINx P2 model."""

from functools import cache

import numpy as np
import ufl
from dolfinx.fem.petsc import LinearProblem
from scipy.optimize import least_squares

import sfem_dolfinx as sfem

from . import specimens, stock


def least_squares_fit(mesh, guess, frame, noise, tuned=False):
    """E and ν of the plate. The peer is told the noise, and never repeats a solve.

    With `tuned` it also knows that displacements go as 1/E, which holds for one elastic material
    under forces alone. Then only a new ν costs a solve.
    """
    model = specimens.plate(mesh, guess, stock.Model)
    problem = LinearProblem(
        model.work(ufl.TrialFunction(model.V), model.v),
        model.L,
        bcs=model.bcs,
        petsc_options_prefix="fit_",
        petsc_options=stock.SOLVERS["cholmod"],
    )
    probe, centred = specimens.Probe(model.mesh, frame.points), frame.points - (40, 10)

    @cache
    def solve(E, nu):
        material = sfem.Elastic(E=E, nu=nu)
        model.lmbda.value, model.mu.value = material.lmbda, material.mu
        return probe(problem.solve())

    def residuals(unknowns):
        compliance, nu, *shift, angle = unknowns
        u = compliance * solve(guess.E, nu) if tuned else solve(guess.E / compliance, nu)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        return ((centred + u) @ turn - centred + shift - frame.displacement).ravel() / noise

    # A robust loss from the first guess on would take ten times as long.
    rough = least_squares(
        residuals, [1.0, guess.nu, 0, 0, 0], method="lm", ftol=1e-2, x_scale="jac"
    )
    fit = least_squares(residuals, rough.x, loss="soft_l1", ftol=1e-4, x_scale="jac")
    return {"E": guess.E / fit.x[0], "nu": fit.x[1]}
