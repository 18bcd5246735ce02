"""Meshes from scikit-fem, SolidsPy, FeenoX, FerriteMeshParser.jl and torch-fem."""

import numpy as np
import pytest

import sfem_dolfinx as sfem
from tests.readers.measures import corners

pytestmark = pytest.mark.parallel

# The cells, and the members of each group, as counted in the files.
FILES = {
    "2D_CPE3.inp": (180, {}),
    "beam-cantilever-tet10.msh": (48, {"left": 4, "right": 4, "bulk": 48}),
    "beams.msh": (851, {"fixed": 8, "all": 851}),
    "ex28.msh": (1178, {}),
    "fillet.vtu": (502, {}),
    "mixedtriquad.msh": (16 + 2 * 36, {"boundary": 22, "domain": 16 + 2 * 36}),
    "nafems-le1-5.msh": (
        24,
        dict.fromkeys("ABCD", 1) | {"AB": 4, "BC": 6, "CD": 4, "DA": 6, "bulk": 24},
    ),
    "tagged_gmsh4.msh": (80, {"tagged": 8, "test": 8, "all": 80}),
    "template.msh": (520, {100: 262, 200: 258, 300: 20, 400: 20, 500: 20}),
}


@pytest.mark.parametrize("name", FILES)
def test_loads_and_passes_the_patch_test(public_data, name):
    mesh = sfem.read_mesh(public_data / "meshes" / name)
    x, dim = corners(mesh)
    groups = {g.name or g.tag: len(corners(mesh, g.name or g.tag)[0]) for g in mesh.groups}
    assert (len(x), groups) == FILES[name]

    # Under a uniform pressure any body shrinks evenly. Its left part is held to that.
    model = sfem.Model(mesh, sfem.Elastic(E=1.0, nu=0.25), plane="stress" if dim == 2 else None)
    strain = -0.75 if dim == 2 else -0.5
    left = np.quantile(x[..., 0], 0.3)
    exact = {axis: lambda x, i=i: strain * x[i] for i, axis in enumerate("xyz"[:dim])}
    model.fix(lambda x: x[0] <= left, **exact)
    model.pressure(lambda x: np.isfinite(x[0]), 1.0)
    points = x.mean(axis=1)[:, :dim]
    values = model.solve().at(points)
    assert values.displacement == pytest.approx(strain * points, abs=1e-7 * np.abs(x).max())
    assert values.stress[:, 0, 0] == pytest.approx(-1, abs=1e-5)
