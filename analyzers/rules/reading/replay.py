"""Replays a test's arithmetic on the core, to find where it compares a gradient with a formula.

The host's parser reads the test. Names of the repository are called through the interpreter. Whatever is
not understood has the value None, and a statement that might change a known value ends the replay.
"""

from __future__ import annotations

import ast
import operator
import re
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from analyzers.rules.reading.curves import derivative
from analyzers.rules.reading.formulas import CONSTANTS, FUNCTIONS
from analyzers.rules.reading.replayed import LARGEST, Value, combine, cut, number
from analyzers.rules.reading.sources import Sources, dotted
from analyzers.runtime.engine import pull_back
from autograd_core import Tensor, ops

ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
BINARY = {"pow": ops.power, "power": ops.power, "mul": ops.multiply, "div": ops.divide}
OTHER_UNARY = {"ones_like": ops.ones_like, "zeros_like": ops.zeros_like, "neg": ops.negative, "sum": ops.sum}
#: These keep the numbers, and these also cut the graph.
KEEPS = {"double", "float", "cpu", "cuda", "to", "clone", "astype", "contiguous", "asarray", "array", "copy"}
CUTS = {"detach", "numpy", "asnumpy", "item", "data", "tolist", "tensor"}
MARKS = {"requires_grad_", "attach_grad", "retain_grad"}
DERIVES = {"grad", "egrad", "elementwise_grad"}
COMPARES = re.compile(
    r"(?i)(?!.*not)(?:assert|check)?_?(?:array_?|arrays|tensor_?)?(?:all_?|is|almost_?)?(?:close|equal)"
)
HARMLESS = re.compile(r"assert\w*|print|(?:manual_)?seed|update|gradcheck|gradgradcheck|check_grads")
#: How many elements a random array gets when its shape is not known, or is larger than `LARGEST`.
SIZE = 13
MOST_STEPS = 5000


Function = Callable[[list[Any]], Any]


@dataclass(eq=False)
class Local:
    """A function that the test defines."""

    node: ast.FunctionDef | ast.Lambda
    names: ChainMap[str, Any]


class Comparison(NamedTuple):
    call: ast.expr
    computed: Value
    expected: Value
    #: The loosest tolerance that the test writes.
    tolerance: float


class Lost(Exception):
    """From here on, nothing that is known can be trusted."""


