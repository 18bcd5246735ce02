"""Laws and states for the tests of sand."""

import numpy as np
from scipy.spatial.transform import Rotation

import sfem_dolfinx as sfem
from sfem_dolfinx.materials import mandel

KARLSRUHE = sfem.Hypoplastic.karlsruhe()


def random_network(seed=0):
    """Three random layers, which hold from 30 to 600 kPa."""
    rng = np.random.default_rng(seed)
    layers = [rng.normal(0, size, shape) for size, shape in [(0.3, (13, 4)), (0.3, (5, 14))]]
    layers.append(rng.normal(0, 0.02, (8, 6)))
    return sfem.NeuralSand(KARLSRUHE, layers, [-10.7, 0.1, 0.0], [-7.7, 0.9, 1.2])


LAWS = {"hypoplastic": KARLSRUHE, "learned": random_network()}


def rotated(vectors, rotations):
    return mandel.from_tensor(rotations @ mandel.to_tensor(vectors) @ rotations.mT)


def random_points(count=40, seed=0):
    """Strain increments, stresses and states, with no axes in common."""
    rng = np.random.default_rng(seed)
    principal = -np.exp(rng.uniform(2, 7, (count, 1))) * rng.uniform(0.4, 1, (count, 3))
    turns = Rotation.random(count, rng=rng).as_matrix()
    stress = rotated(np.pad(principal, [(0, 0), (0, 3)]), turns)
    return rng.normal(0, 5e-4, (count, 6)), stress, {"void_ratio": rng.uniform(0.7, 0.9, count)}


def isotropic(pressure):
    return -pressure * mandel.IDENTITY


# Independently computed: kind, p0, e0, axial strain, q, and then e if drained, else p.
CHECK_VALUES = [
    ("drained", 100, 0.75, 0.1, 337.827, 0.797385),
    ("drained", 100, 0.75, 0.2, 300.035, 0.838992),
    ("drained", 200, 0.80, -0.1, -149.170, 0.821828),
    ("drained", 200, 0.80, -0.2, -147.673, 0.843776),
    ("undrained", 200, 0.82, 0.01, 142.779, 106.391),
    ("undrained", 200, 0.82, 0.1, 1122.942, 797.285),
    ("oedometer", 50, 0.90, 0.01, 168.601, 216.521),
    ("oedometer", 50, 0.90, 0.02, 555.862, 683.976),
]
# From diag(−200, −100, −100) and e = 0.82, after a shear strain γ12 of 5%.
SHEARED = np.array([[-155.7667, 99.2410, 0], [99.2410, -155.5252, 0], [0, 0, -155.5252]])
