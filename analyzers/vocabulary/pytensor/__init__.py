"""PyTensor's names, which are also those of Aesara and Theano."""

from __future__ import annotations

from functools import partial
from typing import Any

from analyzers.interpreter.arrays import DTYPES, Array, Flavor
from analyzers.interpreter.calls import call
from analyzers.interpreter.library import Library, lookup
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.values import Builtin, Module, Namespace
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.numpy.dtypes import result_type
from analyzers.vocabulary.pytensor import functions
from analyzers.vocabulary.pytensor.variables import (
    DISCONNECTED,
    FLOAT,
    MATRIX,
    SPARSE,
    SYMBOLIC,
    UNDEFINED,
    VariableType,
    as_variable,
    dtype_name,
    tensor_type,
)
from analyzers.vocabulary.wrappers import identity

#: No such modules exist. They hold what many modules share, whichever of them defines it.
SCALAR, TENSOR = "pytensor.ps", "pytensor.pt"
SCALAR_MODULES = "scalar scalar.basic scalar.math scalar.basic_scipy"
TENSOR_MODULES = """
    basic math type extra_ops shape subtensor special elemwise blockwise sort variable nlinalg slinalg linalg
    linalg.inverse linalg.summary linalg.products linalg.solvers.triangular
"""
#: Each family of dtypes, by NumPy's letters for the kinds in it.
FAMILIES = {
    "int": "i",
    "uint": "u",
    "integer": "iu",
    "discrete": "biu",
    "float": "f",
    "complex": "c",
    "continuous": "fc",
    "all": "biufc",
}
RANKS = {"scalar": 0, "vector": 1, "matrix": 2, "tensor3": 3, "tensor4": 4}
PREFIXES = {"d": "float64", "f": "float32", "i": "int32", "l": "int64"}
NAMES = [name for name in DTYPES if name != "bfloat16"]


def _family(kinds: str) -> list[str]:
    return [name for name in NAMES if ("u" if name[0] == "u" else DTYPES[name].kind) in kinds]


def _upcast(*dtypes: Any) -> str:
    return result_type(*(DTYPES[dtype_name(dtype)] for dtype in dtypes)).name


def _ranked(rank: int, name: Any = None, dtype: Any = None, shape: Any = None) -> Array:
    return tensor_type(dtype, shape or (None,) * rank).call([], {})


def _tensor(*given: Any, **named: Any) -> Array:
    return tensor_type(*given, **named).call([], {})


def _is(*flavors: Flavor) -> Any:
    return lambda x: isinstance(x, Array) and x.flavor in flavors


def _as_sparse(x: Any, name: Any = None) -> Array:
    if not _is(SPARSE, MATRIX)(x):
        raise Raised("TypeError", "a sparse variable is needed", deliberate=True)
    return as_variable(x)


def _sparse_type(format: Any = None, dtype: Any = None, shape: Any = None) -> VariableType:
    return VariableType(dtype_name(dtype), (None, None), SPARSE)


def _no_gradient(*arguments: Any, **options: Any) -> Any:
    return UNDEFINED


