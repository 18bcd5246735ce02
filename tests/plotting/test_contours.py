import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import dolfinx
import matplotlib.image
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from mpi4py import MPI

import sfem_dolfinx as sfem
from sfem_dolfinx.plotting.colours import ELASTIC, scale_of
from sfem_dolfinx.plotting.entry import Entry
from sfem_dolfinx.plotting.layout import arrange
from sfem_dolfinx.plotting.panels import Strip, compose

parallel = pytest.mark.parallel


def stretched(cell="triangle", cells=4, material=None):
    """A unit square or cube with ux = x / 100 and σxx = 1."""
    kind, solid = dolfinx.mesh.CellType[cell], cell.endswith("hedron")
    create = dolfinx.mesh.create_unit_cube if solid else dolfinx.mesh.create_unit_square
    mesh = create(MPI.COMM_WORLD, *[cells] * (2 + solid), kind)
    model = sfem.Model(mesh, material or sfem.Elastic(E=100, nu=0), None if solid else "stress")
    model.fix(lambda x: x[0] < 1e-9)
    model.pressure(lambda x: x[0] > 1 - 1e-9, -1.0)
    return model.solve()


@pytest.fixture(scope="module")
def square():
    return stretched()


def twice(points):
    """Twice the solution."""
    stress = np.zeros((len(points), 3, 3))
    stress[:, 0, 0] = 2
    return sfem.PointValues(points * np.eye(points.shape[1])[0] / 50, stress, stress / 100, {})


def cards(results, quantity):
    entries = [Entry(name, r, with_error=quantity == "error") for name, r in results.items()]
    return compose(entries, [quantity], False)


def areas(panel):
    x = panel.skin.points[panel.skin.polygons]
    sides = np.stack([x[:, 2] - x[:, 0], x[:, -1] - x[:, 1]], axis=1)
    return np.sqrt(np.linalg.det(sides @ sides.mT)) / 2


@parallel
@pytest.mark.parametrize("cell", ["triangle", "quadrilateral", "tetrahedron", "hexahedron"])
def test_panels_hold_the_values_and_their_errors(cell):
    ((values, errors),) = cards({"exact": twice, "solved": stretched(cell, 2)}, "ux")
    (exact, solved), (error,) = values.panels, errors.panels
    x = solved.points[:, 0]
    assert np.allclose([exact.values, solved.values, error.values], [x / 50, x / 100, x / 100])
    assert (error.title, error.caption) == ("solved − exact", "max 0.01, 50% of peak")
    assert areas(solved).sum() == pytest.approx(6 if cell.endswith("hedron") else 1)


@parallel
def test_pixels_have_the_colours_of_the_shared_scale(square, shared_path):
    surrogate = SimpleNamespace(fields=square.fields(), at=twice)
    results = {"solution": square, "fields": stretched(cells=3).fields(), "surrogate": surrogate}
    sfem.compare(results, "ux", screenshot=shared_path / "a.png")
    image = matplotlib.image.imread(shared_path / "a.png")
    layout = arrange(cards(results, "ux"), 1.0)
    assert image.shape[1::-1] == layout.size
    expected = {"solution": 1, "fields": 1, "surrogate": 2, "surrogate − solution": 1}
    expected["fields − solution"] = 0
    drawn = [item for item in layout.panels if item[0].values is not None]
    assert {panel.title for panel, *_ in drawn} == set(expected)
    for panel, strip, box in drawn:
        scale, x = scale_of(strip, None), 0.63
        band = max(np.searchsorted(scale.levels, expected[panel.title] * x / 100) - 1, 0)
        pixel = image[int(box.top + box.height / 3), int(box.left + x * box.width)]
        assert pixel[:3] == pytest.approx(scale.colours[band, :3], abs=0.01)


@parallel
def test_error_indicator_is_drawn_by_cell(square):
    fields = square.fields()
    centres = fields.points[fields.geometry.cells].mean(axis=1)
    fields = replace(fields, error=sfem.ErrorEstimate(0.0, 0.25, centres[:, 0]))
    (panel,) = cards({"": fields}, "error")[0][0].panels
    assert panel.caption == "25% in all"
    assert np.abs(panel.values - panel.points[panel.skin.polygons, 0].mean(axis=1)).max() < 1 / 6
    assert cards({"": square}, "error")[0][0].extremes[1] < 1e-8


@parallel
def test_plastic_zone_of_a_hanging_bar(shared_path):
    """The stress is 1 − x, so with a yield stress of 0.6 the part x < 0.4 yields."""
    mesh = dolfinx.mesh.create_unit_square(MPI.COMM_WORLD, 20, 2)
    material = sfem.VonMises(E=100, nu=0, yield_stress=0.6, hardening=1000)
    model = sfem.Model(mesh, material, "stress")
    model.fix(lambda x: x[0] < 1e-9)
    model.body_force((1.0, 0))
    early, late = model.solve(steps=2).history
    before, after = cards({"early": early, "late": late}, "plastic_strain")[0][0].panels
    assert (before.caption, before.elastic.all()) == ("no yield", True)
    assert areas(after)[~after.elastic].sum() == pytest.approx(0.4, abs=0.025)

    sfem.plot(late, "plastic_strain", zoom=((0, 0), (0.8, 1)), screenshot=shared_path / "a.png")
    image = matplotlib.image.imread(shared_path / "a.png")[..., :3]
    grey = np.isclose(image, to_rgb(ELASTIC), atol=0.003).all(axis=2).sum()
    assert grey / (image[..., 0] - image[..., 2] > 0.2).sum() == pytest.approx(1, abs=0.15)


