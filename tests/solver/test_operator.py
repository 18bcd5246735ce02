"""Properties of the stiffness matrix, and the DOLFINx-style layer against stock DOLFINx."""

import numpy as np
import pytest
import ufl
from dolfinx import fem
from dolfinx.fem import petsc
from mpi4py import MPI
from scipy.stats import special_ortho_group

import sfem_dolfinx as sfem
from benchmarks import reference, stock
from tests.solver.meshing import CASES, DIM, arrays, build, distorted, plane_of

STEEL = sfem.Elastic(E=200.0, nu=0.3)


def stiffness(cell, method, points, cells):
    mesh = build(cell, points, cells, MPI.COMM_SELF)
    V = fem.functionspace(mesh, ("Lagrange", 1, (DIM[cell],)))
    return sfem.assemble_matrix(sfem.Smoothing(V, method), STEEL, plane=plane_of(cell))[:, :]


@pytest.mark.parametrize(("cell", "method"), CASES)
def test_symmetric_with_only_rigid_null_modes_in_any_axes_and_numbering(cell, method):
    dim, rng = DIM[cell], np.random.default_rng(0)
    points, cells = arrays(cell, 3)
    K = stiffness(cell, method, points, cells)
    np.testing.assert_allclose(K, K.T, atol=1e-11)
    spectrum = np.linalg.eigvalsh(K)
    assert np.count_nonzero(spectrum < 1e-10 * spectrum[-1]) == dim * (dim + 1) // 2
    assert spectrum[0] > -1e-12 * spectrum[-1]

    order = rng.permutation(len(points))
    moved = points[order] @ special_ortho_group.rvs(dim, random_state=rng) + 100
    other = stiffness(cell, method, moved, rng.permutation(np.argsort(order)[cells]))
    np.testing.assert_allclose(np.linalg.eigvalsh(other), spectrum, atol=1e-10 * spectrum[-1])


@pytest.mark.parallel
@pytest.mark.parametrize(
    ("cell", "plane"), [("triangle", "stress"), ("quadrilateral", "strain"), ("tetrahedron", None)]
)
def test_unsmoothed_matrix_is_that_of_dolfinx(cell, plane):
    peer = stock.Model(distorted(cell), STEEL, plane, degree=1)
    peer.fix(reference.at(0, 0), y=0.0)
    theirs = petsc.assemble_matrix(fem.form(peer.work(ufl.TrialFunction(peer.V), peer.v)), peer.bcs)
    theirs.assemble()
    smoothing = sfem.Smoothing(peer.V, "fem")
    ours = sfem.assemble_matrix(smoothing, STEEL.replace(E=1.0), plane=plane)
    assert sfem.assemble_matrix(ours, smoothing, STEEL, plane=plane, bcs=peer.bcs) is ours
    assert (ours - theirs).norm() < 1e-13 * theirs.norm()


@pytest.mark.parallel
def test_linear_problem_takes_forms_and_bcs():
    problem = reference.cantilever()
    peer = problem.model(stock.Model, degree=1)
    options = {"plane": "stress", "bcs": peer.bcs}
    plain = sfem.LinearProblem(sfem.Smoothing(peer.V, "fem"), problem.material, peer.L, **options)
    np.testing.assert_allclose(plain.solve().x.array, peer.solve().u.x.array, atol=1e-13)

    iterative = {"ksp_type": "cg", "pc_type": "jacobi", "ksp_rtol": 1e-12}
    smoothed = sfem.LinearProblem(
        sfem.Smoothing(peer.V, "edge"), problem.material, peer.L, petsc_options=iterative, **options
    )
    wanted = problem.model().solve("edge").displacement.x.array
    np.testing.assert_allclose(smoothed.solve().x.array, wanted, atol=1e-11)
    assert smoothed.solver.getType() == "cg"


@pytest.mark.parallel
def test_nonlinear_problem_keeps_its_state_between_solves():
    material = sfem.VonMises(E=200.0, nu=0.3, yield_stress=1.0, hardening=20.0)
    peer = stock.Model(distorted("triangle"), STEEL, "stress", degree=1)
    peer.fix(reference.at(0, 0), x=0.0)
    peer.fix(reference.at(1, 0), y=0.0)
    peer.traction(reference.at(0, 1), (1.5, 0.0))
    problem = sfem.NonlinearProblem(
        sfem.Smoothing(peer.V, "edge"), material, peer.L, plane="stress", bcs=peer.bcs
    )
    x = peer.V.tabulate_dof_coordinates()[:, 0]
    np.testing.assert_allclose(problem.solve().x.array[::2], (1.5 / 200 + 0.5 / 20) * x, atol=1e-9)
    peer.L.constants()[0].value[:] = 0.0
    np.testing.assert_allclose(problem.solve().x.array[::2], 0.5 / 20 * x, atol=1e-9)
