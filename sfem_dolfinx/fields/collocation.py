"""Points at which a network is held to the equations, with the exact loads there.

They are quadrature points of the curved body. Weights are plain lengths, areas or volumes, with
no thickness and no 2πr. Regions index `Fields.materials`.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Interior:
    """Where div σ + `body_force` = 0.

    Attributes:
        points: (p, d).
        weights: (p,).
        regions: (p,).
        body_force: (p, d), per volume.
    """

    points: np.ndarray
    weights: np.ndarray
    regions: np.ndarray
    body_force: np.ndarray


@dataclass(frozen=True)
class Boundary:
    """The whole surface, free parts included.

    Attributes:
        points: (p, d).
        weights: (p,).
        regions: (p,).
        normals: (p, d), outward and of unit length.
        fixed: (p, d), true where that component of the displacement is prescribed.
        values: (p, d), the displacement where `fixed`, and the traction σ n elsewhere.
    """

    points: np.ndarray
    weights: np.ndarray
    regions: np.ndarray
    normals: np.ndarray
    fixed: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Interface:
    """Where two materials meet, and displacement and traction are continuous.

    Attributes:
        points: (p, d).
        weights: (p,).
        regions: (p, 2), the two sides.
        normals: (p, d), out of the first side.
    """

    points: np.ndarray
    weights: np.ndarray
    regions: np.ndarray
    normals: np.ndarray


@dataclass(frozen=True)
class Concentrated:
    """Nodes with supports or loads that are neither on the surface's facets nor per volume.

    These are points, curves in 3D, and anything inside the body.

    Attributes:
        points: (p, d).
        regions: (p,).
        fixed: (p, d), true where that component of the displacement is prescribed.
        displacement: (p, d), the prescribed values.
        force: (p, d), the load plus the reaction. Where it is not zero, the stress is singular.
    """

    points: np.ndarray
    regions: np.ndarray
    fixed: np.ndarray
    displacement: np.ndarray
    force: np.ndarray
