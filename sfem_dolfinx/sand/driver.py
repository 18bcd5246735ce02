"""Element tests: homogeneous paths under mixed control of stress and strain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import kernels
from .law import Sand


class Paths(NamedTuple):
    """n tests at their start and after each of k increments. NaN from where a test fails.

    Attributes:
        stress: (n, k + 1, 6).
        void_ratio: (n, k + 1).
        strain: (n, k + 1, 6), natural.
    """

    stress: np.ndarray
    void_ratio: np.ndarray
    strain: np.ndarray


def drive(
    law: Sand, stress: ArrayLike, void_ratio: ArrayLike, loads: ArrayLike, held: ArrayLike = False
) -> Paths:
    """Run n element tests. The control holds within increments, so their size is free.

    Args:
        law: The sand.
        stress: (n, 6) or (6,), at the start: Mandel vectors, with tension positive.
        void_ratio: (n,) or one for all.
        loads: (n, k, 6): increments of stress in the `held` components, and of strain in the rest.
        held: (n, 6) or (6,) booleans.
    """
    loads = np.array(loads, dtype=float, order="C")
    if loads.ndim != 3 or loads.shape[2] != 6 or not np.isfinite(loads).all():
        raise ValueError(f"loads must be finite, of shape (tests, increments, 6): {loads.shape}.")
    paths = np.full((len(loads), loads.shape[1] + 1, 13), np.nan)
    paths[:, 0, :6], paths[:, 0, 6], paths[:, 0, 7:] = stress, void_ratio, 0.0
    law.initial_state(paths[:, 0, :6], paths[:, 0, 6])
    packed = law.packed
    kernels.drive(packed, loads, _mask(held, len(loads)), kernels.work_for(packed), paths)
    return Paths(paths[..., :6], paths[..., 6], paths[..., 7:])


def rates(
    law: Sand, stress: np.ndarray, void_ratio: np.ndarray, load: ArrayLike, held: ArrayLike = False
) -> tuple[np.ndarray, np.ndarray]:
    """The rates (n, 6) of stress and of strain under a `load` (n, 6), as in `drive`, or NaN."""
    packed, n = law.packed, len(stress)
    points, out = np.column_stack([stress, void_ratio]), np.full((n, 12), np.nan)
    loads = np.array(np.broadcast_to(load, (n, 6)), dtype=float, order="C")
    kernels.rates(packed, points, loads, _mask(held, n), kernels.work_for(packed), out)
    return out[:, :6], out[:, 6:]


def _mask(held: ArrayLike, n: int) -> np.ndarray:
    return np.array(np.broadcast_to(held, (n, 6)), dtype=bool, order="C")
