"""ATen's C++ API, as far as it is no operator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.dialects.torch_yaml import iterators, vectors
from analyzers.dialects.torch_yaml.natives import with_plain_heads
from analyzers.dialects.torch_yaml.schemas import Options
from analyzers.dialects.torch_yaml.settings import SETTINGS, is_set
from analyzers.interpreter.arrays import DTYPES, Array, DType, tensor_of
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.library import lookup
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import Unsupported
from analyzers.syntax.cpp.macros import macro_table
from analyzers.vocabulary.cpp.numbers import FLOAT, HALF, NumberType
from analyzers.vocabulary.cpp.sources import Framework
from analyzers.vocabulary.cpp.standard import MATH, NAMES, same_value
from analyzers.vocabulary.cpp.values import ContainerType, Unknown, builtins, templates
from analyzers.vocabulary.torch.objects import Device
from analyzers.vocabulary.torch.table import TORCH, promoted
from autograd_core import is_recording, ops

_SCALAR_TYPES = {
    "Float": "float32", "Double": "float64", "Long": "int64", "Int": "int32", "Bool": "bool", "Byte": "uint8",
    "Half": "float16", "BFloat16": "bfloat16", "ComplexFloat": "complex64", "ComplexDouble": "complex128",
}  # fmt: skip
MEMORY_FORMAT = Unknown("a memory format")
_PREFIXES = ("", "at::", "torch::", "autograd::", "torch::autograd::")
_STRIDED = lookup("torch.strided")
_DISPATCHED = "[&] { auto scalar_t = gradvet_type(kind); return (__VA_ARGS__)(); }()"


def _real_if_needed(kind: Any, gradient: Any) -> Any:
    dtype = kind.dtype if isinstance(kind, Array) else kind
    return gradient.like(ops.real(gradient.tensor)) if dtype.kind != "c" == gradient.dtype.kind else gradient


def _as_method(attribute: str) -> Callable[..., Any]:
    return lambda tensor: get_attribute(tensor, attribute)


def _converted(value: Any, template: Any = ()) -> Any:
    return template[0].convert(value) if template and isinstance(template[0], NumberType) else value


def _dimension_flags(dims: Any, rank: int) -> list[bool]:
    dims = [dims] if isinstance(dims, int) else dims
    return [dims is None or axis in dims or axis - rank in dims for axis in range(rank)]


def _wrapped_dim(dim: int, rank: int, wrap_scalar: bool = True) -> int:
    return range(max(rank, 1))[dim]


def _wrap_dims(dims: list[int], rank: int) -> None:
    dims[:] = [_wrapped_dim(dim, rank) for dim in dims]


def _no_rule(*arguments: Any) -> None:
    raise Unsupported("the formula is not implemented for these inputs")


def _sizes(items: Any = (), *rest: Any) -> list[Any]:
    return (
        list(NAMES["vector"].make(items, *rest))
        if rest
        else [items]
        if isinstance(items, int)
        else list(items)
    )


def _real_type(dtype: DType) -> DType:
    return DTYPES[f"float{dtype.bits // 2}"] if dtype.kind == "c" else dtype


def _wide(kind: Any, *on_gpu: Any) -> Any:
    return FLOAT if isinstance(kind, NumberType) and kind.dtype.bits == 16 else kind


def _is_vector_rhs(A: Array, B: Array) -> bool:
    return B.ndim == 1 or B.shape == A.shape[:-1]


def _tangent(tensor: Array | None, level: int = 0) -> Any:
    return tensor and (tensor.extra or {}).get("tangent")


_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["toDouble", "toFloat", "toSymFloat"], float),
    **dict.fromkeys(["toInt", "toLong", "toSymInt"], int),
    **dict.fromkeys(["expect_int", "guard_int", "guard_float"], lambda number, *place: number),
    **dict.fromkeys(["equal", "sym_eq"], lambda number, other: number == other),
    "toComplexDouble": complex,
    "to": _converted,
    "min": min,
    "max": max,
    "conj": lambda scalar: scalar.conjugate(),
    "log": MATH["log"].function,
    "isComplex": lambda scalar: isinstance(scalar, complex),
    "isFloatingPoint": lambda scalar: isinstance(scalar, float),
    "isIntegral": lambda scalar, include_bool: isinstance(scalar, int),
    "isBoolean": lambda scalar: isinstance(scalar, bool),
}
_OF_TENSORS: dict[str, Callable[..., Any]] = {
    **{name: _as_method(name) for name in TORCH.attributes},
    **dict.fromkeys(["sizes", "sym_sizes"], lambda tensor: list(tensor.shape)),
    **dict.fromkeys(["strides", "sym_strides"], lambda tensor: list(tensor.strides)),
    **dict.fromkeys(["is_mkldnn", "_is_zerotensor", "is_conj", "is_neg", "has_names"], lambda tensor: False),
    "scalar_type": _as_method("dtype"),
    "options": lambda tensor: Options(tensor.dtype),
    "suggest_memory_format": lambda tensor: MEMORY_FORMAT,
    "item": lambda tensor, template=(): _converted(call(get_attribute(tensor, "item")), template),
    "requires_grad": lambda tensor: bool((tensor.extra or {}).get("is_needed")),
    "_fw_grad": _tangent,
    "_fw_primal": lambda tensor, level: tensor,
}
_OF_OPTIONS: dict[str, Callable[..., Any]] = {
    "dtype": lambda options, *new: Options(*new) if new else options.dtype,
    "layout": lambda options, *new: _STRIDED if not new else options if new[0] is _STRIDED else _no_rule(),
    **{name: lambda options, new: options for name in ("device", "memory_format", "requires_grad")},
}
_OF_LISTS: dict[str, Callable[..., Any]] = {
    "vec": list,
    "materialize": list,
    "test": lambda flags, index: flags[index],
    "equals": lambda items, other: list(items) == list(other),
    "slice": lambda items, start, count=None: list(items[start:][:count]),
}
_OF_DEVICES: dict[str, Callable[..., Any]] = {
    "type": lambda device: device.name,
    **{f"is_{kind}": lambda device, kind=kind: device.name == kind for kind in ("cpu", "cuda", "xpu")},
}
_OF_ANY: dict[str, Callable[..., Any]] = {
    "defined": lambda value: value is not None and value != [],
    "has_value": lambda value: value is not None,
    **dict.fromkeys(
        ["value", "toTensor", "toBool", "toScalar", "toIntVector", "toIntList", "toStringRef"], same_value
    ),
    "value_or": lambda value, default: default if value is None else value,
}
_TABLES: list[tuple[Any, dict[str, Callable[..., Any]]]] = [
    (int | float | complex, _OF_NUMBERS),
    (Array, _OF_TENSORS),
    (Options, _OF_OPTIONS),
    (list | tuple, _OF_LISTS),
    (Device, _OF_DEVICES),
    (type(None), dict.fromkeys(["sizes", "sym_sizes"], lambda undefined: [0])),
    (object, _OF_ANY),
]


def _method(name: str) -> Callable[..., Any]:
    rows = [(kinds, table[name]) for kinds, table in _TABLES if name in table]

    def method(owner: Any, *arguments: Any, **keywords: Any) -> Any:
        is_vector = isinstance(owner, Array) and owner.flavor is not TORCH
        found = (function for kinds, function in rows if isinstance(owner, kinds) and not is_vector)
        return next(found, lambda *given, **named: NotImplemented)(owner, *arguments, **keywords)

    return method


_NAMES: dict[str, Any] = {
    **iterators.NAMES,
    **vectors.NAMES,
    **dict.fromkeys(
        ["Tensor", "Variable", "optional"], ContainerType(lambda value=None: None if value == [] else value)
    ),
    "tuple": ContainerType(lambda *items: items),
    **dict.fromkeys(
        ["IntArrayRef", "SymIntArrayRef", "ArrayRef", "TensorList", "OptionalIntArrayRef"],
        ContainerType(_sizes),
    ),
    **dict.fromkeys(
        ["DimVector", "SymDimVector", "SmallVector", "variable_list", "tensor_list"], NAMES["vector"]
    ),
    **{f"Reduction::{name}": number for number, name in enumerate(["None", "Mean", "Sum"])},
    **{f"GeluType::{name}": name.lower() for name in ("None", "Tanh")},
    **{
        prefix + name: DTYPES[dtype]
        for name, dtype in _SCALAR_TYPES.items()
        for prefix in ("k", "ScalarType::")
    },
    **dict.fromkeys(["kStrided", "Layout::Strided"], _STRIDED),
    **dict.fromkeys(["kSparse", "Layout::Sparse"], lookup("torch.sparse_coo")),
    **{f"kSparse{name}": lookup(f"torch.sparse_{name.lower()}") for name in ("Csr", "Csc")},
    **{f"kSparse{name}": name for name in ("Bsr", "Bsc")},  # No array has these layouts.
    **{f"k{name}": name.lower() for name in ("CPU", "CUDA", "Jagged", "Mkldnn")},
    **dict.fromkeys(
        ["MemoryFormat::Contiguous", "MemoryFormat::Preserve", "LEGACY_CONTIGUOUS_MEMORY_FORMAT"],
        MEMORY_FORMAT,
    ),
    "Half": HALF,
    "BFloat16": NAMES["bfloat16"],
    "retain_variables": False,
    "indexing::None": None,
    "indexing::Ellipsis": Ellipsis,
    **{f"cuda::compat::{name}": function for name, function in MATH.items()},
    **templates({"opmath_type acc_type": _wide}),
    **builtins(
        {
            "Scalar SymInt SymFloat TensorGeometry typeMetaToScalarType get_gelutype_enum": same_value,
            "fromIntArrayRefSlow asIntArrayRefSlow asIntArrayRefUnchecked": same_value,
            "borrow_from_optional_tensor": same_value,
            "TensorOptions dtype": lambda dtype=None: Options(dtype),
            "GradMode::is_enabled": lambda: is_recording() or is_set("create_graph"),
            " ".join(SETTINGS["tensor_subclass"]): lambda tensors: is_set("tensor_subclass"),
            "legacy_cat_wrap_dim_symint": lambda dim, sizes: _wrapped_dim(dim, max(map(len, sizes))),
            "native::_get_epsilon": lambda dtype: float(np.finfo(f"float{max(dtype.bits, 32)}").eps),
            "expand_param_if_needed native::expand_param_if_needed": lambda items, name, count: (
                list(items) * count if len(items) == 1 else list(items)
            ),
            "isComplexType": lambda dtype: dtype.kind == "c",
            "isFloatingType": lambda dtype: dtype.kind == "f",
            "isReducedFloatingType": lambda dtype: dtype.kind == "f" and dtype.bits == 16,
            "isIntegralType": lambda dtype, include_bool: (
                dtype.kind == "i" or (include_bool and dtype.kind == "b")
            ),
            "toRealValueType": _real_type,
            "toAccumulateType toOpMathType": lambda dtype, *device: dtype,
            "promoteTypes": promoted,
            "gradvet_type": NumberType,
            "dim_list_to_bitset": _dimension_flags,
            "irange": lambda *bounds: range(*bounds),
            "maybe_wrap_dim": _wrapped_dim,
            "maybe_wrap_dims": _wrap_dims,
            "multiply_integers": lambda *items: int(np.prod(_sizes(*items), dtype=int)),
            "fmap": lambda items, function: [call(function, each) for each in items],
            "infer_size infer_size_dimvector": lambda left, right: list(np.broadcast_shapes(left, right)),
            "sum_to": lambda tensor, shape: tensor.like(ops.sum_to(tensor.tensor, tuple(shape))),
            "scalar_tensor wrapped_scalar_tensor native::wrapped_scalar_tensor scalar_to_tensor": (
                lambda value, options=None: _scalar_tensor(value, options)
            ),
            "_efficientzerotensor": lambda sizes, options: call(
                lookup("torch.zeros"), sizes, dtype=options.dtype
            ),
            "indexing::Slice": lambda start=None, stop=None, step=None: slice(start, stop, step),
            "native::linalg_solve_is_vector_rhs": _is_vector_rhs,
            "native::_parse_qr_mode": lambda mode: (mode != "r", mode != "complete"),
            "isFwGradDefined": lambda tensor: _tangent(tensor) is not None,
            "to_args_sizes to_args_sizes_symint": lambda tensors: [list(each.shape) for each in tensors],
            "to_args_scalartypes": lambda tensors: [each.dtype for each in tensors],
            "wrap_opt_if": lambda tensor, holds: tensor if holds else None,
            "sparse_csr::is_sparse_compressed": lambda tensor: bool(
                tensor.sparsity and tensor.sparsity.layout != "coo"
            ),
            "NoTF32Guard": lambda: None,
            "not_implemented": _no_rule,
        }
    ),
}


def _scalar_tensor(value: Any, options: Any) -> Array:
    array = Array(tensor_of(value), TORCH)
    return array.cast(options.dtype) if isinstance(options, Options) and options.dtype else array


#: Small helpers that most formulas use, for a copy of the file that has no `FunctionsManual.cpp` with it.
SPARE_HELPERS = builtins(
    {"maybe_multiply": lambda tensor, scalar: binary("*", tensor, scalar), "handle_r_to_c": _real_if_needed}
)

ATEN = Framework(
    # `at` is no plain qualifier: `at::pow` is the tensor function, and `pow` may be the C one.
    names={prefix + name: value for name, value in _NAMES.items() for prefix in _PREFIXES},
    namespaces=frozenset(["c10", "thrust"]),
    methods={name: _method(name) for _, table in _TABLES for name in table},
    macros=macro_table(
        {
            r"AT_DISPATCH_\w+_AND4(a, b, c, d, kind, name, ...)": _DISPATCHED,
            r"AT_DISPATCH_\w+_AND3(a, b, c, kind, name, ...)": _DISPATCHED,
            r"AT_DISPATCH_\w+_AND2(a, b, kind, name, ...)": _DISPATCHED,
            r"AT_DISPATCH_\w+_AND1?(a, kind, name, ...)": _DISPATCHED,
            r"AT_DISPATCH_\w+(kind, name, ...)": _DISPATCHED,
            "DEFINE_DISPATCH(stub)": "auto stub = gradvet_stub(#stub)",
            "TORCH_GUARD_SIZE_OBLIVIOUS(holds)": "(holds)",
            "C10_AS_INTARRAYREF_SLOW(sizes)": "(sizes)",
            "AT_ERROR(...)": "throw 0",
            "GPU_LAMBDA": "",
        }
    ),
    follows_includes=False,
    code_in=with_plain_heads,
)
