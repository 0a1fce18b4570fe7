import json

import pytest

from analyzers.source.notebooks import as_python
from tests.torch_dialect.sources import unary

RIGHT = unary("x.cos()", "-g * x.sin()")
WRONG = RIGHT.replace("-g", "g")


def notebook(code, printed=1, indent=1, split=True):
    def cell(kind, text):
        outputs = [{"output_type": "stream", "text": ['"source": ["x = 1"]\n'] * printed}]
        return {"cell_type": kind, "outputs": outputs, "source": text.splitlines(True) if split else text}

    cells = [
        cell("markdown", "# Cosine\ndef backward(ctx, g): is below"),
        cell("code", "%matplotlib inline\n!pip install torch\nfiles = !ls\ntorch.cos?"),
        cell("code", "%%bash\nfor name in *; do echo $name; done"),
        cell("code", "%%time\n" + code),
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=indent)


def test_a_finding_stands_on_the_line_of_the_file(repo, gradvet):
    text = notebook(WRONG)
    repo.write({"demo.ipynb": text})
    result = gradvet("review", "--fix", "--format", "json")
    (finding,) = result.json["findings"]
    assert (result.status, finding["rule"]) == (1, "wrong-gradient")
    assert "return g * x.sin()" in text.split("\n")[finding["line"] - 1]
    assert "`return -g * x.sin()`" in finding["message"]
    assert (repo.root / "demo.ipynb").read_text() == text


def test_new_outputs_are_no_change(repo, gradvet):
    repo.commit({"demo.ipynb": notebook(WRONG)})
    repo.write({"demo.ipynb": notebook(WRONG, printed=5)})
    assert gradvet("review", "--format", "json").json["operators"] == []


def test_a_change_to_a_module_reaches_a_notebook(repo, gradvet):
    code = unary("x * x", "g * TWO * x", above="from constants import TWO")
    repo.commit({"demo.ipynb": notebook(code), "constants.py": "TWO = 2\n"})
    repo.write({"constants.py": "TWO = 3\n"})
    assert gradvet("review").status == 1


@pytest.mark.parametrize("layout", [{"indent": None}, {"split": False}])
def test_the_layout_of_the_json_changes_no_code(layout):
    assert as_python(notebook(RIGHT, **layout)).split() == as_python(notebook(RIGHT)).split()


def test_a_broken_notebook_is_unchecked(repo, gradvet):
    repo.write({"demo.ipynb": notebook(WRONG)[:-40]})
    assert gradvet("check", "--fail-on-unchecked").status == 1
