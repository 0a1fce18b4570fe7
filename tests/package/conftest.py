import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.bot.operators import OPS, RIGHT, WRONG
from tests.released.reading import ROOT
from tests.source.repos import Repo
from tests.torch_dialect.sources import unary

KERNEL = unary("torch.ops.native.decay(x)", "-g * y", name="Kernel")
TRAP = "raise SystemExit('the reviewed code was imported')\n"


@pytest.fixture(scope="session")
def scripts(tmp_path_factory):
    """Those of an environment with gradvet's wheel, which borrows the other packages from this one."""
    folder = tmp_path_factory.mktemp("wheel")
    source, home = folder / "source", folder / "venv"
    for name in ("analyzers", "autograd_core", "bot", "gradvet"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-I", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", source], cwd=folder, check=True)
    shutil.rmtree(source)
    venv.create(home, symlinks=True)
    (wheel,) = folder.glob("*.whl")
    subprocess.run([*pip, "--python", home, "install", *offline, "--no-compile", wheel], check=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin"


@pytest.fixture
def project(tmp_path):
    """A branch with a wrong sign, in a project that has gradvet's own package names."""
    own = {f"{top}{name}/__init__.py": TRAP for top in ("", "src/") for name in ("bot", "analyzers")}
    tests = {"tests/test_it.py": "def test_it():\n    pass\n", "pytest.ini": "[pytest]\ntestpaths = tests\n"}
    repo = Repo(tmp_path / "project", {**own, **tests, "src/ops.py": OPS, "src/slopes.py": RIGHT})
    repo.branch({"src/slopes.py": WRONG, "src/kernel.py": KERNEL})
    return repo


@pytest.fixture
def run(scripts, project):
    def run(program, *arguments):
        environment = os.environ | {"PYTHONPATH": str(project.root / "src")}
        command = [scripts / program, *arguments]
        return subprocess.run(command, cwd=project.root, env=environment, capture_output=True, text=True)

    return run