@dataclass
class Replay:
    sources: Sources
    #: Added to every input, to tell a kink from a slope.
    shift: float = 0.0
    comparisons: list[Comparison] = field(default_factory=list)
    #: Calls of helpers that are handed functions, with their arguments.
    handovers: list[tuple[ast.Call, list[Any]]] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)
    #: The text of a shape that could not be worked out.
    unknown_shape: str = ""
    steps: int = 0

    def run(self, test: ast.FunctionDef, row: dict[str, ast.expr]) -> None:
        """`row` gives some of the test's parameters."""
        self.random = np.random.default_rng(0)
        try:
            given = {name: self.value(node, ChainMap()) for name, node in row.items()}
            marks = " ".join(map(ast.unparse, test.decorator_list))
            for name in (one.arg for one in test.args.args if one.arg not in re.findall(r"\w+", marks)):
                if fixture := self.sources.fixture(name):
                    given[name] = self.block(fixture.body, ChainMap())
            self.block(test.body, ChainMap(dict.fromkeys(one.arg for one in test.args.args) | given))
        except Lost:
            return

    def block(self, statements: list[ast.stmt], names: ChainMap[str, Any]) -> Any:
        for statement in statements:
            if isinstance(statement, ast.Return):
                return self.value(statement.value, names) if statement.value else None
            self.statement(statement, names)
        return None

    def statement(self, node: ast.stmt, names: ChainMap[str, Any]) -> None:
        if isinstance(node, ast.FunctionDef):
            names[node.name] = None if node.decorator_list else Local(node, names)
        elif isinstance(node, ast.Assign) and len(node.targets) == 1:
            self.assign(node.targets[0], self.value(node.value, names), node, names)
        elif isinstance(node, ast.Assert):
            self.asserted(node.test, names)
        elif isinstance(node, ast.Expr):
            self.effect(node.value, names)
        elif isinstance(node, ast.With) and not re.search("(?i)raises|no_grad", ast.unparse(node.items[0])):
            self.block(node.body, names)
        elif isinstance(node, ast.For) and not any(isinstance(one, Value) for one in names.values()):
            self.assign(node.target, None, node, names)
            self.block(node.body, names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.sources.note_import(node)
        else:
            self.forget(node, names)

    def forget(self, node: ast.AST, names: ChainMap[str, Any]) -> None:
        for name in (one for one in ast.walk(node) if isinstance(one, ast.Name | ast.Return)):
            if isinstance(name, ast.Return) or isinstance(names.get(name.id), Value):
                raise Lost
            if isinstance(name.ctx, ast.Store):
                names[name.id] = None

    def assign(self, target: ast.expr, value: Any, statement: ast.stmt, names: ChainMap[str, Any]) -> None:
        if isinstance(target, ast.Name):
            names[target.id] = value
            if isinstance(value, Value) and len(names.maps) == 1:
                value.statement = statement
        elif isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, list) and len(value) == len(target.elts)
            for place, item in enumerate(target.elts):
                self.assign(item, value[place] if fits else None, statement, names)
        elif isinstance(target, ast.Attribute) and isinstance(
            owner := self.value(target.value, names), Value
        ):
            if target.attr == "requires_grad":
                self.mark(owner)
            elif target.attr == "grad" and value is None:
                owner.gradient = None
            else:
                raise Lost
        else:
            self.forget(target, names)

    def effect(self, node: ast.expr, names: ChainMap[str, Any]) -> None:
        name = dotted(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Call) and name in ("assertTrue", "ok_") and node.args:
            self.asserted(node.args[0], names)
        elif COMPARES.fullmatch(name):
            self.asserted(node, names)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and name == "backward":
            self.backward(self.value(node.func.value, names), node, names)
        elif name in MARKS:
            self.value(node, names)
        elif isinstance(node, ast.Call) and not HARMLESS.fullmatch(name):
            given = [self.value(one, names) for one in [*node.args, *(one.value for one in node.keywords)]]
            if sum(isinstance(one, Local) for one in given) or any(map(callable, given)):
                self.handovers.append((node, given))
            else:
                self.forget(node, names)

    def asserted(self, node: ast.expr, names: ChainMap[str, Any]) -> None:
        sides: list[ast.expr] = []
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
            sides = [node.left, node.comparators[0]]
        elif isinstance(node, ast.Call) and COMPARES.fullmatch(dotted(node.func).rpartition(".")[2]):
            sides = node.args[:2]
        values = [number(self.value(side, names)) for side in sides]
        if len(values) == 2 and values[0] and values[1] and (values[0].order > 0) != (values[1].order > 0):
            computed, expected = sorted(filter(None, values), key=lambda one: -one.order)
            # A gradient of another shape was summed over the unknown one.
            if not self.unknown_shape or computed.tensor.shape == (SIZE,):
                self.comparisons.append(Comparison(node, computed, expected, self.tolerance(node, names)))

    def tolerance(self, node: ast.expr, names: ChainMap[str, Any]) -> float:
        loosest = 0.0
        for call in (one for one in ast.walk(node) if isinstance(one, ast.Call)):
            if re.search("(?i)close|equal|approx", dotted(call.func)):
                written = [
                    one.value for one in call.keywords if one.arg in ("rtol", "atol", "rel", "abs", "delta")
                ]
                given = [self.value(one, names) for one in [*written, *call.args[2:]]]
                loosest = max([loosest, *(one if isinstance(one, float) else 0.2 for one in given)])
        return loosest

    def mark(self, value: Value) -> Value:
        value.tensor = Tensor(np.asarray(value.tensor.data + self.shift), requires_grad=True)
        self.inputs.append(value)
        return value

    def pulled(self, output: Any, upstream: Any, inputs: list[Value]) -> list[Value | None]:
        output, upstream = (
            one[0] if isinstance(one, list) and len(one) == 1 else one for one in (output, upstream)
        )
        if not isinstance(output, Value) or not (upstream := number(upstream)):
            raise Lost
        if upstream.tensor.shape not in ((), output.tensor.shape):
            raise Lost
        cotangent = Tensor(np.broadcast_to(upstream.tensor.data, output.tensor.shape).copy())
        slopes = pull_back([(output.tensor, cotangent)], [one.tensor for one in inputs], create_graph=True)
        return [None if slope is None else Value(slope, output.order + 1) for slope in slopes]

    def backward(self, output: Any, call: ast.Call, names: ChainMap[str, Any]) -> None:
        given = [*call.args[:1], *(one.value for one in call.keywords if one.arg in ("gradient", "out_grad"))]
        slopes = self.pulled(output, self.value(given[0], names) if given else 1.0, self.inputs)
        for leaf, slope in zip(self.inputs, slopes, strict=True):
            if slope and leaf.gradient:
                raise Lost  # Some frameworks add to a gradient, and others replace it.
            leaf.gradient = slope or leaf.gradient

    def value(self, node: ast.expr, names: ChainMap[str, Any]) -> Any:
        self.steps += 1
        if self.steps > MOST_STEPS or len(names.maps) > 12:
            raise Lost
        if isinstance(node, ast.Constant):
            constant = node.value
            return float(constant) if isinstance(constant, int | float) and abs(constant) < 1e300 else None
        if isinstance(node, ast.Name) and node.id in names:
            return names[node.id]
        if isinstance(node, ast.Lambda):
            return Local(node, names)
        if isinstance(node, ast.Tuple | ast.List):
            return [self.value(item, names) for item in node.elts]
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return combine(ops.negative, self.value(node.operand, names))
        if isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC:
            return combine(
                ARITHMETIC[type(node.op)], self.value(node.left, names), self.value(node.right, names)
            )
        if isinstance(node, ast.Subscript):
            items, place = self.value(node.value, names), self.value(node.slice, names)
            return items[int(place)] if isinstance(items, list) and place in range(len(items)) else None
        if isinstance(node, ast.Call):
            return self.call(node, names)
        if isinstance(node, ast.Attribute) and dotted(node).partition(".")[0] in (*names, ""):
            owner = self.value(node.value, names)
            if not isinstance(owner, Value):
                return None
            if node.attr == "grad" and not owner.has_escaped:
                return owner.gradient
            return cut(owner) if node.attr == "data" else None
        return self.named(dotted(node))

    def named(self, name: str) -> Any:
        """A name that the test does not bind."""
        root, last = name.partition(".")[0], name.rpartition(".")[2]
        if self.sources.is_library(root):
            curve = FUNCTIONS.get(last) or OTHER_UNARY.get(last)
            if last in CONSTANTS or curve or last in BINARY:
                arity, function = (1, curve) if curve else (2, BINARY.get(last))
                return CONSTANTS.get(last) or (
                    lambda given: combine(function, *given) if len(given) == arity else None
                )
        called = self.sources.function(name) if name else None
        return partial(self.interpreted, called) if called else None

    def interpreted(self, function: Callable[[list[Any]], Tensor | None], given: list[Any]) -> Value | None:
        values = [one for one in given if isinstance(one, Value)]
        if not values or not all(isinstance(one, Value | float) for one in given):
            return None
        result = function([one.tensor if isinstance(one, Value) else one for one in given])
        return None if result is None else Value(result, max(one.order for one in values))

    def apply(self, function: Any, given: list[Any]) -> Any:
        if not isinstance(function, Local):
            return function(given) if callable(function) else None
        node = function.node
        if len(node.args.args) != len(given):
            return None
        names = function.names.new_child(dict(zip((one.arg for one in node.args.args), given, strict=True)))
        return self.value(node.body, names) if isinstance(node, ast.Lambda) else self.block(node.body, names)

    def derived(self, function: Any) -> Function:
        """As `grad(function)` in JAX or HIPS autograd."""

        def at(given: list[Any]) -> Value | None:
            orders = []

            def curve(x: Tensor) -> Tensor:
                result = self.apply(function, [Value(x), *given[1:]])
                if not isinstance(result, Value):
                    raise Lost
                orders.append(result.order)
                return result.tensor

            if not given or not (point := number(given[0])):
                return None
            tensor = (
                point.tensor
                if point.tensor.requires_grad
                else Tensor(np.asarray(point.tensor.data + self.shift))
            )
            if not point.tensor.requires_grad:
                self.inputs.append(Value(tensor))
            return Value(derivative(curve, 1)(tensor), orders[0] + 1)

        return at

    def call(self, node: ast.Call, names: ChainMap[str, Any]) -> Any:
        name = dotted(node.func)
        root, last = name.partition(".")[0], name.rpartition(".")[2]
        given = [self.value(one, names) for one in node.args]
        options = {one.arg: one.value for one in node.keywords}
        if isinstance(node.func, ast.Attribute) and (root in names or not root):
            return self.method(self.value(node.func.value, names), last, given, bool(options))
        if root not in names and (root in ("float", "pytest", "approx") or self.sources.is_library(root)):
            if last == "grad" and (
                options.keys() & {"outputs", "heads"} or isinstance((given or [0])[0], Value | list)
            ):
                return self.gradients(given, options, names)
            if last in DERIVES | {"vmap", "jit"}:
                is_plain = len(given) == 1 and not options and given[0] is not None
                return (self.derived(given[0]) if last in DERIVES else given[0]) if is_plain else None
            made = self.made(node, given)
            if made is not None:
                is_leaf = "requires_grad" in options and ast.unparse(options["requires_grad"]) == "True"
                is_integer = "dtype" in options and re.search(
                    "int|long|bool|complex", ast.unparse(options["dtype"])
                )
                return None if is_integer else self.mark(made) if is_leaf else made
        result = None if options else self.apply(self.value(node.func, names), given)
        if result is None and ("optim" in name or not self.sources.is_library(root)):
            for one in (item for each in given for item in (each if isinstance(each, list) else [each])):
                if isinstance(one, Value):
                    one.has_escaped = True
        return result

    def shape(self, given: list[Any], node: ast.Call) -> tuple[int, ...] | None:
        if len(given) == 1 and isinstance(given[0], Value):
            return given[0].tensor.shape
        sizes = given[0] if len(given) == 1 and isinstance(given[0], list) else given
        if (
            given
            and all(isinstance(size, float) and size >= 1 for size in sizes)
            and np.prod(sizes) <= LARGEST
        ):
            return tuple(map(int, sizes))
        # Two unknown shapes might broadcast, so only one is taken.
        written = ", ".join(map(ast.unparse, node.args[-1:] if "jax" in dotted(node.func) else node.args))
        self.unknown_shape = self.unknown_shape or written
        return (SIZE,) if written and written == self.unknown_shape else None

    def made(self, node: ast.Call, given: list[Any]) -> Value | None:
        """An array that the test makes."""
        name = dotted(node.func)
        last = name.rpartition(".")[2]
        is_jax = name.endswith("jax.random.normal")
        if is_jax or last in ("randn", "standard_normal", "randn_like", "rand", "rand_like"):
            shape = self.shape(given[1:2] if is_jax else given, node)
            draw = self.random.random if last in ("rand", "rand_like") else self.random.standard_normal
            return None if shape is None else Value(Tensor(np.asarray(draw(shape))))
        if last == "linspace" and len(given) == 3 and all(isinstance(one, float) for one in given):
            return (
                Value(Tensor(np.linspace(given[0], given[1], int(given[2]))))
                if 0 < given[2] <= 1000
                else None
            )
        if last in (*KEEPS, *CUTS, "approx", "float64", "float32") and given and (value := number(given[0])):
            return cut(value) if last in CUTS else Value(value.tensor, value.order, value.statement)
        return None

    def method(self, owner: Any, name: str, given: list[Any], has_options: bool) -> Any:
        if not isinstance(owner, Value):
            return None
        if name in MARKS:
            return owner if name == "retain_grad" else self.mark(owner)
        if name in KEEPS | CUTS:
            return cut(owner) if name in CUTS else Value(owner.tensor, owner.order, owner.statement)
        if name.endswith("_") or "hook" in name:
            raise Lost
        function = (
            BINARY.get(name)
            if len(given) == 1
            else None
            if given
            else FUNCTIONS.get(name) or OTHER_UNARY.get(name)
        )
        return combine(function, owner, *given) if function and not has_options else None

    def gradients(
        self, given: list[Any], options: dict[str | None, ast.expr], names: ChainMap[str, Any]
    ) -> Any:
        """As `torch.autograd.grad(outputs, inputs, grad_outputs)`."""
        for spellings in (("outputs", "heads"), ("inputs", "variables"), ("grad_outputs", "head_grads"))[
            len(given) :
        ]:
            written = [options[one] for one in spellings if one in options]
            given = [*given, self.value(written[0], names) if written else 1.0]
        inputs = given[1] if isinstance(given[1], list) else [given[1]]
        return (
            self.pulled(given[0], given[2], inputs) if all(isinstance(one, Value) for one in inputs) else None
        )
