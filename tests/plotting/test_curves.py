"""A bar, 2 long and 1 × 0.5 in section, follows the uniaxial stress-strain curve."""

import dolfinx
import matplotlib.image
import numpy as np
import pytest
from mpi4py import MPI

import sfem_dolfinx as sfem

pytestmark = pytest.mark.parallel
E, YIELD, HARDENING, AREA = 1000.0, 10.0, 100.0, 0.5


def side(axis, value):
    return lambda x: np.isclose(x[axis], value)


def bar(material=None, plane="stress"):
    mesh = dolfinx.mesh.create_rectangle(MPI.COMM_WORLD, [[0, 0], [1, 2]], [3, 4])
    material = material or sfem.VonMises(E=E, nu=0.3, yield_stress=YIELD, hardening=HARDENING)
    model = sfem.Model(mesh, material, plane=plane, thickness=AREA if plane == "stress" else 1)
    model.fix(side(0, 0), x=0.0)
    model.fix(side(1, 0), y=0.0)
    return model


def elongation(stress, peak):
    return 2 * (stress / E + np.maximum(peak - YIELD, 0) / HARDENING)


def test_loaded_then_unloaded_then_driven():
    model = bar()
    model.traction(side(1, 2), (0, 12.0))
    loaded = model.solve(steps=4)
    model.traction(side(1, 2), (0, 0))
    unloaded = model.solve(start=loaded, steps=2)
    model.fix(side(1, 2), y=elongation(8, 12))
    curve = sfem.force_displacement(model.solve(start=unloaded, steps=2), side(1, 2))
    stress = np.array([0, 3, 6, 9, 12, 6, 0, 4, 8])
    assert (curve.direction, curve.stage.tolist()) == ("y", [0, 0, 0, 0, 0, 1, 1, 2, 2])
    assert curve.force == pytest.approx(AREA * stress, abs=1e-6)
    assert curve.pressure == pytest.approx(stress, abs=1e-6)
    expected = elongation(stress, np.maximum.accumulate(stress))
    assert curve.displacement == pytest.approx(expected, abs=1e-7)


def test_pushed_in_two_stages_agrees_with_the_reactions():
    model = bar(sfem.Elastic(E=E, nu=0.3))
    model.fix(side(1, 2), y=-0.02)
    first = model.solve(steps=2)
    model.fix(side(1, 2), y=-0.06)
    second = model.solve(start=first, steps=2)
    curve = sfem.force_displacement(second, side(1, 2))
    assert curve.direction == "-y"
    assert curve.displacement == pytest.approx([0, 0.01, 0.02, 0.04, 0.06])
    assert curve.force == pytest.approx(AREA * E * curve.displacement / 2)
    reactions = [step.reaction(side(1, 2))[1] for stage in second.stages for step in stage.history]
    assert reactions == pytest.approx(-curve.force[1:])
    base = sfem.force_displacement(second, side(1, 0), "y", at=side(1, 1))
    assert base.force == pytest.approx(curve.force)
    assert base.displacement == pytest.approx(-curve.displacement / 2)


def test_triaxial_test_starts_from_its_cell_pressure():
    model = bar(sfem.Elastic(E=E, nu=0.3), "axisymmetric")
    model.initial_state(stress=(-5.0, -5.0, -5.0))
    model.pressure(side(0, 1), 5.0)
    model.pressure(side(1, 2), 9.0)
    curve = sfem.force_displacement(model.solve(steps=2), side(1, 2))
    assert (curve.direction, curve.area) == ("normal", pytest.approx(np.pi))
    assert curve.pressure == pytest.approx([5, 7, 9])
    assert curve.displacement == pytest.approx([0, 4 / E, 8 / E])


def test_point_load_and_weight_in_3d():
    mesh = dolfinx.mesh.create_box(MPI.COMM_WORLD, [[0, 0, 0], [2, 1, 1]], [4, 2, 2])
    model = sfem.Model(mesh, sfem.Elastic(E=E, nu=0.3))

    def tip(x):
        return np.isclose(x.T, [2, 1, 1]).all(axis=1)

    model.fix(side(0, 0))
    model.point_load(tip, (0, 0, -3.0))
    model.body_force((0, 0, -1.0))
    solution = model.solve()
    curve = sfem.force_displacement(solution, tip)
    assert curve.force == pytest.approx([0, 3])
    assert curve.displacement[1] == pytest.approx(-solution.at([2, 1, 1]).displacement[0, 2])
    assert sfem.force_displacement(solution, side(0, 0), "z").force == pytest.approx([0, 5])
    assert sfem.force_displacement(solution, lambda x: x[0] < 9).force == pytest.approx([0, 2])


def test_picture_and_refusals(shared_path):
    model = bar(sfem.Elastic(E=E, nu=0.3))
    model.pressure(side(1, 2), 1.0)
    solution, path = model.solve(), shared_path / "new" / "curve.png"
    results = {"$a_$": solution, "_b": model.solve("fem")}
    sfem.plot_force_displacement(results, side(1, 2), levels={"limit": 1.0}, screenshot=path)
    image = matplotlib.image.imread(path)[..., :3]
    assert np.isclose(image, matplotlib.colors.to_rgb("C1"), atol=0.01).all(axis=2).sum() > 1000
    with pytest.raises(ValueError, match="No support or load acts on"):
        sfem.force_displacement(solution, side(0, 1))
    with pytest.raises(ValueError, match="direction must be one of x, y, -x, -y, normal"):
        sfem.force_displacement(solution, side(1, 2), "z")
    with pytest.raises(TypeError, match="Only a Solution"):
        sfem.plot_force_displacement(solution.gather(), side(1, 2), screenshot=path)
