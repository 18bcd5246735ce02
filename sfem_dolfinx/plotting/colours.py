"""Colour scales: bands between round numbers."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator

from .panels import Strip

_BANDS = 20


@dataclass(frozen=True)
class Scale:
    """Evenly spaced contour `levels` (b + 1,), and the RGBA `colours` (b, 4) between them."""

    levels: np.ndarray
    colours: np.ndarray

    def ticks(self, most: int) -> dict[float, str]:
        """Up to about `most` of the levels, zero among them if it is one, with their labels."""
        if len(self.colours) == 1:
            return {self.levels.mean(): _label(self.levels.mean(), digits=5)}
        step = self.levels[1] - self.levels[0]
        multiples = np.rint(self.levels / step)
        stride = next((n for n in (1, 2, 4, 5) if len(multiples) <= n * most), 10)
        chosen = multiples % stride == 0
        return {
            level: _label(multiple * step, digits=7)
            for level, multiple in zip(self.levels[chosen], multiples[chosen], strict=True)
        }


def scale_of(strip: Strip, limits: tuple[float, float] | None) -> Scale:
    """The scale that covers `limits`, else all the strip's values. Errors start at zero."""
    low, high = strip.extremes
    if strip.is_error:
        low = 0.0
    elif limits:
        low, high = limits
    size = max(abs(low), abs(high))
    if high - low <= 1e-5 * size:
        # A uniform field gets one colour, and its round-off no contours.
        levels = (low + high) / 2 + (size or 1.0) * np.array([-1, 1])
        return Scale(
            levels, colormaps["magma_r"]([0.0]) if strip.is_error else colormaps["viridis"]([0.5])
        )
    slack = 1e-6 * (high - low)  # Round-off past a round number must not add a band.
    levels = MaxNLocator(_BANDS, steps=[1, 2, 5, 10]).tick_values(low + slack, high - slack)
    middles = (levels[1:] + levels[:-1]) / 2
    spread = (middles - middles[0]) / (middles[-1] - middles[0])
    if strip.is_error:
        return Scale(levels, colormaps["magma_r"](0.9 * spread))
    if min(-low, high) > 0.4 * size:
        return Scale(levels, colormaps["RdBu_r"](0.5 + 0.47 * middles / abs(middles).max()))
    return Scale(levels, colormaps["viridis"](spread))


def _label(value: float, digits: int) -> str:
    return f"{value:z.{digits}g}".replace("-", "−")
