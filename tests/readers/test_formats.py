"""One body, written by Gmsh, meshio, VTK and DOLFINx in every format, reads alike."""

from contextlib import contextmanager

import dolfinx
import gmsh
import meshio
import numpy as np
import pytest

import sfem_dolfinx as sfem
from sfem_dolfinx.parallel import on_root
from tests.readers.measures import COMM, centre, corners, measure

pytestmark = pytest.mark.parallel
CELLS = ["triangle", "quadrilateral", "tetrahedron", "hexahedron"]


@contextmanager
def gmsh_model():
    gmsh.initialize(readConfigFiles=False)
    gmsh.option.setNumber("General.Terminal", 0)
    try:
        yield gmsh.model
    finally:
        gmsh.finalize()


def write_ring(path, cell, order=1, **options):
    """A quarter ring of radii 1 and 2, 3 tall in 3D, with 8 cells round it. Groups overlap."""
    with gmsh_model() as model:
        geo, tensor = model.geo, cell in ("quadrilateral", "hexahedron")
        line = geo.addLine(geo.addPoint(1, 0, 0), geo.addPoint(2, 0, 0))
        geo.mesh.setTransfiniteCurve(line, 3)
        made = geo.revolve([(1, line)], 0, 0, 0, 0, 0, 1, np.pi / 2, [8], recombine=tensor)
        left, body, start = made[0][1], made[1], line
        if cell in ("tetrahedron", "hexahedron"):
            made = geo.extrude([body], 0, 0, 3, [2], recombine=tensor)
            body, start, left = made[1], made[2][1], made[4][1]
        geo.synchronize()
        dim = body[0]
        model.addPhysicalGroup(dim - 1, [left], 7, "left")
        model.addPhysicalGroup(dim - 1, [left, start], 8, "both ends")
        model.addPhysicalGroup(dim, [body[1]], 9, "ring")
        model.addPhysicalGroup(dim, [body[1]], 10)
        model.mesh.generate(dim)
        for name, value in options.items():
            gmsh.option.setNumber(f"Mesh.{name}", value)
        model.mesh.setOrder(order)
        gmsh.write(str(path))


def check_ring(mesh, cell, order):
    """Returns the height."""
    height = 3 if mesh.mesh.topology.dim == 3 else 1
    assert mesh.mesh.topology.cell_name() == cell
    if cell != "hexahedron":
        assert measure(mesh) == pytest.approx(height * 8 * 1.5 * np.sin(np.pi / 16))
    assert bool(len(mesh.outline.edges)) == (order > 1)
    # Every curved edge of the two round faces has its middle on the circle.
    points = np.zeros((mesh.mesh.geometry.index_map().size_global, 3))
    geometry = mesh.mesh.geometry
    for rows, x in COMM.allgather((np.array(geometry.input_global_indices), geometry.x)):
        points[rows] = x
    ends = points[mesh.outline.edges][..., :2]
    radii = np.linalg.norm(ends, axis=2)
    middles = np.linalg.norm(ends.mean(axis=1) + mesh.outline.bulges[:, :2], axis=1)
    for radius in (1, 2) if order > 1 else ():
        on_circle = np.isclose(radii, radius).all(axis=1)
        assert on_circle.sum() >= 8
        assert middles[on_circle] == pytest.approx(radius, abs=1e-4)
    return height


@pytest.mark.parametrize(
    ("cell", "order", "version", "binary"),
    [
        ("triangle", 1, 2.2, 0),
        ("triangle", 3, 4.1, 0),
        ("quadrilateral", 2, 2.2, 1),
        ("tetrahedron", 2, 4.1, 1),
        ("hexahedron", 2, 2.2, 0),
    ],
)
def test_msh(shared_path, cell, order, version, binary):
    path = shared_path / "ring.msh"
    on_root(lambda: write_ring(path, cell, order, MshFileVersion=version, Binary=binary))
    mesh = sfem.read_mesh(path)
    height = check_ring(mesh, cell, order)
    assert [(g.name, g.tag) for g in mesh.groups] == [
        ("left", 7),
        ("both ends", 8),
        ("ring", 9),
        (None, 10),
    ]
    assert measure(mesh, "left") == pytest.approx(height)
    assert measure(mesh, "both ends") == pytest.approx(2 * height)
    assert centre(mesh, "left")[:2] == pytest.approx([0, 1.5])
    assert len(corners(mesh, 10)[0]) == len(corners(mesh, "ring")[0]) == len(corners(mesh)[0])


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("cell", CELLS)
def test_inp_from_gmsh(shared_path, cell, order):
    path = shared_path / "ring.inp"
    options = {"SaveGroupsOfNodes": 1, "SecondOrderIncomplete": 1}
    on_root(lambda: write_ring(path, cell, order, **options))
    mesh = sfem.read_mesh(path)
    height, facets = check_ring(mesh, cell, order), mesh.mesh.topology.dim - 1
    assert measure(mesh, "left", facets) == pytest.approx(height)
    assert measure(mesh, "left", 0) == 3**facets


