"""The wheel, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
JOB = """
import sys
import pinn
import sfem_dolfinx as sfem
assert "site" in sfem.__file__ and "site" in pinn.__file__
model = sfem.Model(sfem.read_mesh(sys.argv[1], size_factor=4), sfem.Elastic(E=2, nu=0.3), "stress")
model.fix("left", x=0.0)
model.fix("bottom", y=0.0)
for side in ("right", "top", "hole"):
    model.pressure(side, 1.0)
result = model.solve()
if sys.argv[2:]:
    result = pinn.fit(result.fields())
assert abs(result.at([[3, 3]]).stress[0, 0, 0] + 1) < 1e-3
"""


def test_two_processes_compile_at_once_from_a_read_only_wheel(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for package in ("sfem_dolfinx", "pinn"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__py*"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, source], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *offline, "--no-compile", "--target", site, wheel], check=True)

    def files(root):
        found = [*root.glob("sfem_dolfinx/**/*"), *root.glob("pinn/**/*")]
        return {path.relative_to(root) for path in found}

    assert files(site) == files(source)
    for module in list(site.rglob("*.py")):
        (module.parent / "__pycache__").touch()  # Unlike permissions, this stops root too.

    environment = os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-c", JOB, ROOT / "meshes" / "plate_with_hole.geo"]
    rivals = [subprocess.Popen(command, cwd=tmp_path, env=environment) for _ in range(2)]
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert list(tmp_path.glob("cache/numba/**/*.nbi"))
    subprocess.run([*command, "fit"], cwd=tmp_path, env=environment, check=True)
