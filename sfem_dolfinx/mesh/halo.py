"""Whole layers of cells around each rank's own.

DOLFINx ghosts cells only across facets, if at all, so the cells round a vertex are incomplete at
partition borders. With two whole layers, every smoothing domain that touches a rank's nodes or
cells is complete there, and the rest of the solver is serial code between ghost updates.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from mpi4py import MPI


class Piece(NamedTuple):
    """Cells and their nodes: ids are global, and `cells` (m, k) indexes the node arrays."""

    cells: np.ndarray
    regions: np.ndarray
    cell_ids: np.ndarray
    cell_owners: np.ndarray
    points: np.ndarray
    node_ids: np.ndarray
    node_owners: np.ndarray

    def around(self, marked: np.ndarray) -> Piece:
        """The cells that touch a node in `marked` (n,)."""
        touching = np.zeros(len(self.cells), dtype=bool)
        for corner in self.cells.T:
            touching |= marked[corner]
        (which,) = np.nonzero(touching)
        nodes, cells = np.unique(self.cells[which], return_inverse=True)
        return Piece(cells, *(a[which] for a in self[1:4]), *(a[nodes] for a in self[4:]))


def with_halo(comm: MPI.Comm, own: Piece, owned_nodes: int, layers: int) -> Piece:
    """A rank's `own` cells followed by `layers` of others, with the ghost nodes in global order."""
    if comm.size == 1:
        return own
    # First each node's owner gets all the cells around it...
    border = own.around(own.node_owners != comm.rank)
    wanted = {rank: border.node_owners == rank for rank in np.unique(border.node_owners)}
    wanted.pop(comm.rank, None)
    whole = _merge(comm, own, owned_nodes, {r: border.around(m) for r, m in wanted.items()})
    # ...and can then hand them to anyone who has that node as a ghost.
    first_id = whole.node_ids[0] if owned_nodes else 0
    for _ in range(layers - 1):
        ghosts, owners = whole.node_ids[owned_nodes:], whole.node_owners[owned_nodes:]
        asked = comm.alltoall([ghosts[owners == rank] for rank in range(comm.size)])
        marked = np.zeros(len(whole.points), dtype=bool)
        marked[np.concatenate(asked) - first_id] = True
        border = whole.around(marked)
        answers = {
            rank: border.around(np.isin(border.node_ids, ids))
            for rank, ids in enumerate(asked)
            if len(ids)
        }
        whole = _merge(comm, whole, owned_nodes, answers)
    return whole


def _merge(comm: MPI.Comm, held: Piece, owned_nodes: int, outgoing: dict[int, Piece]) -> Piece:
    """Send pieces to other ranks, and add to `held` what is new in theirs."""
    received = comm.alltoall([outgoing.get(rank) for rank in range(comm.size)])
    nothing = Piece(*(array[:0] for array in held))
    pieces = [nothing, *(piece for piece in received if piece is not None)]
    new = Piece(*map(np.concatenate, zip(*pieces, strict=True)))
    corner_ids = np.concatenate([piece.node_ids[piece.cells] for piece in pieces])

    _, fresh = np.unique(new.cell_ids, return_index=True)
    fresh = fresh[new.cell_owners[fresh] != comm.rank]
    fresh = fresh[~np.isin(new.cell_ids[fresh], held.cell_ids[held.cell_owners != comm.rank])]

    foreign = new.node_owners != comm.rank
    ghosts = [
        np.concatenate([mine[owned_nodes:], theirs[foreign]])
        for mine, theirs in zip(held[4:], new[4:], strict=True)
    ]
    ghost_ids, distinct = np.unique(ghosts[1], return_index=True)

    def local(ids: np.ndarray) -> np.ndarray:
        own = ids - (held.node_ids[0] if owned_nodes else 0)
        is_own = (own >= 0) & (own < owned_nodes)
        return np.where(is_own, own, owned_nodes + np.searchsorted(ghost_ids, ids)).astype(np.int32)

    return Piece(
        np.concatenate([local(held.node_ids)[held.cells], local(corner_ids[fresh])]),
        *(np.concatenate([a, b[fresh]]) for a, b in zip(held[1:4], new[1:4], strict=True)),
        *(
            np.concatenate([mine[:owned_nodes], theirs[distinct]])
            for mine, theirs in zip(held[4:], ghosts, strict=True)
        ),
    )
