"""MyGrad's tensor, as an operation sees it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from analyzers.interpreter.arrays import Array, Flavor
from analyzers.interpreter.library import Library
from analyzers.interpreter.operations import binary
from analyzers.interpreter.values import Builtin, Object
from analyzers.vocabulary.borrowing import recast
from analyzers.vocabulary.numpy import NUMPY, functions
from analyzers.vocabulary.numpy.binding import as_array
from analyzers.vocabulary.strictness import equip_with, guard_operators, unmodelled

#: Where a tensor keeps the gradient that it has been given.
RECEIVED = "_grad"


def receive(tensor: Array, grad: Any, **options: Any) -> None:
    state = tensor.extra = tensor.extra or {}
    state[RECEIVED] = grad if state.get(RECEIVED) is None else binary("+", state[RECEIVED], grad)


def as_tensor(value: Any, constant: bool | None = True, **options: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(as_tensor(item, constant) for item in value)
    if value is None or is_tensor(value):
        return value
    tensor = recast(as_array(NUMPY, value), TENSOR)
    flags: dict[str, Any] = dict.fromkeys(("constant", "_constant"), constant or tensor.dtype.kind != "f")
    tensor.extra = flags | {RECEIVED: None, "_ops": True}
    return tensor


def _new_tensor(value: Any, *, constant: bool | None = None, **options: Any) -> Any:
    """It starts a graph of its own, even if `value` is in one."""
    return as_tensor(recast(value.detached(), NUMPY) if is_tensor(value) else value, constant)


def is_tensor(value: Any) -> bool:
    return isinstance(value, Array) and value.flavor is TENSOR


def is_constant(tensor: Array) -> bool:
    return bool((tensor.extra or {}).get("constant", True))


@dataclass(eq=False)
class Request(Object):
    """What `Tensor._op` was asked to apply."""

    operation: Any
    arguments: list[Any]
    keywords: dict[str, Any]


def _request(
    operation: Any, *inputs: Any, op_args: Any = None, op_kwargs: Any = None, **options: Any
) -> Request:
    return Request(operation, [*map(as_tensor, inputs), *(op_args or ())], dict(op_kwargs or {}))


TENSOR = Flavor("mygrad", {"backward": receive}, {"data": lambda tensor: recast(tensor, NUMPY)}, rank=1)
equip_with(
    TENSOR,
    """any argmax argmin clip cumprod cumsum flatten item max mean min prod ravel reshape squeeze std sum
    swapaxes transpose var T dtype ndim shape size""",
)
guard_operators(TENSOR, "// % & | ^ << >>", unmodelled)
TENSOR.methods["__invert__"] = partial(unmodelled, "~")

LIBRARY = Library(
    {
        "mygrad.Tensor": Builtin("mygrad.Tensor", _new_tensor, accepts=is_tensor),
        "mygrad._numpy_version.NP_IS_V2": True,
    },
    aliases={"mygrad.tensor_base": ("mygrad",)},
)
LIBRARY.define(
    "mygrad",
    {
        "Tensor._op": _request,
        "astensor": partial(as_tensor, constant=None),
        "asarray": functions(NUMPY)["asarray"],
    },
)
