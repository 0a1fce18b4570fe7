"""PyTorch's names, gathered from one table per family. `table` says how to read and write a table."""

from __future__ import annotations

from analyzers.interpreter.library import Library
from analyzers.vocabulary.torch import (
    activations,
    arranging,
    backwards,
    creation,
    elementwise,
    fourier,
    gpu,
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
from analyzers.vocabulary.torch.dispatch import adapted, writing
from analyzers.vocabulary.torch.sparse import make_sparse
from analyzers.vocabulary.torch.table import TORCH, Table

__all__ = ["LIBRARY", "TORCH", "make_sparse"]

DENSE_FAMILIES = (
    *(activations, arranging, backwards, creation, elementwise, fourier, in_place, indexing, linalg, losses),
    *(gpu, objects, operators, products, reductions, resampling, sampling, spatial, special, tensors, views),
)
PREFIXES = {"": "torch", "torch": "torch", "F": "torch.nn.functional", "aten": "torch.ops.aten"}
#: The ATen operators whose signature is that of `torch.nn.functional`.
ATEN_FUNCTIONAL = """avg_pool2d gelu glu hardsigmoid hardswish hardtanh leaky_relu linear mish one_hot relu6
    silu softplus softshrink"""
#: The overloads of an ATen operator, such as `add.Tensor`, which one function tells apart here.
OVERLOADS = {"Tensor": "add div mul sub", "Scalar": "add div mul sub", "dim_IntList": "sum", "dim": "mean"}


def _dotted(name: str) -> str:
    prefix, _, short = name.rpartition(".")
    return f"{PREFIXES.get(prefix, 'torch.' + prefix)}.{short}"


def _gather() -> tuple[Table, Table]:
    """The functions by their dotted names, and the methods."""
    functions: Table = {}
    methods: Table = {}
    plain: Table = {}
    for family in (*DENSE_FAMILIES, sparse):
        for names, function in family.TABLE.items():
            for name in names.split():
                short = name.rpartition(".")[2]
                entry = function if family is sparse else adapted(short, function)
                if not name.startswith("."):
                    functions[_dotted(name)], plain[_dotted(name)] = entry, function
                if name in (short, f".{short}"):
                    methods[short], plain[short] = entry, function
    for name in in_place.METHODS.split():
        methods[f"{name}_"] = adapted(f"{name}_", writing(name, plain[name]))
    for name in operators.AUGMENTED:
        methods[f"__i{name}__"] = adapted(f"__i{name}__", writing(f"__{name}__", plain[f"__{name}__"]))
    for name in in_place.RESHAPING.split():
        methods[f"{name}_"] = adapted(f"{name}_", in_place.reshaping(methods[name]))
    for name in map(_dotted, in_place.FUNCTIONS.split()):
        functions[f"{name}_"] = writing(name.rpartition(".")[2], plain[name])
    return functions, methods


FUNCTIONS, TORCH.methods = _gather()
TORCH.attributes = {
    **{name: adapted(name, getter) for name, getter in views.ATTRIBUTES.items()},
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
