"""Colour scales: bands between round numbers."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from .panels import Strip

ELASTIC = "#dfe3e8"
_BANDS = 20
_ROUND = ("1.0", "2.0", "5.0")
# Plastic strain this many times its median, as at the edge of a punch, needs a logarithmic scale.
_CONCENTRATED = 15


@dataclass(frozen=True)
class Scale:
    """Evenly spaced contour `levels` (b + 1,), and the RGBA `colours` (b, 4) between them.

    The levels of a `logarithmic` scale are powers of ten.
    """

    levels: np.ndarray
    colours: np.ndarray
    logarithmic: bool = False

    def place(self, values: np.ndarray) -> np.ndarray:
        """Values in the terms of `levels`."""
        return np.log10(values.clip(min=10 ** (self.levels[0] - 1))) if self.logarithmic else values

    def ticks(self, most: int) -> dict[float, str]:
        """Up to about `most` round numbers on the scale, with their labels."""
        if self.logarithmic:
            decades = self.levels[self.levels % 1 == 0]
            return {d: "≤ " * int(d == decades[0]) + _label(10**d, digits=1) for d in decades}
        if len(self.colours) == 1:
            return {self.levels.mean(): _label(self.levels.mean(), digits=5)}
        step = self.levels[1] - self.levels[0]
        low, high = self.levels[[0, -1]] / step
        multiples = np.arange(np.ceil(low - 0.1), high + 0.1)
        # Where there are levels enough, labels go in ones, twos or fives.
        strides = [
            n for n in (1, 2, 4, 5) if len(multiples) <= 13 or f"{n * step:.1e}"[:3] in _ROUND
        ]
        stride = next((n for n in strides if len(multiples) <= n * most), 10)
        return {
            level: _label(level, digits=7) for level in step * multiples[multiples % stride == 0]
        }


def scale_of(strip: Strip, limits: tuple[float, float] | None) -> Scale:
    """The scale that covers `limits`, else all the strip's values. Errors start at zero."""
    low, high = strip.extremes
    if strip.is_error:
        low = 0.0
    elif limits:
        low, high = limits
    plastic = strip.panels[0].elastic is not None
    if plastic and not limits and high > 0:
        values = strip.values
        if high > _CONCENTRATED * (median := np.median(values[values > 0])):
            thirds = np.arange(3 * np.floor(np.log10(median / 3)), np.ceil(3 * np.log10(high)) + 1)
            return Scale(thirds / 3, _heat(np.linspace(0, 1, len(thirds) - 1)), logarithmic=True)
    size = max(abs(low), abs(high))
    if high - low <= 1e-5 * size:
        # A uniform field gets one colour, and its round-off no contours.
        levels = (low + high) / 2 + (size or 1.0) * np.array([-1, 1])
        if plastic:
            return Scale(levels, _heat(np.array([0.5])) if size else to_rgba_array(ELASTIC))
        return Scale(
            levels, colormaps["magma_r"]([0.0]) if strip.is_error else colormaps["viridis"]([0.5])
        )
    slack = 1e-6 * (high - low)  # Round-off past a round number must not add a band.
    locator = MaxNLocator(_BANDS, steps=[1, 2, 5, 10])
    levels = np.array(locator.tick_values(low + slack, high - slack))
    if not (strip.is_error or plastic or limits):
        levels = _clear_of_plateaus(levels, strip.values)
    middles = (levels[1:] + levels[:-1]) / 2
    spread = (middles - middles[0]) / (middles[-1] - middles[0])
    if strip.is_error:
        return Scale(levels, colormaps["magma_r"](0.9 * spread))
    if plastic:
        return Scale(levels, _heat(spread))
    if min(-low, high) > 0.4 * size:
        return Scale(levels, colormaps["RdBu_r"](0.5 + 0.47 * middles / abs(middles).max()))
    return Scale(levels, colormaps["viridis"](spread))


def _clear_of_plateaus(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Move the levels by half a step if one lies on a plateau, such as a round yield stress.

    A contour there would only draw the noise.
    """
    step = levels[1] - levels[0]
    near = np.histogram(values, (levels[1:-1, None] + [-0.15 * step, 0.15 * step]).ravel())[0][::2]
    if near.max() < 0.2 * len(values):
        return levels
    moved = np.append(levels, levels[-1] + step) - step / 2
    return moved[int(values.min() > moved[1]) : len(moved) - int(values.max() < moved[-2])]


def _heat(spread: np.ndarray) -> np.ndarray:
    return colormaps["YlOrRd"](0.12 + 0.88 * spread)


def _label(value: float, digits: int) -> str:
    return f"{value:z.{digits}g}".replace("-", "−")
