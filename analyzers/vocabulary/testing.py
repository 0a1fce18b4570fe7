"""pytest, unittest and their companions, as far as they start a test, mark one or compare values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from analyzers.interpreter.containers import iterate
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Builtin, Function, Object
from analyzers.vocabulary.assertions import Approximately, alike, rounded
from analyzers.vocabulary.wrappers import IDLE, SILENT, passes_through

ASSERTIONS = """
    NotEqual True False Is IsNot IsNone IsNotNone In NotIn IsInstance Less LessEqual Greater GreaterEqual
    DictEqual CountEqual Len
"""
EQUALITIES = """
    Equal ListEqual TupleEqual SequenceEqual AllClose Close Allclose AllEqual ArraysEqual ArraysAllClose
"""
CASES = """
    unittest.TestCase absl.testing.absltest.TestCase absl.testing.parameterized.TestCase chex.TestCase
    tensorflow.test.TestCase
"""


@dataclass(eq=False)
class Mark(Object):
    """As a decorator it changes nothing."""

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        return arguments[0] if len(arguments) == 1 and isinstance(arguments[0], Function) else self


class Expecting(Mark):
    """The test is meant to fail, so it promises nothing."""


@dataclass(eq=False)
class Parametrized(Mark):
    #: Each row is a dictionary, or else the values of `names`, by default of the test's first parameters.
    table: list[Any]
    names: list[str] | None = None

    def rows(self, parameters: list[str]) -> list[dict[str, Any]]:
        names = self.names or parameters
        return [
            row if isinstance(row, dict) else dict(zip(names, iterate(row), strict=False))
            for row in self.table
        ]


@dataclass(eq=False)
class Param(Object):
    values: tuple[Any, ...]


@dataclass(eq=False)
class Fixture(Object):
    function: Function
    params: list[Any] = field(default_factory=list)


def parametrize(argnames: Any, argvalues: Any, *rest: Any, **options: Any) -> Parametrized:
    names = argnames.replace(",", " ").split() if isinstance(argnames, str) else list(iterate(argnames))
    is_single = len(names) == 1 and isinstance(argnames, str)
    rows = [
        row.values if isinstance(row, Param) else (row,) if is_single else row for row in iterate(argvalues)
    ]
    return Parametrized(rows, names)


def listed(skip: int = 0) -> Callable[..., Parametrized]:
    """Rows that are given one by one or as one list; the first `skip` values of each only name it."""

    def parameters(*rows: Any) -> Parametrized:
        given = list(iterate(rows[0])) if len(rows) == 1 and not isinstance(rows[0], tuple | dict) else rows
        table = [row if isinstance(row, tuple | list | dict) else (row,) for row in given]
        return Parametrized([row if isinstance(row, dict) else row[skip:] for row in table])

    return parameters


def product(**lists: Any) -> Parametrized:
    columns = {name: list(iterate(values)) for name, values in lists.items()}
    count = max(map(len, columns.values()), default=0)
    return Parametrized([{name: one[at % len(one)] for name, one in columns.items()} for at in range(count)])


def fixture(function: Any = None, *, params: Any = (), **options: Any) -> Any:
    if isinstance(function, Function):
        rows = iterate(params or ())
        return Fixture(function, [row.values[0] if isinstance(row, Param) else row for row in rows])
    return Builtin("pytest.fixture", lambda function: fixture(function, params=params))


def skip(*arguments: Any, **options: Any) -> None:
    raise Raised("Skipped", "", deliberate=True)


def raises(*arguments: Any, **options: Any) -> None:
    raise Unsupported("a call that is meant to raise shows nothing")


LIBRARY = Library()
LIBRARY.define(
    "",
    {
        "pytest.mark.parametrize": parametrize,
        "pytest.approx": Approximately,
        "pytest.param": lambda *values, **options: Param(values),
        "pytest.fixture": fixture,
        "pytest.skip": skip,
        "pytest.xfail": skip,
        "pytest.raises": raises,
        "pytest.warns": lambda *arguments, **options: IDLE,
        "absl.testing.parameterized.parameters": listed(),
        "absl.testing.parameterized.named_parameters": listed(skip=1),
        "absl.testing.parameterized.product": product,
        "parameterized.parameterized.expand": listed(),
        **dict.fromkeys(("unittest.skip", "unittest.skipIf", "unittest.skipUnless"), passes_through),
    },
)
LIBRARY.names |= {"pytest.mark.xfail": Expecting(), "unittest.expectedFailure": Expecting()}
LIBRARY.define(
    "numpy.testing", dict.fromkeys(("assert_allclose", "assert_array_equal", "assert_equal"), alike)
)
LIBRARY.define("numpy.testing", dict.fromkeys(("assert_almost_equal", "assert_array_almost_equal"), rounded))
LIBRARY.define("torch.testing", dict.fromkeys(("assert_allclose", "assert_close"), alike))
LIBRARY.define("chex", dict.fromkeys(("assert_trees_all_close", "assert_trees_all_equal"), alike))
LIBRARY.define("mxnet.test_utils", dict.fromkeys(("assert_allclose", "assert_almost_equal"), alike))
for case in CASES.split():
    LIBRARY.names |= {f"{case}.assert{name}": SILENT for name in ASSERTIONS.split()}
    LIBRARY.define(case, {f"assert{name}": alike for name in EQUALITIES.split()})
    LIBRARY.define(case, {"assertAlmostEqual": rounded})
    LIBRARY.names |= {f"{case}.setUp": SILENT, f"{case}.setUpClass": SILENT}
    LIBRARY.define(case, {"subTest": lambda *arguments, **options: IDLE, "skipTest": skip})
    LIBRARY.define(case, dict.fromkeys(("assertRaises", "assertRaisesRegex"), raises))
