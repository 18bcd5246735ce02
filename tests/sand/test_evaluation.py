"""The checks, the distances and the plot."""

from dataclasses import replace

import numpy as np
import pytest

import sfem_dolfinx as sfem
from pinn.sand import Evaluation, Record, evaluate, plot, synthetic_test
from pinn.sand.checks import flow, transforms
from tests.sand.laws import KARLSRUHE, LAWS

DRAINED = synthetic_test(KARLSRUHE, "drained", 100, 0.75, 0.2)
UNDRAINED = synthetic_test(KARLSRUHE, "undrained", 200, 0.85, -0.05)


def biased(G=0.0, A=0.0, bv=0.0, bs=0.0):
    """The reference with one correction everywhere."""
    layer = np.column_stack([np.zeros((8, 3)), [G, A, bv, bs, 0, 0, 0, 0]])
    return sfem.NeuralSand(KARLSRUHE, [layer], [-99] * 3, [99] * 3)


def path(p, q):
    p, q = np.array([p, q], dtype=float)
    return Record("a", "undrained", np.linspace(0, 0.1, len(p)), p + 2 * q / 3, p - q / 3, 0 * p)


def test_a_law_is_at_no_distance_from_its_own_tests():
    result = evaluate(KARLSRUHE, [DRAINED, UNDRAINED])
    assert result.convergence_ratio == 1 and not result.failures
    assert result.dtw == pytest.approx(np.zeros(4), abs=1e-9)
    assert "checks passed" in str(result)


@pytest.mark.parametrize(
    ("p", "q", "turns", "kind"),
    [
        ([100, 70, 90, 200], [0, 60, 110, 260], True, "none"),
        ([100, 70, 30, 90], [0, -60, -30, -90], True, "limited"),
        ([100, 70, 20, 2], [0, 60, 25, 2], False, "unlimited"),
    ],
)
def test_undrained_paths_are_told_apart(p, q, turns, kind):
    assert (transforms(path(p, q)), flow(path(p, q))) == (turns, kind)


def test_a_law_that_liquefies_a_dilating_sand_fails():
    failures = evaluate(biased(bv=0.3), [UNDRAINED]).failures
    assert {"phase_transformation", "limited_flow"} <= failures.keys()


def test_a_law_with_the_wrong_residual_friction_fails():
    assert evaluate(biased(bs=-0.3), [DRAINED]).failures == {"critical_state": [DRAINED.name]}


def test_a_simulation_that_stops_short_counts_against_convergence_and_has_no_distance():
    crushed = replace(DRAINED, kind="oedometer", axial_stress=DRAINED.axial_strain * 1e3 + 100)
    result = evaluate(KARLSRUHE, [replace(crushed, axial_strain=4 * crushed.axial_strain), DRAINED])
    assert result.convergence_ratio == 0.5 and np.isinf(result.dtw).tolist() == [True, False, False]
    assert "FAILED" in str(result)


def test_distances_are_shares_of_the_measured_range():
    def shifted_by(q):
        stress = np.array([100.0, 300, 500])
        test = Record("a", "oedometer", np.array([0, 0.01, 0.02]), stress, stress, stress)
        return Evaluation([test], [replace(test, axial_stress=stress + q)], [])

    near, far = shifted_by(8), shifted_by(40)
    assert [*far.dtw, *far.frechet] == pytest.approx([0.1, 0.1])
    assert near.improvement_ratio(far) == pytest.approx(5)


@pytest.mark.parallel
def test_measured_is_solid_the_reference_dotted_and_the_learned_law_dashed(shared_path):
    figure = plot([DRAINED, UNDRAINED], LAWS["learned"], path=shared_path / "tests.png")
    measured, reference, learned = figure.axes[0].lines
    assert [line.get_linestyle() for line in (measured, reference, learned)] == ["-", ":", "--"]
    peaks = [line.get_ydata().max() for line in (measured, reference, learned)]
    assert peaks[0] == pytest.approx(peaks[1], rel=1e-3) != peaks[2]
    assert (shared_path / "tests.png").read_bytes().startswith(b"\x89PNG")
