"""The collocation points of `Fields`, with the exact supports and loads at them."""

from dataclasses import fields
from typing import Any

import numpy as np

from ..assembly.loading import assemble_loading, on_axis
from ..fields.collocation import Boundary, Concentrated, Interface, Interior
from ..mesh.adjacency import number_entities
from ..mesh.local import entity_vertices
from ..mesh.quadrature import Quadrature, quadrature, reference_rule
from ..mesh.selection import Selection, marked_nodes
from ..parallel import together
from ..solvers.discretisation import Discretisation
from ..solvers.stage import Stage
from ..solvers.stepping import LoadStep
from .nodes import gather_rows

# Coarse meshes get rules of a higher degree, for about this many points to choose from.
_INTERIOR_POINTS, _SURFACE_POINTS, _HIGHEST_DEGREE = 8000, 2000, 20
_BATCH = 50_000


class Tables:
    """Builds each table on the own cells, and gathers it in an order that no partition changes.

    Args:
        ramp: The stages whose loads make up the step's, each with its share.
    """

    def __init__(
        self, discretisation: Discretisation, ramp: list[tuple[Stage, float]], step: LoadStep
    ):
        self._discretisation, self._mesh = discretisation, discretisation.local
        self._stage, self._step = ramp[0][0], step
        self._loads = [(load, share) for stage, share in ramp for load in stage.loads]
        self._surface = Selection.of_surface(
            self._mesh, np.ones(len(self._mesh.points), dtype=bool)
        )

    def interior(self) -> Interior:
        """Points in every cell."""
        mesh, cells = self._mesh, Selection.of_cells(self._mesh)
        degree, parts = self._degree(cells, _INTERIOR_POINTS), []
        with together(mesh.comm):
            for start in range(0, max(len(cells), 1), _BATCH):
                batch = cells[start : start + _BATCH]
                rule = quadrature(self._discretisation.curved, batch, degree)
                columns = (
                    rule.points,
                    rule.weights,
                    mesh.regions[rule.cells],
                    self._load(batch, rule),
                )
                parts.append((rule.cells, *columns))
        owners, *table = map(np.concatenate, zip(*parts, strict=True))
        return self._gathered(Interior(*table), owners)

    def boundary(self) -> Boundary:
        """Points on every facet of the surface."""
        mesh, facets = self._mesh, self._surface
        rule = self._facet_rule(facets)
        straight = mesh.geometry.map(rule.cells, rule.reference)[0]
        fixed = np.zeros(rule.points.shape, dtype=bool)
        if self._stage.body.operator.plane == "axisymmetric":
            fixed[:, 0] = on_axis(mesh, straight)
        with together(mesh.comm):
            values = np.where(fixed, 0.0, self._load(facets, rule))
            for support in self._stage.supports:
                inside = self._within(facets, rule, support.place.selections[-1])
                for axis in support.values:
                    fixed[inside, axis] = True
                    values[inside, axis] = support.at(rule.points[inside], axis)
        if self._step.factor < 1:  # Part way, the supports have moved as far as the nodes show.
            nodal = self._step.state.displacement[mesh.cells[rule.cells]]
            moved = np.einsum("pk,pki->pi", mesh.cell.shape(rule.reference), nodal)
            values = np.where(fixed, moved, values)
        regions = mesh.regions[rule.cells]
        table = Boundary(rule.points, rule.weights, regions, rule.normals, fixed, values)
        return self._gathered(table, rule.cells)

    def interface(self) -> Interface:
        """Points on every facet between two regions, seen from the lower-numbered one."""
        mesh = self._mesh
        beyond = np.zeros((0, 1), dtype=np.int32)
        if mesh.region_count > 1:
            table, one_region = entity_vertices(mesh.cell, mesh.dim - 1), 0 * mesh.regions
            numbers, count = number_entities(mesh.cells, table, one_region, len(mesh.points))
            highest = np.zeros(count, dtype=np.int32)
            np.maximum.at(highest, numbers, mesh.regions[:, None])
            beyond = highest[numbers[: mesh.owned_cells]]
        facets = Selection(mesh.dim - 1, *np.nonzero(beyond > mesh.regions[: len(beyond), None]))
        rule = self._facet_rule(facets)
        others = np.repeat(
            beyond[facets.cells, facets.entities], len(rule.cells) // max(len(facets), 1)
        )
        regions = np.column_stack([mesh.regions[rule.cells], others])
        return self._gathered(
            Interface(rule.points, rule.weights, regions, rule.normals), rule.cells
        )

    def concentrated(self) -> Concentrated:
        """The nodes whose supports or loads the other tables leave out."""
        mesh, stage, step = self._mesh, self._stage, self._step
        fixed = np.zeros(mesh.points.shape, dtype=bool)
        covered = np.zeros_like(fixed)
        for support in stage.supports:
            axes, last = list(support.values), support.place.selections[-1]
            fixed[:, axes] |= marked_nodes(mesh, *support.place.selections)[:, None]
            covered[:, axes] |= marked_nodes(mesh, last[self._on_surface(last)])[:, None]
        if stage.body.operator.plane == "axisymmetric":
            covered[:, 0] |= on_axis(mesh, mesh.points)
        fixed = (fixed & ~covered)[: mesh.owned_nodes]

        force = np.where(fixed, step.state.force - step.loading.force, 0.0)
        force[np.abs(force) < 1e-6 * mesh.norm(step.state.force)] = 0.0
        for load, share in self._loads:
            if load.selection.dim < mesh.dim:
                rest = load.moved(lambda entities: entities[~self._on_surface(entities)])
                plane = stage.body.operator.plane
                force += share * assemble_loading(mesh, [], [rest], plane, stage.thickness).force

        marked = np.zeros(len(mesh.points), dtype=bool)
        marked[: mesh.owned_nodes] = (fixed | (force != 0)).any(axis=1)
        selection = Selection.of_nodes(mesh, marked)
        nodes = selection.nodes(mesh)[:, 0]
        displacement = step.state.displacement[nodes] * fixed[nodes]
        columns = (
            mesh.points[nodes],
            mesh.regions[selection.cells],
            fixed[nodes],
            displacement,
            force[nodes],
        )
        table = [gather_rows(mesh.comm, column) for column in columns]
        return Concentrated(*(column[np.lexsort(table[0].T)] for column in table))

    def _load(self, selection: Selection, rule: Quadrature) -> np.ndarray:
        total = np.zeros(rule.points.shape)
        for load, share in self._loads:
            inside = self._within(selection, rule, load.selection)
            total[inside] += share * load.density(rule[inside]) if inside.any() else 0.0
        return total

    def _within(self, selection: Selection, rule: Quadrature, other: Selection) -> np.ndarray:
        """Which points of a rule on `selection` are on entities of `other`."""
        return np.repeat(selection.among(other), len(rule.cells) // max(len(selection), 1))

    def _on_surface(self, selection: Selection) -> np.ndarray:
        return selection.among(self._surface)

    def _facet_rule(self, facets: Selection) -> Quadrature:
        return quadrature(
            self._discretisation.curved, facets, self._degree(facets, _SURFACE_POINTS)
        )

    def _degree(self, selection: Selection, wanted: int) -> int:
        count = self._mesh.comm.allreduce(len(selection))
        for degree in range(1, _HIGHEST_DEGREE):
            weights = reference_rule(self._mesh.cell, selection.dim, degree)[1]
            if not count or (count * len(weights) >= wanted and weights.min() > 0):
                return degree
        return _HIGHEST_DEGREE

    def _gathered(self, table: Any, cells: np.ndarray) -> Any:
        comm = self._mesh.comm
        order = np.argsort(
            gather_rows(comm, self._discretisation.input_cells[cells]), kind="stable"
        )
        return type(table)(
            *(gather_rows(comm, getattr(table, f.name))[order] for f in fields(table))
        )
