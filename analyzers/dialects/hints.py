"""What authors declare about an operator in comments. docs/hints.md describes the syntax."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Several
from analyzers.directives import Comment, directives_at
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Namespace, Opaque
from analyzers.runtime.contract import FORWARD_HINT as FORWARD_HINT
from analyzers.syntax import tree
from analyzers.syntax.python import ParseError, lower
from analyzers.syntax.tree import Span

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

FLOAT_DOMAINS = """
    real positive negative unit signed_unit small above_one simplex binary signs unit_norm sorted symmetric
    positive_definite invertible positive_spectrum lower_triangular upper_triangular orthogonal
    channel_simplex palindromic tiny diagonal one_hot equal_halves equal_pairs
"""
ARRAYS: dict[str, Floats | Integers | Mask] = {
    **{name: Floats(domain=name.replace("_", " ")) for name in FLOAT_DOMAINS.split()},
    "complex": Floats(complex=True),
    "index": Integers(),
    "permutation": Integers(distinct=True),
    "mask": Mask(),
}
LONGEST = 2000
MOST_ELEMENTS = 70_000
FLOAT_DTYPES = ("float16", "bfloat16", "float32", "float64")
#: Gives the value of an expression that is neither a literal nor an array, or MISSING.
ValueOf = Callable[[ast.expr], Any]


def comments_on(project: Project, spans: Iterable[Span], verb: str) -> list[tuple[Span, Comment]]:
    found = [
        (Span.of_lines(span.path, comment.line, comment.line), comment)
        for span in spans
        for comment in directives_at(project.text(span.path), span.line, span.end_line)
        if comment.verb == verb
    ]
    return list(dict.fromkeys(found))


def declared_forward(project: Project, spans: Iterable[Span]) -> Any:
    """The callable that a `gradvet: forward` comment on these statements gives, or None."""
    for span, comment in comments_on(project, spans, "forward"):
        return interpreted(project, span, comment.rest, "forward")
    return None


def interpreted(project: Project, span: Span, text: str, verb: str) -> Any:
    """The value of an expression in a comment, in the scope of its file."""
    try:
        statements = lower(span.path, span.line, text[:LONGEST])
    except ParseError:
        statements = []
    if len(statements) != 1 or not isinstance(statements[0], tree.Evaluate):
        raise Unsupported(f"the `gradvet: {verb}` comment must hold one Python expression", span)
    return evaluate(statements[0].value, project.module(span.path))


def value_in(project: Project, span: Span, node: ast.expr) -> Any:
    """MISSING unless it is a function, an `object(...)`, or starts from a name that the file defines."""
    if not span.path.endswith(".py"):
        return MISSING
    root = node
    while isinstance(root, ast.Call | ast.Attribute):
        root = root.func if isinstance(root, ast.Call) else root.value
    name, module = root.id if isinstance(root, ast.Name) else "", project.module(span.path)
    if name == "object" and isinstance(node, ast.Call) and node.func is root and not node.args:
        parts = {one.arg or "": value_in(project, span, one.value) for one in node.keywords}
        given = zip(parts.items(), node.keywords, strict=True)
        return Namespace({key: literal(one.value) if part is MISSING else part for (key, part), one in given})
    if not (isinstance(root, ast.Lambda) or name in module.defining):
        return MISSING
    try:
        with module.on_import():
            value = interpreted(project, span, ast.unparse(node), "inputs")
    except Raised as error:
        raise ValueError(f"`{ast.unparse(node)[:40]}` raises {error.message}") from None
    if isinstance(value, Opaque):
        raise ValueError(value.why)
    return value


def declared_inputs(project: Project, spans: Iterable[Span]) -> dict[str, list[Input]]:
    inputs: dict[str, list[Input]] = {}
    for span, comment in comments_on(project, spans, "inputs"):
        try:
            inputs.update(parse_inputs(comment.rest, partial(value_in, project, span)))
        except ValueError as error:
            raise Unsupported(f"the `gradvet: inputs` comment is not understood: {error}", span) from None
    return inputs


def parse_inputs(text: str, value_of: ValueOf = lambda node: MISSING) -> dict[str, list[Input]]:
    """The choices for each name in `x=positive(3, 4), dim=0|1`. Raises ValueError."""
    usage = "write it as `x=real(3, 4), dim=0|1`"
    if len(text) > LONGEST:
        raise ValueError(f"it is longer than {LONGEST} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(f"inputs({text}\n)", mode="eval").body
        if (
            not isinstance(call, ast.Call)
            or not isinstance(call.func, ast.Name)
            or call.args
            or not call.keywords
        ):
            raise ValueError(usage)
        return {keyword.arg or "**": alternatives(keyword.value, value_of) for keyword in call.keywords}
    except (SyntaxError, RecursionError, MemoryError, TypeError, OverflowError):
        raise ValueError(usage) from None


def alternatives(node: ast.expr, value_of: ValueOf) -> list[Input]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return alternatives(node.left, value_of) + alternatives(node.right, value_of)
    return [one_input(node, value_of)]


def literal(node: ast.expr) -> Any:
    try:
        value = ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"`{ast.unparse(node)[:40]}` is neither a literal nor a kind of array") from None
    if any(isinstance(part, ast.Constant) and isinstance(part.value, bytes) for part in ast.walk(node)):
        raise ValueError("bytes are not an input")
    return value


def one_input(node: ast.expr, value_of: ValueOf) -> Input:
    if isinstance(node, ast.Tuple | ast.List) and any(
        isinstance(one, ast.Call | ast.Name) for one in node.elts
    ):
        return Several(tuple(one_input(one, value_of) for one in node.elts))
    if isinstance(node, ast.Dict) and any(isinstance(one, ast.Call | ast.Name) for one in node.values):
        keys = [literal(key) if key else None for key in node.keys]
        if not all(isinstance(key, str) for key in keys):
            raise ValueError("the keys of a dictionary of arrays must be strings")
        return Several(tuple(one_input(one, value_of) for one in node.values), tuple(map(str, keys)))
    kind = node.func if isinstance(node, ast.Call) else node
    if not (isinstance(kind, ast.Name) and kind.id in ARRAYS) and (value := value_of(node)) is not MISSING:
        return Fixed(value)
    if not isinstance(kind, ast.Name):
        return Fixed(literal(node))
    if kind.id not in ARRAYS:
        raise ValueError(f"`{kind.id}` is not one of {', '.join(ARRAYS)}")
    array = ARRAYS[kind.id]
    if not isinstance(node, ast.Call):
        return array
    shape = tuple(literal(size) for size in node.args)
    elements = 1
    for size in shape:
        if (
            type(size) is not int
            or size < 1
            or (elements := elements * size) > MOST_ELEMENTS
            or len(shape) > 8
        ):
            raise ValueError(
                f"sizes must be positive integers, with at most {MOST_ELEMENTS:,} elements in all"
            )
    bounds = {keyword.arg: literal(keyword.value) for keyword in node.keywords if keyword.arg != "dtype"}
    for dtype in (keyword.value for keyword in node.keywords if keyword.arg == "dtype"):
        name = ast.unparse(dtype).strip("'").rpartition(".")[2]
        if not isinstance(array, Floats) or array.complex or name not in FLOAT_DTYPES:
            raise ValueError(f"`dtype=` is for real arrays, and is one of {', '.join(FLOAT_DTYPES)}")
        array = replace(array, dtype=name)
    if not bounds:
        return replace(array, shape=shape)
    low, high = bounds.get("low", 0), bounds.get("high")
    numbers = isinstance(low, int | float) and isinstance(high, int | float) and -1e9 < low < high < 1e9
    if isinstance(array, Mask) or bounds.keys() - {"low", "high"} or not numbers:
        raise ValueError("an array takes only `dtype=`, `low=` and a greater `high=`")
    if isinstance(array, Integers):
        return replace(array, shape=shape, low=int(low), high=max(int(high or 0), int(low) + 1))
    return replace(array, shape=shape, domain=(float(low), float(high or 0)))
