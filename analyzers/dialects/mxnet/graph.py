"""MXNet's graph-building API. A node is computed as soon as it is made."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from analyzers.interpreter.arrays import Array, Flavor
from analyzers.interpreter.operations import SPECIAL
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Namespace, Object
from analyzers.runtime.contract import Breach
from analyzers.vocabulary.cpp.values import builtins
from autograd_core import Tensor, ops


def _no_arithmetic(*operands: Any) -> None:
    raise Unsupported("a `NodeEntry` has no arithmetic operators")


#: A `NodeEntry`: one output of a node.
ENTRIES = Flavor(
    "NodeEntry",
    methods=dict.fromkeys(["__neg__", *(name for pair in SPECIAL.values() for name in pair)], _no_arithmetic),
    mutable=False,
    rank=2,
)

_UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    "negative _npi_negative": ops.negative,
    "reciprocal": ops.reciprocal,
    "square": ops.square,
    "sqrt": ops.sqrt,
    "exp": ops.exp,
    "log": ops.log,
    "sin": ops.sin,
    "cos": ops.cos,
    "sinh": ops.sinh,
    "cosh": ops.cosh,
    "_copy identity _backward_copy": ops.identity,
    "ones_like": ops.ones_like,
    "zeros_like": ops.zeros_like,
}
_BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "elemwise_add _add _plus _grad_add": ops.add,
    "elemwise_sub _sub _minus": ops.subtract,
    "elemwise_mul _mul": ops.multiply,
    "elemwise_div _div": ops.divide,
    "_greater": lambda left, right: ops.astype(left > right, float),
    "_lesser": lambda left, right: ops.astype(left < right, float),
}
_WITH_SCALAR: dict[str, Callable[[Tensor, float], Tensor]] = {
    "_plus_scalar": ops.add,
    "_minus_scalar": ops.subtract,
    "_rminus_scalar": lambda x, scalar: scalar - x,
    "_mul_scalar": ops.multiply,
    "_div_scalar": ops.divide,
    "_rdiv_scalar": lambda x, scalar: scalar / x,
    "_power_scalar": ops.power,
}
#: The operators that gradient graphs are built from: how many inputs each has, whether it reads `scalar`, and
#: its meaning. Their own registrations are checked as operators in their own right.
BASIC: dict[str, tuple[int, bool, Callable[..., Tensor]]] = {
    name: (count, scalar, function)
    for table, count, scalar in ((_UNARY, 1, False), (_BINARY, 2, False), (_WITH_SCALAR, 1, True))
    for names, function in table.items()
    for name in names.split()
}


@dataclass(eq=False)
class Node(Object):
    inputs: list[Array]
    settings: dict[str, Any]
    outputs: list[Array]

    def attribute(self, name: str) -> Any:
        if name in ("num_inputs", "num_outputs"):
            return Builtin(name, lambda: len(self.inputs if name == "num_inputs" else self.outputs))
        if name == "inputs":
            return [entry(each) for each in self.inputs]
        return attributes_of(self.settings) if name == "attrs" else MISSING


def attributes_of(settings: dict[str, Any]) -> Namespace:
    return Namespace({"name": "", "dict": settings, "parsed": Namespace(settings)})


def entry(source: Any, index: int = 0, version: int = 0) -> Array:
    if isinstance(source, list) and 0 < len(source) <= 3:
        return entry(*source)
    array = source.outputs[index] if isinstance(source, Node) else source
    if not isinstance(array, Array):
        raise Unsupported(getattr(array, "why", "an input of a node is not a `NodeEntry`"))
    return array if array.flavor is ENTRIES else Array(array.tensor, ENTRIES, array.dtype)


#: Computes the outputs of a registered operator. The innermost is that of the gradient being built.
Apply = Callable[[str, list[Array], dict[str, Any]], list[Array]]
_appliers: list[Apply] = []


@contextmanager
def building(apply: Apply) -> Iterator[None]:
    _appliers.append(apply)
    try:
        yield
    finally:
        _appliers.pop()


def make_node(name: str, sources: list[Any] | None, written: dict[str, Any] | None) -> Node:
    if not isinstance(name, str) or not _appliers or not isinstance(sources, list):
        raise Unsupported("a node that is put together field by field is not understood")
    inputs = [entry(source) for source in sources]
    settings = {key: _parsed(value) for key, value in (written or {}).items()}
    if name not in BASIC:
        return Node(inputs, settings, _appliers[-1](name, inputs, settings))
    count, takes_scalar, function = BASIC[name]
    if len(inputs) != count:
        given = f"{len(inputs)} input{'s' * (len(inputs) != 1)}"
        raise Breach(f"builds a `{name}` node with {given}, but that operator takes {count}")
    scalars = [float(settings["scalar"])] if takes_scalar else []
    return Node(inputs, settings, [inputs[0].like(function(*(each.tensor for each in inputs), *scalars))])


def _parsed(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _gradient_entries(name: str, node: Node, inputs: list[Any], settings: Any) -> list[Array]:
    return [entry(output) for output in make_node(name, inputs, settings).outputs]


def _passing(saved: Callable[[Node], list[Array]]) -> Callable[[str], Builtin]:
    """The gradient function that hands the upstream gradient and these entries to one backward operator."""

    def build(name: str, node: Node, upstream: list[Array]) -> list[Array]:
        return _gradient_entries(name, node, [*upstream, *saved(node)], node.settings)

    return lambda name: Builtin(name, partial(build, name))


def _clones(node: Node, upstream: list[Array]) -> list[Array]:
    return upstream[:1] * len(node.inputs)


def _zeros(node: Node, upstream: Any) -> list[Array]:
    return [entry(each.like(ops.zeros_like(each.tensor))) for each in node.inputs]


NAMES = builtins(
    {
        "NodeEntry": entry,
        "MakeNode": lambda name, label, inputs=None, settings=None, forward=None: make_node(
            name, inputs, settings
        ),
        "MakeGradNode": _gradient_entries,
        "MakeNonlossGradNode": lambda name, node, upstream, saved, settings: _gradient_entries(
            name, node, [*upstream, *saved], settings
        ),
        "MakeZeroGradNodes": _zeros,
        "CheckGradAllZero": lambda upstream: False,
        "ElemwiseGradUseNone": _passing(lambda node: []),
        "ElemwiseGradUseIn": _passing(lambda node: node.inputs),
        "ElemwiseGradUseOut": _passing(lambda node: node.outputs),
        "ElemwiseGradUseInOut": _passing(lambda node: [*node.inputs, *node.outputs]),
        "CloneGradient": lambda name: Builtin(name, _clones),
    }
)


def _product(left: Any, right: Any) -> Array:
    for scalar, other in ((left, right), (right, left)):
        if isinstance(scalar, int | float):
            return entry(make_node("_mul_scalar", [other], {"scalar": scalar}))
    return _basic("elemwise_mul", left, right)


def _basic(name: str, *operands: Any) -> Array:
    return entry(make_node(name, list(operands), None))


def _generator(node: Node) -> Namespace:
    methods: dict[str, Callable[..., Array]] = {
        "mul": _product,
        "div": partial(_basic, "elemwise_div"),
        "square": partial(_basic, "square"),
    }
    return Namespace({name: Builtin(name, method) for name, method in methods.items()})


#: For a repository that uses `NodeOpGen` but does not hold it.
SPARE_GENERATOR = Builtin("NodeOpGen", _generator)


def emplace(items: Any, *parts: Any) -> Any:
    """`emplace_back` makes an entry from a node, an index and a version."""
    if not isinstance(items, list) or not isinstance(parts[0], Node):
        return NotImplemented
    items.append(entry(*parts))
    return None
