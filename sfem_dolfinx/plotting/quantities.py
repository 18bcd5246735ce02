"""The scalars that can be drawn, by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..fields.values import PointValues


@dataclass(frozen=True)
class Quantity:
    """A scalar field.

    Attributes:
        label: Its name in a picture.
        pick: Takes it (n,) from values, or the vector (n, d) whose magnitude it is.
    """

    label: str
    pick: Callable[[PointValues], np.ndarray]

    def of(self, values: PointValues) -> np.ndarray:
        """(n,)."""
        picked = self.pick(values)
        return picked if picked.ndim == 1 else np.linalg.norm(picked, axis=1)

    def error(self, values: PointValues, reference: PointValues) -> np.ndarray:
        """The size (n,) of the difference. Vectors of one length may still differ."""
        difference = self.pick(values) - self.pick(reference)
        return np.linalg.norm(difference.reshape(len(difference), -1), axis=1)


def find_quantity(name: str, dim: int, states: Iterable[str]) -> Quantity:
    """The quantity `name` of results in `dim` dimensions that have the state variables `states`."""
    known = {
        "von_mises": Quantity("von Mises stress", lambda values: values.von_mises),
        "displacement": Quantity("displacement", lambda values: values.displacement),
    }
    for i, axis in enumerate("xyz"[:dim]):
        known[f"u{axis}"] = _component(f"displacement {axis}", "displacement", i)
    for tensor, letter in (("stress", "s"), ("strain", "e")):
        for axes in ("xx", "yy", "zz", "xy", "yz", "xz")[: 2 * dim]:
            component = _component(f"{tensor} {axes}", tensor, *map("xyz".index, axes))
            known[letter + axes] = known[f"{tensor}_{axes}"] = component
    known |= {state: _state(state) for state in states}
    if name not in known:
        raise ValueError(
            f"Unknown quantity {name!r}. These results have: {', '.join(known)}, error."
        )
    return known[name]


def _component(label: str, field: str, *index: int) -> Quantity:
    return Quantity(label, lambda values: getattr(values, field)[:, *index])


def _state(name: str) -> Quantity:
    """Results that lack a state variable, such as elastic ones, have none of it."""
    return Quantity(
        name.replace("_", " "), lambda values: values.state.get(name, np.zeros(len(values.stress)))
    )
