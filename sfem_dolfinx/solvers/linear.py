"""Solving with the stiffness matrix, by the PETSc solver that suits it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from petsc4py import PETSc

from ..assembly.body import Body
from ..assembly.matrix import create_matrix, fill_matrix
from ..errors import ConvergenceError
from ..progress import progress
from ..smoothing.methods import highest_poisson_ratio
from .matrix_free import MatrixFree, suits
from .rigid import centred, rigid_modes

type Options = Mapping[str, Any]

_TOLERANCES = {"ksp_rtol": 1e-9, "ksp_max_it": 5000}
# Numbers of unknowns, by dimension.
_FEWEST_ITERATED, _MOST_FACTORISED = {2: 30_000, 3: 5_000}, {2: 3_000_000, 3: 150_000}
_ZERO_PIVOT_CODES = (71, 81)
_ADVICE = "Check petsc_options, and that no part of the body hinges on a single node or edge."


def iterates_well(body: Body) -> bool:
    """Iterations slow down as volume change gets stiff against shear, and in plastic flow."""
    stiff = highest_poisson_ratio(body.materials) > 0.47 and body.operator.plane != "stress"
    return body.linear and body.symmetric and not stiff


def default_solvers(body: Body) -> list[dict[str, Any]]:
    """The fastest solver's options, then a surer one's to fall back on: see docs/methods.md."""
    mesh, serial = body.mesh, body.mesh.comm.size == 1
    package = "cholmod" if body.symmetric else "umfpack"
    direct = {
        "ksp_type": "preonly",
        "pc_type": "cholesky" if body.symmetric else "lu",
        "pc_factor_mat_solver_type": package if serial else "mumps",
        "mat_cholmod_print": 0,
    }
    multigrid = {"ksp_type": "cg" if body.symmetric else "gmres", "pc_type": "gamg"}
    if mesh.unknowns > _MOST_FACTORISED[mesh.dim]:
        return [multigrid]
    if not iterates_well(body) or mesh.unknowns <= _FEWEST_ITERATED[mesh.dim]:
        return [direct]
    return [multigrid | {"ksp_max_it": 300}, direct]


class LinearSolver:
    """The stiffness of a supported body, and the `ksp` that solves with it."""

    def __init__(self, body: Body, options: Options | None = None, prefix: str = "sfem_"):
        given = {name.lstrip("-"): value for name, value in (options or {}).items()}
        self._solvers = default_solvers(body)
        if given:  # The user's choice is never replaced, so it is added to the surest solver.
            self._solvers = [given if "pc_type" in given else self._solvers[-1] | given]
        self.body, self.prefix = body, prefix
        self._assembled: tuple[np.ndarray, np.ndarray] | None = None
        multigrid = not given and self._solvers[0]["pc_type"] == "gamg"
        self._free = MatrixFree(body) if multigrid and suits(body) else None
        matrix = self._free.preconditioner if self._free else self.A
        self.x, self.b = matrix.createVecs()
        self._residual = self.b.duplicate()
        self.ksp = PETSc.KSP().create(matrix.comm)
        self.ksp.setOptionsPrefix(prefix)
        self._take_next_solver()

    @cached_property
    def A(self) -> PETSc.Mat:
        """The stiffness matrix. Multigrid can often do without it."""
        A = create_matrix(self.body.operator)
        A.setOptionsPrefix(f"{self.prefix}A_")
        if self._assembled:
            fill_matrix(A, self.body, *self._assembled)
        return A

    def assemble(self, tangents: np.ndarray, fixed: np.ndarray) -> None:
        """Take the body's `tangents`, with the `fixed` (n, d) unknowns held."""
        self._assembled, self._own_fixed = (tangents, fixed), fixed[: self.body.mesh.owned_nodes]
        if self._free:
            self._free.assemble(tangents, fixed)
        if "A" in vars(self):
            fill_matrix(self.A, self.body, tangents, fixed)

    def solve(self, force: np.ndarray) -> np.ndarray:
        """The displacement of the own nodes under `force`. It is zero where they are fixed."""
        self.b.array[:] = np.where(self._own_fixed, 0.0, force).ravel()
        try:
            with self.solving(), self._watched():
                self.ksp.solve(self.b, self.x)
            self._check()
        except ConvergenceError:
            if not self._solvers:
                raise
            self._free = None
            self._take_next_solver()
            return self.solve(force)
        return np.where(self._own_fixed, 0.0, self.x.array_r.reshape(force.shape))

    @contextmanager
    def options_set(self) -> Iterator[None]:
        """PETSc reads some options only as it solves, and they must not leak to other solvers."""
        database = PETSc.Options(self.prefix)
        for name, value in self.options.items():
            database[name] = value
        try:
            yield
        finally:
            for name in self.options:
                del database[name]

    @contextmanager
    def solving(self) -> Iterator[None]:
        """For a block that uses `ksp`. SuiteSparse raises on a zero pivot, where others report."""
        try:
            with self.options_set():
                yield
        except PETSc.Error as error:
            if error.ierr not in _ZERO_PIVOT_CODES:
                raise
            raise ConvergenceError(f"The stiffness matrix is singular. {_ADVICE}") from None

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Show the residual's way down to the tolerance, unless the user set a monitor."""
        if self.ksp.getType() == "preonly" or any("monitor" in name for name in self.options):
            yield
            return
        norms: list[float] = []

        def show(ksp: PETSc.KSP, iteration: int, norm: float) -> None:
            norms.append(norm or 1e-300)
            update(
                max(0.0, np.log(norms[-1] / norms[0]) / np.log(ksp.rtol)), f"iteration {iteration}"
            )

        with progress("Linear solver") as update:
            self.ksp.setMonitor(show)
            try:
                yield
            finally:
                self.ksp.monitorCancel()

    def _take_next_solver(self) -> None:
        self.options = _TOLERANCES | self._solvers.pop(0)
        if self._free:
            self.options["pc_use_amat"] = False
            self.ksp.setOperators(self._free.matrix(), self._free.preconditioner)
        else:
            self.ksp.setOperators(self.A, self.A)
        with self.options_set():
            self.ksp.setFromOptions()
        if self.ksp.getPC().getType() not in ("cholesky", "lu"):
            self._attach_rigid_modes()

    def _check(self) -> None:
        reason = self.ksp.getConvergedReason()
        if reason > 0:
            # A factorisation reports success on a singular matrix if round-off hides the zero.
            self.ksp.getOperators()[0].mult(self.x, self._residual)
            self._residual.axpy(-1.0, self.b)
            if self._residual.norm() <= max(1e-3, 100 * self.ksp.rtol) * self.b.norm():
                return
        names = {
            value: name for name, value in vars(PETSc.KSP.ConvergedReason).items() if name.isupper()
        }
        cause = names[reason] if reason < 0 else "its answer is out of equilibrium"
        raise ConvergenceError(
            f"The linear solver ({self.ksp.getType()}, {self.ksp.getPC().getType()}) did not"
            f" converge in {self.ksp.getIterationNumber()} iteration(s): {cause}. {_ADVICE}"
        )

    def _attach_rigid_modes(self) -> None:
        mesh = self.body.mesh
        basis: list[PETSc.Vec] = []
        for mode in rigid_modes(centred(mesh, mesh.points[: mesh.owned_nodes])):
            vector = self.x.duplicate()
            vector.array[:] = mode.ravel()
            for earlier in basis:
                vector.axpy(-vector.dot(earlier), earlier)
            vector.normalize()
            basis.append(vector)
        modes = PETSc.NullSpace().create(vectors=basis, comm=self.ksp.comm)
        self.ksp.getOperators()[1].setNearNullSpace(modes)
