"""Plasticity in the solver, against closed forms."""

from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pytest
import pyvista
from mpi4py import MPI

import sfem_dolfinx as sfem
from benchmarks import exact, reference
from benchmarks.reference import at
from tests.solver.meshing import CASES, DIM, distorted, plane_of, samples

STEEL = sfem.VonMises(E=210e3, nu=0.3, yield_stress=240.0)
HEIGHTS = np.column_stack([np.full(10, 0.5), np.arange(10) / 10])


def test_the_exact_column_has_the_independently_computed_values():
    values = reference.column(1).exact(HEIGHTS)
    lifts = [0.265607, 0.496052, 0.628675, 0.717006, 0.761171]
    assert values.displacement[1::2, 1] == pytest.approx(lifts, abs=1e-6)
    pulls = [1.142959, 0.694402, 0.458640, 0.305760, 0.152880]
    assert values.stress[::2, 0, 0] == pytest.approx(pulls, abs=1e-6)


@pytest.mark.parametrize("units", [{}, {"E": 210e3, "yield_stress": 240.0, "weight": 407.68}])
def test_column_converges_at_second_order(units):
    errors = []
    for n in (50, 200):
        problem = reference.column(n, **units)
        found, wanted = problem.model().solve().at(HEIGHTS), problem.exact(HEIGHTS)
        errors.append(np.abs(found.displacement[1:, 1] / wanted.displacement[1:, 1] - 1).max())
    assert errors[1] < 1e-3
    assert np.log(errors[0] / errors[1]) / np.log(4) > 1.8
    for i in (0, 1):
        np.testing.assert_allclose(found.stress[:, i, i], wanted.stress[:, i, i], rtol=1e-3)


@pytest.mark.parametrize("plane", ["strain", "axisymmetric"])
def test_thick_cylinder_follows_hill_and_keeps_a_residual_stress(plane):
    model = reference.thick_cylinder(0.4, plane, STEEL, pressure=180.0).model()
    loaded = model.solve()
    model.pressure("inner" if plane == "strain" else at(0, 100), 0.0)
    unloaded = model.solve(start=loaded)

    r = np.array([100.0, 115, 130, 145, 175, 200])
    points, axes = np.column_stack([r, 0 * r]), [0, 1 if plane == "strain" else 2]
    hill = np.column_stack(exact.hill(240.0, 100, 200, 180.0, r))
    elastic = exact.lame(STEEL, plane, 100, 200, 180.0)(points).stress[:, axes, axes]
    for solution, wanted in ((loaded, hill), (unloaded, hill - elastic)):
        found = solution.at(points).stress[:, axes, axes]
        np.testing.assert_allclose(found, wanted, atol=0.01 * np.abs(wanted).max())
    assert np.array_equal(loaded.at(points).state["plastic_strain"] > 0, r < 160)


@pytest.mark.parallel
def test_a_released_grip_springs_back_to_the_plastic_strain():
    mesh = reference.box((0, 0), (1, 1), (4, 4), "triangle")
    model = sfem.Model(mesh, STEEL.replace(hardening=10e3), plane="stress")
    model.fix(at(0, 0), x=0.0)
    model.fix(at(1, 0), y=0.0)
    model.fix(at(0, 1), x=0.01)
    pulled = model.solve(steps=2)
    model.release(at(0, 1))
    curve = sfem.force_displacement(model.solve(steps=2, start=pulled), at(0, 1))
    plastic = (210e3 * 0.01 - 240) / (210e3 + 10e3)
    assert curve.displacement[-1] == pytest.approx(plastic)
    assert curve.force[-3:] == pytest.approx(
        (240 + 10e3 * plastic) * np.array([1, 0.5, 0]), abs=1e-6
    )
    with pytest.raises(ValueError, match="no support"):
        model.release(at(0, 1))


@pytest.mark.parallel
def test_past_the_limit_load_it_raises_with_the_last_equilibrium():
    model = reference.thick_cylinder(3.0, material=STEEL, pressure=200.0).model()
    with pytest.raises(sfem.ConvergenceError, match="limit load") as caught:
        model.solve()
    pressure = 200.0 * caught.value.load_factor
    assert pressure == pytest.approx(2 / np.sqrt(3) * 240 * np.log(2), rel=0.01)
    assert caught.value.solution.reaction("left")[0] == pytest.approx(-100 * pressure)


