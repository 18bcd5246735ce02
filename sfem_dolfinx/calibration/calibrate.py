"""`calibrate`: updating an S-FEM model until it matches measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..errors import ConvergenceError
from ..materials.material import Material
from ..materials.parameters import Parameter, select
from ..mesh.where import Where
from ..progress import progress
from ..smoothing.methods import default_method
from ..solvers.linear import Options
from ..solvers.model import Model
from .conclusion import conclude
from .frame import Frame, as_frames
from .load_cell import is_prestressed
from .refusals import refuse_scale
from .regression import Regression
from .result import Identification
from .search import Search
from .simulation import Simulation

_TOLERANCE = 1e-3
# The mesh's error is estimated once steps are this small, and again if they add up to more.
_NEAR = 0.03
# With errors of second order, a third of what halving the cells changes is still left after it.
_LEFT = 1 / 3


def calibrate(
    model: Model,
    frames: Frame | Iterable[Frame],
    unknown: str | Iterable[str] | None = None,
    *,
    load_cell: Where | None = None,
    rigid: bool = True,
    refine: bool = True,
    method: str | None = None,
    petsc_options: Options | None = None,
) -> Identification:
    """Find the material constants with which the model reproduces measured displacements.

    Collective: every rank passes the same frames. Outliers are down-weighted, and points outside
    the body are dropped and counted.

    Args:
        model: Its material is the first guess, and its loads grow in proportion. It is not changed.
        frames: One or more, in the order in which they were measured.
        unknown: Names such as "E", or "group.E" with several materials. By default, all constants.
        load_cell: Which load or moved support the frames' forces belong to, if there are several.
        rigid: Whether to fit a rigid-body motion to each frame.
        refine: Whether to remove the mesh's error, by a solve with cells of half the size.
        method, petsc_options: As in `Model.solve`.

    Raises:
        ValueError: The data cannot determine a parameter, which the message names.
    """
    frames = as_frames(frames, model.mesh.mesh.topology.dim)
    groups = model.discretisation.groups
    names = [f"region {i}" if callable(group) else str(group) for i, group in enumerate(groups)]
    materials = dict(zip(names or [""], model.materials, strict=True))
    if unknown is None:
        unknown = [
            f"{group}.{key}" if group else key
            for group, material in materials.items()
            for key in material.parameters
            if key in material.bounds
        ]
    constants = [_inside(p) for p in select(materials, unknown)]
    stage = model.stage(method or _method(model, materials, constants), petsc_options)
    simulation = Simulation(model, stage, materials, frames, load_cell)
    if not (
        simulation.forces or is_prestressed(stage) or stage.body.mesh.norm(stage.loading.force)
    ):
        refuse_scale(constants, materials)

    regression = Regression(simulation.frames, rigid, simulation.forces)
    start = [*constants, *simulation.first_load_factors(rigid)]
    with progress("Calibrating") as report:
        search = Search(simulation.predict, regression, report)
        converged = _find(search, simulation, start, _NEAR if refine else _TOLERANCE)
        doubt, bias = None, {}
        if refine and converged:
            converged, doubt, bias = _remove_mesh_error(search, simulation)
        bias = {parameter.name: bias[parameter.name] for parameter in constants if bias}
        result = conclude(
            search, converged, materials, len(constants), simulation.outside, doubt, mesh_bias=bias
        )
    fitted = list(result.material.values())
    return replace(result, material=dict(zip(groups, fitted, strict=True)) if groups else fitted[0])


def _inside(parameter: Parameter) -> Parameter:
    """A first guess of no hardening is on the edge of the range, where steps have no size."""
    if parameter.value > parameter.low:
        return parameter
    return replace(parameter, value=parameter.low + 0.03 * parameter.unit)


def _method(model: Model, materials: dict[str, Material], constants: Sequence[Parameter]) -> str:
    """One that does not lock, however close to 0.5 the fit takes Poisson's ratio."""
    varied = {p.group for p in constants if p.key in ("nu", "lmbda", "mu")}
    worst = [m.replace(nu=0.499) if group in varied else m for group, m in materials.items()]
    return default_method(model.discretisation.local.cell, worst, model.plane)


def _find(search: Search, simulation: Simulation, start: list[Parameter], tolerance: float) -> bool:
    """Search from the first guess, and once more if a step has left all yielding behind."""
    _start_yielding(search, simulation, start)
    converged = search.run(tolerance)
    if _idle_yield_stresses(search):
        elastic = search.base
        plastic = ("hardening", "exponent")
        again = [
            old if old.key in plastic else new for old, new in zip(start, elastic, strict=True)
        ]
        _start_yielding(search, simulation, again)
        converged = search.run(tolerance)
    return converged


def _start_yielding(search: Search, simulation: Simulation, start: list[Parameter]) -> None:
    """Change the yield stresses until the body carries the loads, and yields under them."""
    yields = [index for index, p in enumerate(start) if p.key == "yield_stress"]
    rise, share = 1.5, 0.8
    for _ in range(12):
        try:
            search.restart(start)
        except ConvergenceError:
            if not yields:
                raise
            changes = {index: rise * start[index].value for index in yields}
        else:
            idle = _idle_yield_stresses(search)
            if not idle or rise < 1.5:
                return
            changes = {i: share * simulation.stress_levels[start[i].group] for i in idle}
            rise = 1.1
        start = [replace(p, value=changes.get(i) or p.value) for i, p in enumerate(start)]
    search.restart(start)


def _idle_yield_stresses(search: Search) -> list[int]:
    """Their indices."""
    squares = sum((u**2).sum(axis=(1, 2)) for u in search.prediction.displacement)
    return [
        index
        for index, parameter in enumerate(search.base)
        if parameter.key == "yield_stress" and squares[1 + index] < 1e-6 * squares[0]
    ]


def _remove_mesh_error(
    search: Search, simulation: Simulation
) -> tuple[bool, np.ndarray, dict[str, float]]:
    """Go on with predictions that are extrapolated from two meshes to an infinitely fine one.

    Returns:
        Whether the search converged, the step (q,) that the extrapolation alone accounts for, and
        the errors of the parameters without the correction.
    """
    biased = search.parameters
    for _ in range(3):
        at, old = search.base, simulation.correction
        coarse = search.prediction.shifted(old, -1) if old else search.prediction
        fine, at_old_nodes = simulation.refine(at)
        change = at_old_nodes.shifted(coarse, -1)
        simulation.correction = fine.shifted(coarse, -1).shifted(change, _LEFT)
        search.prediction = coarse.shifted(simulation.correction)
        converged = search.run(_TOLERANCE)
        if not converged or search.distance(at) < 2 * _NEAR:
            break
    doubt = search.regression.best(search.prediction.shifted(change, -_LEFT))[0] - search.step
    search.regression.cost(search.prediction)
    bias = {
        new.name: old.value - new.value for old, new in zip(biased, search.parameters, strict=True)
    }
    return converged, doubt, bias
