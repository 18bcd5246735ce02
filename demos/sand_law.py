"""Learn a sand's law from every other laboratory test, and predict the rest.

    python demos/sand_law.py [FOLDER [NAME=VOID_RATIO ...]]

The void ratios are for files that state none. Without a folder, the tests are synthetic.
"""

import sys
from pathlib import Path

from petsc4py import PETSc

import pinn.sand

say = PETSc.Sys.Print
if sys.argv[1:]:
    paths = sorted(Path(sys.argv[1]).iterdir())
else:
    say("No folder was given, so these tests are SYNTHETIC: simulated, and not measured.")
    paths = pinn.sand.write_synthetic_tests("output/synthetic_tests")
void_ratios = {name: float(value) for name, value in (text.split("=") for text in sys.argv[2:])}

tests = []
for path in filter(Path.is_file, paths):
    try:
        tests.append(pinn.sand.read_test(path, void_ratios.get(path.stem)))
    except ValueError as error:
        say("Left out:", error)
known, unseen = tests[::2], tests[1::2]

# Hypoplasticity is calibrated first. A network corrects it as far as cross-validation allows.
law = pinn.sand.fit(known)
say(f"Trained on {len(known)} tests. On the other {len(unseen)}:")
calibrated, learned = (pinn.sand.evaluate(sand, unseen) for sand in (law.reference, law))
say("  hypoplasticity:", calibrated)
say("  learned:       ", learned)
say(f"  improvement ratio {learned.improvement_ratio(calibrated):.1f}")

pinn.sand.plot(unseen, law, path="output/sand_law.png")
law.save("output/sand.json")
law.write_umat("output/sand_umat.f")
