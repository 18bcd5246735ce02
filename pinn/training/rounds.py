"""Training in rounds: survey the residuals, weigh the data, take a few steps, grow if need be."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import torch

from sfem_dolfinx.progress import progress

from ..loss.terms import Term
from .levenberg_marquardt import LevenbergMarquardt
from .objective import Trainee
from .survey import Survey

DEPTH = 4
# The width of each stage, and its most rounds. A step costs about the sixth power of the width.
STAGES = ((9, 8), (14, 30), (18, 20), (24, 10))
STEPS_A_ROUND = 5
# A stage has stalled once this many rounds leave this share of the residual.
_PATIENCE, _STALLED = 6, 0.8


class Policy(Protocol):
    """Decides what the data count for, and when training is over."""

    def weights(self, survey: Survey) -> dict[str, float]:
        """Of each measured quantity in the next round, where the equations' is 1."""

    def review(self, survey: Survey, trainee: Trainee) -> bool:
        """Take note of a round's outcome, and say whether the goal is reached."""

    def wants_more(self, survey: Survey) -> bool:
        """Whether a wider network is worth its time, now that this one has done what it can."""


class Training:
    """Levenberg-Marquardt on fresh samples of the terms.

    Attributes:
        steps: How many have been taken.
        ending: "goal", "stall", "time" or "interrupt", once `run` has returned.
        after_step: Called after each step.
    """

    def __init__(self, trainee: Trainee, generator: torch.Generator, seconds: float | None = None):
        self.trainee, self._generator = trainee, generator
        self._deadline = time.monotonic() + (seconds or math.inf)
        self._optimiser = LevenbergMarquardt()
        self.steps, self.ending = 0, ""
        self.after_step: Callable[[], None] = lambda: None

    def run(self, terms: Sequence[Term], policy: Policy, title: str) -> None:
        """Train until `policy` is content or nothing more helps. Ctrl-C ends it quietly."""
        with progress(title) as update:
            try:
                self.ending = self._stages(terms, policy, update)
            except KeyboardInterrupt:
                if not self.steps:  # There is nothing to keep yet.
                    raise
                self.ending = "interrupt"

    def round(self, survey: Survey, weights: dict[str, float]) -> None:
        """A few steps, each on its own points so that the network cannot learn them by heart."""
        size = self.trainee.size
        for _ in range(STEPS_A_ROUND):
            self._optimiser.step(self.trainee, survey.sample(size, weights, self._generator))
            self.steps += 1
            self.after_step()

    def _stages(
        self, terms: Sequence[Term], policy: Policy, update: Callable[[float, str], None]
    ) -> str:
        perceptrons = self.trainee.network.perceptrons
        survey = Survey(self.trainee, terms)
        # A network that is already trained would be shaken by a first step from scratch.
        self._optimiser.damping = min(self._optimiser.damping, survey.physics**2)
        if policy.review(survey, self.trainee):
            return "goal"
        stages = [stage for stage in STAGES if stage[0] >= perceptrons[0].width]
        before = math.inf
        for width, rounds in stages or [(perceptrons[0].width, STAGES[-1][1])]:
            for perceptron in perceptrons:
                perceptron.widen(width, self._generator)
            lowest = [math.inf] * _PATIENCE
            for number in range(rounds):
                self.round(survey, policy.weights(survey))
                survey = Survey(self.trainee, terms)
                update((number + 1) / rounds, f"width {width}, residual {survey.physics:.1e}")
                if policy.review(survey, self.trainee):
                    return "goal"
                if time.monotonic() > self._deadline:
                    return "time"
                lowest.append(min(lowest[-1], survey.physics))
                if lowest[-1] > _STALLED * lowest[-1 - _PATIENCE]:
                    break
            if width == STAGES[0][0]:  # That only found the rough shape, cheaply.
                continue
            # If widening did not help once, capacity is not what is lacking.
            if lowest[-1] > before / 2 or not policy.wants_more(survey):
                break
            before = lowest[-1]
        return "stall"
