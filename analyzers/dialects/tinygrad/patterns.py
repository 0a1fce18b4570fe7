"""The rows of tinygrad's table of gradients as operators.

A row holds no forward: that comes from what its op means, or from a `gradvet: forward` comment.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from analyzers.dialects.classes import as_gradient, one_for_each
from analyzers.dialects.hints import declared_forward
from analyzers.dialects.inputs import Fixed, Floats, Input, Mask
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback, parameters_of
from analyzers.dialects.signatures.calls import CUBE, MATRIX, SQUARE, VECTOR, real
from analyzers.interpreter.arrays import DTYPES, Array
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Function, Opaque, Scope
from analyzers.runtime.contract import FORWARD_HINT, Conventions
from analyzers.syntax import tree
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.tinygrad import ARITHMETIC, MOVEMENTS, UOP, compute, form_of, reduce

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: Their results are not floats.
NO_GRADIENT = ("CMPLT", "CMPNE", "CMPEQ", "BITCAST")
BINARY = ("ADD", "SUB", "MUL", "DIV", "FDIV", "POW", "MAX")
REDUCED = [(VECTOR, (0,)), (MATRIX, (0,)), (CUBE, (0, 1)), (SQUARE, (1,)), (CUBE, (0, 2)), (MATRIX, (0, 1))]
#: For each op with an argument: inputs, and the argument as the method of that name takes it.
ARGUMENTS: dict[str, list[tuple[Floats, Any]]] = {
    "CAST": [(MATRIX, DTYPES["float32"])],
    "RESHAPE": [(MATRIX, (3, 2)), (CUBE, (24,))],
    "EXPAND": [(real(1, 3), (2, 3)), (real(2, 1, 1), (2, 3, 4)), (real(1, 1, 3), (3, 3, 3))],
    "PERMUTE": [(CUBE, (1, 2, 0)), (real(3, 3, 3), (2, 0, 1)), (MATRIX, (1, 0))],
    "PAD": [(MATRIX, ((1, 2), (0, 1))), (VECTOR, ((2, 0),))],
    "SHRINK": [(CUBE, ((0, 2), (1, 2), (1, 4))), (VECTOR, ((0, 3),))],
    "FLIP": [(MATRIX, (False, True)), (CUBE, (True, False, True))],
    "STRIDE": [(MATRIX, (1, -1))],
}


def op_names(pattern: tree.Call) -> list[str]:
    first = pattern.arguments[0] if pattern.arguments else None
    listed = first.items if isinstance(first, tree.Collection) else [first]
    return [one.name for one in listed if isinstance(one, tree.Attribute)]


def keyword(pattern: tree.Call, name: str) -> tree.Expr | None:
    return next((one.value for one in pattern.keywords if one.name == name), None)


def bound_name(pattern: tree.Expr) -> str:
    """The `x` of `UPat(name="x")` or `UPat.var("x")`."""
    if not isinstance(pattern, tree.Call):
        return ""
    is_variable = tree.dotted(pattern.function) == "UPat.var" and pattern.arguments
    name = pattern.arguments[0] if is_variable else keyword(pattern, "name")
    return name.value if isinstance(name, tree.Constant) and isinstance(name.value, str) else ""


def rows(project: Project, table: tree.Expr, scope: Scope) -> Iterator[Operator]:
    found = [
        (row, pattern, op)
        for row in tree.walk(table)
        if isinstance(row, tree.Collection) and len(row.items) == 2
        if isinstance(pattern := row.items[0], tree.Call) and tree.dotted(pattern.function) == "UPat"
        if not (isinstance(row.items[1], tree.Call) and "UPat" in (tree.dotted(row.items[1].function) or ""))
        for op in op_names(pattern)
    ]
    # While both exist, `REDUCE` is a loop in a kernel.
    reduction = "REDUCE_AXIS" if any(op == "REDUCE_AXIS" for _, _, op in found) else "REDUCE"
    for row, pattern, op in found:
        for case in ("ADD", "MAX", "MUL") if op == reduction else [""] * (op not in NO_GRADIENT):
            yield PatternOperator(project, row, pattern, scope, op, case)


class PatternOperator(Operator):
    dialect = "tinygrad"
    flavor = UOP
    conventions = Conventions(sums_broadcast=True)

    def __init__(
        self, project: Project, row: tree.Collection, pattern: tree.Call, scope: Scope, op: str, case: str
    ) -> None:
        super().__init__(project, f"{op}({case})" if case else op, row.span)
        self.row, self.pattern, self.scope = row, pattern, scope
        self.op = op
        #: For a reduction, the op that it folds with.
        self.case = case

    def prepare(self) -> None:
        self.declared = declared_forward(self.project, [self.span])
        if not (self.declared or self.case or self.op in ARITHMETIC or self.op in ARGUMENTS):
            raise Unsupported(f"the forward of `Ops.{self.op}` is not known; {FORWARD_HINT}", self.span)
        sources = keyword(self.pattern, "src")
        self.sources = sources.items if isinstance(sources, tree.Collection) else []
        narrowed = any(op_names(one) for one in self.sources if isinstance(one, tree.Call))
        if narrowed or any(one.name not in ("name", "src") for one in self.pattern.keywords):
            raise Unsupported("its pattern matches only some uses of the op", self.span)
        rule = known(evaluate(self.row.items[1], self.scope))
        if not isinstance(rule, Function):
            raise Unsupported("its rule is not a Python function", self.span)
        self.rules, self.public, self.higher_order = [rule], True, "composed"
        self.parameters = self.find_parameters()

    def find_parameters(self) -> list[Parameter]:
        if isinstance(self.declared, Function):
            self.forwards = [self.declared]
            return parameters_of(self.declared)
        if not (self.case or self.op in ARGUMENTS):
            self.elementwise = True
            if self.op == "WHERE":
                return [Parameter("mask", choices=[Mask()]), Parameter("x"), Parameter("y")]
            names = "xyz" if self.op == "MULACC" else "xy" if self.op in BINARY else "x"
            if self.op == "POW":
                self.examples = [{"x": Floats(domain="positive")}]
            return [Parameter(name) for name in names]
        calls = REDUCED if self.case else ARGUMENTS[self.op]
        if self.case and form_of("reduce") == "leading axes":
            calls = [(x, axes) for x, axes in calls if axes == tuple(range(len(axes)))]
        elif self.op == "EXPAND" and form_of("expand") == "new axes":
            calls = [(real(3), (2, 3)), (real(), (2, 3)), (real(3), (3, 3))]
        examples: list[dict[str, Input]] = [{"x": x, "arg": Fixed(arg)} for x, arg in calls]
        self.examples = examples
        return [
            Parameter(name, choices=[first], differentiable=name == "x")
            for name, first in examples[0].items()
        ]

    def forward(self, arguments: Arguments) -> Any:
        if self.declared:
            return invoke(self.declared, list(arguments.values()), {})
        if "arg" not in arguments:
            return compute(self.op, *(arguments[one.name] for one in self.parameters))
        x, arg = arguments["x"], arguments["arg"]
        if self.case:
            return reduce(x, self.case, arg, keepdims=form_of("reduce") == "kept axes")
        return x.cast(arg) if self.op == "CAST" else MOVEMENTS[self.op.lower()](x, arg)

    def stored(self, x: Array, arg: Any) -> Any:
        """The argument as this version keeps it on the node."""
        if self.case:
            return (self.case, len(arg) if form_of("reduce") == "leading axes" else arg)
        if self.op == "EXPAND":
            return arg[: len(arg) - x.ndim] if form_of("expand") == "new axes" else arg
        if self.op not in ("PAD", "SHRINK") or form_of("window") == "two ends":
            return arg
        sizes = [
            size + sum(pair) if self.op == "PAD" else pair[1] - pair[0]
            for size, pair in zip(x.shape, arg, strict=True)
        ]
        step = 1 if form_of("window") == "offset, size" else -1
        return tuple((pair[0], size)[::step] for pair, size in zip(arg, sizes, strict=True))

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        output = self.forward(arguments)
        inputs = {
            one.name: arguments[one.name]
            for one in self.parameters
            if isinstance(arguments.get(one.name), Array)
        }
        has_argument = "arg" in arguments and not self.declared
        arg = (
            self.stored(inputs["x"], arguments["arg"])
            if has_argument
            else Opaque("the op's `arg` is not known")
        )
        node = output.like(output.tensor)
        node.extra = {"op": self.op, "src": tuple(inputs.values()), "arg": arg, "marg": arg}
        bound = {
            bound_name(self.pattern): node,
            **dict(zip(map(bound_name, self.sources), inputs.values(), strict=False)),
        }

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            offered = {**bound, "ctx": cotangents[0]}
            taken = {
                one.name: offered[one.name] for one in parameters_of(self.rules[0]) if one.name in offered
            }
            # An argument may itself be held in up to two more sources, which get None.
            counts = range(len(inputs), len(inputs) + 1 + 2 * has_argument)
            results = one_for_each(invoke(self.rules[0], [], taken), *counts)
            return {name: as_gradient(result, UOP) for name, result in zip(inputs, results, strict=False)}

        return output, pull