@parallel
def test_solid_with_every_option(shared_path):
    options = {"warp": True, "edges": True, "limits": (0, 2), "view": (1, 1, 1)}
    quantities = ["von_mises", "error", "displacement"]
    sfem.plot(stretched("hexahedron", 2), quantities, screenshot=shared_path / "a.png", **options)
    image = matplotlib.image.imread(shared_path / "a.png")[..., :3]
    assert (np.ptp(image, axis=2) > 0.1).mean() > 0.2


def test_materials_keep_their_own_stress_at_an_interface():
    below, above = (lambda x: x[1] < 0.51), (lambda x: x[1] > 0.49)
    mesh = dolfinx.mesh.create_unit_square(MPI.COMM_WORLD, 4, 4)
    model = sfem.Model(
        mesh, {below: sfem.Elastic(E=1, nu=0), above: sfem.Elastic(E=3, nu=0)}, "stress"
    )
    model.fix(lambda x: x[0] < 1e-9)
    model.fix(lambda x: x[0] > 1 - 1e-9, x=1.0)
    (panel,) = cards({"": model.solve()}, "sxx")[0][0].panels
    upper = panel.points[panel.skin.polygons, 1].mean(axis=1, keepdims=True) > 0.5
    assert np.allclose(panel.values[panel.skin.polygons], np.where(upper, 3, 1))


def test_a_round_inclusion_is_drawn_round(tmp_path):
    (tmp_path / "a.geo").write_text(
        'SetFactory("OpenCASCADE"); Rectangle(1) = {-2, -2, 0, 4, 4}; Disk(2) = {0, 0, 0, 1};\n'
        "Coherence; Physical Surface(1) = 2; Physical Surface(2) = 3; Mesh.MeshSizeMin = 0.7;\n"
    )
    materials = {1: sfem.Elastic(E=3, nu=0), 2: sfem.Elastic(E=1, nu=0)}
    model = sfem.Model(sfem.read_mesh(tmp_path / "a.geo"), materials, "stress")
    model.fix(lambda x: x[0] < 9, x=lambda x: x[0], y=0.0)
    (panel,) = cards({"": model.solve()}, "sxx")[0][0].panels
    stresses = panel.values[panel.skin.polygons]
    assert np.ptp(stresses, axis=1).max() < 1e-6
    assert areas(panel)[stresses[:, 0] > 2].sum() == pytest.approx(np.pi, rel=2e-3)


def test_a_plateau_at_a_round_number_has_one_colour():
    plateau = 240 + np.random.default_rng(0).uniform(-1, 1, 100)
    values = np.append(np.linspace(131, 240, 100), plateau)
    scale = scale_of(Strip("", [SimpleNamespace(values=values, elastic=None)]), None)
    assert np.ptp(np.digitize(plateau, scale.levels)) == 0
    assert scale.ticks(20)[240] == "240"


def test_scales_cover_the_values_with_round_labels():
    rng = np.random.default_rng(0)
    for values in rng.normal(size=(200, 2)) * 10.0 ** rng.integers(-12, 12, size=(200, 1)):
        strip = Strip("", [SimpleNamespace(values=values, elastic=None)])
        scale = scale_of(strip, None)
        slack = 1e-5 * np.ptp(values)
        assert scale.levels[0] - slack <= values.min() < values.max() <= scale.levels[-1] + slack
        ticks = scale.ticks(8)
        labels = [float(text.replace("−", "-")) for text in ticks.values()]
        assert len(ticks) > 1
        assert labels == pytest.approx(list(ticks), abs=slack)


@parallel
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quantity": "uz"}, "Unknown quantity 'uz'.*von_mises"),
        ({"reference": "b"}, "not one of"),
        ({"screenshot": "a.jpg"}, r"\.png"),
        ({"limits": (1, 0)}, "low < high"),
        ({"zoom": ((2, 2), (3, 3))}, "outside the body"),
        ({"zoom": (0, 1, 0, 1)}, "two opposite corners"),
        ({"reference": lambda points: twice(points[:3])}, "has the shape"),
        ({"reference": lambda points: twice(points) if MPI.COMM_WORLD.rank else 1}, "PointValues"),
    ],
)
def test_refusals(square, shared_path, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        sfem.compare({"a": square}, **{"screenshot": shared_path / "a.png"} | options)


def test_saved_fields_are_drawn_without_dolfinx_or_a_display(square, tmp_path):
    square.fields().save(tmp_path / "a.vtu")
    script = """
import os, sys
os.environ.pop("DISPLAY", None), os.environ.pop("WAYLAND_DISPLAY", None)
sys.modules.update(dict.fromkeys(["dolfinx", "mpi4py", "petsc4py"]))
import sfem_dolfinx as sfem
sfem.plot(sfem.read_fields(sys.argv[1]))
"""
    command = [sys.executable, "-c", script, tmp_path / "a.vtu"]
    errors = subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    assert errors.endswith('There is no display for a window. Pass screenshot="picture.png".\n')
