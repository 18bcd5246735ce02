"""Learned laws on the Karlsruhe tests that they were not trained on, against two baselines.

Arguments name the splits to run, such as `sparse` or `"random 2"`. By default it runs them all.
"""

import sys

import numpy as np

import sfem_dolfinx as sfem
from pinn.sand import calibrate, evaluate, fit

from .karlsruhe import SPLITS, TRIAXIAL, read_karlsruhe
from .timing import header, row

SEEDS = range(5)


def random_splits():
    """Five drained tests, one undrained compression and one undrained extension."""
    draw = np.random.default_rng(0).choice
    groups = (TRIAXIAL[:25], 5), (TRIAXIAL[25:31], 1), (TRIAXIAL[31:], 1)
    return {
        f"random {number}": [str(name) for g in groups for name in draw(*g, replace=False)]
        for number in (1, 2, 3)
    }


def main():
    tests = read_karlsruhe(TRIAXIAL)
    splits = SPLITS | random_splits()
    published = evaluate(sfem.Hypoplastic.karlsruhe(), tests)
    # Two curves a test. These are in none of the three training sets.
    never = np.repeat([name not in SPLITS["sparse"] + SPLITS["large"] for name in TRIAXIAL], 2)
    header(
        *("split", "law", "converged", "failed checks", "mean W", "over seeds", "median W"),
        *("Fréchet", "improvement ratio", "mean W, never trained on"),
    )
    for split in sys.argv[1:] or splits:
        known = [test for test in tests if test.name in splits[split]]
        unseen = np.repeat([test not in known for test in tests], 2)
        results = {
            "published": [published],
            "recalibrated": [evaluate(calibrate(known), tests)],
            "learned": [evaluate(fit(known, seed=seed), tests) for seed in SEEDS],
        }
        for law, runs in results.items():
            W = np.array([run.dtw[unseen] for run in runs])
            failed = {
                f"{c} {n}" for run in runs for c, names in run.failures.items() for n in names
            }
            row(
                split if split in SPLITS else " ".join(splits[split]),
                law,
                min(run.convergence_ratio for run in runs),
                ", ".join(sorted(failed)) or "none",
                W.mean(),
                f"{W.mean(axis=1).min():.4f} to {W.mean(axis=1).max():.4f}" if runs[1:] else "",
                np.median(W),
                runs[0].frechet[unseen].mean(),
                np.mean(published.dtw[unseen] / W),
                np.mean([run.dtw[never] for run in runs]) if split in SPLITS else "",
            )
