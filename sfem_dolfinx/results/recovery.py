"""From values on smoothing domains to values on the nodes of each material region."""

import numpy as np

from ..mesh.local import LocalMesh, entity_vertices
from ..mesh.selection import Selection, marked_nodes
from ..smoothing.domains import Domains
from .patch_fit import Samples, fit_patches

RECOVERIES = ("patch", "average")


def average(mesh: LocalMesh, domains: Domains, values: np.ndarray) -> list[np.ndarray]:
    """The mean of `values` (D, c) over the subcells at each node, by volume: (n, c) per region."""
    if domains.term.cut >= 0:
        vertices = entity_vertices(mesh.cell, domains.term.cut)
    else:  # Gauss points: each has the vertices that it is nearest to.
        nearest = domains.centres > domains.centres.max(axis=1, keepdims=True) - 1e-9
        vertices = np.nonzero(nearest)[1].reshape(len(nearest), -1)
    results = []
    for region in range(mesh.region_count):
        totals = np.zeros((values.shape[1] + 1, len(mesh.points)))
        for subcell, corners in enumerate(vertices):
            volumes = domains.subcell_volumes[:, subcell] * (mesh.regions == region)
            weighted = [*(values[domains.of_subcell[:, subcell]].T * volumes), volumes]
            for corner in corners:
                for total, column in zip(totals, weighted, strict=True):
                    total += np.bincount(mesh.cells[:, corner], column, len(total))
        results.append(mesh.node_ghosts.fill(_ratio(totals.T)))
    return results


def patch_fit(mesh: LocalMesh, domains: Domains, values: np.ndarray) -> list[np.ndarray]:
    """Fit `values` (D, c) round each node with a quadratic: (n, c) per region.

    A node on the border of a region takes the mean of its inner neighbours' polynomials. With no
    such neighbour, as in a wall one cell thick, it fits a plane to its own cells' subcells.
    """
    moments = _moments(mesh, domains)
    table = np.hstack([moments, values])
    in_cells = mesh.cell_ghosts.fill(domains.cell_mean(table, mesh.owned_cells))
    samples = _samples(mesh, in_cells[:, None], moments.shape[1])
    results = []
    for region in range(mesh.region_count):
        present = np.zeros(len(mesh.points), dtype=bool)
        present[mesh.cells[mesh.regions == region]] = True
        border = marked_nodes(mesh, Selection.of_surface(mesh, present, region))
        (inner,) = np.nonzero((present & ~border)[: mesh.owned_nodes])
        near = np.zeros_like(border)
        near[mesh.cells[(mesh.regions == region) & ~border[mesh.cells].all(axis=1)]] = True
        reach = mesh.node_ghosts.fill(border * (2 - near))
        totals = mesh.node_ghosts.add_up(fit_patches(mesh, region, samples, inner, 2, reach))
        (thin,) = np.nonzero(present[: mesh.owned_nodes] & (totals[:, -1] == 0))
        if thin.size:
            subcells = _subcell_samples(mesh, domains, table, moments.shape[1], thin)
            totals[thin] = fit_patches(mesh, region, subcells, thin, 1, 0 * reach)[thin]
        results.append(mesh.node_ghosts.fill(_ratio(totals)))
    return results


def _moments(mesh: LocalMesh, domains: Domains) -> np.ndarray:
    """The mean over each domain of the coordinates and their products, about the body's middle."""
    points = mesh.points - mesh.bounds.mean(axis=0)
    x = [coordinate[mesh.cells] @ domains.centres.T for coordinate in points.T]
    products = (domains.mean(x[i] * x[j]) for i, j in zip(*np.triu_indices(mesh.dim), strict=True))
    return np.column_stack([*map(domains.mean, x), *products])


def _samples(mesh: LocalMesh, table: np.ndarray, moments: int) -> Samples:
    centres, (i, j) = table[..., : mesh.dim], np.triu_indices(mesh.dim)
    spreads = table[..., mesh.dim : moments] - centres[..., i] * centres[..., j]
    arrays = centres + mesh.bounds.mean(axis=0), spreads, table[..., moments:]
    return Samples(*map(np.ascontiguousarray, arrays))


def _subcell_samples(
    mesh: LocalMesh, domains: Domains, table: np.ndarray, moments: int, nodes: np.ndarray
) -> Samples:
    """One sample for each subcell, filled in only round `nodes`: the rest costs no memory."""
    (cells,) = np.nonzero(np.isin(mesh.cells, nodes).any(axis=1))
    few = _samples(mesh, table[domains.of_subcell[cells]], moments)
    arrays = []
    for part in (few.centres, few.spreads, few.values):
        arrays.append(np.empty((len(mesh.cells), *part.shape[1:])))
        arrays[-1][cells] = part
    return Samples(*arrays)


def _ratio(totals: np.ndarray) -> np.ndarray:
    """All columns over the last, and zero at nodes outside the region."""
    return totals[:, :-1] / np.where(totals[:, -1:] > 0, totals[:, -1:], 1.0)
