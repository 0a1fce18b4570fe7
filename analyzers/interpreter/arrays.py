"""Arrays as reviewed code sees them: mutable, with views and a nominal dtype, over core tensors."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import check_size, run
from analyzers.interpreter.storage import Family, Places, Storage, Version, recorded
from autograd_core import Tensor, is_recording, ops
from autograd_core.tensor import Array as Data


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
    #: The dotted name of what `type` gives for an array.
    type_name: str = ""
    #: The error for shapes that do not fit each other.
    shape_error: str = "ValueError"
    #: Whether an array of no axes is an instance of the classes in `numbers`.
    scalars_are_numbers: bool = False
    #: Whether an index of `uint8` is a mask.
    byte_masks: bool = False
    #: Whether an index that is a list of slices or arrays is read as a tuple.
    lists_as_tuples: bool = False
    #: Whether a position out of range is no error.
    clamps_indices: bool = False


#: Of the blocks inside a kernel, as blame sees them: with one row for each program.
KERNEL = Flavor("kernel", mutable=False, mutable_scalars=True)


@dataclass(frozen=True, eq=False)
class Sparsity:
    """Which elements of a sparse array are stored. The others are zero."""

    #: Booleans. If they cover only the leading axes, the others are dense.
    pattern: Data
    layout: str
    #: The indices and the values as they were given, if they may be unsorted or repeated.
    entries: tuple[Data, Array] | None = None


class Array:
    """A storage with an offset, sizes and strides, which `places` holds together.

    Most arrays are never aliased or written, so the storage is made only when it is needed.
    """

    __slots__ = (
        *("_family", "_places", "_seen", "_tensor", "dtype", "extra", "flavor"),
        *(
            "base",
            "grad",
            "has_guessed_strides",
            "is_parameter",
            "leaf",
            "requires_grad",
            "sealed_at",
            "sparsity",
        ),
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
        if not flavor.mutable_scalars:
            run.trace.has_scalars = True
        self._tensor = tensor
        self._family: Family | None = None
        #: None for a whole storage in order.
        self._places: Places | None = None
        #: The storage's data when `_tensor` was read from it.
        self._seen: Data | None = None
        self.flavor = flavor
        self.dtype = dtype if dtype is not None and dtype.kind == kind else WIDEST[kind]
        #: What a dialect or the reviewed code attached to it; read as attributes.
        self.extra: dict[str, Any] | None = None
        #: The array that it is a view of, which is no view itself.
        self.base: Array | None = None
        #: What the reviewed code is told, where its history would say otherwise, as in the reference.
        self.requires_grad: bool | None = None
        #: Where gradients gather, if the reviewed code made it a leaf, and what has gathered so far.
        self.leaf: Tensor | None = None
        self.grad: Array | None = None
        #: For a view whose history the engine cannot rewrite after a write: the version that it is good for.
        self.sealed_at: int | None = None
        #: The framework may lay it out otherwise, so nothing may fail because of its strides.
        self.has_guessed_strides = False
        self.sparsity: Sparsity | None = None
        #: The reviewed code declared it as something to learn.
        self.is_parameter = False

    @property
    def tensor(self) -> Tensor:
        family = self._family
        if family is not None and self._seen is not family.storage.data:
            if self._places is None:
                with recorded():
                    self._tensor = ops.reshape(family.flat, self.shape)
            else:
                self._tensor = family.gather(self._places)
            self._seen = family.storage.data
        return self._tensor

    @property
    def data(self) -> Data:
        return self.tensor.data

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape

    @property
    def ndim(self) -> int:
        return self._tensor.data.ndim

    @property
    def family(self) -> Family:
        if self._family is None:
            self._seen = self._tensor.data.reshape(-1)
            self._family = Family(Storage(self._seen), Version(), self._tensor)
        return self._family

    @property
    def storage(self) -> Storage:
        return self.family.storage

    @property
    def writes(self) -> int:
        """How often its storage was written, through any alias."""
        return 0 if self._family is None else self._family.storage.writes

    @property
    def version(self) -> int:
        """The writes that its framework's engine knows of."""
        return 0 if self._family is None else self._family.version.count

    @property
    def places(self) -> Places:
        return self.storage.offsets.reshape(self.shape) if self._places is None else self._places

    @property
    def is_contiguous(self) -> bool:
        if self._places is None:
            return True
        return self._places.flags.c_contiguous and self.is_strided

    @property
    def is_plain(self) -> bool:
        """Whether it is known to be a whole storage in order."""
        return self._places is None and not self.has_guessed_strides

    @property
    def is_strided(self) -> bool:
        """False for a view that picks its elements one by one."""
        places = self._places
        return places is None or not places.size or np.may_share_memory(places, self.storage.offsets)

    @property
    def offset(self) -> int:
        return 0 if self._places is None or not self._places.size else int(self._places.flat[0])

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements. An axis of size 1 has the stride that it would have in contiguous memory."""
        if not self.is_strided:
            raise Unsupported("the strides of this view are not modelled")
        places, strides, span = self._places, [], 1
        for axis in reversed(range(self.ndim)):
            size = self.shape[axis]
            is_free = places is None or size == 1 or not places.size
            strides.append(span if places is None or is_free else places.strides[axis] // places.itemsize)
            span = strides[-1] * max(size, 1)
        return tuple(reversed(strides))

    def like(self, tensor: Tensor) -> Array:
        """A new array of this flavor and, where the kind allows, this dtype."""
        return Array(tensor, self.flavor, self.dtype)

    def placed(self, strides: tuple[int, ...]) -> Array:
        """A new array of the same elements, with these strides. Along a stride of 0 they must be equal."""
        tensor, shape = self.tensor, self.shape
        if not tensor.size:
            return self.like(tensor)
        size = 1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
        storage = Storage(np.zeros(size, tensor.data.dtype))
        places = storage.strided(shape, strides, 0)
        storage.data[places] = tensor.data
        return self.like(tensor)._in(Family(storage, Version(), tensor, places), places)

    def _in(self, family: Family, places: Places | None) -> Array:
        self._family, self._places, self._seen = family, places, family.storage.data
        return self

    def _family_of_view(self) -> Family:
        """A view that is made while nothing records has no history."""
        is_cut = not is_recording() and self.tensor.requires_grad
        return Family(self.storage, self.family.version) if is_cut else self.family

    def _viewing(self, parent: Array) -> Array:
        self.base, self.has_guessed_strides = parent.base or parent, parent.has_guessed_strides
        self.sealed_at = None if parent.sealed_at is None and is_recording() else self.version
        return self

    def view(self, look: Callable[[Tensor], Tensor], flavor: Flavor | None = None) -> Array:
        """An array that shares this one's memory. `look` may only pick and arrange elements."""
        view = Array(look(self.tensor), flavor or self.flavor, self.dtype)
        if not self.flavor.mutable:
            return view
        if view.dtype.kind != self.dtype.kind:
            return Converted(self, look, view)
        return view._in(self._family_of_view(), look(Tensor(self.places)).data)._viewing(self)

    def strided(self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Array | None:
        """Any view of its storage, or None if that would reach outside it."""
        check_size(math.prod(shape))
        places = self.storage.strided(shape, strides, offset)
        if places is None:
            return None
        family = self._family_of_view()
        return self.like(family.gather(places))._in(family, places)._viewing(self)

    def can_view(self, shape: tuple[int, ...]) -> bool:
        """Whether its strides let it take this shape without a copy."""
        places = self._places
        return places is None or not places.size or np.may_share_memory(places, places.reshape(shape))

    def reshaped(self, shape: tuple[int, ...]) -> Array:
        """A view where the strides allow one, else a copy."""
        if not self.can_view(shape):
            copy = self.like(ops.reshape(self.tensor, shape))
            copy.has_guessed_strides = self.has_guessed_strides
            return copy
        return self.view(lambda tensor: ops.reshape(tensor, shape))

    def detached(self, flavor: Flavor | None = None, versioned: bool = True) -> Array:
        """An alias that gradients do not flow through, except in the reference. Unless it is `versioned`,
        the engine does not learn of writes to it."""
        tensor = ops.identity(self.tensor) if run.transparent else self.tensor.detach()
        alias = Array(tensor, flavor or self.flavor, self.dtype)
        if not self.flavor.mutable:
            return alias
        own, alias.has_guessed_strides = self.family, self.has_guessed_strides
        alias.requires_grad = False if run.transparent else None
        family = own if run.transparent else Family(own.storage, own.version if versioned else Version())
        return alias._in(family, self._places)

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
        if run.single:
            values = self.like(values)._tensor
        values = wrapped_around(values, self.dtype)
        family, places = self.family, self._places
        is_whole = places is None or (places.size == family.storage.data.size and self.is_contiguous)
        family.scatter(None if is_whole else places, values)
        family.version.count += 1
        if is_whole and is_recording():
            self._tensor, self._seen = values, family.storage.data

    def rebind(self, tensor: Tensor) -> None:
        """Gives it another history: `tensor` holds the same values. Its aliases keep theirs."""
        if self._family is not None:
            self._in(Family(self.storage, self._family.version, tensor, self._places), self._places)
        self._tensor = tensor

    def become(self, other: Array) -> None:
        """Makes this object stand for what `other` does, of any shape, without counting as a write."""
        self._tensor, self.dtype = other.tensor, other.dtype
        self.has_guessed_strides = other.has_guessed_strides
        self._in(other.family, other._places)

    def cast(self, dtype: DType) -> Array:
        """Floats keep their float64 value: a cast to half precision is no gradient fault."""
        tensor = self.tensor
        if dtype.kind != self.dtype.kind:
            tensor = ops.astype(tensor, HOST_TYPES[dtype.kind])
        return Array(wrapped_around(tensor, dtype), self.flavor, dtype)


class Converted(Array):
    """A view between real and complex numbers. It follows its parent, and cannot be written."""

    __slots__ = ("_look", "_parent", "_parent_tensor")

    def __init__(self, parent: Array, look: Callable[[Tensor], Tensor], first: Array) -> None:
        super().__init__(first.tensor, first.flavor, first.dtype)
        self._parent, self._look, self._parent_tensor = parent, look, parent.tensor

    @property
    def tensor(self) -> Tensor:
        if self._parent.tensor.data is not self._parent_tensor.data:
            self._parent_tensor = self._parent.tensor
            self._tensor, self._family = self._look(self._parent_tensor), None
        return self._tensor

    def view(self, look: Callable[[Tensor], Tensor], flavor: Flavor | None = None) -> Array:
        return Converted(self, look, Array(look(self.tensor), flavor or self.flavor, self.dtype))

    def detached(self, flavor: Flavor | None = None, versioned: bool = True) -> Array:
        return self.view(ops.identity if run.transparent else Tensor.detach, flavor)

    def write(self, values: Tensor) -> None:
        raise Unsupported("a write through a view of another dtype is not modelled")


def wrapped_around(tensor: Tensor, dtype: DType) -> Tensor:
    """The core's integers have 64 bits. Narrower ones overflow sooner."""
    return Tensor(tensor.data.astype(dtype.name)) if dtype.kind == "i" and dtype.bits < 64 else tensor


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
        entries = {key: map_leaves(change, item) for key, item in value.items()}
        return OrderedDict(entries) if isinstance(value, OrderedDict) else entries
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
