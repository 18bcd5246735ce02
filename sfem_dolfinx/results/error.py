"""Estimating the error of a solution from a solve on the once-refined mesh."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..assembly.body import Body
from ..fields.nodal import NodalResults
from ..mesh.local import LocalMesh
from ..mesh.quadrature import reference_rule
from ..mesh.refinement import Refinement
from ..smoothing.operator import Operator, needs_b_bar
from ..solvers.discretisation import Discretisation
from ..solvers.stage import Stage
from .nodes import recover

# Halving the cells removes about this share of the error: 3/4 of it where the solution is smooth,
# and 1/2 next to a crack.
_REMOVED = 0.68


class Squares(NamedTuple):
    """Squared L2 norms (m,) on each own cell, of a field's error and of the field."""

    error: np.ndarray
    field: np.ndarray

    def relative(self, mesh: LocalMesh) -> np.ndarray:
        """Each cell's part (m,) of the relative error."""
        whole = mesh.comm.allreduce(self.field.sum())
        return np.sqrt(self.error / whole) if whole else np.zeros_like(self.error)


def by_refinement(
    discretisation: Discretisation, path: Sequence[tuple[Stage, list[float]]], coarse: NodalResults
) -> tuple[Squares, Squares]:
    """The errors of displacement and stress, by following the same stages and load factors."""
    refinement = Refinement(
        discretisation.grouped.mesh, discretisation.local, discretisation.curved
    )
    first = path[0][0].body
    operator = Operator(
        refinement.fine, first.operator.method, first.operator.plane, needs_b_bar(first.materials)
    )
    state = None
    for stage, factors in path:
        stage = stage.refined(refinement, Body(operator, stage.body.materials, stage.thickness))
        for step in stage.follow(state or stage.initial_state(), factors):
            state = step.state
    assert state is not None
    fine = recover(stage.body, state, "patch")

    def squares(name: str) -> Squares:
        exact, rough = (
            getattr(r, name).reshape(len(r.points), np.prod(getattr(r, name).shape[1:]))
            for r in (fine, coarse)
        )
        exact, rough = exact[fine.geometry.cells], rough[coarse.geometry.cells]
        difference = (refinement.weights @ rough[:, None]).reshape(exact.shape) - exact
        norms = (squared_norms(operator, values) for values in (difference / _REMOVED, exact))
        return Squares(*(n.reshape(-1, len(refinement.weights)).sum(axis=1) for n in norms))

    return squares("displacement"), squares("stress")


def squared_norms(operator: Operator, values: np.ndarray) -> np.ndarray:
    """The integral (m,) over each own cell of the square of a field with corner values (m,k,c)."""
    cell = operator.mesh.cell
    points, weights, *_ = reference_rule(cell, cell.dim, 2)
    shape = cell.shape(points[0])
    mass = shape.T @ (shape * (weights / weights.sum())[:, None])
    volumes = operator.terms[0].subcell_volumes[: len(values)].sum(axis=1)
    return volumes * np.einsum("mkc,mkc->m", mass @ values, values)


def estimate(discretisation, path, step, coarse):
    return by_refinement(discretisation, path, coarse)
