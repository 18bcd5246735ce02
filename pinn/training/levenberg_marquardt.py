"""Damped Gauss-Newton steps that bend with the valley of the loss."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..loss.terms import Term
from .objective import Jacobian, Trainee

_ATTEMPTS = 12
_BENDS = 3
_DOWN, _UP = 3, 3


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
        jacobian = trainee.jacobian(terms)
        gram = jacobian.gram()
        damping = self.damping
        for _ in range(_ATTEMPTS):
            factor = damped_factor(gram, damping)
            if factor is not None and _descend(trainee, terms, start, residuals, jacobian, factor):
                self.damping = damping / _DOWN
                return True
            damping *= _UP
        trainee.assign(start)
        return False


def damped_factor(gram: Tensor, damping: float) -> Tensor | None:
    """The Cholesky factor of `gram` + `damping` I, unless round-off has made it indefinite."""
    damped = gram.clone()
    damped.diagonal().add_(damping)
    factor, failed = torch.linalg.cholesky_ex(damped)
    return None if failed else factor


def _descend(
    trainee: Trainee,
    terms: Sequence[Term],
    start: Tensor,
    residuals: Tensor,
    jacobian: Jacobian,
    factor: Tensor,
) -> bool:
    """Take a step, corrected for what the linear model missed, if that lowers the loss.

    The first correction is geodesic acceleration. Each costs far less than a new Jᵀ J.
    """
    target, best, lowest = residuals, start, (residuals @ residuals).item()
    previous = torch.inf
    for _ in range(1 + _BENDS):
        gradient = jacobian.transposed_times(target)[:, None]
        half = torch.linalg.solve_triangular(factor, gradient, upper=False)
        step = -torch.linalg.solve_triangular(factor.mT, half, upper=True)[:, 0]
        trainee.assign(start + step)
        reached = trainee.residuals(terms)
        loss = (reached @ reached).item()
        if loss < lowest:
            best, lowest = start + step, loss
        if not loss < 0.95 * previous:
            break
        target, previous = reached - jacobian @ step, loss
    trainee.assign(best)
    return best is not start
