"""Against DeepXDE on the paper's elastic square, in CPU seconds on one thread.

Forward, the error is the larger relative L2 error of u and σ. DeepXDE gets no data there, which
would only hold it back. Inverse, it is the larger error of λ and μ, from 128 × 128 data.
Arguments: "forward", "inverse" or both, which is the default; or "tune".
"""

import contextlib
import io
import os
import sys
import time
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from torch import cos, pi, sin

import pinn
import sfem_dolfinx as sfem

from . import reference
from .parts import Part
from .timing import cpu_timed, header, row

TRUE = {"lmbda": 1.0, "mu": 0.5}
# Of ux, uy, σxx, σyy and σxy.
SIZES = (1.0, 1.0, 8.0, 4.0, 2.0)


class Settings(NamedTuple):
    """With `hard`, the boundary conditions are built into the outputs, as only a box allows."""

    hard: bool = True
    width: int = 20
    depth: int = 3
    points: int = 400
    adam: int = 500


TUNED = Settings(width=40, depth=4)
TRIED = [
    TUNED,
    Settings(),
    Settings(hard=False),
    Settings(width=32, depth=2),
    Settings(points=1000),
    Settings(adam=2000),
]


def deepxde(settings, limit, score, fields=None):
    """Pairs of seconds and `score(predict, constants)`. With `fields`, λ and μ are unknown."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    dde.config.set_default_float("float64")
    dde.config.set_random_seed(0)
    dde.optimizers.set_LBFGS_options(gtol=0, maxiter=10**7)
    dde.optimizers.LBFGS_options.update(iter_per_step=100, fun_per_step=125)
    unknown = [dde.Variable(2.0), dde.Variable(2.0)] if fields else []
    lmbda, mu = unknown or TRUE.values()

    def equations(points, outputs):
        x, y = points.detach().split(1, dim=1)
        (ux_x, ux_y), (uy_x, uy_y), (sxx_x, _), (_, syy_y), (sxy_x, sxy_y) = (
            dde.grad.jacobian(outputs, points, i=i).split(1, dim=1) for i in range(5)
        )
        fx = 8.5 * pi**2 * cos(2 * pi * x) * sin(pi * y) - 6 * pi * cos(pi * x) * y**3
        fy = 3 * pi**2 * sin(2 * pi * x) * cos(pi * y) + sin(pi * x) * (
            pi**2 * y**4 / 2 - 24 * y**2
        )
        sxx, syy, sxy = outputs[:, 2:].split(1, dim=1)
        pressure = lmbda * (ux_x + uy_y)
        law = (
            pressure + 2 * mu * ux_x - sxx,
            pressure + 2 * mu * uy_y - syy,
            mu * (ux_y + uy_x) - sxy,
        )
        return [(sxx_x + sxy_y + fx) / 5, (sxy_x + syy_y + fy) / 5, *law]

    def transform(points, outputs):
        x, y = points.split(1, dim=1)
        ux, uy, sxx, syy, sxy = (outputs * torch.tensor(SIZES)).split(1, dim=1)
        if settings.hard:
            ux, uy, sxx = 4 * y * (1 - y) * ux, 4 * x * (1 - x) * y * uy, 4 * x * (1 - x) * sxx
            syy = (1 - y) * syy + 8 * y * sin(pi * x)
        return torch.cat([ux, uy, sxx, syy, sxy], dim=1)

    square, conditions = dde.geometry.Rectangle([0, 0], [1, 1]), []
    if not settings.hard:
        t = np.linspace(0, 1, 30)
        bottom, top, left, right = map(
            np.column_stack, [(t, 0 * t), (t, 1 + 0 * t), (0 * t, t), (1 + 0 * t, t)]
        )
        zeros = enumerate([(bottom, top), (bottom, left, right), (left, right)])
        conditions = [dde.icbc.PointSetBC(np.vstack(sides), 0.0, i) for i, sides in zeros]
        conditions.append(dde.icbc.PointSetBC(top, 8 * np.sin(np.pi * top[:, :1]), 3))
    if fields:
        nodes = np.random.default_rng(0).choice(len(fields.points), settings.points, replace=False)
        values = np.hstack([fields.displacement, fields.stress[:, [0, 1, 0], [0, 1, 1]]])[nodes]
        conditions.append(dde.icbc.PointSetBC(fields.points[nodes], values, [*range(5)]))

    network = dde.nn.FNN([2, *[settings.width] * settings.depth, 5], "tanh", "Glorot uniform")
    network.apply_feature_transform(lambda points: 4 * points - 2)
    network.apply_output_transform(transform)
    # The points of the data and of the conditions serve as collocation points too.
    data = dde.data.PDE(square, equations, conditions, settings.points, 4 * 12)
    model, history = dde.Model(data, network), []

    class Watch(dde.callbacks.Callback):
        """Scores every two seconds, with the clock stopped."""

        began = time.process_time()

        def on_epoch_end(self):
            elapsed = time.process_time() - self.began
            if elapsed > min(limit, 2 + (history[-1][0] if history else 0)):
                history.append((elapsed, score(model.predict, [v.item() for v in unknown])))
                self.began, model.stop_training = time.process_time() - elapsed, elapsed > limit

    options = {"callbacks": [Watch()], "display_every": 10**7}
    with contextlib.redirect_stdout(io.StringIO()):
        model.compile("adam", lr=5e-3, external_trainable_variables=unknown)
        model.train(iterations=settings.adam, **options)
        # A larger loss keeps PyTorch's L-BFGS from skipping updates once the steps are small.
        weights = [1e6] * (5 + len(conditions))
        model.compile("L-BFGS", loss_weights=weights, external_trainable_variables=unknown)
        model.train(**options)
    torch.set_default_dtype(torch.float32)
    return history


def field_score(part):
    def score(predict, _):
        outputs = predict(part.points)
        sxx, syy, sxy = outputs[:, 2:].T
        szz, zero = (sxx + syy) / 3, 0 * sxx
        stress = np.array([[sxx, sxy, zero], [sxy, syy, zero], [zero, zero, szz]]).T
        values = SimpleNamespace(displacement=outputs[:, :2], stress=stress)
        return max(part.errors(SimpleNamespace(at=lambda _: values)))

    return score


def constants_score(_, constants):
    return float(np.abs(np.divide(constants, [*TRUE.values()]) - 1).max())


def report(title, theirs, ours):
    """Both are pairs of seconds and errors."""
    at_60 = [[error for at, error in side if at <= 61][-1] for side in (theirs, ours)]
    last, final = theirs[-1]
    # No lucky run counts: all the tighter tolerances must be as close.
    lasting = (at for i, (at, _) in enumerate(ours) if max(e for _, e in ours[i:]) <= final)
    reached = next(lasting, np.inf)
    row(title, *at_60, at_60[0] / at_60[1], last, final, reached, last / reached)


def forward(part):
    ours = []
    for tolerance in (*np.geomspace(3e-3, 1e-4, 9), 1e-9):
        surrogate, spent = cpu_timed(pinn.fit, part.fields, seconds=58, tolerance=tolerance)
        ours.append((spent, max(part.errors(surrogate))))
    report("forward", deepxde(TUNED, 150, field_score(part)), ours)


def inverse():
    fields = reference.square(128, cell="quadrilateral").model().solve().fields()
    guess, ours = sfem.Elastic(lmbda=2.0, mu=2.0), []
    for tolerance in np.geomspace(1e-2, 1e-5, 7):
        found, spent = cpu_timed(pinn.identify, fields, guess, tolerance=tolerance)
        ours.append((spent, constants_score(None, [*found.parameters.values()])))
    report("inverse", deepxde(TUNED, 150, constants_score, fields), ours)


def main():
    torch.set_num_threads(1)
    wanted = sys.argv[1:] or ["forward", "inverse"]
    part = Part.solve(reference.square(16, cell="quadrilateral"))
    if "tune" in wanted:
        header("Settings", "error at 15 s")
        for settings in TRIED:
            row(settings, deepxde(settings, 15, field_score(part))[-1][1])
        return
    theirs = "DeepXDE ran s", "its error then", "we reach that in s", "times sooner"
    header("Problem", "DeepXDE at 60 s", "ours within 60 s", "times smaller", *theirs)
    if "forward" in wanted:
        forward(part)
    if "inverse" in wanted:
        inverse()
