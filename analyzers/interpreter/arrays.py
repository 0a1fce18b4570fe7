"""Arrays as reviewed code sees them: mutable, with views and a nominal dtype, over core tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import check_size, run
from analyzers.syntax.tree import Span
from autograd_core import Tensor, ops


@dataclass(frozen=True)
class DType:
    """What the code believes it computes in. `kind` is NumPy's: `b`, `i`, `f` or `c`."""

    name: str
    kind: str
    bits: int


DTYPES = {
    name: DType(name, kind, bits)
    for name, kind, bits in [
        ("bool", "b", 8),
        *((f"{sign}int{bits}", "i", bits) for sign in ("", "u") for bits in (8, 16, 32, 64)),
        ("bfloat16", "f", 16),
        *((f"float{bits}", "f", bits) for bits in (16, 32, 64)),
        *((f"complex{bits}", "c", bits) for bits in (64, 128)),
    ]
}
WIDEST = {"b": DTYPES["bool"], "i": DTYPES["int64"], "f": DTYPES["float64"], "c": DTYPES["complex128"]}
HOST_TYPES: dict[str, Any] = {"b": bool, "i": int, "f": float, "c": complex}


@dataclass(eq=False)
class Flavor:
    """One library's kind of array.

    Each method is a host function that takes the array first. A method named like `__add__`,
    `__getitem__` or `__setitem__` replaces the operator, which otherwise follows NumPy.
    """

    name: str
    methods: dict[str, Callable[..., Any]] = field(default_factory=dict)
    attributes: dict[str, Callable[[Array], Any]] = field(default_factory=dict)
    #: Attributes that tie it to its framework's autograd engine. A dialect adds them.
    engine: dict[str, Callable[[Array], Any]] = field(default_factory=dict, kw_only=True)
    setters: dict[str, Callable[[Array, Any], None]] = field(default_factory=dict)
    #: Whether `+=` and item assignment write in place.
    mutable: bool = True
    #: Whether that holds for a single element too, as in PyTorch. NumPy's scalars are values.
    mutable_scalars: bool = False
    #: In an operation on two kinds of array, the result is of the higher rank.
    rank: int = 0


