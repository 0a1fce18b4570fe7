"""ATen's C++ API, as far as it differs from the Python one in the vocabulary."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from analyzers.interpreter.arrays import DTYPES, Array, DType, tensor_of
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.library import lookup
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.vocabulary.cpp.sources import Framework
from analyzers.vocabulary.cpp.standard import MATH, same_value
from analyzers.vocabulary.cpp.values import ContainerType, Unknown, builtins
from analyzers.vocabulary.torch import TORCH
from autograd_core import is_recording, ops

#: ATen writes `linalg_inv` for Python's `linalg.inv`.
_SUBMODULES = ("linalg", "special", "fft")
_SCALAR_TYPES = {"Float": "float32", "Double": "float64", "Long": "int64", "Int": "int32", "Bool": "bool"}
_MEMORY_FORMAT = Unknown("a memory format")


@dataclass(frozen=True)
class Options(Object):
    """`TensorOptions`, of which only the dtype matters."""

    dtype: DType


def _taking_options(function: Any) -> Callable[..., Any]:
    """C++ passes by position what Python takes by keyword only."""
    declared = (
        inspect.signature(function.function).parameters.values() if isinstance(function, Builtin) else ()
    )
    keyword_only = [each.name for each in declared if each.kind is each.KEYWORD_ONLY]
    count = sum(each.kind is each.POSITIONAL_OR_KEYWORD for each in declared)
    is_variadic = any(each.kind is each.VAR_POSITIONAL for each in declared)

    def adapted(*arguments: Any, **keywords: Any) -> Any:
        if options := next((each for each in arguments if isinstance(each, Options)), None):
            keywords["dtype"] = options.dtype
        positional = [each for each in arguments if not isinstance(each, Options)]
        while positional and positional[-1] is _MEMORY_FORMAT:
            positional.pop()
        if not is_variadic and count < len(positional) <= count + len(keyword_only):
            keywords |= zip(keyword_only, positional[count:], strict=False)
            del positional[count:]
        return invoke(function, positional, keywords)

    return adapted


@cache
def aten_function(name: str) -> Any:
    """The vocabulary's function for an ATen name, or MISSING."""
    name = name.removesuffix("_symint")
    module, _, rest = name.partition("_")
    found = lookup(f"torch.{module}.{rest}") if module in _SUBMODULES else lookup(f"torch.ops.aten.{name}")
    return Builtin(found.name, _taking_options(found)) if isinstance(found, Builtin) else MISSING


