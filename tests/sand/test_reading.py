"""One test, as different laboratories would write it down."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.karlsruhe import read_karlsruhe
from pinn.sand import Record, read_test, synthetic_test
from tests.sand.laws import KARLSRUHE

TESTS = {
    "drained": ("drained", 100, 0.75, 0.15),
    "drained extension": ("drained", 200, 0.8, -0.1),
    "undrained": ("undrained", 200, 0.82, 0.03),
    "undrained extension": ("undrained", 200, 0.82, -0.03),
    "oedometer": ("oedometer", 50, 0.9, 0.02),
}
# Headers, with the expressions of `readings` that stand under them.
STYLES = {
    "plain": {"eps1 [%]": "100*a", "epsv [%]": "100*v", "e": "e", "q [kPa]": "q", "p [kPa]": "p"},
    "MPa and fractions": {
        "Radial effective stress (MPa)": "s3/1e3",
        "Void ratio": "e",
        "Axial effective stress (MPa)": "s1/1e3",
        "Axial strain (-)": "a",
    },
    "tension positive": {
        "ε_a [%]": "-100*a",
        "ε_r [%]": "-50*(v-a)",
        "σ'_a [Pa]": "-1e3*s1",
        "σ'_r [Pa]": "-1e3*s3",
        "e [-]": "e",
    },
    "total stresses": {
        "Axial strain, %": "100*a",
        "Cell pressure, kPa": "s3+u",
        "Deviator stress, kPa": "q",
        "Pore pressure, kPa": "u",
        "Volumetric strain, %": "-100*v",
        "Void ratio": "e",
    },
}
PLAIN = STYLES["plain"]


def readings(name):
    test = synthetic_test(KARLSRUHE, *TESTS[name], steps=60)
    a, v = -np.expm1(-test.axial_strain), -np.expm1(-test.volume_strain)
    columns = {"s1": test.axial_stress, "s3": test.radial_stress, "q": test.q, "p": test.p}
    u = 500 - test.radial_stress
    return test, pd.DataFrame(columns | {"a": a, "v": v, "e": test.void_ratio, "u": u})


def write(path, frame, style, **options):
    table = pd.DataFrame({header: frame.eval(formula) for header, formula in style.items()})
    (table.to_excel if path.suffix == ".xlsx" else table.to_csv)(path, index=False, **options)
    return path


def assert_same(found, wanted):
    assert found.kind == wanted.kind
    np.testing.assert_allclose(found.axial_strain, wanted.axial_strain, atol=1e-10)
    np.testing.assert_allclose(found.states, wanted.states, rtol=1e-8)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", TESTS)
def test_names_units_and_signs_make_no_difference(name, style, tmp_path):
    test, frame = readings(name)
    assert_same(read_test(write(tmp_path / "test.csv", frame, STYLES[style])), test)


@pytest.mark.parametrize(
    ("file", "options"),
    [("a.xlsx", {}), ("a.txt", {"sep": "\t"}), ("a.csv", {"sep": ";", "decimal": ","})],
)
def test_nor_does_the_kind_of_file(file, options, tmp_path):
    test, frame = readings("drained")
    assert_same(read_test(write(tmp_path / file, frame, PLAIN, **options)), test)


@pytest.mark.parametrize(
    ("name", "style", "message", "remedy"),
    [
        (
            "undrained",
            {"eps1 [%]": "100*a", "q": "q", "p": "p"},
            "void_ratio=",
            {"void_ratio": 0.82},
        ),
        (
            "drained",
            {"eps1": "a", "e": "e", "q": "q", "p": "p"},
            "strain_unit",
            {"strain_unit": "-"},
        ),
        (
            "drained",
            {"eps1 [-]": "a", "e": "e", "q": "q/1e3", "p": "p/1e3"},
            "stress_unit",
            {"stress_unit": "MPa"},
        ),
        (
            "drained",
            {"Stauchung [-]": "a", "e": "e", "q": "q", "p": "p"},
            "axial strain",
            {"columns": {"axial_strain": "Stauchung"}},
        ),
        (
            "undrained extension",
            {"eps1 [-]": "-a", "e": "e", "q": "q", "p": "p"},
            "extension=True",
            {"extension": True},
        ),
        (
            "undrained",
            {"eps1 [-]": "a", "e": "e", "q": "q", "p": "p+u", "u": "u"},
            "total or effective",
            {"columns": {"total_p": "p"}},
        ),
        (
            "drained extension",
            {"eps1 [-]": "a", "epsv [-]": "-v", "q": "q", "p": "p"},
            "dilation_positive",
            {"dilation_positive": True, "void_ratio": 0.8},
        ),
    ],
)
def test_what_is_ambiguous_is_named_with_its_remedy(name, style, message, remedy, tmp_path):
    test, frame = readings(name)
    path = write(tmp_path / "test.csv", frame, style)
    with pytest.raises(ValueError, match=message):
        read_test(path)
    assert_same(read_test(path, **remedy), test)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"sigma1 [kPa]": "s1", "sigma3 [kPa]": "s3", "p [kPa]": "(s1+s3)/2"}, "disagree: p"),
        ({"epsv [%]": "50*v"}, "void ratio and its strains disagree"),
        ({"p [kPa]": "p+0.2*q"}, "not held constant"),
        ({"p [kPa]": "p-150"}, "tension"),
        ({"Deviator stress [kPa]": "q"}, "could be its q"),
    ],
)
def test_readings_that_do_not_add_up_are_refused(wrong, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_test(write(tmp_path / "test.csv", readings("drained")[1], PLAIN | wrong))


def test_rows_with_gaps_are_left_out_with_a_warning(tmp_path):
    test, frame = readings("drained")
    frame.loc[[5, 9], "q"] = np.nan
    with pytest.warns(UserWarning, match="2 of the 61 rows.*line 7"):
        found = read_test(write(tmp_path / "test.csv", frame, PLAIN))
    assert found.q == pytest.approx(np.delete(test.q, [5, 9]))


def test_the_first_loading_leaves_out_loops_and_averages_repeats():
    strain, stress = np.array([[1, 2, 2, 3, 2.5, 2.8, 4], [10, 19, 21, 30, 5, 25, 40]])
    loading = Record("a", "drained", strain / 100, stress, stress, stress).first_loading()
    assert loading.axial_strain == pytest.approx([0, 0.01, 0.02, 0.03])
    assert loading.axial_stress.tolist() == [10, 20, 30, 40]


def test_all_karlsruhe_files_read_as_they_are(public_data):
    names = [path.stem for path in (public_data / "karlsruhe").glob("*.dat")]
    tests = dict(zip(names, read_karlsruhe(names), strict=True))
    kinds = {"TMD": "drained", "TMU": "undrained", "OE": "oedometer"}
    assert len(tests) == 49
    assert all(test.kind == kinds[name.rstrip("0123456789")] for name, test in tests.items())
    stretched = {name for name, test in tests.items() if test.axial_strain[-1] < 0}
    assert stretched == {f"TMU{number}" for number in range(7, 13)}
    # The pressures and relative densities that Wang and Cudmani list.
    for name, listed in {"TMD3": (200, 0.21), "TMD9": (300, 0.55), "TMD17": (100, 0.79)}.items():
        found = tests[name].p[0], (1.054 - tests[name].void_ratio[0]) / 0.377
        assert found == pytest.approx(listed, rel=0.02)
