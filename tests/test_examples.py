"""The demos, and the Python blocks of each page of the manual, run as a user would run them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BLOCKS = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("demo", sorted(path.name for path in ROOT.glob("demos/*.py")))
def test_demo(demo, tmp_path):
    assert run(tmp_path, sys.executable, ROOT / "demos" / demo)
    assert list(tmp_path.glob("output/**/*.png"))


def test_a_demo_prints_the_same_once_under_mpirun(tmp_path):
    command = sys.executable, ROOT / "demos" / "cook_membrane.py"
    assert run(tmp_path, "mpirun", "-n", "2", *command) == run(tmp_path, *command)


@pytest.mark.parametrize("page", BLOCKS)
def test_page(page, tmp_path):
    (tmp_path / "meshes").symlink_to(ROOT / "meshes")
    (tmp_path / "page.py").write_text("\n".join(BLOCKS[page]), "utf-8")
    run(tmp_path, sys.executable, "page.py")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
