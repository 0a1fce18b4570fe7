"""The immutable array that remembers how it was computed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, Protocol, TypeAlias

import numpy as np

from autograd_core import ops

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Shape: TypeAlias = tuple[int, ...]

FLOAT, COMPLEX, INT, BOOL = (np.dtype(name) for name in ("float64", "complex128", "int64", "bool"))
WIDEST = {"f": FLOAT, "c": COMPLEX, "i": INT, "u": INT, "b": BOOL}

# A tensor is younger than its inputs, so sorting by this clock orders a graph.
tick = count(1).__next__


class Operation(Protocol):
    """What the backward pass needs from whatever produced a tensor."""

    def pull_back(
        self,
        gradient: Any,
        output: Tensor,
        inputs: Sequence[Tensor],
        wanted: Sequence[bool],
        attributes: dict[str, Any],
    ) -> Sequence[Any]:
        """One gradient, or None, for each input."""


def widen(data: object) -> Array:
    """`data` as an array of one of the four dtypes, without a copy if it already is one."""
    if type(data) is int and not -(2**63) <= data < 2**63:
        data = float(data)
    array = np.asarray(data)
    dtype = WIDEST.get(array.dtype.kind)
    if dtype is None:
        raise TypeError(
            f"a tensor holds numbers or booleans, not {type(data).__name__} (dtype {array.dtype})"
        )
    return array if array.dtype is dtype else array.astype(dtype)


def _operator(name: str, reflected: bool = False) -> Callable[[Tensor, TensorLike], Tensor]:
    def method(self: Tensor, other: TensorLike) -> Tensor:
        if not isinstance(other, _OPERANDS):
            return NotImplemented  # type: ignore[no-any-return]
        function: Callable[..., Tensor] = _OPS[name]
        return function(other, self) if reflected else function(self, other)

    return method


class Tensor:
    """An array of float64, complex128, int64 or bool. It shares `data`, which must not change afterwards."""

    __slots__ = ("__weakref__", "born", "data", "grad", "origin", "requires_grad")
    __array_ufunc__ = None  # makes `ndarray * tensor` call our operator

    def __init__(self, data: object, requires_grad: bool = False) -> None:
        self.data: Array = widen(data)
        if requires_grad and self.data.dtype.kind not in "fc":
            raise TypeError(f"a tensor of {self.data.dtype} cannot require a gradient; write 1.0 for 1")
        self.requires_grad = bool(requires_grad)
        self.grad: Tensor | None = None
        self.origin: tuple[Operation, Sequence[Tensor], dict[str, Any]] | None = None
        self.born = tick()

    @property
    def shape(self) -> Shape:
        shape: Shape = self.data.shape
        return shape

    @property
    def ndim(self) -> int:
        return self.data.ndim

    @property
    def size(self) -> int:
        return self.data.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def T(self) -> Tensor:
        return ops.transpose(self)

    def item(self) -> Any:
        return self.data.item()

    def detach(self) -> Tensor:
        """The same value, as a constant."""
        return ops.stop_gradient(self)

    def __repr__(self) -> str:
        values = np.array2string(self.data, separator=", ", prefix="Tensor(")
        return f"Tensor({values}, requires_grad=True)" if self.requires_grad else f"Tensor({values})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype=dtype, copy=copy)

    def __bool__(self) -> bool:
        return bool(self.data)

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: object) -> Tensor:
        return ops.getitem(self, key)

    def __neg__(self) -> Tensor:
        return ops.negative(self)

    def __pos__(self) -> Tensor:
        return self

    def __abs__(self) -> Tensor:
        return ops.abs(self)

    def __invert__(self) -> Tensor:
        return ops.invert(self)

    __add__ = _operator("add")
    __radd__ = _operator("add", reflected=True)
    __sub__ = _operator("subtract")
    __rsub__ = _operator("subtract", reflected=True)
    __mul__ = _operator("multiply")
    __rmul__ = _operator("multiply", reflected=True)
    __truediv__ = _operator("divide")
    __rtruediv__ = _operator("divide", reflected=True)
    __floordiv__ = _operator("floor_divide")
    __rfloordiv__ = _operator("floor_divide", reflected=True)
    __mod__ = _operator("remainder")
    __rmod__ = _operator("remainder", reflected=True)
    __pow__ = _operator("power")
    __rpow__ = _operator("power", reflected=True)
    __matmul__ = _operator("matmul")
    __rmatmul__ = _operator("matmul", reflected=True)
    __lshift__ = _operator("left_shift")
    __rlshift__ = _operator("left_shift", reflected=True)
    __rshift__ = _operator("right_shift")
    __rrshift__ = _operator("right_shift", reflected=True)
    __xor__ = _operator("bitwise_xor")
    __rxor__ = _operator("bitwise_xor", reflected=True)
    __and__ = _operator("bitwise_and")
    __rand__ = _operator("bitwise_and", reflected=True)
    __or__ = _operator("bitwise_or")
    __ror__ = _operator("bitwise_or", reflected=True)
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __hash__ = object.__hash__


class Literal(Tensor):
    """A Python number. It is the same in every run of a program, so a rule may read its value."""

    __slots__ = ()


TensorLike: TypeAlias = "Tensor | Array | np.generic | complex | Sequence[Any]"
_OPERANDS = (Tensor, float, int, np.ndarray, np.generic, complex, list, tuple)
_OPS = vars(ops)


def as_tensor(value: TensorLike) -> Tensor:
    """`value` itself if it is a tensor, otherwise a constant. A list that holds tensors is stacked."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, (float, int, complex)):
        return Literal(value)
    if isinstance(value, (list, tuple)) and _holds_tensor(value):
        return ops.stack(value)
    return Tensor(value)


def _holds_tensor(items: Sequence[Any]) -> bool:
    return any(isinstance(x, Tensor) or (isinstance(x, (list, tuple)) and _holds_tensor(x)) for x in items)
