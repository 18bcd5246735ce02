"""Damped Gauss-Newton steps that bend with the valley of the loss."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..loss.terms import Term
from .objective import Trainee

_ATTEMPTS = 12
_BENDS = 3
_FACTOR = 3


class LevenbergMarquardt:
    """Minimises the sum of squares of `Trainee.residuals`.

    Attributes:
        damping: What is added to the diagonal of Jᵀ J. It adapts from step to step.
    """

    def __init__(self, damping: float = 1e-1):
        self.damping = damping

    def step(self, trainee: Trainee, terms: Sequence[Term]) -> bool:
        """Lower the loss, and say whether that was possible."""
        start, residuals = trainee.vector, trainee.residuals(terms)
        jacobian, before = trainee.jacobian(terms), (residuals @ residuals).item()
        gram, gradient = jacobian.gram(), jacobian.transposed_times(residuals)

        def bent(factor: Tensor, damping: float) -> tuple[float, Tensor]:
            """The best loss and step, with corrections for what the linear model missed.

            The first correction is geodesic acceleration. Each costs far less than a new Jᵀ J.
            """
            step = -_solve(factor, gradient)
            lowest, best = math.inf, step
            for bends_left in range(_BENDS, -1, -1):
                trainee.assign(start + step)
                reached = trainee.residuals(terms)
                loss = (reached @ reached).item()
                gaining = loss < 0.95 * lowest
                if loss < lowest:
                    lowest, best = loss, step
                if not (gaining and bends_left):
                    break
                step = step - _solve(factor, jacobian.transposed_times(reached) + damping * step)
            return lowest, best

        for damping in (self.damping * _FACTOR**attempt for attempt in range(_ATTEMPTS)):
            if (factor := damped_factor(gram, damping)) is not None:
                loss, step = bent(factor, damping)
                if loss < before:
                    trainee.assign(start + step)
                    self.damping = damping / _FACTOR
                    return True
        trainee.assign(start)
        return False


def damped_factor(gram: Tensor, damping: float) -> Tensor | None:
    """The Cholesky factor of `gram` + `damping` I, unless round-off has made it indefinite."""
    diagonal = gram.diagonal().clone()
    gram.diagonal().add_(damping)
    factor, failed = torch.linalg.cholesky_ex(gram)
    gram.diagonal().copy_(diagonal)
    return None if failed else factor


def _solve(factor: Tensor, vector: Tensor) -> Tensor:
    # `cholesky_solve` would copy the factor, which takes longer than solving.
    half = torch.linalg.solve_triangular(factor, vector[:, None], upper=False)
    return torch.linalg.solve_triangular(factor.mT, half, upper=True)[:, 0]
