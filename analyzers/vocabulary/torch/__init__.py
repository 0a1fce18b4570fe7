"""PyTorch's names, gathered from one table per family. `table` says how to read and write a table."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.library import Library
from analyzers.vocabulary.lifting import HostFunction, with_signature
from analyzers.vocabulary.torch import (
    activations,
    arranging,
    backwards,
    creation,
    elementwise,
    fourier,
    in_place,
    indexing,
    linalg,
    losses,
    objects,
    operators,
    products,
    reductions,
    resampling,
    sampling,
    sparse,
    spatial,
    special,
    tensors,
    views,
)
from analyzers.vocabulary.torch.sparse import make_sparse
from analyzers.vocabulary.torch.table import TORCH, Table

__all__ = ["LIBRARY", "TORCH", "make_sparse"]

DENSE_FAMILIES = (
    *(activations, arranging, backwards, creation, elementwise, fourier, in_place, indexing, linalg, losses),
    *(objects, operators, products, reductions, resampling, sampling, spatial, special, tensors, views),
)
PREFIXES = {"": "torch", "torch": "torch", "F": "torch.nn.functional", "aten": "torch.ops.aten"}
#: NumPy's keywords, which PyTorch accepts for its own.
KEYWORD_ALIASES = {"axis": "dim", "keepdims": "keepdim"}
#: The ATen operators whose signature is that of `torch.nn.functional`.
ATEN_FUNCTIONAL = """avg_pool2d gelu glu hardsigmoid hardswish hardtanh leaky_relu linear mish one_hot relu6
    silu softplus softshrink"""
#: The overloads of an ATen operator, such as `add.Tensor`, which one function tells apart here.
OVERLOADS = {"Tensor": "add div mul sub", "Scalar": "add div mul sub", "dim_IntList": "sum", "dim": "mean"}


def _holds_sparse(values: Any) -> bool:
    for value in values:
        if isinstance(value, Array):
            if value.extra and sparse.is_sparse(value):
                return True
        elif isinstance(value, list | tuple) and _holds_sparse(value):
            return True
    return False


def _adapted(name: str, function: HostFunction) -> HostFunction:
    """Adds what every function has: keyword aliases, `out=`, and a treatment of sparse arguments."""

    def adapted(*arguments: Any, out: Any = None, **keywords: Any) -> Any:
        for alias in KEYWORD_ALIASES.keys() & keywords.keys():
            keywords[KEYWORD_ALIASES[alias]] = keywords.pop(alias)
        if _holds_sparse(arguments) or _holds_sparse(keywords.values()):
            result = sparse.apply_to_sparse(name, function, *arguments, **keywords)
        else:
            result = function(*arguments, **keywords)
        return result if out is None else in_place.write_out(out, result)

    return with_signature(adapted, function)


def _dotted(name: str) -> str:
    prefix, _, short = name.rpartition(".")
    return f"{PREFIXES.get(prefix, 'torch.' + prefix)}.{short}"


def _gather() -> tuple[Table, Table]:
    """The functions by their dotted names, and the methods."""
    functions: Table = {}
    methods: Table = {}
    for family in (*DENSE_FAMILIES, sparse):
        for names, function in family.TABLE.items():
            for name in names.split():
                short = name.rpartition(".")[2]
                entry = function if family is sparse else _adapted(short, function)
                if not name.startswith("."):
                    functions[_dotted(name)] = entry
                if name in (short, f".{short}"):
                    methods[short] = entry
    for name in in_place.METHODS.split():
        methods[f"{name}_"] = _adapted(f"{name}_", in_place.writing(methods[name]))
    for name in in_place.RESHAPING.split():
        methods[f"{name}_"] = _adapted(f"{name}_", in_place.reshaping(methods[name]))
    for name in map(_dotted, in_place.FUNCTIONS.split()):
        functions[f"{name}_"] = in_place.writing(functions[name])
    return functions, methods


FUNCTIONS, TORCH.methods = _gather()
TORCH.attributes = {
    **{name: _adapted(name, getter) for name, getter in views.ATTRIBUTES.items()},
    **tensors.ATTRIBUTES,
    **sparse.ATTRIBUTES,
}
TORCH.setters = tensors.SETTERS

LIBRARY = Library(
    {
        **{f"torch.{name}": value for name, value in objects.VALUES.items()},
        **creation.CLASSES,
    },
    aliases={
        "torch.ops.aten": ("torch", "torch.Tensor"),
        **{f"torch.ops.aten.{name}": (f"torch.nn.functional.{name}",) for name in ATEN_FUNCTIONAL.split()},
        "torch._C._nn": ("torch.nn.functional",),
        "torch.functional": ("torch",),
        **{name.replace("torch.", "torch.cuda."): (name,) for name in objects.CLASS_NAMES.values()},
    },
)
LIBRARY.define("", FUNCTIONS)
LIBRARY.define("torch.Tensor", TORCH.methods)
LIBRARY.names |= {f"{name}.default": value for name, value in LIBRARY.names.items()}
for _overload, _names in OVERLOADS.items():
    LIBRARY.names |= {f"torch.{name}.{_overload}": LIBRARY.names[f"torch.{name}"] for name in _names.split()}
