"""Making a poor first guess fit to start from.

A yield stress that is too high has no effect to follow. One that is far too low leads into a long
curved valley, in which hardening stands in for it. Just below the stresses that the body carries,
neither happens.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import ConvergenceError
from ..materials.parameters import Parameter
from .search import Search

if TYPE_CHECKING:
    from .simulation import Simulation

# Yield stresses as shares of the stress level: the least that is kept, and what replaces others.
_LOWEST, _SUITABLE = 0.7, 0.85


def inside_range(parameter: Parameter) -> Parameter:
    """A guess of no hardening is on the edge of the range, where steps have no size."""
    if parameter.value > parameter.low:
        return parameter
    return replace(parameter, value=parameter.low + 0.03 * parameter.unit)


def suited(yield_stress: Parameter, level: float, idle: bool) -> Parameter:
    """A yield stress to start from, given the stress `level` and whether this one has no effect."""
    if level and (idle or yield_stress.value < _LOWEST * level):
        return replace(yield_stress, value=_SUITABLE * float(level))
    return yield_stress


def search_from(
    start: list[Parameter], search: Search, simulation: Simulation, tolerance: float
) -> bool:
    """Search, and once more if a step has left all yielding behind. Tells if it converged."""
    _start_yielding(start, search, simulation)
    converged = search.run(tolerance)
    if _idle_yield_stresses(search):
        pairs = zip(start, search.base, strict=True)
        again = [old if old.key in ("hardening", "exponent") else new for old, new in pairs]
        _start_yielding(again, search, simulation)
        converged = search.run(tolerance)
    return converged


def _start_yielding(start: list[Parameter], search: Search, simulation: Simulation) -> None:
    _start_carrying(start, search, 1.5)
    idle, changed = _idle_yield_stresses(search), list(search.base)
    for index, parameter in enumerate(search.base):
        if parameter.key == "yield_stress":
            level = simulation.stress_levels[parameter.group]
            changed[index] = suited(parameter, level, index in idle)
    if changed != search.base:
        _start_carrying(changed, search, 1.07)


def _start_carrying(start: list[Parameter], search: Search, rise: float) -> None:
    """Raise the yield stresses until the loads are below the limit load."""
    for _ in range(12 * any(parameter.key == "yield_stress" for parameter in start)):
        try:
            return search.restart(start)
        except ConvergenceError as error:
            factor = max(rise, 1.02 / max(error.load_factor or 1.0, 0.1))
            start = [
                replace(p, value=factor * p.value) if p.key == "yield_stress" else p for p in start
            ]
    return search.restart(start)


def _idle_yield_stresses(search: Search) -> list[int]:
    """The indices of those with next to no effect."""
    squares = np.sum([(u**2).sum(axis=(1, 2)) for u in search.prediction.displacement], axis=0)
    return [
        index
        for index, parameter in enumerate(search.base)
        if parameter.key == "yield_stress" and squares[1 + index] < 1e-6 * squares[0]
    ]
