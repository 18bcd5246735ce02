"""How far simulated tests lie from the measured ones, and the search that brings them closer."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from sfem_dolfinx.sand.law import Sand

from .record import Record
from .simulation import Programme

# Tests are compared more closely near their start, where they change fastest.
SHARES = np.linspace(0, 1, 49) ** 2
_WEIGHTS = np.gradient(SHARES**0.75)
# Errors above this share of a curve's range count linearly, so that no one test rules the fit.
_KNEE = 0.02
_FAILED = 10.0
# Two linear functions of the state (axial stress, radial stress, void ratio) for each kind.
_MEASURED = {
    "drained": [[1, -1, 0], [0, 0, 1]],
    "undrained": [[1, -1, 0], [1 / 3, 2 / 3, 0]],
    "oedometer": [[1, 0, 0], [0, 0, 0]],
}


class Misfit:
    """Compares a law in kPa with n first loadings at the k `SHARES` of their strain.

    Attributes:
        measured: (n, k, 3), the states. An unmeasured radial stress stays in its first ratio.
    """

    def __init__(self, tests: Sequence[Record]):
        self.programme = Programme.of(tests)
        states = np.array([test.at(SHARES).states for test in tests])
        start = self.programme.start[:, None]
        self.measured = np.where(np.isnan(states), states[..., :1] / start[..., :1] * start, states)
        read = np.array([_MEASURED[test.kind] for test in tests]).mT
        ranges = np.ptp(self.measured @ read, axis=1, keepdims=True)
        self._read = np.divide(read, ranges, out=np.zeros(read.shape), where=ranges > 0)

    def run(self, law: Sand) -> np.ndarray:
        """The simulated states (n, k, 3)."""
        return self.programme.run(law, SHARES)

    def errors(self, states: np.ndarray) -> np.ndarray:
        """(n, k, 2), as shares of each measured curve's range."""
        return np.nan_to_num((states - self.measured) @ self._read, nan=_FAILED)

    def losses(self, states: np.ndarray) -> np.ndarray:
        """(n,): for each test, about the sum of its curves' mean absolute errors."""
        return (np.hypot(self.errors(states), _KNEE) - _KNEE).sum(axis=2) @ _WEIGHTS

    def jacobian(self, law: Sand, states: np.ndarray, forcing: np.ndarray) -> np.ndarray:
        """The derivatives (n, k, 2, m) of the errors, given those (n, k, 3, m) of the rates.

        They follow the linearised equation along the simulated path, by the trapezoidal rule.
        """
        rates = self.programme.rates(law, states)
        nudges = 1e-6 * np.where([True, True, False], states[..., :2].mean(2, keepdims=True), 1.0)
        columns = [self.programme.rates(law, states + nudges * axis) - rates for axis in np.eye(3)]
        slopes = np.nan_to_num(np.stack(columns, axis=-1) / nudges[..., None, :])
        half = np.diff(SHARES)[:, None, None] / 2
        inverse = np.linalg.inv(np.eye(3) - half * slopes[:, 1:])
        carried = inverse @ (np.eye(3) + half * slopes[:, :-1])
        change = np.zeros_like(forcing)
        change[:, 1:] = (half * inverse) @ (forcing[:, :-1] + forcing[:, 1:])
        for k in range(1, len(half)):
            change[:, k + 1] += carried[:, k] @ change[:, k]
        return self._read.mT[:, None] @ change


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


def minimise(misfit: Misfit, family: Family, x: np.ndarray, penalty: float) -> np.ndarray:
    """The x near this one with the least loss + `penalty` |x|²/2, by damped Gauss-Newton steps."""

    def attempt(x: np.ndarray) -> tuple[float, np.ndarray]:
        states = misfit.run(family.law(x))
        return misfit.losses(states).sum() + penalty * x @ x / 2, states

    (cost, states), damping = attempt(x), 0.01
    for _ in range(40):
        errors = misfit.errors(states)
        weights = np.sqrt(_WEIGHTS[:, None] / np.hypot(errors, _KNEE))
        forcing = family.forcing(x, misfit.programme, states)
        jacobian = weights[..., None] * misfit.jacobian(family.law(x), states, forcing)
        jacobian = jacobian.reshape(-1, len(x))
        gram, gradient = jacobian.T @ jacobian, (weights * errors).ravel() @ jacobian + penalty * x
        for _ in range(12):
            factor = cho_factor(gram + (penalty + damping) * np.eye(len(x)))
            step = -cho_solve(factor, gradient)
            step /= max(1.0, abs(step).max())
            lower, reached = attempt(x + step)
            if lower < cost:
                break
            damping = 5 * max(damping, penalty)
        else:
            break
        gain, cost, states, x, damping = cost - lower, lower, reached, x + step, damping / 4
        if gain < 1e-3 * cost:
            break
    return x
