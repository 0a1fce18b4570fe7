from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from analyzers.results import Finding, Suggestion
from analyzers.rules.base import Example, FileEvent, Rule
from analyzers.source.kinds import checks_gradients, is_test_file

if TYPE_CHECKING:
    from analyzers.coverage.blocks import Block
    from analyzers.coverage.suite import Suite

#: A draw from a global generator, and the call that seeds that generator.
DRAWS = [
    (r"\b(torch)\.(?:rand(?:n|int|perm)?(?:_like)?|normal|bernoulli)\(", ".manual_seed(0)"),
    (r"\b((?:np|onp|numpy|mx)\.random|npr)\.(?!seed|default_rng|RandomState|Generator)\w+\(", ".seed(0)"),
    (r"\b(?:default_rng|RandomState)\(\)()", ""),
    (r"\b(?:nd\.random\.\w+|random_arrays|rand_ndarray)\(()", ""),
]
SEEDS = re.compile(r"(?i)seed|generator\s*=|derandomize|fix_random|set_rng_state|determinis")
#: Settings files that may load a plug-in which seeds every test.
SETTINGS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "requirements-dev.txt")
MOST_SIBLINGS = 20

TEST = """
import torch

def test_gradient():
    SEED
    x = torch.randn(4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(torch.sin, (x,))
"""
UNSEEDED = TEST.replace("    SEED\n", "")
FIXTURE = """
import pytest, torch

@pytest.fixture(autouse=True)
def repeatable():
    torch.manual_seed(0)
"""


class UnseededTest(Rule):
    """A new gradient test draws random inputs with no seed.

    A gradient check can fail at one point in a thousand, and with no seed that failure cannot be repeated.

    A seed counts wherever the test would get it: in its body, decorators, helpers, fixtures, class or
    module, in a `conftest.py`, or from `pytest-randomly`. The rule is silent on a class whose base it cannot
    read, and where the gradient tests of the file or its folder already go unseeded. It speaks once in
    a file.
    """

    name = "unseeded-test"
    severity = "note"
    failing = (Example({"test_ops.py": UNSEEDED}, says="test_gradient", at="torch.randn"),)
    passing = (
        Example({"test_ops.py": TEST.replace("SEED", "torch.manual_seed(0)")}),
        Example({"test_ops.py": UNSEEDED.replace("def test", "@with_seed()\ndef test")}),
        Example({"tests/test_ops.py": UNSEEDED, "conftest.py": FIXTURE}),
        Example({"test_ops.py": UNSEEDED + UNSEEDED.replace("gradient", "again")}, {"test_ops.py": UNSEEDED}),
    )

    def file(self, event: FileEvent) -> Iterator[Finding]:
        if event.change is None or not (event.path.endswith(".py") and is_test_file(event.path)):
            return
        from analyzers.coverage.suite import Suite

        suite, added = Suite.of(event.project), event.added()
        old_names = set(re.findall(r"def (\w+)", event.base_text))
        tests = [one for one in suite.blocks(event.path) if one.is_test]
        new = [one for one in tests if one.name not in old_names and one.line in added]
        unseeded = [one for one in new if draws(one) and is_unseeded(suite, event.path, one)]
        if not unseeded or is_seeded_for_all(suite, event.path):
            return
        if goes_unseeded(event):
            return
        test = unseeded[0]
        lines = test.text.split("\n")
        offset, draw, seeder = next(
            (offset, draw, seeder)
            for offset, text in enumerate(lines)
            for pattern, seeder in DRAWS
            if (draw := re.search(pattern, text))
        )
        message = (
            f"`{test.name}` draws random inputs with no seed\nIf it fails, the failure cannot be repeated."
        )
        if unseeded[1:]:
            message += f" The same holds for {', '.join(f'`{one.name}`' for one in unseeded[1:6])}."
        line = test.line + offset
        finding = self.finding(event.path, line, line, message, key=test.name)
        head = re.search(r"def \w+\(.*\n(\s+)", test.code)
        statement = re.match(r"(\s+)\w[\w, ]* = ", lines[offset])
        if seeder and head and statement and statement[1] == head[1]:
            finding.suggestion = Suggestion(line, line, f"{head[1]}{draw[1]}{seeder}\n{lines[offset]}")
        yield finding


def draws(block: Block) -> bool:
    return any(re.search(pattern, block.code) for pattern, _ in DRAWS)


def goes_unseeded(event: FileEvent) -> bool:
    """Whether the project has chosen to do without seeds: in this file, or in two of those beside it."""
    from analyzers.coverage.suite import Suite

    if event.base is None:
        return False
    suite, folder = Suite.of(event.base), posixpath.dirname(event.path)

    def has_unseeded(path: str) -> bool:
        tests = (
            (one for one in suite.blocks(path) if one.is_test) if checks_gradients(suite.text(path)) else ()
        )
        return any(is_unseeded(suite, path, one) for one in tests) and not is_seeded_for_all(suite, path)

    if event.base_path and has_unseeded(event.base_path):
        return True
    siblings = [path for path in suite.files if posixpath.dirname(path) == folder][:MOST_SIBLINGS]
    return len(list(islice(filter(has_unseeded, siblings), 2))) == 2


def is_unseeded(suite: Suite, path: str, test: Block) -> bool:
    if SEEDS.search(test.text):
        return False
    helpers = [helper for _, helper in suite.helpers(path, test)]
    if not any(map(draws, [test, *helpers])):
        return False
    if not any(checks_gradients(one.code) for one in [test, *helpers]):
        return False
    classes = list(suite.lineage(path, test.owner)) if test.owner else []
    # A framework's own test case usually seeds.
    if test.owner and suite.unread_bases(path, test.owner):
        return False
    around = [block for _, one in classes for block in [one, *one.methods] if not block.is_test]
    return not any(SEEDS.search(one.code) for one in [*helpers, *around])


def is_seeded_for_all(suite: Suite, path: str) -> bool:
    """By the module, a `conftest.py` above it, or a plug-in."""
    for block in suite.blocks(path):
        runs_first = not block.is_function or re.search(r"autouse|def set_?[uU]p", block.code)
        if runs_first and not block.is_import and not block.methods and SEEDS.search(block.text):
            return True
    folders = path.split("/")[:-1]
    above = ["/".join(folders[:end]) for end in range(len(folders) + 1)]
    shared = [posixpath.join(folder, name) for folder in above for name in ("conftest.py", "__init__.py")]
    return any(SEEDS.search(suite.text(one)) for one in shared) or any(
        "pytest-randomly" in suite.text(one) for one in SETTINGS
    )
