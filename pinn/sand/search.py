"""The search for the law that fits the tests, by damped Gauss-Newton steps.

No two specimens are quite the same sand. Each may be a little stiffer or denser than its record
says, at the same price as a change to the law, so that the law is not bent to explain scatter.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from sfem_dolfinx.sand.law import Sand

from .misfit import Misfit, losses, weights
from .simulation import Programme


class Family(Protocol):
    """Laws that depend on a vector x (m,), of which 0 is the most plausible."""

    def law(self, x: np.ndarray) -> Sand:
        """The law at x, in kPa."""

    def forcing(self, x: np.ndarray, programme: Programme, states: np.ndarray) -> np.ndarray:
        """The derivatives (n, k, 3, m) by x of the programme's rates at `states`."""


def rate_changes(
    law: Callable[[np.ndarray], Sand], x: np.ndarray, programme: Programme, states: np.ndarray
) -> np.ndarray:
    """`Family.forcing` by differences."""
    rates = programme.rates(law(x), states)
    nudged = [programme.rates(law(x + nudge), states) for nudge in 1e-6 * np.eye(len(x))]
    return np.nan_to_num(np.stack(nudged, axis=-1) - rates[..., None]) / 1e-6


def minimise(
    misfit: Misfit, family: Family, x: np.ndarray, penalty: float, scatter: bool
) -> np.ndarray:
    """The x near this one with the least loss + `penalty` (|x|² + |any scatter|²) / 2."""

    def excused(x: np.ndarray, states: np.ndarray, by_scatter: np.ndarray) -> _Excused:
        return _excuse(misfit.errors(states), scatter * by_scatter, penalty, penalty * x @ x / 2)

    states, damping = misfit.run(family.law(x)), 0.01
    for _ in range(40):
        forcing = family.forcing(x, misfit.programme, states)
        by_law, by_scatter = misfit.jacobians(family.law(x), states, forcing)
        here = excused(x, states, by_scatter)
        gram, gradient = here.normal_equations(by_law)
        for _ in range(12):
            factor = cho_factor(gram + (penalty + damping) * np.eye(len(x)))
            step = -cho_solve(factor, gradient + penalty * x)
            step /= max(1.0, abs(step).max())
            reached = misfit.run(family.law(x + step))
            if (gain := here.cost - excused(x + step, reached, by_scatter).cost) > 0:
                break
            damping = 5 * max(damping, penalty)
        else:
            break
        x, states, damping = x + step, reached, damping / 4
        if gain < 1e-3 * here.cost:
            break
    return x


class _Excused(NamedTuple):
    """The least squares that are left once each specimen's scatter has explained what it can.

    Attributes:
        roots: (n, r), of the weights of each test's r errors.
        errors: (n, r), weighted.
        scatter: (n, 2, r): the directions in which scatter takes up a change in the errors.
    """

    cost: float
    roots: np.ndarray
    errors: np.ndarray
    scatter: np.ndarray

    def normal_equations(self, by_law: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix (m, m) and the gradient (m,), with the scatter eliminated test by test."""
        size = by_law.shape[-1]
        jacobian = self.roots[..., None] * by_law.reshape(*self.roots.shape, size)
        whole, taken = jacobian.reshape(-1, size), (self.scatter @ jacobian).reshape(-1, size)
        return whole.T @ whole - taken.T @ taken, self.errors.ravel() @ whole


def _excuse(errors: np.ndarray, by_scatter: np.ndarray, penalty: float, cost: float) -> _Excused:
    """Fit the scatter, on which the errors are taken to depend linearly, and add to `cost`."""
    count, left = len(errors), errors
    for _ in range(4):
        roots = np.sqrt(weights(left)).reshape(count, -1)
        slopes = roots[:, None] * by_scatter.reshape(count, -1, 2).mT
        matrix = slopes @ slopes.mT + penalty * np.eye(2)
        scatter = -np.linalg.solve(matrix, slopes @ (roots * errors.reshape(count, -1))[..., None])
        left = errors + (by_scatter @ scatter[:, None])[..., 0]
    cost += losses(left).sum() + penalty * np.vdot(scatter, scatter) / 2
    directions = np.linalg.solve(np.linalg.cholesky(matrix), slopes)
    return _Excused(cost, roots, roots * left.reshape(count, -1), directions)
