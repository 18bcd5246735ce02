"""What `pinn.identify` does when it is given frames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch

from sfem_dolfinx.calibration.conclusion import conclude
from sfem_dolfinx.calibration.first_guess import suited
from sfem_dolfinx.calibration.frame import Frame, as_frames, stated_factors
from sfem_dolfinx.calibration.placing import Located, for_each, locate, refuse_misplaced
from sfem_dolfinx.calibration.refusals import refuse_scale
from sfem_dolfinx.calibration.regression import Prediction, Regression
from sfem_dolfinx.calibration.result import Identification
from sfem_dolfinx.calibration.search import Search, size
from sfem_dolfinx.fields.fields import Fields
from sfem_dolfinx.materials import mandel
from sfem_dolfinx.materials.parameters import Materials, Parameter, by_group
from sfem_dolfinx.progress import progress

from ..networks.network import Network
from .forward import Forward
from .loads import has_forces, resultant

# The network's width in each iteration.
_WIDTHS = (10,) * 2 + (12,) * 8 + (15,) * 10 + (18,) * 10
# Iterations end once the estimates have stayed this close while the residual halved.
_TOLERANCE = 4e-3
# If they never do, this is the most that they may wander and still be reported.
_WORST = 0.05


def identify_measured(
    fields: Fields,
    frames: Frame | Iterable[Frame],
    guess: Materials,
    unknowns: Sequence[Parameter],
    rigid: bool,
    start: Network | None,
    seed: int,
    device: str | torch.device,
) -> Identification:
    """The `unknowns` with which a network that obeys the equations matches the frames.

    The measurements never enter the network's loss, so it cannot bend to their noise or outliers.
    `guess` has a material for each region of `fields`, in order.
    """
    frames = as_frames(frames, fields.points.shape[1])
    weighed = any(frame.force is not None for frame in frames)
    factors = [f or 0.0 for f in stated_factors(frames, resultant(fields) if weighed else None)]
    if not has_forces(fields):
        refuse_scale(unknowns, guess)
    found = for_each(frames, lambda frame: _locate(fields, frame))
    inside = [np.isfinite(located.gap) for located in found]

    # One network serves all loads on a linear body.
    linear = all(material.linear for material in by_group(guess).values())
    largest = max(factors, key=abs)
    loads = [largest if linear or not factor else factor for factor in factors]
    networks = {load: Forward(fields, load, start, seed, device) for load in loads}

    def predict(parameters: Sequence[Parameter]) -> Prediction:
        for forward in networks.values():
            forward.train(guess, parameters, width)
        displacement = [
            factor / load * networks[load].at(at.points[rows], fields.regions[at.cells[rows]])
            for factor, load, at, rows in zip(factors, loads, found, inside, strict=True)
        ]
        return Prediction(displacement, np.zeros((1 + len(parameters), 0)))

    regression = Regression([f[rows] for f, rows in zip(frames, inside, strict=True)], rigid)
    search, recent = Search(predict, regression, lambda fraction, note: None), _Recent()
    parameters = [_suited(parameter, fields, abs(largest)) for parameter in unknowns]
    with progress("Identifying") as report:
        for iteration, width in enumerate(_WIDTHS, 1):  # noqa: B007
            search.stride(parameters)
            parameters = search.parameters
            recent.note(search, max(forward.residual for forward in networks.values()))
            report(iteration / len(_WIDTHS), f"estimates within {recent.wander:.1%}")
            if recent.wander < _TOLERANCE:
                break
        # The checks go on to train for other constants.
        network, errors = networks[largest].network, recent.errors(search)
        outside = [int(np.count_nonzero(~rows)) for rows in inside]
        settled, remedy = recent.wander < _WORST, "sfem.calibrate"
        result = conclude(search, settled, guess, len(unknowns), outside, errors, remedy)
    return replace(result, network=network)


class _Recent:
    """The iterations since the residual was twice its lowest, which show how far off the last is.

    A network's bias goes as the square of its residual, so three quarters of it went in that time.

    Attributes:
        wander: The rms relative distance of their estimates from the last.
    """

    def __init__(self) -> None:
        self._notes: list[tuple[float, Sequence[Parameter], Prediction, list[Parameter]]] = []
        self.wander = np.inf

    def note(self, search: Search, residual: float) -> None:
        self._notes.append((residual, search.base, search.prediction, search.parameters))
        residuals = np.array([note[0] for note in self._notes])
        (coarse,) = np.nonzero(residuals[:-3] > 2 * residual)
        del self._notes[: coarse.max(initial=0)]
        distances = [search.distance(note[3]) for note in self._notes[:-1] or self._notes]
        self.wander = np.sqrt(np.mean(np.square(distances))) if len(self._notes) > 3 else np.inf

    def errors(self, search: Search) -> list[Prediction]:
        """How their predictions differ from the last one's, all at the last estimate."""
        final = search.parameters
        *earlier, last = (
            prediction.after(
                [(f.value - b.value) / size(b) for f, b in zip(final, base, strict=True)]
            )
            for _, base, prediction, _ in self._notes
        )
        return [one.shifted(last, -1).scaled(len(earlier) ** -0.5) for one in earlier]


def _locate(fields: Fields, frame: Frame) -> Located:
    bounds, surface = np.array([fields.points.min(0), fields.points.max(0)]), fields.boundary
    found = locate(fields.geometry, frame.points, bounds, lambda: (surface.points, surface.normals))
    refuse_misplaced(frame, np.isfinite(found.gap), bounds)
    return found


def _suited(parameter: Parameter, fields: Fields, load: float) -> Parameter:
    if parameter.key != "yield_stress":
        return parameter
    own = fields.node_regions == fields.region_names.index(parameter.group)
    stress = load * mandel.von_mises(mandel.from_tensor(fields.stress[own]))
    return suited(
        parameter, np.mean(stress**6) ** (1 / 6), bool(parameter.value > 0.9 * stress.max())
    )
