"""The command, the API and the pytest plugin, from a wheel that is installed outside the checkout."""

import re

import pytest

from tests.package.conftest import TRAP
from tests.released.reading import ROOT

SCRIPT = """
import sys, gradvet
report = gradvet.review("main")
decay, kernel = sorted(report.operators, key=lambda one: one.name)
assert (report.passed, decay.verdict, decay.fails, kernel.verdict, kernel.fails) == (
    False, "wrong", True, "unchecked", False
)
(finding,) = [one for one in decay.findings if one.fails]
assert (finding.rule, finding.path, finding.line) == ("wrong-gradient", "src/slopes.py", 5)
assert finding.fix == [gradvet.Edit("src/slopes.py", 5, 5, "    return -torch.exp(-x)")]
assert report.base.startswith("main at") and "wrong sign" in str(report)
explanation = gradvet.explain("src/ops.py", "Decay", rev="main")
assert explanation.report.operators[0].verdict == "verified" and "gradcheck" in explanation.test
try:
    gradvet.check("gone.py")
except gradvet.GradvetError as error:
    print(error)
assert not {"bot", "analyzers", "numpy"} & set(sys.modules)
print(gradvet.__file__)
"""


@pytest.mark.parametrize("command", [["gradvet"], ["python", "-m", "gradvet"]])
def test_the_command(run, project, command):
    project.write({"argparse.py": TRAP, "numpy.py": TRAP})
    done = run(*command, "check", "src/ops.py")
    assert (done.returncode, done.stderr) == (1, "")
    assert "wrong sign" in done.stdout


def test_the_functions(run, scripts):
    done = run("python", "-c", SCRIPT)
    assert done.returncode == 0, done.stderr
    error, place = done.stdout.splitlines()
    assert error == "gone.py: no such file or folder"
    assert place.startswith(str(scripts.parent))


def test_the_readmes_example(run):
    example = re.search(r"```python\n(import gradvet.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    done = run("python", "-c", example[1])
    assert done.stdout.splitlines() == ["Kernel unchecked", "Decay wrong"]
    assert "wrong sign" in done.stderr


def outcomes(run, *arguments):
    done = run("python", "-m", "pytest", "-v", *arguments)
    return dict(re.findall(r"^(\S+::\S+) ([A-Z]+)", done.stdout, re.MULTILINE)), done


def test_the_plugin_is_inert_without_its_flag(run):
    assert outcomes(run)[0] == {"tests/test_it.py::test_it": "PASSED"}


def test_the_plugin_collects_each_operator(run):
    found, done = outcomes(run, "--gradvet")
    assert found == {
        "tests/test_it.py::test_it": "PASSED",
        "src/kernel.py::Kernel": "SKIPPED",
        "src/ops.py::Decay": "FAILED",
    }
    assert done.returncode == 1
    assert ": error: Gradient of `Decay` has the wrong sign" in done.stdout


def test_the_plugin_follows_the_paths_and_the_settings(run, project):
    project.write({"gradvet.toml": "fail-on = 'never'\nfail-on-unchecked = true\n"})
    found, _ = outcomes(run, "--gradvet", "src", "-m", "gradvet")
    assert found == {"src/kernel.py::Kernel": "FAILED", "src/ops.py::Decay": "XFAIL"}


def test_the_plugin_does_not_pass_when_gradvet_cannot_run(run, project):
    project.write({"gradvet.toml": "fail-on = 'eror'\n"})
    _, done = outcomes(run, "--gradvet")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "gradvet.toml" in done.stderr
