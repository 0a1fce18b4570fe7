"""Chainer's engine: how a `FunctionNode`, or an old-style `Function`, is applied and differentiated."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from analyzers.dialects.classes import as_gradient, method, one_for_each, send
from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.containers import get_item, iterate
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Stop, Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Class, Instance, Module, Namespace, Object
from analyzers.runtime.contract import Conventions
from analyzers.runtime.engine import FlatPullback, apply_custom, is_inexact
from analyzers.vocabulary.borrowing import recast
from analyzers.vocabulary.chainer import VARIABLE, as_ndarray, as_variable
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.numpy import NUMPY, to_dtype

NODE, FUNCTION = "chainer.FunctionNode", "chainer.Function"
CONVENTIONS = Conventions()


class Reached(Stop):
    """Ends a run at the node that is `awaited`, just before that is applied."""

    def __init__(self, node: Instance, inputs: list[Array]) -> None:
        super().__init__("the awaited node is reached")
        self.node = node
        self.inputs = inputs


_awaited: list[Class] = []


@contextmanager
def awaiting(cls: Class) -> Iterator[None]:
    _awaited.append(cls)
    try:
        yield
    finally:
        _awaited.pop()


@dataclass(eq=False)
class AnyWidth(Object):
    """A dtype in a type check. Everything is computed in float64, so only its kind is compared."""

    dtype: DType

    def attribute(self, name: str) -> Any:
        return {"kind": self.dtype.kind, "char": self.dtype.kind, "type": self}.get(name, MISSING)

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        kind = other.dtype.kind if isinstance(other, AnyWidth) else to_dtype(other).kind
        return {"==": kind == self.dtype.kind, "!=": kind != self.dtype.kind}.get(operator, NotImplemented)


@dataclass(eq=False)
class InputTypes(Object):
    types: Any

    def attribute(self, name: str) -> Any:
        return Builtin("size", lambda: len(self.types)) if name == "size" else MISSING

    def item(self, key: Any) -> Any:
        return get_item(self.types, key)

    def iterate(self) -> Iterator[Any]:
        return iterate(self.types)


def check_types(node: Instance, inputs: Sequence[Array]) -> None:
    types = [
        Namespace({"shape": x.shape, "ndim": x.ndim, "size": x.data.size, "dtype": AnyWidth(x.dtype)})
        for x in inputs
    ]
    # It computes nothing, so one that cannot be read need not stop the check.
    try:
        send(node, "check_type_forward", InputTypes(tuple(types)))
    except Unsupported:
        pass
    except Raised as error:
        # Old versions call `.eval()` on what are plain values here.
        if error.kind != "AttributeError":
            raise


def run_node(node: Instance, inputs: list[Array]) -> tuple[Array, ...]:
    """The outputs, which at higher order are differentiated by the node's own rule."""
    check_types(node, inputs)
    state = node.attributes
    state |= {"inputs": tuple(inputs), "input_layouts": (None,) * len(inputs)}

    def forward() -> tuple[Array, ...]:
        results = known(send(node, "forward", tuple(map(as_ndarray, inputs))))
        if not isinstance(results, tuple | list):
            raise Raised("TypeError", "`forward` must return a tuple")
        return tuple(as_variable(as_ndarray(result)) for result in results)

    def pullback(outputs: Any) -> FlatPullback:
        return lambda cotangents: nested_gradients(node, cotangents)

    outputs: tuple[Array, ...] = apply_custom(inputs, forward, pullback, CONVENTIONS)
    state |= {"outputs": outputs, "output_layouts": (None,) * len(outputs)}
    state["output_data"] = tuple(map(as_ndarray, outputs))
    return outputs


def nested_gradients(node: Instance, cotangents: Sequence[Array | None]) -> list[Array | None]:
    if node.of.inherits(FUNCTION) or method(node.of, "backward", "backward_accumulate") is None:
        raise Unsupported(f"`{node.of.name}` does not offer a gradient that can be differentiated")
    inputs = node.attributes["inputs"]
    return gradients(node, [place for place, x in enumerate(inputs) if is_inexact(x)], cotangents)


def gradients(
    node: Instance, wanted: Sequence[int], cotangents: Sequence[Array | None]
) -> list[Array | None]:
    """One gradient for each input; None for those that are not wanted."""
    inputs, places = node.attributes["inputs"], tuple(wanted)
    if node.of.inherits(FUNCTION):
        kept = node.attributes.get("<inputs>", range(len(inputs)))
        arrays = tuple(as_ndarray(x) if place in kept else None for place, x in enumerate(inputs))
        upstream = tuple(g and recast(g, NUMPY) for g in cotangents)
        results = one_for_each(send(node, "backward", arrays, upstream), len(inputs))
    else:
        upstream = tuple(g and as_variable(g) for g in cotangents)
        if method(node.of, "backward") is None:
            returned = send(node, "backward_accumulate", places, upstream, (None,) * len(places))
        else:
            returned = send(node, "backward", places, upstream)
        results = one_for_each(returned, len(places), len(inputs))
    found = dict(enumerate(results) if len(results) == len(inputs) else zip(places, results, strict=True))
    return [as_gradient(found[place], VARIABLE) if place in places else None for place in range(len(inputs))]


def apply(node: Instance, inputs: Any) -> tuple[Array, ...]:
    given = list(iterate(inputs))
    if any(x is None for x in given):
        raise Unsupported("a node that is given None for an input is not modelled")
    variables = [as_variable(x) for x in given]
    if _awaited and node.of is _awaited[-1]:
        raise Reached(node, variables)
    return run_node(node, variables)


def call_function(node: Instance, *inputs: Any) -> Any:
    outputs = apply(node, inputs)
    return outputs[0] if len(outputs) == 1 else outputs


def retain(key: str) -> Any:
    return lambda node, indexes, **options: node.attributes.update({f"<{key}>": tuple(iterate(indexes))})


def retained(key: str) -> Any:
    return lambda node: tuple(node.attributes[key][place] for place in node.attributes.get(f"<{key}>", ()))


def on_gpu_only(node: Instance, *arguments: Any) -> None:
    raise Unsupported(f"`{node.of.name}` is written only for the GPU")


SHARED: dict[str, Any] = {
    "check_type_forward": lambda node, types: None,
    "forward": lambda node, inputs: send(node, "forward_cpu", inputs),
    "forward_cpu": on_gpu_only,
    "retain_inputs": retain("inputs"),
    "retain_outputs": retain("outputs"),
}
METHODS: dict[str, dict[str, Any]] = {
    NODE: {
        **SHARED,
        "apply": apply,
        "get_retained_inputs": retained("inputs"),
        "get_retained_outputs": retained("outputs"),
    },
    FUNCTION: {
        **SHARED,
        "__call__": call_function,
        "backward": lambda node, inputs, upstream: send(node, "backward_cpu", inputs, upstream),
        "backward_cpu": on_gpu_only,
    },
}

LIBRARY = Library(aliases=dict.fromkeys(("chainer.function", "chainer.function_node"), ("chainer",)))
for base, methods in METHODS.items():
    LIBRARY.names[base] = Module(base)
    LIBRARY.names[f"{base}.label"] = "node"
    LIBRARY.names |= {f"{base}.{name}": Builtin(name, one, "instance") for name, one in methods.items()}