@pytest.mark.parametrize("suffix", [".vtu", ".xdmf"])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("cell", CELLS)
def test_from_meshio(shared_path, suffix, cell, order):
    def write():
        write_ring(
            shared_path / "ring.msh", cell, order, MshFileVersion=2.2, SecondOrderIncomplete=1
        )
        meshio.write(shared_path / f"ring{suffix}", meshio.read(shared_path / "ring.msh", "gmsh"))

    on_root(write)
    mesh = sfem.read_mesh(shared_path / f"ring{suffix}")
    height = check_ring(mesh, cell, order)
    assert measure(mesh, 7) == measure(mesh, "gmsh:physical=7") == pytest.approx(height)
    assert measure(mesh, 8) == pytest.approx(2 * height)


def box(cell):
    kind = dolfinx.mesh.CellType[cell]
    if cell in CELLS[:2]:
        return dolfinx.mesh.create_rectangle(COMM, [[0, 0], [2, 3]], [4, 3], kind)
    return dolfinx.mesh.create_box(COMM, [[0, 0, 0], [2, 3, 1]], [4, 3, 2], kind)


@pytest.mark.parametrize("cell", CELLS)
def test_xdmf_from_dolfinx(shared_path, cell):
    original = box(cell)
    top = original.topology.dim
    with dolfinx.io.XDMFFile(COMM, shared_path / "box.xdmf", "w") as file:
        file.write_mesh(original)
        for dim, name in ((0, "nodes"), (top - 1, "facets"), (top, "cells")):
            original.topology.create_connectivity(dim, top)
            limit = 1.01 if dim == top else 0.01
            found = dolfinx.mesh.locate_entities(original, dim, lambda x, a=limit: x[0] < a)
            tags = dolfinx.mesh.meshtags(original, dim, np.sort(found), 5)
            tags.name = name
            file.write_meshtags(tags, original.geometry)
    mesh = sfem.read_mesh(shared_path / "box.xdmf")
    assert measure(mesh) == pytest.approx(6)
    assert measure(mesh, "cells=5") == measure(mesh, 5, top) == pytest.approx(3)
    assert measure(mesh, "facets=5") == pytest.approx(3)
    assert measure(mesh, "nodes=5") == (4 if top == 2 else 12)


def test_vtu_of_voxels_with_results(shared_path, warns):
    def write():
        import pyvista

        grid = pyvista.ImageData(dimensions=(5, 3, 2)).cast_to_unstructured_grid()
        grid.cell_data["grain"] = grid.cell_centers().points[:, 0] // 3
        grid.point_data["base"] = (grid.points[:, 2] == 0).astype(np.uint8)
        grid.point_data["heat"] = grid.points[:, 0] / 3
        grid.save(shared_path / "voxels.vtu")

    on_root(write)
    with warns("the point data 'heat' mark no groups"):
        mesh = sfem.read_mesh(shared_path / "voxels.vtu")
    assert [measure(mesh, name) for name in (0, "grain=1", "base=1")] == pytest.approx([6, 2, 15])


def test_geo_that_loads_a_step_file(shared_path):
    def write():
        with gmsh_model() as model:
            model.occ.addBox(0, 0, 0, 4, 2, 1)
            model.occ.synchronize()
            gmsh.write(str(shared_path / "part.step"))
        (shared_path / "part.geo").write_text(
            'SetFactory("OpenCASCADE");\nMerge "part.step";\nMesh.MeshSizeMin = 1;\n'
            'Physical Surface("end") = Surface In BoundingBox{3.9, -1, -1, 4.1, 3, 2};\n'
        )

    on_root(write)
    mesh = sfem.read_mesh(shared_path / "part.geo")
    assert [measure(mesh), measure(mesh, "end")] == pytest.approx([8, 2])


@pytest.mark.parametrize("suffix", [".msh", ".inp", ".vtu", ".xdmf", ".h5"])
@pytest.mark.parametrize("share", [0.45, 0.9])
def test_truncated(shared_path, suffix, share):
    path = shared_path / f"ring{'.xdmf' if suffix == '.h5' else suffix}"

    def write():
        write_ring(shared_path / "ring.msh", "triangle", MshFileVersion=2.2)
        if suffix != ".msh":
            whole = meshio.read(shared_path / "ring.msh", "gmsh")
            meshio.write_points_cells(path, whole.points, whole.cells[-1:])
        data = path.with_suffix(suffix).read_bytes()
        path.with_suffix(suffix).write_bytes(data[: int(share * len(data))])

    on_root(write)
    with pytest.raises(ValueError, match=rf"{path.name}.*truncated"):
        sfem.read_mesh(path)
