"""The values inside a kernel. Programs run together, so each tensor has a leading axis over them.

That axis has length 1 where all programs hold the same value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import HOST_TYPES, KERNEL, Array
from analyzers.interpreter.launches import BlockMismatch
from analyzers.interpreter.outcomes import OverBudget, Raised, Stop, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.limits import ELEMENTS
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.triton.dtypes import (
    BOOL,
    FLOAT32,
    Type,
    plain,
    promoted,
    promoted_with_number,
    type_of_number,
)
from autograd_core import Tensor, ops
from autograd_core.primitive import Primitive, conform
from autograd_core.tensor import INT
from autograd_core.tensor import Array as Data

#: The functions of `triton.language` that are methods of a block too. The package fills it.
METHODS: dict[str, Callable[..., Any]] = {}
#: Elements that take about as long as one step of the interpreter.
STEP_ELEMENTS = 2000


class Diverges(Stop):
    """The programs go different ways. Those with equal `ways` can run together."""

    def __init__(self, ways: Data) -> None:
        super().__init__("the programs of a kernel diverge")
        self.ways = ways


class NeedsOrder(Stop):
    """The programs signal to each other, so they have to run one after another."""

    def __init__(self) -> None:
        super().__init__("the programs of a kernel depend on their order")


def agreed(values: Data) -> Any:
    """The one value that all programs have."""
    if len(values) > 1 and (values != values[0]).any():
        raise Diverges(values)
    return values[0].item()


class Block(Object):
    types = ("triton.language.tensor",)
    is_inert = False
    is_lanewise = True
    #: It is data from memory, as against an offset.
    is_loaded = False
    #: It is worked out from integers in memory.
    is_indirect = False

    def __init__(self, tensor: Tensor, type: Type) -> None:
        data = tensor.data
        if data.size > STEP_ELEMENTS:
            check_lanes(data.size)
            run.spend(data.size // STEP_ELEMENTS)
        if run.single and type.kind == "f":
            tensor = Tensor(data.astype(np.float32))
        self._tensor, self.type = tensor, type

    @property
    def tensor(self) -> Tensor:
        return self._tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape[1:]

    @property
    def why(self) -> str:
        return "this use of a kernel's block is not understood"

    def as_array(self) -> Array | None:
        return Array(self._tensor, KERNEL, self.type.host) if type(self) is Block else None

    def rearranged(self, look: Callable[[Tensor], Tensor]) -> Block:
        """`look` only picks and moves elements."""
        return Block(look(self.tensor), self.type).made_of(self)

    def made_of(self, *parts: Any) -> Block:
        for part in parts:
            self.is_indirect |= isinstance(part, Block) and part.is_indirect
        return self

    def attribute(self, name: str) -> Any:
        if name in METHODS:
            return Builtin(f"tensor.{name}", partial(METHODS[name], self))
        if name == "T":
            return METHODS["trans"](self)
        if name in ("dtype", "type"):
            return self.type
        return {"shape": self.shape, "numel": prod(self.shape)}.get(name, MISSING)

    def item(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if not all(part is None or part == slice(None) for part in parts):
            raise Unsupported("a kernel's block is indexed by something other than `:` and None")
        shape = list(self._tensor.shape)
        for axis, part in enumerate(parts, 1):
            if part is None:
                shape.insert(axis, 1)
        return self.rearranged(lambda tensor: reshaped(tensor, tuple(shape)))

    def truth(self) -> bool:
        data = self.tensor.data
        if data.size != len(data):
            raise Unsupported("a kernel branches on a whole block")
        return bool(agreed(data.reshape(-1) != 0))

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if other is MISSING:
            return unary(operator, self)
        other = plain(other)
        if operator in ("and", "or"):
            return binary(operator, self, False if other is None else other)
        if type(other) not in (Block, int, float, bool) and not isinstance(other, Unordered):
            return NotImplemented
        try:
            return binary(operator, other, self) if reflected else binary(operator, self, other)
        except ValueError:
            pairs = zip(self.shape[::-1], to_block(other).shape[::-1], strict=False)
            if any(1 != a != b != 1 for a, b in pairs):
                raise BlockMismatch(self.shape, other.shape) from None
            raise


class Unordered(Block):
    """What an atomic operation found in memory, where that depends on which program came first."""

    @property
    def tensor(self) -> Tensor:
        raise NeedsOrder


def check_lanes(count: int) -> None:
    if count > ELEMENTS:
        raise OverBudget(f"a kernel's blocks hold more than {ELEMENTS:,} elements", run.span)


def reshaped(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    return ops.reshape(tensor, shape) if tensor.requires_grad else Tensor(tensor.data.reshape(shape))


def to_block(value: Any) -> Block:
    if isinstance(value, Block):
        return value
    if not isinstance(value := plain(value), int | float):
        if known(value) is None:
            raise Raised("TypeError", "None is used as a number in a kernel", inferred=True)
        raise Unsupported("a value that is not numeric is used in a kernel")
    return Block(Tensor(np.array([value])), FLOAT32) if isinstance(value, float) else integer_block(value)


@lru_cache(maxsize=1024, typed=True)
def integer_block(value: int) -> Block:
    return Block(Tensor(np.array([value])), type_of_number(value))


def aligned(*tensors: Tensor) -> list[Tensor]:
    """With as many axes each, so that NumPy broadcasts them as Triton does."""
    rank, lanes = 0, 1
    for one in tensors:
        rank, lanes = max(rank, one.data.ndim), lanes * one.data.size
    padded = [
        one
        if one.data.ndim == rank
        else reshaped(one, (len(one.data), *[1] * (rank - one.ndim), *one.shape[1:]))
        for one in tensors
    ]
    if lanes > ELEMENTS:
        check_lanes(prod(map(max, zip(*(one.shape for one in padded), strict=True))))
    return padded


def wrapped(data: Data, type: Type) -> Tensor:
    """Integers overflow at their own width."""
    if type.kind == "b":
        return Tensor(data & 1 != 0 if data.dtype.kind == "i" else data)
    return Tensor(data.astype(type.native).astype(INT) if type.bits < 64 else data)


def converted(block: Block, type: Type) -> Tensor:
    """Floats keep their float64 value: a cast to half precision is no gradient fault."""
    tensor = block.tensor
    if block.type is type or block.type.kind == type.kind == "f":
        return tensor
    if type.kind == "b":
        return Tensor(tensor.data != 0)
    if block.type.kind == type.kind and type.bits == 64:
        return tensor
    tensor = tensor if block.type.kind == type.kind else ops.astype(tensor, HOST_TYPES[type.kind])
    return wrapped(tensor.data, type) if type.kind == "i" else tensor


def common(left: Any, right: Any) -> tuple[Tensor, Tensor, Type]:
    """Two operands, of one type and with as many axes."""
    a, b = to_block(left), to_block(right)
    if (a is left) == (b is right):
        type = promoted(a.type, b.type)
    else:
        type = promoted_with_number(*((a.type, plain(right)) if a is left else (b.type, plain(left))))
    x, y = converted(a, type), converted(b, type)
    p, q = x.data, y.data
    is_aligned = p.shape in (q.shape, (1,)) or q.shape == (1,)
    return (x, y, type) if is_aligned else (*aligned(x, y), type)  # type: ignore[return-value]


class Lanewise:
    """An elementwise primitive that hands nothing back from a lane whose result is not used.

    Correct kernels compute NaN and infinity in their padding, and zero times those would spread.
    """

    def __init__(self, primitive: Primitive) -> None:
        self.primitive = primitive

    def pull_back(
        self,
        gradient: Tensor,
        output: Tensor,
        inputs: Sequence[Tensor],
        wanted: Sequence[bool],
        attributes: dict[str, Any],
    ) -> list[Tensor | None]:
        whole = [one if one.shape == output.shape else ops.broadcast_to(one, output.shape) for one in inputs]
        slopes = self.primitive.pull_back(gradient, output, whole, wanted, attributes)
        return [
            None if slope is None else conform(where_used(slope, gradient), one)
            for slope, one in zip(slopes, inputs, strict=True)
        ]


def where_used(slope: Tensor, gradient: Tensor) -> Tensor:
    return slope if np.isfinite(slope.data).all() else ops.where(gradient.data == 0, 0.0, slope)


def lanewise(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    result = function(*tensors)
    if isinstance(function, Primitive) and result.origin is not None and result.origin[0] is function:
        result.origin = (Lanewise(function), *result.origin[1:])
    return result


def c_quotient(a: Data, b: Data) -> Data:
    return np.asarray((a - np.fmod(a, b)) // b)


ON_FLOATS: dict[str, Callable[..., Tensor]] = {
    "+": ops.add,
    "-": ops.subtract,
    "*": partial(lanewise, ops.multiply),
    "/": partial(lanewise, ops.divide),
    "%": partial(lanewise, ops.fmod),
}
ON_INTEGERS: dict[str, Callable[[Data, Data], Data]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "//": c_quotient, "%": np.fmod, "&": np.bitwise_and,
    "|": np.bitwise_or, "^": np.bitwise_xor, "<<": np.left_shift, ">>": np.right_shift,
}  # fmt: skip
COMPARISONS: dict[str, Callable[[Data, Data], Data]] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal,
    "!=": np.not_equal,
}  # fmt: skip


def note_bounds(left: Any, right: Any) -> None:
    """Where behaviour changes with the data, so that both sides get probed."""
    for own, bound in ((left, right), (right, left)):
        if isinstance(own, Block) and (own.type.kind == "f" or own.is_loaded):
            is_data = isinstance(bound, Block) and bound.is_loaded
            if not is_data:
                run.note_threshold(own.tensor, bound.tensor if isinstance(bound, Block) else plain(bound))


def binary(symbol: str, left: Any, right: Any) -> Block:
    if symbol in ("and", "or"):
        a, b = aligned(converted(to_block(left), BOOL), converted(to_block(right), BOOL))
        return Block(Tensor(a.data & b.data if symbol == "and" else a.data | b.data), BOOL)
    a, b, type = common(left, right)
    if symbol in COMPARISONS:
        note_bounds(left, right)
        return Block(Tensor(COMPARISONS[symbol](a.data, b.data)), BOOL)
    if symbol in ON_FLOATS and (type.kind == "f" or symbol == "/"):
        is_widened = symbol in "/%" and (type.kind != "f" or type.bits < 32)
        return Block(ON_FLOATS[symbol](a, b), FLOAT32 if is_widened else type)
    if symbol not in ON_INTEGERS or type.kind == "f" or type.short == "uint64":
        raise Unsupported(f"`{symbol}` on {type.short} in a kernel is not understood")
    if symbol == "-" and all(isinstance(one, Block) and one.is_loaded for one in (left, right)):
        run.trace.launched().has_bounds = True
    x, y = a.data, b.data
    if type.kind == "b" and symbol not in "&|^":
        x, y = x.astype(int), y.astype(int)
    return Block(wrapped(ON_INTEGERS[symbol](x, y), type), type).made_of(left, right)


def unary(symbol: str, block: Block) -> Block:
    if symbol == "not":
        return Block(Tensor(block.tensor.data == 0), BOOL)
    if symbol == "~":
        return Block(wrapped(~block.tensor.data, block.type), block.type)
    return binary(symbol, 0, block)
