"""Sizes of meshes and groups, to compare with the geometry that was meshed."""

import math

import dolfinx
import numpy as np
from mpi4py import MPI

import sfem_dolfinx as sfem
from sfem_dolfinx.parallel import on_root

COMM = MPI.COMM_WORLD


def corners(grouped, name=None, dim=None):
    """The corners (e, k, 3) of the entities in a group, or of all cells, from all ranks."""
    topology = grouped.mesh.topology
    if name is None:
        dim, entities = topology.dim, np.arange(topology.index_map(topology.dim).size_local)
    else:
        (group,) = [g for g in grouped.groups if name in (g.name, g.tag) and dim in (None, g.dim)]
        dim, entities = group.dim, group.entities
    topology.create_connectivity(dim, topology.dim)
    topology.create_connectivity(topology.dim, dim)
    own = entities[entities < topology.index_map(dim).size_local].astype(np.int32)
    nodes = dolfinx.mesh.entities_to_geometry(grouped.mesh, dim, own)
    return np.concatenate(COMM.allgather(grouped.mesh.geometry.x[nodes])), dim


def measure(grouped, name=None, dim=None):
    """The count of points, or the length, area or volume. Hexahedra must be parallelepipeds."""
    x, dim = corners(grouped, name, dim)
    if x.shape[1] == dim + 1:
        sides, share = x[:, 1:] - x[:, :1], 1 / math.factorial(dim)
    elif dim == 2:
        sides, share = x[:, [3, 2]] - x[:, [0, 1]], 1 / 2
    else:
        sides, share = x[:, [1, 2, 4]] - x[:, :1], 1
    return share * np.sqrt(np.linalg.det(sides @ sides.mT)).sum()


def centre(grouped, name=None, dim=None):
    """The middle of the box round a group."""
    x = corners(grouped, name, dim)[0].reshape(-1, 3)
    return (x.min(axis=0) + x.max(axis=0)) / 2


def read_text(path, text, **options):
    on_root(lambda: path.write_bytes(text if isinstance(text, bytes) else text.encode()))
    return sfem.read_mesh(path, **options)
