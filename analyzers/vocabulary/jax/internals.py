"""The private helpers that JAX's own rules use, from every period of its history."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import WIDEST, Array, DType
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import binary, same
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Builtin, Namespace, Object
from analyzers.vocabulary.jax import avals
from analyzers.vocabulary.jax.arrays import FUNCTIONS as JNP
from analyzers.vocabulary.jax.avals import Aval, Placement, Undefined, Zero, aval_of
from analyzers.vocabulary.jax.flavor import UPDATES, array, on_values, update, zeros_like
from analyzers.vocabulary.jax.primitives import LAX, Primitive
from analyzers.vocabulary.jax.shapes import full_like
from analyzers.vocabulary.lifting import HostFunction, to_axis, to_ints
from analyzers.vocabulary.numpy import to_dtype
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.wrappers import IDLE, identity, passes_through
from autograd_core import ops


def dtype_of(value: Any, canonicalize: bool = False) -> DType:
    return to_dtype(value) if isinstance(value, DType | Builtin | str) else aval_of(value).dtype


def promote_dtypes(least: str, *values: Any) -> list[Array]:
    """To one dtype, of at least the kind `least`."""
    found = [array(value) for value in values]
    kind = max([least, *(one.dtype.kind for one in found)], key="bifc".index)
    alike = [one.dtype for one in found if one.dtype.kind == kind] or [WIDEST[kind]]
    return [one.cast(max(alike, key=lambda dtype: dtype.bits)) for one in found]


def promote_shapes(name: Any, *values: Any) -> list[Array]:
    found = [array(value) for value in values]
    np.broadcast_shapes(*(one.shape for one in found))
    rank = max(one.ndim for one in found)
    return [x.like(ops.reshape(x.tensor, (1,) * (rank - x.ndim) + x.shape)) if x.ndim else x for x in found]


def _promote_args(least: str, name: Any, *values: Any) -> list[Array]:
    return promote_shapes(name, *promote_dtypes(least, *values))


def _isdtype(dtype: Any, kind: Any) -> bool:
    kinds = {"bool": "b", "integral": "i", "real floating": "f", "complex floating": "c", "numeric": "ifc"}
    if not isinstance(kind, str) or kind not in kinds:
        raise Unsupported("this kind of dtype is not modelled")
    return to_dtype(dtype).kind in kinds[kind]


def _add_tangents(x: Any, y: Any) -> Any:
    return y if isinstance(x, Zero) else x if isinstance(y, Zero) else binary("+", x, y)


def _split_list(items: Any, counts: Any) -> list[list[Any]]:
    values, ends = list(iterate(items)), np.cumsum([0, *to_ints(counts)]).tolist()
    return [values[start:end] for start, end in zip(ends, [*ends[1:], None], strict=True)]


def _zip(*columns: Any) -> list[tuple[Any, ...]]:
    return list(zip(*map(iterate, columns), strict=True))


def _unzip(count: int) -> HostFunction:
    return lambda rows: tuple(_zip(*iterate(rows))) or ((),) * count


def _new_primitive(*arguments: Any, **options: Any) -> Primitive:
    return Primitive(next(argument for argument in arguments if isinstance(argument, str)))


def _decorator(*arguments: Any, **options: Any) -> Builtin:
    return Builtin("decorator", identity)


def _class(name: str, build: HostFunction, kind: type) -> Builtin:
    return Builtin(f"jax.core.{name}", build, accepts=lambda value: isinstance(value, kind))


class Subscripts(Object):
    """`jax.ops.index`."""

    def item(self, key: Any) -> Any:
        return key


KINDS = {"": "b", "_numeric": "i", "_inexact": "f", "_complex": "c"}
NUMPY_UTIL: Table = {
    **{f"promote_args{suffix}": partial(_promote_args, kind) for suffix, kind in KINDS.items()},
    **{f"promote_dtypes{suffix}": partial(promote_dtypes, kind) for suffix, kind in KINDS.items()},
    **dict.fromkeys(("check_arraylike", "check_no_float0s"), lambda *arguments, **options: None),
    **dict.fromkeys(("implements", "wraps"), _decorator),
    "ensure_arraylike": lambda name, *values: (
        array(values[0]) if len(values) == 1 else tuple(map(array, values))
    ),
    "promote_shapes": promote_shapes,
}
#: Spelled the same in `jax.numpy` and `jax.lax`.
SHARED: Table = {
    **dict.fromkeys(
        ("_const", "_constant_like"), lambda example, value: array(value).cast(dtype_of(example))
    ),
    "_dtype": lambda *values: JNP["result_type"](*map(dtype_of, values)),
}
LAX_PRIVATE: Table = on_values(
    {
        **SHARED,
        **{f"_reduce_{name}": LAX[f"reduce_{name}"] for name in ("sum", "prod", "max", "min", "and", "or")},
        **{
            f"_{word}{ending}": partial(full_like, fill_value=value, shape=shape)
            for value, word in enumerate(("zero", "one", "two"))
            for ending, shape in (("", ()), ("s", None))
        },
        **dict.fromkeys(
            ("standard_primitive", "standard_unop", "standard_binop", "standard_naryop", "unop", "naryop"),
            _new_primitive,
        ),
        **dict.fromkeys(("binop", "linalg_primitive", "standard_linalg_primitive"), _new_primitive),
        "_convert_element_type": LAX["convert_element_type"],
        "_eye": lambda dtype, shape, offset=0: JNP["eye"](*iterate(shape), offset, dtype),
        "linalg._solve": lambda a, b: JNP["linalg.solve"](a, b),
        "_iscomplex": lambda x: dtype_of(x).kind == "c",
        "_isnan": JNP["isnan"],
        "_safe_mul": lambda x, y: JNP["where"](
            binary("|", LAX["eq"](x, 0), LAX["eq"](y, 0)), 0, LAX["mul"](x, y)
        ),
        "_tri": lambda dtype, shape, offset=0: JNP["tri"](*iterate(shape), offset, dtype),
        "asarray": array,
        "broadcast_shardings": lambda *shaped: Placement(),
        "tie_in": lambda x, y: y,
        "with_sharding_constraint": lambda x, shardings: x,
        "zeros_like_array": zeros_like,
    }
)
#: `jax.core`, `ad` and `ad_util`, among which names have moved.
CORE: Table = {
    **dict.fromkeys(("get_aval", "typeof", "raise_to_shaped", "shaped_abstractify"), aval_of),
    **dict.fromkeys(("p2tz", "Zero.from_value", "Zero.from_primal_value"), avals.zero_for),
    **dict.fromkeys(("instantiate", "instantiate_zeros", "instantiate_zeros_aval"), avals.instantiate),
    **dict.fromkeys(("zeros_like_aval", "zeros_like_jaxval"), lambda x: aval_of(x).zeros()),
    **dict.fromkeys(("add_tangents", "add_jaxvals"), _add_tangents),
    **dict.fromkeys(("pack", "TangentTuple"), lambda items: tuple(iterate(items))),
    **dict.fromkeys(("definitely_equal", "symbolic_equal_dim"), same),
    **dict.fromkeys(
        ("definitely_equal_shape", "symbolic_equal_shape"), lambda one, other: to_ints(one) == to_ints(other)
    ),
    **dict.fromkeys(("is_constant_dim", "is_constant_shape"), lambda size: True),
    **dict.fromkeys(("pvary", "reshard"), lambda x, *where: x),
    "canonicalize_shape": lambda shape, context=None: to_ints(shape),
    "concrete_or_error": lambda force, value, context="": value if force is None else call(force, value),
    "dilate_dim": lambda size, dilation: max(0, 1 + to_ints(dilation)[0] * (to_ints(size)[0] - 1)),
    "get_cur_mesh_sharding": lambda spec=None: Placement(),
    "is_undefined_primal": lambda x: isinstance(x, Undefined),
    "max_dim": lambda one, other: max(to_ints((one, other))),
    "min_dim": lambda one, other: min(to_ints((one, other))),
    "primal_dtype_to_tangent_dtype": avals.tangent_dtype,
}
CORE_VALUES: dict[str, Any] = {
    "Primitive": _class("Primitive", _new_primitive, Primitive),
    "ShapedArray": _class("ShapedArray", avals.shaped, Aval),
    "SymbolicZero": _class("SymbolicZero", avals.symbolic_zero, Zero),
    "UndefinedPrimal": _class("UndefinedPrimal", Undefined, Undefined),
    "Zero": _class("Zero", lambda aval: Zero(aval_of(aval)), Zero),
    "undefined_primal": avals.SHAPELESS_UNDEFINED,
    "zero": avals.SHAPELESS_ZERO,
}
DTYPES: Table = {
    **{name: JNP[name] for name in ("finfo", "iinfo", "issubdtype", "promote_types")},
    **dict.fromkeys(
        ("is_weakly_typed", "is_weakly_typed_scalar"), lambda x: isinstance(x, int | float | complex)
    ),
    "canonicalize_dtype": lambda dtype, allow_extended_dtype=False: to_dtype(dtype),
    "dtype": dtype_of,
    "isdtype": _isdtype,
    "result_type": JNP["result_type"],
    "to_complex_dtype": lambda dtype: WIDEST["c"],
    "to_inexact_dtype": lambda dtype: to_dtype(dtype) if to_dtype(dtype).kind in "fc" else WIDEST["f"],
}
UTIL: Table = {
    **dict.fromkeys(("cache", "memoize", "weakref_lru_cache", "api_boundary"), passes_through),
    "canonicalize_axis": lambda axis, num_dims: to_axis(axis, num_dims),
    "prod": lambda sizes: math.prod(to_ints(list(iterate(sizes)))),
    "safe_map": lambda function, *columns: [call(function, *row) for row in _zip(*columns)],
    "safe_zip": _zip,
    "set_module": _decorator,
    "split_list": _split_list,
    "unzip2": _unzip(2),
    "unzip3": _unzip(3),
}
OPS: Table = on_values(
    {f"index_{name}": partial(update, UPDATES.get(name)) for name in ("update", "add", "mul", "min", "max")}
)
SETTINGS = (
    "default_matmul_precision numpy_rank_promotion numpy_dtype_promotion debug_nans debug_infs named_scope"
)
CONFIG: dict[str, Any] = {
    **{name: Builtin(name, lambda *arguments: IDLE) for name in SETTINGS.split()},
    "enable_checks": Namespace({"value": False}),
    "enable_x64": Namespace({"value": True}),
    "jax_enable_checks": False,
    "jax_enable_x64": True,
    "x64_enabled": True,
}
