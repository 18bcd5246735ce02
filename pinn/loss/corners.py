"""The corners of a plane body at which the stress is infinite or jumps.

Geometry, supports and loads say where that can be, and the solution's error indicator says where
it matters.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from sfem_dolfinx.fields.collocation import Boundary, Interior
from sfem_dolfinx.fields.fields import Fields

_MOST = 8
# Of the squared stress error, the least share that the cells at a corner must hold.
_LEAST_SHARE = 0.002
# A curve that was meshed with no outline turns by a few degrees at every node.
_SLACK = np.radians(15.0)
_FREE, _SLIDING, _CLAMPED = range(3)
# How often the collocation points of a corner's cells are repeated at half the distance.
_LEVELS = 4


@dataclass(frozen=True)
class Corners:
    """Singular points, the worst first.

    Attributes:
        points: (s, d).
        sizes: (s,), the distance from each to the next node.
    """

    points: np.ndarray
    sizes: np.ndarray

    @classmethod
    def none(cls, fields: Fields) -> Self:
        """For a body that is taken to be smooth."""
        return cls(fields.points[:0], np.empty(0))

    @classmethod
    def find(cls, fields: Fields, stress: float) -> Self:
        """Those of a body with this rms `stress`. In 3D, where whole edges are singular, none."""
        if fields.plane is None:
            return cls.none(fields)
        points = _worst(fields, _candidates(fields, stress))
        distances = np.linalg.norm(fields.points - points[:, None], axis=2)
        return cls(points, np.where(distances > 0, distances, np.inf).min(axis=1))

    @property
    def cores(self) -> np.ndarray:
        """The radii (s,) below which nothing is resolved."""
        return self.sizes / 2 ** (_LEVELS + 1)

    def remoteness(self, points: np.ndarray, depth: float) -> np.ndarray:
        """(n,): the distance to the nearest corner over the body's `depth`, levelling off at 1."""
        squares = np.square(points[:, None] - self.points).sum(axis=2) + self.cores**2
        return (1 + (depth**2 / squares).sum(axis=1)) ** -0.5

    def graded(self, table: Any) -> Any:
        """A collocation table with its points at each corner repeated ever closer to it."""
        dim, parts = table.points.shape[1] - (not isinstance(table, Interior)), [vars(table)]
        for corner, size in zip(self.points, self.sizes, strict=True):
            inside = np.linalg.norm(table.points - corner, axis=1) < size
            if isinstance(table, Boundary):  # Between its points, only a value of zero is known.
                inside &= ~table.values.any(axis=1)
            near = {column: values[inside] for column, values in vars(table).items()}
            for shrink in 0.5 ** np.arange(1, _LEVELS + 1):
                points = corner + shrink * (near["points"] - corner)
                parts.append(near | {"points": points, "weights": shrink**dim * near["weights"]})
        return type(table)(**{key: np.concatenate([p[key] for p in parts]) for key in parts[0]})


def _candidates(fields: Fields, stress: float) -> np.ndarray:
    nodes, angles, sides = _outline(fields)
    boundary, across = fields.boundary, len(fields.interface.points)
    # To a region, its neighbour across an interface is more or less a clamp.
    supports = np.append(boundary.fixed.sum(axis=1), np.full(across, _CLAMPED))[sides]
    same, straight = supports[:, 0] == supports[:, 1], np.abs(angles - np.pi) < _SLACK
    # Williams' limits. A sliding side mirrors the wedge, and so doubles its angle.
    limit = np.where(same, np.pi, np.pi / 4)
    limit[(supports == _SLIDING).any(axis=1)] = np.pi / 2
    singular = (angles > limit + _SLACK) & ~(same & straight)

    # The stress jumps where no one tensor gives the tractions on both sides.
    (free,) = np.nonzero((supports == _FREE).all(axis=1))
    (n1, n2), (t1, t2) = (a[sides[free].T] for a in (boundary.normals, boundary.values))
    kink = np.abs((n1 * t2 - n2 * t1).sum(axis=1))
    jump = np.where(straight[free], np.linalg.norm(t1 - t2, axis=1), kink)
    load = np.linalg.norm([t1, t2], axis=2).max(axis=0)
    singular[free] |= jump > np.maximum(0.05 * stress, 0.5 * load)

    loaded = fields.concentrated.points[fields.concentrated.force.any(axis=1)]
    return np.unique(np.vstack([fields.points[nodes[singular]], loaded]), axis=0)


def _outline(fields: Fields) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes (b,) round each region, its angle (b,) at them, and what is on either side.

    That is (b, 2), rows of the boundary table and, counting on, of the interface table.
    """
    points, cells, cell = fields.points, fields.geometry.cells, fields.geometry.cell
    edges = np.sort(cells[:, cell.edges].reshape(-1, 2), axis=1).astype(np.int64)
    _, first, count = np.unique(edges @ [len(points), 1], return_index=True, return_counts=True)
    edges = edges[first[count == 1]]
    ends = np.vstack([edges, edges[:, ::-1]])
    ends = ends[np.argsort(ends[:, 0])]
    surface = KDTree(np.vstack([fields.boundary.points, fields.interface.points]))
    sides = surface.query([0.75, 0.25] @ points[ends])[1].reshape(-1, 2)

    ring, places = cells[:, cell.vtk_order], points @ [1, 1j]
    ahead, behind = (places[np.roll(ring, by, axis=1)] - places[ring] for by in (1, -1))
    angles = np.bincount(ring.ravel(), np.abs(np.angle(ahead / behind)).ravel())
    return ends[::2, 0], angles[ends[::2, 0]], sides


def _worst(fields: Fields, points: np.ndarray) -> np.ndarray:
    cells, squares = fields.geometry.cells, fields.error.indicator**2
    around = np.bincount(cells.ravel(), squares.repeat(cells.shape[1]))
    # A node on an interface stands once for each material.
    copies = KDTree(fields.points).query_ball_point(points, 0)
    shares = np.array([around[nodes].sum() for nodes in copies])
    worst = np.argsort(-shares)[:_MOST]
    return points[worst[shares[worst] > _LEAST_SHARE * squares.sum()]]
