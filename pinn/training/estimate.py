"""The last step of an identification, on all the data, and its error bars.

Once trained, the network follows the unknowns along the valley of the loss. What is left is a
linear problem with a column for each unknown, which is cheap however many data there are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..loss.terms import Term
from .levenberg_marquardt import damped_factor
from .objective import Trainee
from .survey import Survey

_STEP = 1e-6
# The valley is straight this far, in free coordinates.
_REACH = 0.1


@dataclass(frozen=True)
class Estimate:
    """How well the data determine the free coordinates of the q unknowns.

    Attributes:
        noise: (q, q), their covariance if the misfit is independent from point to point.
        bias: For each measured quantity, (q, q): the most that a systematic relative error of 1
            could add, as a covariance.
    """

    noise: np.ndarray
    bias: dict[str, np.ndarray]


def conclude(
    trainee: Trainee,
    terms: Sequence[Term],
    weights: Mapping[str, float],
    generator: torch.Generator,
) -> Estimate:
    """Move the trainee to the best fit of the measured terms, which training weighted by `weights`.

    A term's "pattern" column (n, k), if it has one, is a systematic error of unknown amplitude.
    """
    valley, start, count = (
        _valley(trainee, terms, weights, generator),
        trainee.vector,
        len(trainee.free),
    )
    names, blocks = list(weights), []
    for number, name in enumerate(names):
        own = [_linearised(trainee, term, valley) for term in terms if term.name == name]
        slopes, pattern, residual = (
            torch.cat(parts).cpu().numpy() for parts in zip(*own, strict=True)
        )
        columns = np.dstack([slopes, pattern[..., None] * np.eye(len(names))[number]])
        blocks.append((columns, residual))

    step = np.zeros(count + len(names))
    for _ in range(4):  # Each quantity's weight is the inverse of what remains of its misfit.
        precisions = [1 / (np.square(r + a @ step).sum() + 1e-20) for a, r in blocks]
        hessians = [
            p * np.einsum("nkp,nkq->pq", a, a) for p, (a, _) in zip(precisions, blocks, strict=True)
        ]
        # An unknown with no effect gets a huge variance, and not a singular matrix.
        inverse = np.linalg.inv(sum(hessians) + 1e-6 * np.eye(len(step)))
        scores = np.vstack(
            [
                p * np.einsum("nkp,nk->np", a, r + a @ step)
                for p, (a, r) in zip(precisions, blocks, strict=True)
            ]
        )
        step -= inverse @ scores.sum(axis=0)
    if np.abs(step[:count]).max() < _REACH:
        trainee.assign(start + valley @ torch.tensor(step[:count]).to(valley))

    def spread(middle: np.ndarray) -> np.ndarray:
        return (inverse @ middle @ inverse)[:count, :count]

    bias = {n: spread(p * h) for n, p, h in zip(names, precisions, hessians, strict=True)}
    return Estimate(spread(scores.T @ scores + 1e-9 * np.eye(len(step))), bias)


def _valley(
    trainee: Trainee,
    terms: Sequence[Term],
    weights: Mapping[str, float],
    generator: torch.Generator,
) -> Tensor:
    """How `Trainee.vector` moves with each unknown, for the least rise of the loss."""
    survey, count = Survey(trainee, terms), len(trainee.free)
    gram = trainee.jacobian(survey.sample(2 * trainee.size, weights, generator)).gram()
    damping = 1e-3 * survey.physics**2
    while (factor := damped_factor(gram[count:, count:], damping)) is None:
        damping *= 10
    return torch.cat(
        [torch.eye(count).to(gram), -torch.cholesky_solve(gram[count:, :count], factor)]
    )


def _linearised(trainee: Trainee, term: Term, valley: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The weighted residual's slopes (n, k, q) along the valley, its pattern and value (n, k)."""
    start, moved = trainee.vector, []
    for step in (*(_STEP * valley.T), 0.0):
        trainee.assign(start + step)
        moved.append(trainee.residuals([term]).view(len(term), -1))
    residual = moved.pop()
    pattern = term.columns.get("pattern", 0 * residual) * term.scale * term.weights.sqrt()[:, None]
    return (torch.stack(moved, dim=2) - residual[..., None]) / _STEP, pattern, residual
