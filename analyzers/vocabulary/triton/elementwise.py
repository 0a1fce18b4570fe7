"""Casts, selection and the mathematical functions of `triton.language` and libdevice."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from analyzers.interpreter import operations
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.vocabulary.triton.blocks import (
    Block,
    aligned,
    binary,
    common,
    converted,
    lanewise,
    note_bounds,
    to_block,
)
from analyzers.vocabulary.triton.dtypes import BOOL, FLOAT32, INT32, INT64, PointerType, plain, to_type
from analyzers.vocabulary.triton.pointers import Pointer
from autograd_core import Tensor, ops

OnBlocks = Callable[..., Block]


def cast(input: Any, dtype: Any, fp_downcast_rounding: Any = None, bitcast: Any = False) -> Block:
    block = to_block(input)
    if isinstance(block, Pointer):
        if isinstance(dtype, PointerType) and dtype.element is block.element:
            return block
        if not isinstance(dtype, PointerType) and to_type(dtype).kind == "f":
            raise Raised("TypeError", "a pointer is cast to a float", inferred=True)
        raise Unsupported("a cast of a pointer is not modelled")
    type = to_type(dtype)
    if plain(bitcast) and type is not block.type and "f" in (type.kind, block.type.kind):
        raise Unsupported("reading the bits of a float is not modelled")
    result = Block(converted(block, type), type).made_of(block)
    result.is_loaded = block.is_loaded
    return result


def where(condition: Any, x: Any, y: Any) -> Block:
    keep = converted(to_block(condition), BOOL)
    if isinstance(x, Pointer) or isinstance(y, Pointer):
        if not (isinstance(x, Pointer) and isinstance(y, Pointer) and x.buffer is y.buffer):
            raise Unsupported("a choice between pointers to different tensors is not modelled")
        return x.rearranged(lambda offsets: ops.where(*aligned(keep, offsets, y.tensor)))
    a, b, type = common(x, y)
    return Block(ops.where(*aligned(keep, a, b)), type)


def on_one(function: Callable[..., Tensor]) -> OnBlocks:
    def applied(x: Any) -> Block:
        block = to_block(x)
        type = block.type if block.type.kind == "f" else FLOAT32
        result = lanewise(function, converted(block, type))
        return Block(result, BOOL if result.dtype.kind == "b" else type)

    return applied


def on_two(function: Callable[..., Tensor]) -> OnBlocks:
    def applied(x: Any, y: Any) -> Block:
        a, b, type = common(x, y)
        result = lanewise(function, a, b)
        return Block(result, FLOAT32 if result.dtype.kind == "f" != type.kind else type)

    return applied


def extreme(keeping_nan: Callable[..., Tensor], dropping_nan: Callable[..., Tensor]) -> OnBlocks:
    def applied(x: Any, y: Any, propagate_nan: Any = False) -> Block:
        note_bounds(x, y)
        return on_two(keeping_nan if plain(propagate_nan) else dropping_nan)(x, y)

    return applied


def absolute(x: Any) -> Block:
    block = to_block(x)
    return Block(lanewise(ops.abs, block.tensor), block.type)


def cdiv(x: Any, div: Any) -> Any:
    return operations.binary("//", operations.binary("-", operations.binary("+", x, div), 1), div)


def chain(*functions: OnBlocks) -> OnBlocks:
    return lambda x: reduce(lambda value, function: function(value), functions, x)


def swizzle2d(i: Any, j: Any, size_i: Any, size_j: Any, size_g: Any) -> tuple[Block, Block]:
    place, group = binary("+", binary("*", i, size_j), j), binary("*", size_g, size_j)
    first = binary("*", binary("//", place, group), size_g)
    rows, within = minimum(binary("-", size_i, first), size_g), binary("%", place, group)
    return binary("+", first, binary("%", within, rows)), binary("//", within, rows)


def round_away(x: Tensor) -> Tensor:
    return ops.trunc(x + ops.copysign(0.5, x.data))


maximum, minimum = extreme(ops.maximum, ops.fmax), extreme(ops.minimum, ops.fmin)
sqrt, reciprocal = on_one(ops.sqrt), on_one(ops.reciprocal)

#: What `triton.language` and libdevice both have.
MATH: dict[str, Callable[..., Any]] = {
    "abs": absolute,
    "ceil": on_one(ops.ceil),
    "cos": on_one(ops.cos),
    "erf": on_one(ops.erf),
    "exp": on_one(ops.exp),
    "exp2": on_one(ops.exp2),
    "floor": on_one(ops.floor),
    "log": on_one(ops.log),
    "log2": on_one(ops.log2),
    "sin": on_one(ops.sin),
    "sqrt": sqrt,
    "sqrt_rn": sqrt,
    "rsqrt": chain(sqrt, reciprocal),
    "div_rn": lambda x, y: binary("/", x, y),
    "fma": lambda x, y, z: binary("+", binary("*", x, y), z),
}
TABLE: dict[str, Callable[..., Any]] = {
    **MATH,
    "cast": cast,
    "where": where,
    "maximum": maximum,
    "minimum": minimum,
    "clamp": lambda x, min, max, propagate_nan=False: minimum(
        maximum(x, min, propagate_nan), max, propagate_nan
    ),
    "sigmoid": on_one(ops.sigmoid),
    "fdiv": lambda x, y, ieee_rounding=False: binary("/", x, y),
    "add": lambda x, y, sanitize_overflow=True: binary("+", x, y),
    "sub": lambda x, y, sanitize_overflow=True: binary("-", x, y),
    "mul": lambda x, y, sanitize_overflow=True: binary("*", x, y),
    "cdiv": cdiv,
    "swizzle2d": swizzle2d,
}
LIBDEVICE_OF_ONE: dict[str, Callable[..., Tensor]] = {
    "acos": ops.arccos, "acosh": ops.arccosh, "asin": ops.arcsin, "asinh": ops.arcsinh, "atan": ops.arctan,
    "atanh": ops.arctanh, "cbrt": ops.cbrt, "cosh": ops.cosh, "erfc": ops.erfc, "erfinv": ops.erfinv,
    "expm1": ops.expm1, "lgamma": ops.gammaln, "log10": ops.log10, "log1p": ops.log1p, "normcdf": ops.ndtr,
    "sinh": ops.sinh, "tan": ops.tan, "tanh": ops.tanh, "trunc": ops.trunc, "rint": ops.rint,
    "nearbyint": ops.rint, "round": round_away, "isnan": ops.isnan, "isinf": ops.isinf,
    "finitef": ops.isfinite, "isfinited": ops.isfinite, "signbit": ops.signbit, "rcp_rn": ops.reciprocal,
}  # fmt: skip
LIBDEVICE_OF_TWO: dict[str, Callable[..., Tensor]] = {
    "atan2": ops.arctan2, "copysign": ops.copysign, "fmod": ops.fmod, "hypot": ops.hypot, "pow": ops.power,
}  # fmt: skip
LIBDEVICE: dict[str, Callable[..., Any]] = {
    **MATH,
    **{name: on_one(function) for name, function in LIBDEVICE_OF_ONE.items()},
    **{name: on_two(function) for name, function in LIBDEVICE_OF_TWO.items()},
    "llrint": chain(on_one(ops.rint), lambda x: cast(x, INT64)),
    "float2int_rn": chain(on_one(ops.rint), lambda x: cast(x, INT32)),
    "fast_dividef": MATH["div_rn"],
}
LIBDEVICE |= {
    f"fast_{name}f": LIBDEVICE[name] for name in ("exp", "log", "log2", "sin", "cos", "tan", "tanh", "pow")
}
