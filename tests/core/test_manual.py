import doctest
import re
from pathlib import Path

import autograd_core

MANUAL = Path(__file__).parents[2] / "docs" / "core.md"


def test_the_examples_run():
    results = doctest.testfile(str(MANUAL), module_relative=False, encoding="utf-8")
    assert results.attempted > 0
    assert results.failed == 0


def test_every_public_name_is_shown():
    assert set(autograd_core.__all__) <= set(re.findall(r"\w+", MANUAL.read_text(encoding="utf-8")))