def _method(name: str) -> Callable[..., Any]:
    def method(owner: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(owner, Array):
            return NotImplemented
        return _taking_options(get_attribute(owner, name))(*arguments, **keywords)

    return method


def _real_if_needed(kind: Any, gradient: Any) -> Any:
    dtype = kind.dtype if isinstance(kind, Array) else kind
    return gradient.like(ops.real(gradient.tensor)) if dtype.kind != "c" == gradient.dtype.kind else gradient


def _on_scalars(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda owner, *rest: (
        function(owner, *rest) if isinstance(owner, int | float | complex) else NotImplemented
    )


def _as_method(attribute: str) -> Callable[..., Any]:
    return lambda owner: get_attribute(owner, attribute)


def _dtype(owner: Any, *new: DType) -> Any:
    return Options(*new) if new else owner.dtype


def _dimension_flags(dims: list[int] | None, rank: int) -> list[bool]:
    return [dims is None or axis in dims or axis - rank in dims for axis in range(rank)]


def _no_rule(*arguments: Any) -> None:
    raise Unsupported("the formula is not implemented for these inputs")


_METHODS: dict[str, Callable[..., Any]] = {
    **{name + "_symint": _method(name) for name in TORCH.methods},
    **{name: _method(name) for name in ("to", "new_zeros", "new_ones", "new_full", "new_empty")},
    **{name: _as_method(name) for name in TORCH.attributes},
    **dict.fromkeys(["sizes", "sym_sizes"], lambda tensor: list(tensor.shape)),
    **dict.fromkeys(["strides", "sym_strides"], _method("stride")),
    **dict.fromkeys(["defined", "has_value"], lambda value: value is not None and value != []),
    **dict.fromkeys(["scalar_type", "dtype"], _dtype),
    **dict.fromkeys(["toDouble", "toFloat", "toSymFloat"], _on_scalars(float)),
    **dict.fromkeys(["toInt", "toLong", "toSymInt"], _on_scalars(int)),
    **dict.fromkeys(["value", "expect_int", "toComplexDouble"], same_value),
    "vec": lambda items: list(items),
    "sym_size": _method("size"),
    "sym_numel": _method("numel"),
    "test": lambda flags, index: flags[index],
    "options": lambda tensor: Options(tensor.dtype),
    "value_or": lambda value, default: default if value is None else value,
    "conj": _on_scalars(lambda scalar: scalar.conjugate()),
    "log": _on_scalars(MATH["log"].function),
    "equal": _on_scalars(lambda scalar, other: scalar == other),
    "isComplex": _on_scalars(lambda scalar: isinstance(scalar, complex)),
    "isFloatingPoint": _on_scalars(lambda scalar: isinstance(scalar, float)),
    "isIntegral": _on_scalars(lambda scalar, include_bool: isinstance(scalar, int)),
    "isBoolean": _on_scalars(lambda scalar: isinstance(scalar, bool)),
}

_NAMES: dict[str, Any] = {
    "Tensor": ContainerType(lambda tensor=None: tensor),
    "tuple": ContainerType(lambda *items: items),
    **dict.fromkeys(
        ["IntArrayRef", "SymIntArrayRef", "DimVector"], ContainerType(lambda items=(): list(items))
    ),
    **{f"Reduction::{name}": number for number, name in enumerate(["None", "Mean", "Sum"])},
    **{
        prefix + name: DTYPES[dtype]
        for name, dtype in _SCALAR_TYPES.items()
        for prefix in ("k", "ScalarType::")
    },
    **{name: lookup("torch.strided") for name in ("kStrided", "Layout::Strided")},
    "kSparse": lookup("torch.sparse_coo"),
    **{f"kSparse{name}": lookup(f"torch.sparse_{name.lower()}") for name in ("Csr", "Csc", "Bsr", "Bsc")},
    **dict.fromkeys(
        ["MemoryFormat::Contiguous", "MemoryFormat::Preserve", "LEGACY_CONTIGUOUS_MEMORY_FORMAT"],
        _MEMORY_FORMAT,
    ),
    **builtins(
        {
            "Scalar SymInt SymFloat": same_value,
            "GradMode::is_enabled": is_recording,
            "isComplexType": lambda dtype: dtype.kind == "c",
            "isFloatingType": lambda dtype: dtype.kind == "f",
            "isIntegralType": lambda dtype, include_bool: (
                dtype.kind == "i" or (include_bool and dtype.kind == "b")
            ),
            "areAnyTensorSubclassLike isTensorSubclassLike": lambda tensors: False,
            "dim_list_to_bitset": _dimension_flags,
            "_efficientzerotensor": lambda *arguments: invoke(aten_function("zeros"), list(arguments), {}),
            "irange": lambda *bounds: range(*bounds),
            "maybe_wrap_dim": lambda dim, rank: dim % max(rank, 1),
            "sum_to": lambda tensor, shape: tensor.like(ops.sum_to(tensor.tensor, shape)),
            "scalar_tensor": lambda value, options: Array(tensor_of(value), TORCH).cast(options.dtype),
            "not_implemented": _no_rule,
        }
    ),
}

#: Small helpers that most formulas use, for a copy of the file that has no `FunctionsManual.cpp` with it.
_SPARE_HELPERS = builtins(
    {"maybe_multiply": lambda tensor, scalar: binary("*", tensor, scalar), "handle_r_to_c": _real_if_needed}
)


def _spare_name(name: str) -> Any:
    short = name.removeprefix("::").removeprefix("at::").removeprefix("native::")
    return _SPARE_HELPERS.get(short) or (MISSING if "::" in short else aten_function(short))


ATEN = Framework(
    # `at` is no plain qualifier: `at::pow` is the tensor function, and `pow` may be the C one.
    names={**_NAMES, **{f"at::{name}": value for name, value in _NAMES.items()}},
    namespaces=frozenset(["c10"]),
    methods=_METHODS,
    spare_name=_spare_name,
    follows_includes=False,
)
