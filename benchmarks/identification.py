"""Identification from measurements: `./run benchmark identification [STUDY ...]`.

The studies are steel, coverage, bar_coverage, guesses, network, peer and scaling.
"""

import os
import sys
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import sfem_dolfinx as sfem

from . import specimens
from .specimens import BAR_FORCES, MILD_STEEL, PLATE_FORCE, STEEL
from .stock_fit import least_squares_fit

PLASTIC = ("E", "yield_stress", "hardening")
GUESS = sfem.Elastic(E=70e3, nu=0.2)
plate_truth, bar_truth = cache(specimens.plate_truth), cache(specimens.bar_truth)


def plate_frame(seed):
    return specimens.measure(*plate_truth(), PLATE_FORCE, np.random.default_rng(seed))


def bar_frames(seed):
    (points, frames), random = bar_truth(0.25, 16), np.random.default_rng(seed)
    return [
        specimens.measure(points, *pair, random) for pair in zip(frames, BAR_FORCES, strict=True)
    ]


def errors(parameters, truth):
    return np.array([value / getattr(truth, name) - 1 for name, value in parameters.items()])


def steel():
    """Tröger, Hartmann, Anton and Wessels, doi:10.5281/zenodo.11257192."""
    if "SFEM_DATA" not in os.environ:
        return print("Skipped: SFEM_DATA does not name the folder with dic/s235_raw.csv.")
    frame = sfem.read_dic(Path(os.environ["SFEM_DATA"]) / "dic" / "s235_raw.csv", 106.2629 * 20)
    print(sfem.calibrate(specimens.plate(specimens.plate_mesh(), GUESS), frame))


def tabulate_coverage(title, results, truth):
    misses = np.array([errors(result.parameters, truth) for result in results])
    true = np.array([getattr(truth, name) for name in results[0].parameters])
    std = np.array([list(result.std.values()) for result in results]) / true
    for name, miss, bar in zip(results[0].parameters, misses.T, std.T, strict=True):
        print(
            f"{title:<32}{name:<14}bias {miss.mean():+.3%}  scatter {miss.std():.3%}  stated"
            f" {bar.mean():.3%}  worst {np.abs(miss).max():.2%}"
            f"  covered {np.mean(np.abs(miss) < 1.96 * bar):.0%}"
        )


def coverage(draws=100):
    """How often 95% intervals hold the truth, with 1% noise, 5% outliers and rigid motion."""
    for size, refine in ((1.0, False), (1.0, True), (0.5, True)):
        model = specimens.plate(specimens.plate_mesh(size), GUESS)
        results = [sfem.calibrate(model, plate_frame(seed), refine=refine) for seed in range(draws)]
        tabulate_coverage(f"plate, {size=}, {refine=}", results, STEEL)
    points, displacement = (array[::630] for array in plate_truth())
    results = []
    for random in map(np.random.default_rng, range(draws)):
        readings = displacement + 2e-5 * random.normal(size=points.shape)
        results.append(sfem.calibrate(model, sfem.Frame(points, readings), rigid=False))
    tabulate_coverage(f"plate, {len(points)} gauges", results, STEEL)


def bar_coverage(draws=100):
    guess = MILD_STEEL.replace(E=180e3, yield_stress=220.0, hardening=3000.0)
    model = specimens.bar(specimens.bar_mesh(), guess)
    results = [sfem.calibrate(model, bar_frames(seed), PLASTIC) for seed in range(draws)]
    tabulate_coverage("bar, ten frames", results, MILD_STEEL)


