"""How an `Op` is applied: `make_node` checks the inputs, and `impl` or `perform` computes the outputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from analyzers.dialects.classes import as_gradient, method, one_for_each, send
from analyzers.interpreter.arrays import Array, result_dtype, tensor_of
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Function,
    Instance,
    Module,
    Namespace,
    Opaque,
)
from analyzers.runtime.contract import Conventions
from analyzers.runtime.engine import apply_custom
from analyzers.vocabulary.lifting import known, to_axes, to_ints
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.pytensor import SCALAR, TENSOR
from analyzers.vocabulary.pytensor.variables import (
    DENSE,
    DISCONNECTED,
    FLOAT,
    SYMBOLIC,
    UNDEFINED,
    VariableType,
    as_variable,
    value_of,
)
from autograd_core import ops

OP, SCALAR_OP, REDUCTION = "pytensor.Op", "pytensor.ScalarOp", "pytensor.CAReduce"
#: The methods that may hold a rule, and a forward.
REVERSE, FORWARD_MODE = ("pullback", "L_op", "grad"), ("pushforward", "R_op")
FORWARDS = ("impl", "perform", "build_inner_graph")


class Node(Namespace):
    """An `Apply`. Its outputs are stand-ins for `perform`, but values for a rule that calls `make_node`."""

    def attribute(self, name: str) -> Any:
        op = self.values["op"]
        if name == "outputs" and isinstance(op, Instance):
            plain = Namespace(self.values)
            return differentiable(op, self.values["inputs"], lambda: perform(op, plain))
        return super().attribute(name)


def declared_types(op: Any, name: str) -> list[VariableType]:
    types = find_attribute(op, name)
    return [one for one in types if isinstance(one, VariableType)] if isinstance(types, list | tuple) else []


def make_node(op: Instance, inputs: list[Any]) -> Namespace:
    """The node that holds the inputs as the op takes them, and stand-ins for its outputs."""
    outputs: Any = [one.call([], {}) for one in declared_types(op, "otypes")]
    for x, expected in zip(inputs, declared_types(op, "itypes"), strict=False):
        if as_variable(x).ndim != len(expected.shape or ()):
            raise Raised("TypeError", "an input does not have the rank in `itypes`", deliberate=True)
    if method(op.of, "make_node") and not op.of.inherits(SCALAR_OP):
        try:
            node = known(send(op, "make_node", *inputs))
        except Unsupported as error:
            # It works out only types, which `perform` seldom needs.
            outputs = Opaque(str(error))
        else:
            if isinstance(node, Namespace):
                return Namespace(node.values)
    return Namespace({"op": op, "inputs": [as_variable(x) for x in inputs], "outputs": outputs})


def by_element(function: Any, inputs: list[Array]) -> list[Array]:
    """`impl` takes numbers, and may branch on them."""
    columns = [ops.ravel(x.tensor) for x in DENSE["broadcast_arrays"](*inputs)]
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    results = [
        call(
            function,
            *(Array(column[place], NUMPY, x.dtype) for column, x in zip(columns, inputs, strict=True)),
        )
        for place in range(columns[0].size)
    ]
    rows = [result if isinstance(result, tuple | list) else [result] for result in results]
    stacked = [ops.reshape(tensor_of(list(column)), shape) for column in zip(*rows, strict=True)]
    return [Array(one, SYMBOLIC, result_dtype(one.data.dtype.kind, inputs)) for one in stacked]


def start_reduction(
    op: Instance, scalar_op: Any, axis: Any = None, dtype: Any = None, *rest: Any, **named: Any
) -> None:
    axes = None if axis is None else to_ints(axis)
    op.attributes |= {"scalar_op": scalar_op, "axis": axes, "dtype": dtype, "acc_dtype": None}


def fold(op: Instance, x: Array) -> Array:
    for axis in sorted(to_axes(op.attributes["axis"], x.ndim), reverse=True):
        rows = [x.like(row) for row in ops.moveaxis(x.tensor, axis, 0)]
        x = reduce(partial(call, op.attributes["scalar_op"]), rows)
    return x.like(x.tensor)


def perform(op: Instance, node: Namespace) -> list[Array]:
    inputs, outputs = node.values["inputs"], node.values["outputs"]
    if method(op.of, "impl"):
        return by_element(find_attribute(op, "impl"), [as_variable(x) for x in inputs])
    if op.of.inherits(REDUCTION):
        return [fold(op, as_variable(inputs[0]))]
    if method(op.of, "build_inner_graph"):
        return list(map(as_variable, send(op, "build_inner_graph", *inputs)))
    written = method(op.of, "perform")
    if written is None:
        raise Unsupported(f"`{op.of.name}` has no `perform` written in Python")
    storage: list[list[Any]] = (
        [[None] for _ in known(outputs) or [None]] if isinstance(outputs, list) else [[None]]
    )
    values = [value_of(x) if isinstance(x, Array) else x for x in inputs]
    # Older versions also pass the op's properties.
    params = [send(op, "get_params", node) if method(op.of, "get_params") else op]
    send(op, "perform", node, values, storage, *params[: max(len(written.node.parameters) - 4, 0)])
    return [as_variable(cell[0]) for cell in storage]


def nearest(cls: Class, names: Sequence[str]) -> Function | None:
    """Of several spellings of one rule, the one that the class or its closest ancestor writes."""
    written = [function for name in names if (function := method(cls, name))]
    return min(written, key=lambda one: cls.lineage.index(one.owner or cls), default=None)


def run_rule(op: Instance, names: Sequence[str], inputs: list[Any], outputs: list[Array], given: Any) -> Any:
    """A rule's results. `NotImplementedError` is how it says that it does not cover these inputs."""
    rule = nearest(op.of, names)
    if rule is None:
        raise Unsupported(f"`{op.of.name}` has no gradient")
    name = next(name for name in names if method(op.of, name) is rule)
    arguments = (inputs, given) if name in ("grad", "R_op") else (inputs, outputs, given)
    try:
        return send(op, name, *arguments)
    except Raised as error:
        if error.deliberate and error.kind in ("NotImplementedError", "MethodNotDefined"):
            raise Unsupported(f"`{name}` is not implemented for these inputs", error.span) from None
        raise


