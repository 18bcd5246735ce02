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
        facts = f"The {name} is {distance:.1e} from the data, whose estimated error is {error:.1e}."
        if name in self.free and self.residual < max(error, distance):
            return f"{facts} It rests on the equations: expect an error below {self.residual:.0e}."
        held = "It was held to them: expect" if name not in self.free else "Expect"
        return f"{facts} {held} an error of up to about {max(error, distance):.0e}."


def _both(values: dict[str, float]) -> str:
    return " and ".join(f"{value:.1e} in {name}" for name, value in values.items())
