"""The interpreter agrees with Python itself on snippets of our own."""

from textwrap import dedent

import numpy as np
import pytest

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import Unsupported
from analyzers.syntax.outline import outline
from tests.support import evaluate_source

SNIPPETS = {
    "arithmetic": "result = 7 // -2, 7 % -2, 2 ** -1, 1 / 4, -3 ** 2, ~3, 6 ^ 3",
    "logic": "result = 1 < 2 <= 2 != 3, 0 or 5, 1 and [], not None",
    "unpacking": "a, (b, *c), d = 1, (2, 3, 4), 5\nresult = a, b, c, d, [*c, *'xy'], {**{1: 2}, 3: 4}",
    "arguments": """
        def f(a, b=2, *rest, key=4, **more):
            return a, b, rest, key, more
        result = f(1), f(1, 3, 5, key=0, z=9), f(*(1, 2), **{"key": 7}), f(b=1, a=0)
    """,
    "closures": """
        def counter():
            count = 0
            def step(by=1):
                nonlocal count
                count += by
                return count
            return step
        step = counter()
        result = step(), step(5), [f() for f in [lambda i=i: i * i for i in range(3)]]
    """,
    "loops": """
        def f():
            seen = []
            for i in range(9):
                if i % 2:
                    continue
                if i > 4:
                    break
                seen.append(i)
            else:
                seen.append("never")
            while len(seen) < 5:
                seen += [-1]
            else:
                seen.append("done")
            return seen
        result = f()
    """,
    "comprehensions": """
        result = (
            [(i, j) for i in range(3) for j in range(i) if i + j != 2],
            {k: v for k, v in zip("ab", (1, 2))},
            sum(x * x for x in range(4)),
            sorted({3, 1, 2}, reverse=True),
            [y for x in range(4) if (y := x * 2) > 2],
        )
    """,
    "inheritance": """
        class A:
            scale = 2
            def name(self): return "A"
            @classmethod
            def make(cls): return cls.scale
            @staticmethod
            def twice(x): return 2 * x
            @property
            def size(self): return self.scale + 1
        class B(A):
            def name(self): return "B" + super().name()
        class C(A):
            scale = 5
            def name(self): return "C" + super(C, self).name()
        class D(B, C):
            def __init__(self, x): self.x = x
            def __call__(self, y): return self.x + y
            def __mul__(self, other): return self.x * other
        d = D(3)
        result = d.name(), D.make(), d.twice(4), d.size, d(1), d * 2, isinstance(d, A), isinstance(A(), D)
    """,
    "exceptions": """
        def f(table, log):
            try:
                return table["x"]
            except (LookupError, TypeError):
                log.append("caught")
                return 1 / 2
            finally:
                log.append("finally")
        def g():
            log = []
            return f({}, log), log
        result = g()
    """,
    "generators and contexts": """
        from contextlib import contextmanager
        def pairs(n):
            for i in range(n):
                yield i, -i
            yield from [(9, 9)]
        @contextmanager
        def logged(log):
            log.append("in")
            yield 7
            log.append("out")
        def f():
            log = []
            with logged(log) as value:
                log.append(value)
            return log
        result = dict(pairs(2)), f()
    """,
    "match": """
        def f(value):
            match value:
                case "a" | "b": return 1
                case (x, 0): return x
                case int() if value > 3: return "big"
                case _: return None
        result = f("b"), f((5, 0)), f(4), f(2)
    """,
    "records": """
        import enum
        from collections import namedtuple
        from dataclasses import dataclass
        from typing import NamedTuple
        Pair = namedtuple("Pair", "left right")
        class Size(NamedTuple):
            rows: int
            columns: int = 3
        @dataclass
        class Config:
            slope: float
            bias: float = 0.5
        class Mode(enum.Enum):
            SUM = 1
            MEAN = 2
        fields = Pair(1, right=2).right, tuple(Size(2)), Config(2.0).bias
        result = fields, Mode(2) is Mode.MEAN, Mode.SUM.value
    """,
    "standard library": """
        import functools, itertools, math, operator
        result = (
            functools.reduce(operator.mul, (2, 3, 4), 1),
            functools.partial(max, 3)(1),
            list(itertools.product("ab", repeat=2)),
            [(key, list(group)) for key, group in itertools.groupby([1, 1, 2])],
            list(itertools.accumulate([1, 2, 3])),
            math.prod((2, 5)), math.sqrt(2 / math.pi),
            f"{1 + 1}x" "y", "{} {name}".format(1, name="n"), "%s-%d" % ("a", 2), "a,b".split(","),
        )
    """,
    "names rebound at module level": """
        x = 1
        y = x + 1
        x = 10
        def f():
            return x
        def doubled(function):
            return lambda: 2 * function()
        f = doubled(f)
        TABLE = {"a": 1}
        TABLE["b"] = 2
        for key in "cd":
            TABLE[key] = 0
        result = y, f(), TABLE
    """,
    "conditional definitions": """
        FAST = False
        if FAST:
            def f(): return "fast"
        else:
            def f(): return "slow"
        try:
            from not_a_real_package import g
        except ImportError:
            def g(): return "fallback"
        result = f(), g()
    """,
    "views": """
        import numpy as np
        def f():
            x = np.zeros((2, 3))
            row, column, copy = x[0], x.T[1], x[[0]]
            row += 1
            column *= 5
            copy += 100
            x.T.reshape(6)[0] = -1
            x.reshape(6)[5] = 7
            x[x == 1] -= 3
            first = x[0, 0]
            first += 50
            return x, row
        result = f()
    """,
}


