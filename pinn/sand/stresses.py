"""From whichever stresses a laboratory lists to the two effective ones, compression positive."""

import numpy as np

from .columns import Values

_NORMAL = ("effective_axial_stress", "effective_radial_stress", "effective_p")
_TOTAL = ("axial_stress", "radial_stress", "total_p")
# Each of the axial stress, radial stress, p and q, in terms of the first two.
_ROWS = np.array([[1, 0], [0, 1], [1 / 3, 2 / 3], [1, -1]])
_LABELS = ("the axial stress", "the radial stress", "p", "q")


def effective_stresses(
    values: Values, extension: bool | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The axial strain, axial stress and radial stress. The last is NaN if nothing gives it."""
    normal = [values[name] for name in (*_NORMAL, *_TOTAL, "p") if name in values]
    if not normal:
        raise ValueError(
            "It has no axial, radial or mean stress under a known name."
            ' Name one with columns={"effective_radial_stress": ...} or the like.'
        )
    sign = np.sign(normal[0].sum())
    known = _effective(values, sign)
    strain = sign * values["axial_strain"]
    sense = np.sign(_furthest(strain))
    if list(known) == [0] and "q" not in values:
        return sense * strain, known[0], np.full(len(strain), np.nan)

    principal = 0 in known and 1 in known
    deviator = known[0] - known[1] if principal else values.get("q")
    if extension is not None:
        strain, sense = strain * sense * (-1 if extension else 1), -1 if extension else 1
    elif deviator is not None and np.sign(_furthest(deviator)) != sense and (principal or sign > 0):
        raise ValueError(
            "Its axial strain and deviator stress have opposite signs."
            " Say which test it is, with extension=True or extension=False."
        )
    if principal and np.sign(_furthest(known[0] - known[1])) != sense:
        known[0], known[1] = known[1], known[0]  # They were the major and the minor stress.
    if "q" in values:
        known[3] = values["q"] * sense * np.sign(_furthest(values["q"]))
    if len(known) < 2:
        raise ValueError("It needs two of q, p, the axial stress and the radial stress.")

    first, second, *others = sorted(known)
    pair = np.linalg.solve(_ROWS[[first, second]], [known[first], known[second]])
    for row in others:
        _compare(known[row], _ROWS[row] @ pair, _LABELS[row], _LABELS[first], _LABELS[second])
    if "p" in values and 2 not in known:
        p, mean = sign * values["p"], _ROWS[2] @ pair
        total = mean + _pore_pressure(values)
        nearer = min(mean, total, key=lambda candidate: abs(candidate - p).max())
        _compare(p, nearer, "p", _LABELS[first], _LABELS[second])
    if pair.min() < -0.02 * pair.max() - 1:
        raise ValueError(f"An effective stress comes to {pair.min():.0f} kPa, which is tension.")
    return strain, *np.maximum(pair, 0.0)


def _effective(values: Values, sign: float) -> dict[int, np.ndarray]:
    """Those of the first three `_ROWS` that are listed, less any pore pressure."""
    pore, known = _pore_pressure(values), {}
    for row, (effective, total) in enumerate(zip(_NORMAL, _TOTAL, strict=True)):
        if total in values:
            known[row] = sign * values[total] - pore
        if effective in values:
            if row in known and np.any(pore):
                stress = sign * values[effective]
                _compare(stress, known[row], _LABELS[row], "its total", "the pore pressure")
            known[row] = sign * values[effective]
    if "p" in values and 2 not in known and len(known) + ("q" in values) < 2:
        if np.any(pore):
            raise ValueError(
                "With a pore pressure listed, p may be total or effective."
                ' Say which, with columns={"effective_p": ...} or {"total_p": ...}.'
            )
        known[2] = sign * values["p"]
    return known


def _pore_pressure(values: Values) -> np.ndarray | float:
    """Positive in compression, even where stresses are not."""
    return values.get("pore_pressure", 0.0)


def _furthest(column: np.ndarray) -> float:
    """The largest change from the first reading."""
    change = column - column[0]
    return change[np.argmax(abs(change))]


def _compare(listed: np.ndarray, derived: np.ndarray, name: str, one: str, other: str) -> None:
    if (gap := abs(listed - derived).max()) > 0.5 + 0.02 * abs(derived).max():
        raise ValueError(
            f"Its columns disagree: {name} is up to {gap:.3g} kPa from what {one} and {other} give."
        )