LIBRARY = Library(
    {
        "pytensor.config": Namespace({"floatX": FLOAT, "cast_policy": "custom", "compute_test_value": "off"}),
        "pytensor.graph.Variable": Builtin("Variable", identity, accepts=_is(SYMBOLIC, SPARSE)),
        "pytensor.graph.Constant": Builtin("Constant", identity, accepts=_is()),
        "pytensor.gradient.DisconnectedType": Builtin("DisconnectedType", lambda: DISCONNECTED),
        "pytensor.gradient.disconnected_type": DISCONNECTED,
        "pytensor.gradient.NullType": Builtin("NullType", _no_gradient),
        f"{TENSOR}.TensorVariable": Builtin("TensorVariable", identity, accepts=_is(SYMBOLIC)),
        f"{TENSOR}.TensorType": Builtin("TensorType", tensor_type),
        **{
            f"pytensor.sparse.{name}": Builtin("SparseTensorType", _sparse_type)
            for name in ("SparseTensorType", "SparseType")
        },
        **{
            f"{SCALAR}.{name}": Builtin("ScalarType", lambda dtype: VariableType(dtype_name(dtype)))
            for name in ("ScalarType", "Scalar", "get_scalar_type")
        },
        **{f"{SCALAR}.{name}": VariableType(name) for name in NAMES if name != "bool"},
        "pytensor.scalar.basic.bool": VariableType("bool"),
        **{
            f"{SCALAR}.{name}_types": tuple(map(VariableType, _family(kinds)))
            for name, kinds in FAMILIES.items()
        },
        **{f"{TENSOR}.{name}_dtypes": _family(kinds) for name, kinds in FAMILIES.items()},
        f"{SCALAR}.discrete_dtypes": _family("biu"),
        **{
            f"{TENSOR}.{prefix}{name}": VariableType(dtype, (None,) * rank)
            for name, rank in RANKS.items()
            for prefix, dtype in PREFIXES.items()
        },
        # These take a graph to run later, which variables that hold values cannot give them.
        **{f"pytensor.{name}": Module(name) for name in ("scan", "function", "grad", "gradient.grad")},
        **{f"{SCALAR}.{name}": Module(name) for name in ("Composite", "ScalarLoop")},
    },
    aliases={
        **dict.fromkeys(("theano", "aesara"), ("pytensor",)),
        **{f"pytensor.{module}": (SCALAR,) for module in SCALAR_MODULES.split()},
        **{f"pytensor.tensor.{module}": (TENSOR,) for module in TENSOR_MODULES.split()},
        **dict.fromkeys(("pytensor.sparse.basic", "pytensor.sparse.type"), ("pytensor.sparse",)),
        **dict.fromkeys(("pytensor.graph.basic", "pytensor.gof", "pytensor.gof.graph"), ("pytensor.graph",)),
        **dict.fromkeys(("pytensor.configdefaults", "pytensor.misc.safe_asarray"), ("pytensor",)),
        "pytensor.scalar.loop": (SCALAR,),
        "pytensor.tensor": (TENSOR,),
        "pytensor.Apply": ("pytensor.graph.Apply",),
    },
)
LIBRARY.define(SCALAR, functions.ELEMENTWISE)
LIBRARY.define(
    SCALAR, {"as_scalar": as_variable, "upcast": _upcast, "_make_scalar_loop": functions.scalar_loop}
)
LIBRARY.define(TENSOR, functions.TENSOR)
LIBRARY.define(TENSOR, {name: partial(_ranked, rank) for name, rank in RANKS.items() if rank})
for prefix in ("pytensor.scalar", "pytensor.scalar.basic"):
    LIBRARY.define(prefix, functions.SHADOWING_SCALAR)
for prefix in ("pytensor.tensor", "pytensor.tensor.math", "theano.tensor.basic"):
    LIBRARY.define(prefix, functions.SHADOWING_TENSOR)
# Elsewhere these two are the names of packages.
_CONSTRUCTORS: Table = {"scalar": partial(_ranked, 0), "tensor": _tensor}
for prefix in ("pytensor.tensor", "pytensor.tensor.type", "theano.tensor.basic"):
    LIBRARY.define(prefix, _CONSTRUCTORS)
LIBRARY.define(
    "pytensor",
    {
        "gradient.grad_undefined": _no_gradient,
        "gradient.grad_not_implemented": _no_gradient,
        "gradient.disconnected_grad": Array.detached,
        "gradient.zero_grad": Array.detached,
        "_asarray": lambda a, dtype, order=None: call(lookup("numpy.asarray"), a, dtype),
        "utils.lazy_scipy_module": lambda name: Module(f"scipy.{name}"),
        "sparse.as_sparse_variable": _as_sparse,
        "sparse.as_sparse_or_tensor_variable": as_variable,
        "sparse._is_sparse_variable": _is(SPARSE),
        "sparse._is_dense_variable": _is(SYMBOLIC),
        "sparse._is_sparse": _is(MATRIX),
        "sparse._is_dense": _is(NUMPY),
    },
)