def plain(value):
    if isinstance(value, Array):
        return value.data.tolist()
    if isinstance(value, np.ndarray):
        return value.tolist()
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


@pytest.mark.parametrize("name", SNIPPETS)
def test_agrees_with_python(name):
    namespace = {}
    exec(dedent(SNIPPETS[name]), namespace)
    assert plain(evaluate_source(SNIPPETS[name])) == plain(namespace["result"])


def test_follows_every_form_of_import():
    files = {
        "src/pkg/__init__.py": "from .maths import double as twice\nfrom .more import *",
        "src/pkg/maths.py": "def double(x): return 2 * x",
        "src/pkg/more.py": "THREE = 3",
        "src/pkg/sub/__init__.py": "",
        "src/pkg/sub/ops.py": """
            import pkg.maths
            import pkg.maths as aliased
            from pkg import twice, THREE
            from .. import maths
            from ..maths import double
            def local():
                from pkg.more import THREE as three
                return three
            doubles = pkg.maths.double(1), aliased.double(2), twice(3), maths.double(4), double(5)
            result = *doubles, THREE, local()
        """,
    }
    assert evaluate_source(files, path="src/pkg/sub/ops.py") == (2, 4, 6, 8, 10, 3, 3)


def test_only_what_is_reached_is_read():
    source = "def broken(:)\n    pass\nopen('x')\nboom = 1 / 0\nresult = 4"
    assert evaluate_source(source) == 4


def test_reads_syntax_newer_than_the_host():
    source = """
        type Real = float
        def first[T](items: list[T]) -> T:
            return items[0]
        result = f"{first(["a"])}"
    """
    assert evaluate_source(source) == "a"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import cupy\nresult = cupy.sin(1)", "`cupy.sin` is outside"),
        ("result = (1, 2)[5]", "IndexError"),
        ("def f():\n    if 0:\n        y = 1\n    return y\nresult = f()", "UnboundLocalError"),
        ("result = misspelt", "NameError"),
        ("from somewhere import *\nresult = maybe_there", "not known"),
        ("a = b\nb = a\nresult = a", "depends on itself"),
    ],
)
def test_says_what_stopped_it(source, reason):
    with pytest.raises(Unsupported, match=reason):
        evaluate_source(source)


def test_outline_finds_statements_and_their_names():
    text = dedent('''\
        """A docstring
        class NotOne:
        """
        from a import (b,
            c as d)  # def no():
        @decorated(
            1)
        def f(x):
            inner = 1

            return """
        def hidden(): pass"""
        if b:
            g, (h, i) = j = 1, (2, 3)
        else:
            class K:
                member = 2
        call(keyword=1)
    ''')
    assert [(unit.line, unit.end_line, sorted(unit.defines)) for unit in outline("m.py", text)] == [
        (1, 3, []),
        (4, 5, ["b", "d"]),
        (6, 12, ["f"]),
        (13, 17, ["K", "g", "h", "i", "j"]),
        (18, 18, []),
    ]


def test_a_long_body_is_lowered_when_it_is_needed_and_is_then_as_it_would_have_been():
    from analyzers.syntax import python, tree

    body = "".join(f"        total += {count}\n" for count in range(10))
    text = (
        f"class Long:\n    @wrap\n    def count(self, total=0):\n{body}        yield ('é',\n  total)  # last"
    )
    (late,), (early,) = python.lower("long.py", 7, text), python.lower_all("long.py", 7, text)
    method = late.value.body[0].value
    assert method.whole is not None
    assert method.is_generator
    assert [(type(one), one.span) for one in tree.walk(late)] == [
        (type(one), one.span) for one in tree.walk(early)
    ]
