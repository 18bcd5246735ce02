"""What the solver hands to the networks."""

from dataclasses import dataclass

from ..files import PathLike
from ..materials.material import Material
from ..parallel import on_root
from .collocation import Boundary, Concentrated, Interface, Interior
from .nodal import NodalResults
from .values import ErrorEstimate


@dataclass(frozen=True, eq=False, repr=False)
class Fields(NodalResults):
    """A whole solution as plain arrays, with the problem that it solves.

    Attributes:
        materials: One for each region.
        region_names: Their group names; a single material's is empty.
        plane: "stress", "strain", "axisymmetric" (x is the radius), or None in 3D.
        thickness: Of a plane body.
        prestressed: Whether the body had an initial stress, from which strain is then counted.
        error: The estimated error of the nodal results.
        interior: Collocation points with the body force.
        boundary: Collocation points with normals, supports and tractions.
        interface: Collocation points between materials.
        concentrated: Supports and loads on points and curves.
    """

    materials: tuple[Material, ...]
    region_names: tuple[str, ...]
    plane: str | None
    thickness: float
    prestressed: bool
    error: ErrorEstimate
    interior: Interior
    boundary: Boundary
    interface: Interface
    concentrated: Concentrated

    @property
    def material(self) -> Material | dict[str, Material]:
        """The material, or `{group: material}` if there are several."""
        if len(self.materials) == 1:
            return self.materials[0]
        return dict(zip(self.region_names, self.materials, strict=True))

    def save(self, path: PathLike) -> None:
        """Write one `.vtu` file, which `read_fields` and ParaView open. Rank 0 writes it."""
        from .vtu import write_fields

        on_root(lambda: write_fields(self, path))

    def __repr__(self) -> str:
        cells = f"{len(self.regions)} {self.geometry.cell.name} cells"
        return f"Fields({len(self.points)} nodes, {cells}, {self.material}, {self.error})"