def guesses():
    """Every combination of first guesses that are three times too large or too small."""
    cases = (
        (specimens.plate, specimens.plate_mesh(), STEEL, plate_frame(0), ("E", "nu")),
        (specimens.bar, specimens.bar_mesh(), MILD_STEEL, bar_frames(0), PLASTIC),
    )
    for build, mesh, truth, frames, names in cases:
        misses = []
        for factors in product((1 / 3, 3), repeat=len(names)):
            guess = {n: f * getattr(truth, n) for n, f in zip(names, factors, strict=True)}
            guess["nu"] = min(guess.get("nu", truth.nu), 0.499)
            result = sfem.calibrate(build(mesh, truth.replace(**guess)), frames, names)
            misses.append(errors(result.parameters, truth))
        for name, miss in zip(names, np.transpose(misses), strict=True):
            print(
                f"{build.__name__:<7}{name:<14}error {miss.mean():+.3%}  spread {np.ptp(miss):.4%}"
            )


def network(seeds=3):
    """`pinn.identify` on the noisy plate, with new noise and new weights for each seed."""
    import pinn

    fields = specimens.plate(specimens.plate_mesh(), GUESS).solve().fields()
    for seed in range(seeds):
        started = time.process_time()
        result = pinn.identify(fields, GUESS, ("E", "nu"), frames=plate_frame(seed), seed=seed)
        for name, miss in zip(result.parameters, errors(result.parameters, STEEL), strict=True):
            print(f"{name} {miss:+.3%} ± {result.std[name] / getattr(STEEL, name):.3%}", end="  ")
        print(f"{time.process_time() - started:.0f} s")


def peer(draws=5, allowed=(1e-3, 1e-2)):
    """Each on the coarsest mesh on which E is within 0.1% and ν within 1%, rms over the draws."""
    frames = [plate_frame(seed) for seed in range(draws)]
    noise = 0.01 * np.sqrt(np.mean(plate_truth()[1] ** 2))
    routes = {
        "calibrate": lambda mesh, f: sfem.calibrate(specimens.plate(mesh, GUESS), f).parameters,
        "SciPy, P2": lambda mesh, f: least_squares_fit(mesh, GUESS, f, noise),
        "SciPy, P2, tuned": lambda mesh, f: least_squares_fit(mesh, GUESS, f, noise, tuned=True),
    }
    first = None
    for name, fit in routes.items():
        for size in (4, 3, 2.5, 2, 1.5, 1, 0.7, 0.5):
            mesh, seconds, misses = specimens.plate_mesh(size), [], []
            fit(mesh, frames[0])  # Compiles.
            for frame in frames:
                started = time.perf_counter()
                misses.append(errors(fit(mesh, frame), STEEL))
                seconds.append(time.perf_counter() - started)
            if np.all((rms := np.sqrt(np.mean(np.square(misses), axis=0))) < allowed):
                break
        first = first or np.median(seconds)
        print(
            f"{name:<18}{mesh.mesh.topology.index_map(2).size_global:>5} cells  E {rms[0]:.3%}"
            f"  nu {rms[1]:.3%}  {np.median(seconds):.3f} s  {np.median(seconds) / first:.1f} ×"
        )


def scaling():
    for size, spacing in ((1, 0.55), (0.3, 0.17), (0.095, 0.055)):
        truth, mesh = plate_truth(spacing=spacing), specimens.plate_mesh(size)
        frame = specimens.measure(*truth, PLATE_FORCE, np.random.default_rng(0))
        sfem.calibrate(specimens.plate(specimens.plate_mesh(), GUESS), plate_frame(0))  # Compiles.
        started = time.process_time()
        sfem.calibrate(specimens.plate(mesh, GUESS), frame)
        cells = mesh.mesh.topology.index_map(2).size_global
        print(f"{cells:>7} cells {len(frame):>7} points  {time.process_time() - started:.2f} s")


STUDIES = (steel, coverage, bar_coverage, guesses, network, peer, scaling)


def main():
    studies = {study.__name__: study for study in STUDIES}
    if strange := [name for name in sys.argv[1:] if name not in studies]:
        sys.exit(f"There is no study {strange[0]}. There are: {', '.join(studies)}.")
    for name in sys.argv[1:] or studies:
        print(f"\n{name}")
        studies[name]()
