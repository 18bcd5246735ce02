"""Parts of a mesh that supports, loads and materials apply to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .adjacency import number_entities
from .local import LocalMesh, entity_vertices


@dataclass(frozen=True)
class Selection:
    """Entities of one dimension, each listed once, by one rank, as part of an own cell.

    Attributes:
        dim: 0 for nodes, up to the dimension of the cells.
        cells: (e,).
        entities: Which entity (e,) of that cell it is.
    """

    dim: int
    cells: np.ndarray
    entities: np.ndarray

    @classmethod
    def of_cells(cls, mesh: LocalMesh, cells: np.ndarray | None = None) -> Selection:
        """Some own cells, or all of them."""
        cells = np.arange(mesh.owned_cells) if cells is None else cells
        return cls(mesh.dim, cells, np.zeros_like(cells))

    @classmethod
    def of_table(cls, dim: int, numbers: np.ndarray, chosen: np.ndarray) -> Selection:
        """The entities that are `chosen` (by number), given the own cells' `numbers` (m, s)."""
        (places,) = np.nonzero(chosen[numbers.ravel()])
        _, first = np.unique(numbers.ravel()[places], return_index=True)
        return cls(dim, *np.divmod(places[first], numbers.shape[1]))

    @classmethod
    def of_nodes(cls, mesh: LocalMesh, marked: np.ndarray) -> Selection:
        """The nodes that are `marked` (n,)."""
        own = marked & (np.arange(len(marked)) < mesh.owned_nodes)
        return cls.of_table(0, mesh.geometry.cells, own)

    @classmethod
    def of_surface(
        cls, mesh: LocalMesh, marked: np.ndarray, region: int | None = None
    ) -> Selection:
        """The facets on the surface of the body, or of one region, with all nodes `marked` (n,)."""
        facets = entity_vertices(mesh.cell, mesh.dim - 1)
        corners = marked[mesh.cells]
        (near,) = np.nonzero(corners @ np.ones(corners.shape[1], np.uint8) >= facets.shape[1])
        if region is not None:
            near = near[mesh.regions[near] == region]
        one_region = np.zeros(len(near), dtype=np.int32)
        numbers, count = number_entities(mesh.cells[near], facets, one_region, len(marked))
        unshared = np.bincount(numbers.ravel(), minlength=count)[numbers] == 1
        chosen = unshared & corners[near][:, facets].all(axis=2)
        rows, entities = np.nonzero(chosen & (near < mesh.owned_cells)[:, None])
        return cls(mesh.dim - 1, near[rows], entities)

    def nodes(self, mesh: LocalMesh) -> np.ndarray:
        """The nodes (e, v) of each entity."""
        return mesh.cells[self.cells[:, None], entity_vertices(mesh.cell, self.dim)[self.entities]]

    def among(self, other: Selection) -> np.ndarray:
        """Which of these entities (e,) `other` lists too, as part of the same cell."""
        if self.dim != other.dim:
            return np.zeros(len(self), dtype=bool)
        return np.isin(self.cells * 12 + self.entities, other.cells * 12 + other.entities)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice | np.ndarray) -> Selection:
        return Selection(self.dim, self.cells[rows], self.entities[rows])


def marked_nodes(mesh: LocalMesh, *selections: Selection) -> np.ndarray:
    """Which nodes (n,), ghosts too, belong to a selected entity on any rank."""
    marked = np.zeros(len(mesh.points), dtype=bool)
    for selection in selections:
        marked[selection.nodes(mesh)] = True
    return mesh.node_ghosts.fill(mesh.node_ghosts.add_up(marked))
