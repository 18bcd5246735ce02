"""What a fit did, and how far to trust it."""

import textwrap
from dataclasses import dataclass, field

_ENDINGS = {
    "goal": "reached its tolerance",
    "stall": "stopped once more steps gained little",
    "time": "ran out of time",
    "interrupt": "was interrupted",
    "epochs": "ran all its epochs",
}


@dataclass(frozen=True, repr=False)
class Report:
    """Printing it gives plain words. Errors and distances are relative L2 norms, by quantity.

    Attributes:
        outcome: "accepted" if the network passed the check against the S-FEM data. Otherwise
            "fallback" if the surrogate answers with those data, or "failed" if with the network.
        method: "coupled", "pure" or "paper".
        residual: Of the equations, scaled to a relative error. It proves nothing by itself.
        data_error: The estimated error of the S-FEM data.
        distance: Between the network and the data.
        free: The quantities that came to rest on the equations alone.
        held_out: For a range of materials, the largest distance from a solve kept out of training.
        corners: How many singular corners the network has coordinates for.
        weights: The size of the network.
        steps: How many the optimiser took.
        seconds: The time that the fit took.
        ending: Why training ended.
    """

    outcome: str
    method: str
    residual: float
    data_error: dict[str, float]
    distance: dict[str, float]
    free: list[str]
    corners: int
    weights: int
    steps: int
    seconds: float
    ending: str
    held_out: dict[str, float] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        """One sentence on what the surrogate answers with."""
        if self.outcome == "accepted":
            return "Accepted: the network agrees with the S-FEM solution."
        found = f"the network is {_both(self.held_out or self.distance)} from the S-FEM solution"
        found += f", whose estimated error is {_both(self.data_error)}"
        if self.outcome == "fallback":
            return f"Fallback: {found}. The surrogate answers with the S-FEM fields."
        return f"Failed: {found}. Do not rely on it beyond that."

    @property
    def expected_error(self) -> dict[str, float]:
        """About the most that an accepted network is from the truth."""
        limits = {name: max(self.data_error[name], d) for name, d in self.distance.items()}
        # The residual is blind to the core of a corner, where a singular stress has most error.
        trusted = [] if self.corners else self.free
        return limits | {name: min(limits[name], self.residual) for name in trusted}

    def __repr__(self) -> str:
        corners = f", with coordinates for {self.corners} singular corner(s)," * bool(self.corners)
        lines = [
            self.verdict,
            f"A {self.method} fit of {self.weights} weights{corners} {_ENDINGS[self.ending]} after"
            f" {self.steps} steps in {self.seconds:.1f} s. The residual of the equations is"
            f" {self.residual:.1e}.",
        ]
        if self.outcome == "accepted":
            lines += [self._trust(name) for name in self.distance]
        if self.held_out:
            lines.append(f"It is at most {_both(self.held_out)} from the solves held out.")
        return "\n".join(textwrap.fill(line, 100) for line in lines)

    def _trust(self, name: str) -> str:
        error, distance = self.data_error[name], self.distance[name]
        basis = "rests on the equations" if name in self.free else "was held to them"
        return (
            f"The {name} is {distance:.1e} from the data, whose estimated error is {error:.1e}. It"
            f" {basis}: expect an error of up to about {self.expected_error[name]:.1e}."
        )


def _both(values: dict[str, float]) -> str:
    return " and ".join(f"{value:.1e} in {name}" for name, value in values.items())
