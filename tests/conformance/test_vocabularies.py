"""Nine vocabularies agree with their real frameworks, at singular points too. Run by `.ci/conformance`."""

import ast
from importlib import import_module

import pytest

from analyzers.interpreter.library import lookup
from analyzers.vocabulary.tensorflow import PROBABILITY
from tests.conformance.comparing import HOMES, Comparison, Real

NAMES = ("chainer", "keras", "mlx", "mxnet", "mygrad", "paddle", "pytensor", "tensorflow", "tinygrad")
TABLES = {name: import_module(f"tests.conformance.tables.{name}").TABLE for name in NAMES}


@pytest.fixture(scope="module")
def real(request):
    if not (HOMES / request.param).exists():
        pytest.skip(f"run `bash .ci/conformance {request.param}`")
    process = Real(request.param)
    yield process
    process.stop()


def against_each(test):
    """One test for each framework: collecting thousands of cases would slow every other run."""
    parameters = [pytest.param(name, TABLES[name], id=name) for name in NAMES]
    return pytest.mark.conformance(
        pytest.mark.parametrize(("real", "table"), parameters, indirect=["real"])(test)
    )


def outcomes(table, real, cases):
    """What became of each case that does not plainly agree."""
    found = {}
    for case in cases:
        comparison = Comparison(table, real, case)
        try:
            found[case] = comparison.outcome(), comparison.why
        except AssertionError as error:
            found[case] = "differs", str(error)
    return found


def fail_on(found, *bad):
    failed = [f"{case!r} {kind}: {why}" for case, (kind, why) in found.items() if kind in bad]
    if failed:
        pytest.fail("\n".join(failed), pytrace=False)


@against_each
def test_cases_agree(real, table):
    fail_on(outcomes(table, real, table.cases), "differs", "raises", "refused")


@against_each
def test_awkward_cases_agree_or_are_refused(real, table):
    found = outcomes(table, real, [case for case in table.awkward if case not in table.differing])
    fail_on(found, "differs")
    assert {"agrees", "raises"} <= {kind for kind, _ in found.values()}


@against_each
def test_the_framework_gives_gradients(real, table):
    """Without them, every case would fall back on differences and still pass."""
    assert Comparison(table, real, "v * w").theirs["gradients"]


@against_each
def test_the_framework_lacks_what_is_listed_as_absent(real, table):
    for name in table.absent.split():
        reply = Comparison(table, real, f"{'m' * name.startswith('.')}{name} is None").theirs
        assert reply.get("raises") in ("AttributeError", "NameError"), name


def spelled(table):
    """The library values, and the names of methods and attributes, that the table mentions."""
    modules = {}
    for statement in ast.parse(table.header).body:
        for alias in getattr(statement, "names", ()):
            origin = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
            modules[alias.asname or alias.name] = origin + alias.name
    listed = [f"{'m' * name.startswith('.')}{name}" for name in f"{table.absent} {table.uncompared}".split()]
    values, members = [], set()
    for node in ast.walk(ast.parse("\n".join([*table.cases, *listed]))):
        if isinstance(node, ast.Attribute | ast.Name):
            root, dot, rest = ast.unparse(node).partition(".")
            if root in modules and "(" not in rest:
                values.append(lookup(modules[root] + dot + rest))
            elif dot:
                members.add(node.attr)
    return values, members


def meaning(value):
    """One function may stand under several names."""
    return id(getattr(value, "function", value))


@pytest.mark.parametrize("name", NAMES)
def test_every_row_has_a_case(name):
    table = TABLES[name]
    values, members = spelled(table)
    known = set(map(meaning, values))
    own = {row: value for row, value in table.library.names.items() if not row.startswith(PROBABILITY)}
    rows = [row for row, value in own.items() if meaning(value) not in known]
    for flavor in table.flavors:
        rows += [
            f".{row}"
            for row in flavor.methods | flavor.attributes
            if row not in members and not row.startswith("__")
        ]
    assert not rows, " ".join(rows)
