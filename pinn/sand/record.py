"""One element test, measured or simulated."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

# The curves by which each kind of test is judged, as (x, y).
CURVES = {
    "drained": (("axial_strain", "q"), ("axial_strain", "volume_strain")),
    "undrained": (("axial_strain", "q"), ("p", "q")),
    "oedometer": (("axial_strain", "axial_stress"),),
}
_COLUMNS = ("axial_strain", "axial_stress", "radial_stress", "void_ratio")
# An oedometer's first readings are mostly the bedding of its cap.
_SEATED = 10.0


@dataclass(frozen=True, eq=False)
class Record:
    """Readings (k,) in natural strain and effective kPa, with compression positive.

    Attributes:
        kind: "drained", "undrained" or "oedometer".
        radial_stress: NaN where an oedometer did not measure it.
    """

    name: str
    kind: str
    axial_strain: np.ndarray = field(repr=False)
    axial_stress: np.ndarray = field(repr=False)
    radial_stress: np.ndarray = field(repr=False)
    void_ratio: np.ndarray = field(repr=False)

    def __post_init__(self) -> None:
        if self.kind not in CURVES:
            raise ValueError(f"kind must be one of {', '.join(CURVES)}, not {self.kind!r}.")

    @property
    def p(self) -> np.ndarray:
        """The mean stress."""
        return (self.axial_stress + 2 * self.radial_stress) / 3

    @property
    def q(self) -> np.ndarray:
        """The deviator stress, negative in extension."""
        return self.axial_stress - self.radial_stress

    @property
    def volume_strain(self) -> np.ndarray:
        return np.log((1 + self.void_ratio[0]) / (1 + self.void_ratio))

    @property
    def states(self) -> np.ndarray:
        """(k, 3): the axial stress, radial stress and void ratio."""
        return np.column_stack([self.axial_stress, self.radial_stress, self.void_ratio])

    def first_loading(self) -> Self:
        """The part that the laws describe, with strain that starts at 0 and never turns back.

        Loops of unloading are left out, and readings at one strain are averaged.
        """
        rows = np.column_stack([getattr(self, name) for name in _COLUMNS])
        if self.kind == "oedometer":
            loaded = rows[: np.argmax(self.axial_stress) + 1]
            rows = loaded[np.argmax(loaded[:, 1] >= min(_SEATED, loaded[-1, 1] / 10)) :]
        strain = rows[:, 0] - rows[0, 0]
        sense = np.sign(strain[np.argmax(abs(strain))])
        onward = sense * strain >= np.maximum.accumulate(sense * strain)
        levels, level_of = np.unique(sense * strain[onward], return_inverse=True)
        if len(levels) < 3:
            raise ValueError(f"{self.name} has fewer than three readings in its first loading.")
        means = [np.bincount(level_of, column) / np.bincount(level_of) for column in rows[onward].T]
        for mean, start in zip(means, rows[0], strict=True):
            mean[0] = start
        return replace(self, **dict(zip(_COLUMNS, [sense * levels, *means[1:]], strict=True)))

    def at(self, shares: np.ndarray) -> Self:
        """A first loading, interpolated at these shares of its last axial strain."""
        known = self.axial_strain / self.axial_strain[-1]
        columns = {name: np.interp(shares, known, getattr(self, name)) for name in _COLUMNS}
        return replace(self, **columns)


def first_loadings(tests: Iterable[Record]) -> list[Record]:
    """Those of one or more tests."""
    tests = [tests] if isinstance(tests, Record | str) else list(tests)
    if not tests or not all(isinstance(test, Record) for test in tests):
        raise ValueError("Give a list of one or more tests, each from read_test.")
    return [test.first_loading() for test in tests]