def test_prandtl_footing_where_plain_triangles_lock():
    problem = reference.footing()
    model = problem.model()
    solution = model.solve()
    assert problem.probe(solution) == pytest.approx(2 + np.pi, rel=0.02)
    highest = solution.at(solution.gather().points).von_mises.max()
    assert highest == pytest.approx(problem.material.yield_stress)
    assert problem.probe(model.solve("fem")) > 1.05 * (2 + np.pi)


@pytest.mark.parametrize(("cell", "method"), CASES)
def test_a_bar_follows_its_hardening_curve_and_unloads(cell, method):
    curve = [(0.0, 200.0), (0.01, 300.0), (0.05, 340.0)]
    dim, material = DIM[cell], sfem.VonMises(E=200e3, nu=0.3, hardening=curve)
    plane = None if dim == 3 else "axisymmetric" if method in ("selective", "blended") else "stress"
    model = sfem.Model(distorted(cell, 2), material, plane=plane)
    for axis in range(dim):
        model.fix(at(axis, 0), **{"xyz"[axis]: 0.0})
    model.pressure(at(1, 1), -320.0)
    loaded = model.solve(method, steps=2)
    model.pressure(at(1, 1), 0.0)
    unloaded = model.solve(start=loaded, steps=1).at(samples(dim))
    np.testing.assert_allclose(loaded.at(samples(dim)).strain[:, 1, 1], 0.03 + 320 / 200e3)
    np.testing.assert_allclose(unloaded.strain[:, 1, 1], 0.03)
    np.testing.assert_allclose(unloaded.state["plastic_strain"], 0.03)


def sheared(cell, material, comm=MPI.COMM_WORLD):
    model = sfem.Model(distorted(cell, comm=comm), material, plane=plane_of(cell))
    model.fix(at(0, 0))
    model.fix(at(0, 1), y=0.01)
    return model


@pytest.mark.parallel
@pytest.mark.parametrize("cell", DIM)
@pytest.mark.parametrize(
    "material",
    [STEEL.replace(hardening=2e3), sfem.Hencky(E=210e3, nu=0.3, yield_stress=240, exponent=0.2)],
    ids=["VonMises", "Hencky"],
)
def test_newton_converges_quadratically_to_one_answer_on_any_ranks(cell, material):
    shared, alone = (
        sheared(cell, material, c).solve(steps=2) for c in (MPI.COMM_WORLD, MPI.COMM_SELF)
    )
    found, wanted = (solution.at(samples(DIM[cell])).stress for solution in (shared, alone))
    np.testing.assert_allclose(found, wanted, atol=1e-7 * 240)
    *_, before, last = shared.residuals
    assert last < max(1e3 * before**2, 1e-13)


@pytest.mark.parallel
def test_time_series_has_every_step_of_every_stage(shared_path):
    model = sheared("triangle", STEEL)
    first = model.solve(steps=2)
    model.fix(at(0, 1), y=0.0)
    last = model.solve(start=first, steps=[0.25, 1])
    last.write(shared_path / "a & b.pvd")
    ElementTree.parse(shared_path / "a & b.pvd")
    reader = pyvista.get_reader(shared_path / "a & b.pvd")
    assert reader.time_values == [0.5, 1.0, 1.25, 2.0]
    for time, lift in zip(reader.time_values, (0.005, 0.01, 0.0075, 0.0), strict=True):
        reader.set_active_time_value(time)
        grid = reader.read()[0]
        assert grid.n_cells == 72
        assert grid["displacement"][grid.points[:, 0] == 1, 1] == pytest.approx(lift)


@dataclass(frozen=True)
class Stiffening(sfem.Material):
    """A user's law: σ = E sinh ε, component by component."""

    E: float

    def initial_state(self, stress):
        return {"strain": np.arcsinh(stress / self.E)}

    def step(self, strain_increment, stress, state):
        strain = state["strain"] + strain_increment
        return (
            self.E * np.sinh(strain),
            {"strain": strain},
            self.E * np.cosh(strain)[:, None] * np.eye(6),
        )


@pytest.mark.parallel
@pytest.mark.parametrize("plane", ["stress", "strain"])
def test_a_law_of_the_users_own(plane):
    model = sfem.Model(distorted("triangle"), Stiffening(2.0), plane=plane)
    model.fix(at(0, 0))
    model.traction(at(0, 1), (5.0, 0.0))
    assert model.solve().at([[1, 0.5]]).displacement[0, 0] == pytest.approx(np.arcsinh(2.5))
