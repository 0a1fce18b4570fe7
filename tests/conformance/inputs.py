"""The arrays that cases name, and the form of a framework's table of cases."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_POINTS = [0.0, 1.0, -1.0, 2.0, -0.5]
INPUTS = {
    name: np.array(value)
    for name, value in {
        # Ordinary points.
        "s": 0.7,
        "v": [0.8, -1.3, 2.1],
        "w": [1.4, 0.6, 2.7],
        "m": [[0.3, -1.7, 2.2], [-0.6, 1.2, -2.9]],
        "u": [[0.15, 0.62, 0.37], [0.83, 0.44, 0.71]],
        "row": [[0.9, -0.4, 1.6]],
        "t": np.sin(np.arange(12.0) * 1.7 + 1).reshape(2, 3, 2),
        "q": [[1.3, -0.4, 0.2], [0.7, 2.1, -0.9], [-0.3, 0.5, 1.8]],
        "spd": [[2.0, 0.3, -0.4], [0.3, 1.5, 0.2], [-0.4, 0.2, 1.1]],
        "z": [0.3 + 0.8j, -1.2 + 0.4j, 0.6 - 1.5j],
        "i": [2, 0, 1],
        "j": [-7, 5, 3],
        "k": [2, -3, 4],
        "b": [True, False, True],
        "c": [True, True, False],
        # Singular points: edges of domains, halves, every pair of a few points, ties, zeros, no elements.
        "edge": [0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.0, -2.5, 6.0],
        "far": [np.inf, -np.inf, np.nan, 800.0, -800.0],
        "left": np.repeat(_POINTS, len(_POINTS)),
        "right": np.tile(_POINTS, len(_POINTS)),
        "ties": [[1.0, 1.0, -2.0], [0.0, 3.0, 0.0]],
        "zero": [0.0, 0.0, 0.0],
        "flat": [[1.0, 2.0, 0.0], [2.0, 4.0, 0.0], [0.0, 0.0, 0.0]],
        "none": np.zeros((0, 3)),
    }.items()
}


@dataclass
class Table:
    #: The imports that stand above each case.
    header: str
    library: object
    #: The flavors whose methods and attributes need a case.
    flavors: list
    #: Makes the interpreter's array from a core tensor.
    array: Callable
    #: Both sides compute these, and agree.
    cases: list
    #: Both sides agree or both raise, unless gradvet refuses.
    awkward: list
    #: Rows that only other versions or packages have. A test checks that this version lacks them.
    absent: str = ""
    #: Rows that give no value of their own, such as a decorator, or whose meaning is that of another version.
    uncompared: str = ""
    #: Cases in which the framework's gradient is not the derivative of its own values. gradvet's must be.
    wrong_gradients: tuple = ()
    #: The framework's files from which the vocabulary tells its version.
    reads: tuple = ()
    #: Awkward cases that are known to differ. A comment beside each says why.
    differing: tuple = ()
    #: Looser where the framework rounds constants to float32.
    tolerance: float = 1e-9


def each(names, *forms):
    """Every form, with every one of the names in place of its `{}`."""
    return [form.replace("{}", name) for name in names.split() for form in forms]


def lines(text):
    """One case for each line, or for each part of it between ` ;; `. `\\n` in a case ends a statement."""
    parts = [part.strip() for line in text.strip().splitlines() for part in line.split(" ;; ")]
    return [part.replace("\\n", "\n") for part in parts]


def under(prefix, names):
    return " ".join(f"{prefix}.{name}" for name in names.split())


def as_method(call):
    """`x.f(y)` for `f(x, y)`."""
    name, _, arguments = call[:-1].partition("(")
    first, _, rest = arguments.partition(", ")
    return f"({first}).{name}({rest})"


def named_in(case):
    return {node.id for node in ast.walk(ast.parse(case)) if isinstance(node, ast.Name)} & INPUTS.keys()


def unary(names):
    return each(names, "{}(u)", "{}(m)", "{}(edge)")


def awkward_unary(names):
    return each(names, "{}(far)", "{}(j)", "{}(b)")


def binary(names):
    return each(names, "{}(u, w)", "{}(left, right)")


def awkward_binary(names):
    return each(
        names, "{}(j, k)", "{}(v, k)", "{}(b, c)", "{}(m, 2)", "{}(2.5, v)", "{}(far, far * 0)", "{}(m, edge)"
    )


def reductions(names, keep="keepdims"):
    return each(names, "{}(m)", "{}(t, 1)", f"{{}}(t, (0, -1), {keep}=True)", "{}(ties, 1)", "{}(zero)")


def awkward_reductions(names):
    return each(names, "{}(j)", "{}(b)", "{}(none, 0)", "{}(m, 2)", "{}(m, ())", "{}(far)")


#: Python's operators and indexing. Every flavor has them, whether or not it has a row for them.
OPERATORS = [
    *each(
        "+ - * / // % ** < <= > >= == !=", "u {} w", "left {} right", "2 {} w", "m {} 2", "j {} k", "v {} k"
    ),
    *each(
        "+ - * /", "b {} c", "v {} b", "1 {} b", "j {} 2", "j {} 2.5", "m {} edge", "y = m * 1\ny {}= w\ny"
    ),
    *each("& | ^", "b {} c", "j {} k", "v {} w"),
    *each("- ~", "{}edge", "{}j", "{}b"),
    *lines(r"""
        abs(edge) ;; m @ q ;; m @ v ;; v @ w ;; t @ m ;; m @ m ;; len(m) ;; [one for one in m]
        m[0] ;; v[1] ;; m[-1, 1:] ;; m[:, ::-1] ;; m[..., None] ;; m[None, 0] ;; v[5] ;; v[1:9] ;; m[0, 0, 0]
        v[i] ;; m[:, i] ;; v[b] ;; v[[0, 0, 2]] ;; v[2:1]
        y = m * 1\ny[0] = w\ny ;; y = m * 1\nview = y[0]\nview *= 2\ny ;; y = m * 1\nsame = y\ny += 1\nsame
    """),
]
