"""Runs C++ of the tests' own, and reads reports."""

from textwrap import dedent

import numpy as np

from analyzers.dialects.functors import compiled
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import call
from analyzers.interpreter.project import Project
from analyzers.results import GRADIENT_RULES
from analyzers.vocabulary.cpp.numbers import SCALARS, over_elements
from analyzers.vocabulary.cpp.scopes import scope_of
from analyzers.vocabulary.cpp.sources import File, Framework
from autograd_core import Tensor
from tests.support import snapshot_of

PLAIN = Framework(names={}, namespaces=frozenset())


def file_of(sources):
    files = {"main.cc": sources} if isinstance(sources, str) else sources
    return File.of(Project(snapshot_of(files)), PLAIN, "main.cc")


def run_cpp(sources, *arguments):
    """The result of `f(arguments)`. Lists are given element by element."""
    function = scope_of(file_of(sources), ()).find("f")
    with np.errstate(all="ignore"), compiled():
        if not any(isinstance(each, list) for each in arguments):
            return call(function, *arguments)
        arrays = [Array(Tensor(np.array(each, float)), SCALARS) for each in arguments]
        return over_elements(lambda *values: [call(function, *values)], arrays)[0].data.tolist()


def verdicts(report):
    return {operator.name: operator.verdict for operator in report.operators}


def faults(report):
    return [finding for finding in report.findings if finding.rule in GRADIENT_RULES]


def rules(report):
    return {(finding.operator, finding.rule) for finding in faults(report)}


def line_of(text, part):
    """The number that a line has once `snapshot_of` has trimmed the text."""
    lines = dedent(text).lstrip("\n").split("\n")
    (number,) = [number for number, line in enumerate(lines, 1) if part in line]
    return number


def swapped(files, old, new):
    """The files with the one place that says `old` changed."""
    assert sum(text.count(old) for text in files.values()) == 1
    return {path: text.replace(old, new) for path, text in files.items()}