def gradients(op: Instance, inputs: list[Any], outputs: list[Array], cotangents: Sequence[Any]) -> list[Any]:
    """For each input an array, None for a zero, or `UNDEFINED`."""
    upstream = [
        DENSE["zeros_like"](output, FLOAT) if g is None else output.like(g.tensor)
        for output, g in zip(outputs, cotangents, strict=True)
    ]
    results = one_for_each(run_rule(op, REVERSE, inputs, outputs, upstream), len(inputs))
    return [
        one if one is UNDEFINED else None if one is DISCONNECTED else as_gradient(one, NUMPY)
        for one in results
    ]


def differentiable(op: Instance, inputs: list[Any], compute: Callable[[], list[Array]]) -> list[Array]:
    """The outputs, which at higher order are differentiated by the op's own rule."""
    arrays = [x for x in inputs if isinstance(x, Array)]

    def pull(outputs: list[Array], cotangents: list[Array | None]) -> list[Any]:
        pairs = zip(inputs, gradients(op, inputs, outputs, cotangents), strict=True)
        found = [(x, gradient) for x, gradient in pairs if isinstance(x, Array)]
        if any(gradient is UNDEFINED and x.tensor.requires_grad for x, gradient in found):
            raise Unsupported(f"`{op.of.name}` does not offer every gradient")
        return [None if gradient is UNDEFINED else gradient for _, gradient in found]

    return list(apply_custom(arrays, compute, lambda outputs: partial(pull, outputs), conventions(op.of)))


def conventions(cls: Class) -> Conventions:
    return Conventions(broadcasts_results=cls.inherits(SCALAR_OP))


def apply(op: Instance, *inputs: Any, name: Any = None, return_list: bool = False) -> Any:
    node = make_node(op, list(inputs))
    if op.of.inherits(SCALAR_OP):
        node.values["inputs"] = list(DENSE["broadcast_arrays"](*node.values["inputs"]))
    outputs = differentiable(op, node.values["inputs"], lambda: perform(op, node))
    chosen = find_attribute(op, "default_output")
    if isinstance(chosen, int) and not return_list:
        return outputs[chosen]
    return outputs[0] if len(outputs) == 1 and not return_list else outputs


def properties(op: Instance) -> dict[str, Any]:
    names = find_attribute(op, "__props__")
    return {name: find_attribute(op, name) for name in (() if names is MISSING else names)}


OP_MODULES = "graph graph.op gof gof.op link.c.op tensor.symbolic compile.builders"
METHODS: dict[str, Any] = {
    "__call__": apply,
    "__init__": lambda op, *arguments, **options: None,
    "_props_dict": properties,
    "output_types": lambda op, types: [VariableType(FLOAT)],
    "__eq__": lambda op, other: (
        isinstance(other, Instance) and (op.of, properties(op)) == (other.of, properties(other))
    ),
}

LIBRARY = Library(
    {
        **{
            f"pytensor.{module}.{name}": Module(OP)
            for module in OP_MODULES.split()
            for name in ("Op", "COp", "ExternalCOp", "OpenMPOp", "TensorSymbolicOp", "OpFromGraph")
        },
        **{f"{SCALAR}.{arity}ScalarOp": Module(SCALAR_OP) for arity in ("", "Unary", "Binary")},
        **{
            f"{base}.{name}": Builtin(name, one, "instance")
            for base in (OP, SCALAR_OP, REDUCTION)
            for name, one in METHODS.items()
        },
        **{f"{TENSOR}.CAReduce{kind}": Module(REDUCTION) for kind in ("", "Dtype")},
        f"{REDUCTION}.__init__": Builtin("__init__", start_reduction, "instance"),
        "pytensor.graph.Apply": Builtin(
            "Apply", lambda op, inputs, outputs: Node({"op": op, "inputs": [*inputs], "outputs": [*outputs]})
        ),
        # A draw has no gradient, so its subclasses are not operators.
        "pytensor.tensor.random.op.RandomVariable": Module("pytensor.RandomVariable"),
        OP: Module(OP),
        f"{TENSOR}.Op": Module(OP),
    }
)
