"""Wichtmann and Triantafyllidis's tests on Karlsruhe fine sand, found through $SFEM_DATA."""

import os
import sys
from pathlib import Path

from pinn.sand import read_test


def _names(drained, undrained):
    return [f"TMD{number}" for number in drained] + [f"TMU{number}" for number in undrained]


TRIAXIAL = _names(range(1, 26), range(1, 13))
SPLITS = {
    "sparse": _names([3, 9, 11, 17, 25], [2, 8]),
    "large": _names(
        [1, 3, 5, 6, 8, 9, 12, 13, 15, 16, 17, 19, 22, 23, 25], [1, 2, 4, 5, 7, 8, 10, 11]
    ),
    "drained only": _names([3, 9, 11, 17, 25], []),
}
# The files of the undrained tests give no void ratio.
_COMPRESSED = 0.828, 0.814, 0.822, 0.819, 0.946, 0.728
_STRETCHED = 0.828, 0.853, 0.828, 0.827, 0.964, 0.698
_VOID_RATIOS = dict(zip(TRIAXIAL[25:], _COMPRESSED + _STRETCHED, strict=True))


def read_karlsruhe(names):
    if not os.environ.get("SFEM_DATA"):
        print("Skipped: set SFEM_DATA to a folder with karlsruhe/TMD1.dat and the rest.")
        sys.exit()
    folder = Path(os.environ["SFEM_DATA"]) / "karlsruhe"
    return [read_test(folder / f"{name}.dat", _VOID_RATIOS.get(name)) for name in names]
