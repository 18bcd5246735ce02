"""What a picture shows: the numbers and words of each panel, before any drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .entry import Entry
from .quantities import Quantity, find_quantity
from .skin import Skin, skin_of

# With `warp=True`, the largest displacement is drawn as this part of the body's size.
_WARP = 0.08


@dataclass(frozen=True)
class Panel:
    """One view of a body.

    Attributes:
        title: The heading.
        caption: A line below it.
        skin: The polygons.
        points: Where their points (p, d) are drawn.
        values: One for each point, or for each polygon if `per_polygon`. None shows the bare mesh.
        per_polygon: Whether the values are constant in each cell.
    """

    title: str
    caption: str
    skin: Skin
    points: np.ndarray
    values: np.ndarray | None
    per_polygon: bool = False


@dataclass(frozen=True)
class Strip:
    """Panels on one colour scale."""

    label: str
    panels: list[Panel]
    is_error: bool = False

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest finite value."""
        return _extremes(np.concatenate([p.values for p in self.panels if p.values is not None]))


def compose(
    entries: Sequence[Entry], quantities: Sequence[str], warp: float | bool
) -> list[list[Strip]]:
    """For each quantity a strip of values, and one of errors against the first entry."""
    skins = _skins(entries)
    factor = _warp_factor(warp, skins)
    note = f", deformed ×{factor:g}" if factor else ""
    places = {
        entry: skin.points + factor * np.nan_to_num(entry.on(skin).displacement, posinf=0, neginf=0)
        for entry, skin in skins.items()
    }

    def panel(
        entry: Entry, title: str, caption: str, values: np.ndarray, flat: bool = False
    ) -> Panel:
        return Panel(title, caption + note, skins[entry], places[entry], values, flat)

    def estimates() -> list[Strip]:
        panels = []
        for entry, skin in skins.items():
            caption = f"{_percent(entry.error.stress)} in all"
            shares = entry.error.indicator[skin.cells]
            panels.append(
                panel(entry, entry.name or "estimated stress error", caption, shares, True)
            )
        return [Strip("error by cell", panels, is_error=True)]

    def contours(quantity: Quantity) -> list[Strip]:
        values, errors, reference = [], [], entries[0]
        for entry, skin in skins.items():
            field = quantity.of(entry.on(skin))
            low, high = _extremes(field, f"The {quantity.label} of {entry.name or 'the result'}")
            caption = f"{_rounded(low, high)} to {_rounded(high, low)}"
            values.append(panel(entry, entry.name or quantity.label, caption, field))
            if entry is not reference:
                error = quantity.error(entry.on(skin), reference.on(skin))
                worst, peak = (
                    _extremes(error)[1],
                    _extremes(abs(quantity.of(reference.on(skin))))[1],
                )
                caption = f"max {worst:.3g}" + (
                    f", {_percent(worst / peak)} of peak" if peak else ""
                )
                errors.append(panel(entry, f"{entry.name} − {reference.name}", caption, error))
        strips = [Strip(quantity.label if reference.name else "", values)]
        return [*strips, Strip("absolute difference", errors, is_error=True)] if errors else strips

    dim = places[entries[0]].shape[1]
    states = [name for entry, skin in skins.items() for name in entry.on(skin).state]
    return [
        estimates() if name == "error" else contours(find_quantity(name, dim, states))
        for name in quantities
    ]


def _skins(entries: Sequence[Entry]) -> dict[Entry, Skin]:
    """Each entry is drawn on its own mesh, and a function on the finest."""
    meshes = [entry.mesh for entry in entries if entry.mesh is not None]
    if not meshes:
        raise ValueError(
            "Functions have no mesh: add a solution, fields or a surrogate to draw on."
        )
    if len({mesh.geometry.cell.dim for mesh in meshes}) > 1:
        raise ValueError("Plane and solid results cannot be compared.")
    finest = max(meshes, key=lambda mesh: len(mesh.regions))
    skins = {mesh: skin_of(mesh) for mesh in set(meshes)}
    return {entry: skins[entry.mesh or finest] for entry in entries}


def _warp_factor(warp: float | bool, skins: dict[Entry, Skin]) -> float:
    if warp is not True:
        if not np.isfinite(warp):
            raise ValueError(f"warp must be True or a finite factor, not {warp}.")
        return float(warp)
    size = max(np.ptp(skin.points, axis=0).max() for skin in skins.values())
    largest = max(_extremes(abs(entry.on(skin).displacement))[1] for entry, skin in skins.items())
    return float(f"{_WARP * size / largest:.1g}") if largest else 0.0


def _extremes(values: np.ndarray, what: str = "A field") -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise ValueError(f"{what} is NaN or infinite everywhere.")
    return float(finite.min()), float(finite.max())


def _rounded(value: float, beside: float) -> str:
    """Four digits, and 0 for mere round-off."""
    return f"{value:.4g}".replace("-", "−") if abs(value) > 1e-7 * abs(beside) else "0"


def _percent(fraction: float) -> str:
    return f"{float(f'{100 * fraction:.2g}'):g}%"
