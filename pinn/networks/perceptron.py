"""A tanh network that carries space derivatives forward, and gives its Jacobian point by point."""

from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad


class Perceptron(nn.Module):
    """Layers act on jets (n, c, width): a value, and then its c − 1 derivatives in space.

    Attributes:
        layers: Matrices (outputs, inputs + 1), with the bias in the last column.
    """

    def __init__(self, layers: list[Tensor]):
        super().__init__()
        self.layers = nn.ParameterList(layers)

    @classmethod
    def random(cls, sizes: list[int], generator: torch.Generator) -> Self:
        """A fresh network with these numbers of inputs, hidden units and outputs."""
        return cls([_glorot(outputs, inputs, generator) for inputs, outputs in pairwise(sizes)])

    @property
    def width(self) -> int:
        """The number of units in each hidden layer."""
        return len(self.layers[0])

    def forward(self, jet: Tensor, tape: list[Tensor] | None = None) -> Tensor:
        """The output jet. Each layer's input is appended to `tape`, for `jacobian`."""
        for depth, layer in enumerate(self.layers):
            if depth:
                jet = _tanh(jet)
            if tape is not None:
                tape.append(jet)
            jet = linear(jet, layer[:, :-1])
            jet[:, 0] += layer[:, -1]
        return jet

    def jacobian(self, tape: list[Tensor], sensitivity: Tensor) -> list[Tensor]:
        """Derivatives of k residuals a point: a block (n k, weights of the layer) for each layer.

        Back-propagation without the sum over points, so each row is an outer product.

        Args:
            tape: From `forward`.
            sensitivity: (n, k, c, outputs), of each residual to the output jet.
        """
        n, k, c, _ = sensitivity.shape
        blocks = []
        for layer, jet in zip(reversed(self.layers), reversed(tape), strict=True):
            with_bias = pad(jet, (0, 1))
            with_bias[:, 0, -1] = 1.0
            left = sensitivity.mT.reshape(n, -1, c)
            blocks.append((left * with_bias if c == 1 else left @ with_bias).view(n * k, -1))
            if jet is not tape[0]:
                value, slopes = jet[:, None, :1], jet[:, None, 1:]
                before = sensitivity @ layer[:, :-1]
                sensitivity = before * (1 - value**2)
                sensitivity[:, :, :1] -= 2 * value * (before[:, :, 1:] * slopes).sum(2, True)
        return blocks[::-1]

    def widen(self, width: int, generator: torch.Generator) -> None:
        """Add hidden units, which nothing listens to yet: the outputs stay as they are."""
        for depth, old in enumerate(self.layers if width > self.width else ()):
            outputs = width if depth < len(self.layers) - 1 else len(old)
            new = _glorot(outputs, width if depth else old.shape[1] - 1, generator).to(old.device)
            new[: len(old)] = 0.0
            new[: len(old), : old.shape[1] - 1] = old.detach()[:, :-1]
            new[: len(old), -1] = old.detach()[:, -1]
            self.layers[depth] = nn.Parameter(new)


def _tanh(jet: Tensor) -> Tensor:
    value = 2 * torch.sigmoid(2 * jet[:, :1]) - 1  # In double precision, faster than `tanh`.
    return value if jet.shape[1] == 1 else torch.cat([value, (1 - value**2) * jet[:, 1:]], dim=1)


def _glorot(outputs: int, inputs: int, generator: torch.Generator) -> Tensor:
    layer = torch.empty(outputs, inputs + 1, dtype=torch.float64)
    return nn.init.xavier_uniform_(layer, generator=generator)