class Array:
    """A view reads through its parent, and a write to it becomes a new tensor at the root."""

    __slots__ = (
        "_look",
        "_parent",
        "_root",
        "_seen",
        "_tensor",
        "dtype",
        "extra",
        "flavor",
        "version",
        "written_at",
    )

    def __init__(self, tensor: Tensor, flavor: Flavor, dtype: DType | None = None) -> None:
        """`dtype` is kept if it is of the tensor's kind; otherwise the widest of that kind is used."""
        data = tensor.data
        kind = data.dtype.kind
        if data.size > 1000:
            check_size(data.size)
            run.spend(data.size // 500)
        if run.single and kind == "f":
            tensor = Tensor(data.astype(np.float32))
        self._tensor = tensor
        self._parent: Array | None = None
        self._root: Array | None = None
        self._look: Callable[[Tensor], Tensor] = ops.identity
        self._seen = 0
        self.flavor = flavor
        self.dtype = dtype if dtype is not None and dtype.kind == kind else WIDEST[kind]
        #: What a dialect or the reviewed code attached to it; read as attributes.
        self.extra: dict[str, Any] | None = None
        #: On the root: how many writes there were, and the statement of the last.
        self.version = 0
        self.written_at: Span | None = None

    @property
    def root(self) -> Array:
        return self._root or self

    @property
    def tensor(self) -> Tensor:
        if self._parent is not None and self._seen != self.root.version:
            self._tensor = self._look(self._parent.tensor)
            self._seen = self.root.version
        return self._tensor

    @property
    def data(self) -> np.ndarray[Any, Any]:
        return self.tensor.data

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape

    @property
    def ndim(self) -> int:
        return self._tensor.data.ndim

    def like(self, tensor: Tensor) -> Array:
        """A new array of this flavor and, where the kind allows, this dtype."""
        return Array(tensor, self.flavor, self.dtype)

    def view(self, look: Callable[[Tensor], Tensor], flavor: Flavor | None = None) -> Array:
        """An array that shares this one's memory. `look` may only pick and arrange elements."""
        view = Array(look(self.tensor), flavor or self.flavor, self.dtype)
        if self.flavor.mutable:
            view._parent, view._root, view._look, view._seen = self, self.root, look, self.root.version
        return view

    def reshaped(self, shape: tuple[int, ...]) -> Array:
        """A view where the memory layout allows one, else a copy."""
        if self._parent is not None and self.data.size:
            layout = self.layout()
            if not np.may_share_memory(layout, layout.reshape(shape)):
                return self.like(ops.reshape(self.tensor, shape))
        return self.view(lambda tensor: ops.reshape(tensor, shape))

    def detached(self) -> Array:
        """A view that gradients do not flow through, except in the reference."""
        return self.view(ops.identity if run.transparent else Tensor.detach)

    def layout(self) -> np.ndarray[Any, Any]:
        """Each element's place in the root, with the strides that this array would have."""
        if self._parent is None:
            return np.arange(self._tensor.size).reshape(self.shape)
        return self._look(Tensor(self._parent.layout())).data

    def write(self, values: Tensor) -> None:
        """Replaces the elements in place, broadcasting and casting `values` to fit."""
        if values.data.dtype.kind != self.dtype.kind:
            values = ops.astype(values, HOST_TYPES[self.dtype.kind])
        if values.shape != self.shape:
            try:
                values = ops.broadcast_to(values, self.shape)
            except ValueError:
                message = f"a result of shape {values.shape} cannot be written in place to shape {self.shape}"
                raise Raised("RuntimeError", message) from None
        root = self.root
        if root is not self:
            if root.dtype.kind != self.dtype.kind:
                raise Unsupported("a write through a view of another dtype")
            flat = ops.index_put(ops.reshape(root._tensor, (-1,)), self.layout(), values)
            values = ops.reshape(flat, root.shape)
        root._tensor = self.like(values)._tensor if run.single else values
        root.version += 1
        root.written_at = run.span

    def rebind(self, tensor: Tensor) -> None:
        """Makes this object stand for `tensor`, of any shape, without counting as a write."""
        self._tensor, self._parent, self._root = tensor, None, None

    def cast(self, dtype: DType) -> Array:
        """Floats keep their float64 value: a cast to half precision is no gradient fault."""
        tensor = self.tensor
        if dtype.kind != self.dtype.kind:
            tensor = ops.astype(tensor, HOST_TYPES[dtype.kind])
        if dtype.kind == "i" and dtype.bits < 64:
            tensor = Tensor(tensor.data.astype(dtype.name))
        return Array(tensor, self.flavor, dtype)


def tensor_of(value: Any) -> Tensor:
    """The core tensor for an array, a number, or nested lists and tuples of those."""
    if isinstance(value, Array):
        return value.tensor
    if isinstance(value, Tensor):
        return value
    if isinstance(value, int | float | complex):
        return Tensor(float(value) if isinstance(value, int) and abs(value) >= 2**63 else value)
    if isinstance(value, list | tuple | range):
        check_size(len(value))
        run.spend(len(value) // 8)
        if all(isinstance(item, int | float | complex) for item in value):
            return Tensor(np.array(value))
        return ops.stack([tensor_of(item) for item in value])
    if value is None:
        raise Raised("TypeError", "None is used where an array is needed")
    raise Unsupported(getattr(value, "why", "a value that is not numeric is used as an array"))


def result_dtype(kind: str, operands: Iterable[Any]) -> DType:
    """The nominal dtype of a result of `kind`: the widest of that kind among the operands."""
    best, operands = None, tuple(operands)
    for operand in operands:
        if (
            isinstance(operand, Array)
            and operand.dtype.kind == kind
            and (best is None or (operand.ndim > 0, operand.dtype.bits) > (best.ndim > 0, best.dtype.bits))
        ):
            best = operand
    if best and kind == "c" and best.dtype.bits == 64:
        doubles = [one for one in operands if isinstance(one, Array) and one.dtype == WIDEST["f"]]
        if any(one.ndim or not best.ndim for one in doubles):
            return WIDEST["c"]
    return best.dtype if best else WIDEST[kind]


def leaves(value: Any) -> list[Array]:
    """The arrays in nested tuples, lists and dictionaries, in order."""
    if isinstance(value, Array):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else []


def map_leaves(change: Callable[[Array], Any], value: Any) -> Any:
    """`value` with `change` applied to each of its `leaves`."""
    if isinstance(value, Array):
        return change(value)
    if isinstance(value, dict):
        return {key: map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(change, item) for item in value]
    if isinstance(value, tuple) and leaves(value):
        mapped = tuple(map_leaves(change, item) for item in value)
        return Record(mapped, value.names, value.owner) if isinstance(value, Record) else mapped
    return value


class Record(tuple[Any, ...]):
    """A named tuple. `owner` is the reviewed class that it is an instance of, if any."""

    names: tuple[str, ...]
    owner: Any

    def __new__(cls, items: Iterable[Any], names: Iterable[str] = (), owner: Any = None) -> Record:
        record = super().__new__(cls, items)
        record.names, record.owner = tuple(names), owner
        return record
