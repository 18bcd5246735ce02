"""A DOLFINx script's forms and conditions give the solution and fields that `Model` does."""

import dataclasses

import numpy as np
import pytest
import ufl
from dolfinx import fem
from dolfinx import mesh as meshes

import sfem_dolfinx as sfem
from benchmarks import reference, stock
from tests.solver.meshing import DIM, distorted, plane_of

pytestmark = pytest.mark.parallel
STEEL = sfem.Elastic(E=200.0, nu=0.3)
LEFT, RIGHT, TOP = reference.at(0, 0), reference.at(0, 1), reference.at(1, 1)


def problem_of(peer, L, material=STEEL, kind=sfem.LinearProblem):
    smoothing = sfem.Smoothing(peer.V, "selective")
    return kind(smoothing, material, L, plane=peer.plane, bcs=peer.bcs)


@pytest.mark.parametrize(
    ("cell", "plane"), [("triangle", "axisymmetric"), *((cell, plane_of(cell)) for cell in DIM)]
)
def test_fields_from_forms_are_those_of_the_model(cell, plane):
    mesh, dim = distorted(cell, 3), DIM[cell]
    model, peer = sfem.Model(mesh, STEEL, plane), stock.Model(mesh, STEEL, plane, degree=1)
    for body in (model, peer):
        body.fix(reference.at(1, 0))
        body.fix(LEFT, x=0.0, y=lambda x: 0.01 * x[1])

    def shear(x):
        return [x[1], x[1] + 2 * x[dim - 1], -x[1]][:dim]

    model.traction(RIGHT, shear)
    model.pressure(TOP, lambda x: 1 + x[0])
    model.body_force(np.arange(dim))

    facets = [meshes.locate_entities_boundary(mesh, dim - 1, side) for side in (RIGHT, TOP)]
    numbers = np.concatenate(facets)
    order, values = np.argsort(numbers), np.repeat([1, 2], [len(f) for f in facets])
    ds = ufl.ds(
        subdomain_data=meshes.meshtags(mesh, dim - 1, numbers[order], np.int32(values[order]))
    )
    v, x = peer.v * peer.ring, peer.x
    L = (
        ufl.dot(ufl.as_vector(shear(x)), v) * ds(1)
        + ufl.dot(ufl.as_vector(np.arange(dim)), v) * ufl.dx
    )
    problem = problem_of(peer, L - (1 + x[0]) * ufl.dot(ufl.FacetNormal(mesh), v) * ds(2))
    problem.solve()

    found, wanted = problem.solution.fields(), model.solve("selective").fields()
    np.testing.assert_allclose(found.stress, wanted.stress, atol=1e-5)
    for table in ("interior", "boundary", "concentrated"):
        columns = (dataclasses.astuple(getattr(fields, table)) for fields in (found, wanted))
        for ours, theirs in zip(*columns, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-10)
    assert found.error.stress == pytest.approx(wanted.error.stress, rel=1e-4)


def test_a_load_on_the_gradient_gives_stress_but_no_fields():
    peer = stock.Model(distorted("triangle"), STEEL, "strain", degree=1)
    peer.fix(LEFT, x=0.0)
    peer.fix(reference.at(1, 0), y=0.0)
    problem = problem_of(peer, ufl.div(peer.v) * ufl.dx)
    problem.solve()
    assert problem.solution.at([0.5, 0.5]).stress[0, 0, 0] == pytest.approx(1.0)
    with pytest.raises(ValueError, match="need the loads at points"):
        problem.solution.fields()


def test_a_solution_is_that_of_its_own_solve():
    peer = stock.Model(distorted("triangle"), STEEL, "strain", degree=1)
    peer.fix(LEFT)
    load = fem.Constant(peer.mesh, 1.0)
    plastic = sfem.VonMises(E=200.0, nu=0.3, yield_stress=1.0, hardening=20.0)
    problem = problem_of(peer, load * peer.v[1] * ufl.dx, plastic, sfem.NonlinearProblem)
    with pytest.raises(ValueError, match="no solution until"):
        problem.solution  # noqa: B018
    problem.solve(steps=2)
    loaded, load.value = problem.solution, 0.5
    problem.solve()
    assert [s.reaction(LEFT)[1] for s in (loaded, problem.solution)] == pytest.approx([-1, -0.5])
    assert 0 < problem.solution.error.stress < 1
    problem.solve()
    load.value = 0.0
    with pytest.raises(ValueError, match="changed since the last solve"):
        problem.solution  # noqa: B018
