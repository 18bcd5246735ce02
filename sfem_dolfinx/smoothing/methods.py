"""The smoothing methods, each a sum of terms, and which one suits a problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..materials.material import Material
from ..mesh.cells import ReferenceCell
from .subcells import GAUSS_POINTS

METHODS = ("cell", "edge", "node", "face", "selective", "fem")
PLANES = ("stress", "strain", "axisymmetric")


@dataclass(frozen=True)
class Term:
    """One set of smoothing domains, and the part of the strain energy that it carries.

    Attributes:
        cut: The dimension of the entities that each get a subcell, or `GAUSS_POINTS`.
        shared: Whether the subcells round an entity join across cells, or each stays a domain.
        part: All of the strain, its deviator, or its trace.
    """

    cut: int
    shared: bool
    part: Literal["whole", "shear", "volume"] = "whole"


def terms_of(method: str, cell: ReferenceCell, plane: str | None) -> tuple[Term, ...]:
    """The terms of a method, the one that carries the shear first."""
    check_method(method, cell)
    if method == "selective":
        if plane == "stress":
            raise ValueError(
                "Selective smoothing does not apply in plane stress, which does not lock: use"
                ' "edge" or "cell".'
            )
        if cell.simplex:
            return Term(1, True, "shear"), Term(0, True, "volume")
        return Term(0, False, "shear"), Term(cell.dim, False, "volume")
    if method in ("node", "edge", "face"):
        return (Term(("node", "edge", "face").index(method), True),)
    # The strain in a simplex is constant, and smoothing inside it changes nothing.
    return (Term(0 if method == "cell" and not cell.simplex else GAUSS_POINTS, False),)


def default_method(cell: ReferenceCell, materials: Sequence[Material], plane: str | None) -> str:
    """The most accurate method that neither locks nor has spurious modes: see docs/methods.md."""
    if plane == "stress":
        return "edge" if cell.simplex else "cell"
    compressible = all(m.linear and getattr(m, "nu", 0.5) <= 0.35 for m in materials)
    return "edge" if cell.name == "triangle" and compressible else "selective"


def check_method(method: str, cell: ReferenceCell) -> None:
    """Refuse a method that is unknown, or that these cells do not have."""
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}. The methods are: {', '.join(METHODS)}.")
    if method == "face" and cell.dim == 2:
        raise ValueError('Face smoothing is for 3D meshes; its 2D counterpart is "edge".')


def check_plane(plane: str | None, cell: ReferenceCell) -> None:
    """Require a `plane` in 2D, and refuse one in 3D."""
    if cell.dim == 3 and plane is not None:
        raise ValueError(f"plane={plane!r} is for 2D meshes, and this one is 3D.")
    if cell.dim == 2 and plane not in PLANES:
        raise ValueError(
            f'A 2D mesh needs plane="stress", "strain" or "axisymmetric", not {plane!r}.'
        )
