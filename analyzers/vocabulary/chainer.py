"""Chainer's variables, its functions on them, and its utilities. Only the CPU backend is present."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.containers import array_item, iterate
from analyzers.interpreter.library import Library, lookup
from analyzers.interpreter.operations import BINARY, binary, truth
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Module, Object
from analyzers.runtime.engine import with_gradient, without_gradient
from analyzers.vocabulary.borrowing import activations, borrow, recast, transposed_product
from analyzers.vocabulary.lifting import lift, lift_all, to_ints, to_shape
from analyzers.vocabulary.numpy import NUMPY, functions
from analyzers.vocabulary.numpy.binding import Table, as_array
from analyzers.vocabulary.strictness import (
    FIRST,
    equip_with,
    guard,
    guard_operators,
    kinds_in,
    of_kind,
    of_rank,
    only_arrays,
    real_or_whole,
    require,
    same_shape,
    unmodelled,
)
from analyzers.vocabulary.wrappers import IDLE, SILENT, Setting, identity, passes_through
from autograd_core import Tensor, is_training, ops, predict_mode, train_mode

VARIABLE = Flavor("chainer", rank=1)
NUMPY_MODULE = Module("numpy")
_ON_VARIABLES = functions(VARIABLE)


def as_variable(value: Any = None, **options: Any) -> Array:
    array = as_array(NUMPY, value)
    return array if array.flavor is VARIABLE else recast(array, VARIABLE)


def as_ndarray(value: Any) -> Any:
    """What `Variable.array` gives: the same memory, outside the graph."""
    return recast(value.detached(), NUMPY) if isinstance(value, Array) and value.flavor is VARIABLE else value


def _batch_matmul(a: Tensor, b: Tensor, transa: bool = False, transb: bool = False) -> Tensor:
    a, b = (ops.reshape(x, (*x.shape[:2], -1)) for x in (a, b))
    return transposed_product(a, b, transa, transb)


def _linear(x: Tensor, W: Tensor, b: Tensor | None = None, n_batch_axes: int = 1) -> Tensor:
    y = ops.matmul(ops.reshape(x, (*x.shape[:n_batch_axes], -1)), ops.transpose(W))
    return y if b is None else y + b


def _split_axis(x: Any, indices_or_sections: Any, axis: Any, force_tuple: bool = True) -> Any:
    parts = tuple(_ON_VARIABLES["split"](x, indices_or_sections, axis))
    return parts if force_tuple or len(parts) != 1 else parts[0]


def _broadcast(*xs: Any) -> Any:
    return tuple(_ON_VARIABLES["broadcast_arrays"](*xs)) if len(xs) > 1 else xs[0]


def _sum_to(x: Tensor, shape: Any) -> Tensor:
    sizes = to_shape(shape)
    fits = len(sizes) <= x.ndim and all(
        new in (1, old) for new, old in zip(sizes[::-1], x.shape[::-1], strict=False)
    )
    require(fits, "sum_to", "a shape that broadcasts to the array's")
    return ops.sum_to(x, sizes)


def _reducible(name: str, operands: list[Any]) -> None:
    x, *axis = operands[:2]
    require(not (axis and isinstance(axis[0], list)), name, "axes that are not given as a list")
    require(tensor_of(x).size or name != "mean", name, "arrays with elements")


def _item(x: Array, key: Any) -> Array:
    require(not kinds_in([key], VARIABLE), "indexing", "keys that hold no variable")
    return array_item(x, key)


FUNCTIONS: Table = {
    **borrow(
        VARIABLE,
        """absolute arccos arcsin arctan arctan2 arctanh ceil cos cosh exp expm1 fix floor fmod log log10
        log1p log2 maximum minimum sign sin sinh sqrt square tan tanh where broadcast_to expand_dims reshape
        flatten=ravel flip fliplr flipud moveaxis rollaxis swapaxes transpose squeeze tile repeat diagonal
        stack hstack vstack dstack cumsum cumprod tensordot einsum erfc=special.erfc erfcx=special.erfcx
        erfcinv=special.erfcinv
        ndtr=special.ndtr ndtri=special.ndtri log_ndtr=special.log_ndtr lgamma=special.gammaln
        digamma=special.digamma logsumexp=special.logsumexp""",
    ),
    **borrow(VARIABLE, "clip", x_min="a_min", x_max="a_max"),
    **activations(VARIABLE),
    **{
        prefix + name: _ON_VARIABLES[f"linalg.{name}"] for name in ("det", "inv") for prefix in ("", "batch_")
    },
    **lift_all(
        {
            "sum": lambda x, axis=None, keepdims=False: ops.sum(x, axis, keepdims=keepdims),
            "prod": lambda x, axis=None, keepdims=False: ops.prod(x, axis, keepdims=keepdims),
            "max": lambda x, axis=None, keepdims=False: ops.max(x, axis, keepdims=keepdims),
            "min": lambda x, axis=None, keepdims=False: ops.min(x, axis, keepdims=keepdims),
            "mean": lambda x, axis=None, *, keepdims=False: ops.mean(x, axis, keepdims=keepdims),
            "concat": lambda xs, axis=1: ops.concatenate(xs, axis),
            "separate": lambda x, axis=0: tuple(ops.moveaxis(x, axis, 0)),
            "softmax": lambda x, axis=1: ops.softmax(x, axis),
            "log_softmax": lambda x, axis=1: ops.log_softmax(x, axis),
            "softplus": lambda x, beta=1.0: ops.softplus(x * beta) / beta,
            "identity": ops.identity,
            "sum_to": _sum_to,
            "matmul": transposed_product,
            "batch_matmul": _batch_matmul,
            "linear": _linear,
        },
        VARIABLE,
    ),
    "broadcast": _broadcast,
    "cast": lambda x, typ: _ON_VARIABLES["astype"](as_variable(x), typ),
    "split_axis": _split_axis,
}
#: All other functions take only real numbers.
_ANY_KIND = """
    broadcast broadcast_to cast ceil concat cumprod cumsum diagonal dstack expand_dims fix flatten flip
    fliplr flipud floor hstack identity moveaxis repeat reshape rollaxis separate sign split_axis squeeze
    stack swapaxes tile transpose vstack where
"""
_REAL = of_kind(VARIABLE, "f")
guard(FUNCTIONS, FUNCTIONS.keys() - _ANY_KIND.split(), _REAL)
guard(FUNCTIONS, "arctan2 fmod maximum minimum", only_arrays)
guard(FUNCTIONS, "arctan2 fmod", same_shape)
guard(FUNCTIONS, "where", of_kind(VARIABLE, "b"), operands=FIRST)
guard(FUNCTIONS, "det inv", of_rank(2))
guard(FUNCTIONS, "batch_det batch_inv", of_rank(3))
guard(FUNCTIONS, "sum prod max min mean", _reducible)
guard(
    FUNCTIONS,
    "clip",
    lambda name, given: require(len(given) < 3 or given[1] <= given[2], name, "ordered bounds"),
)

equip_with(VARIABLE, "reshape transpose T dtype ndim shape size")
guard_operators(VARIABLE, "+ -", real_or_whole(VARIABLE))
guard_operators(VARIABLE, "* / // ** @", _REAL)
guard_operators(VARIABLE, "% & | ^ << >> < <= > >= == !=", unmodelled)
VARIABLE.methods |= {
    "__getitem__": _item,
    "__invert__": partial(unmodelled, "~"),
    "__setitem__": lambda x, key, value: unmodelled("item assignment", x),
}
# `+=` on a variable builds a new one.
VARIABLE.methods |= {f"__i{name}__": partial(binary, symbol) for symbol, (name, _, _) in BINARY.items()}
VARIABLE.attributes |= {
    **dict.fromkeys(("data", "array", "raw_array"), as_ndarray),
    "layout": lambda x: None,
    "node": identity,
    "xp": lambda x: NUMPY_MODULE,
    "device": lambda x: DEVICE,
    "requires_grad": lambda x: x.dtype.kind == "f",
}


class Device(Object):
    """The CPU, which is also a context manager that does nothing."""

    def attribute(self, name: str) -> Any:
        return {"xp": NUMPY_MODULE, "id": -1, "send": Builtin("send", identity), "use": SILENT}.get(
            name, MISSING
        )

    def manage(self) -> Any:
        return IDLE.manage()


class Configuration(Object):
    def attribute(self, name: str) -> Any:
        if name == "train":
            run.trace.reads_training = True
            return is_training()
        if name == "enable_backprop":
            return True
        return "never" if name in ("use_cudnn", "use_ideep") else False if name in _OFF else MISSING


@contextmanager
def _configured(name: str, value: Any) -> Iterator[None]:
    modes = {"train": (predict_mode, train_mode), "enable_backprop": (without_gradient, with_gradient)}
    with modes[name][truth(value)]() if name in modes else IDLE.manage():
        yield


def _force_array(x: Any, dtype: Any = None) -> Any:
    return functions(NUMPY)["asarray"](x, dtype)


def _parse_kwargs(kwargs: dict[str, Any], *defaults: tuple[str, Any], **unexpected: str) -> tuple[Any, ...]:
    values = tuple(kwargs.pop(name, default) for name, default in defaults)
    if kwargs:
        raise Raised("TypeError", f"the keyword `{next(iter(kwargs))}` is not expected", deliberate=True)
    return values


def _expect(*conditions: Any) -> None:
    if not all(map(truth, conditions)):
        raise Raised("InvalidType", "the inputs fail `check_type_forward`", deliberate=True)


def _expect_broadcast(*shapes: Any) -> None:
    try:
        functions(NUMPY)["broadcast_shapes"](*shapes)
    except ValueError:
        _expect(False)


def _type(name: str, flavor: Flavor | None = None, construct: Any = identity) -> Builtin:
    return Builtin(name, construct, accepts=lambda x: isinstance(x, Array) and x.flavor is flavor)


DEVICE: Device = Device()
_OFF = ("debug", "in_recomputing", "cudnn_deterministic", "autotune", "warn_nondeterministic")
_NEVER = """
    is_debug should_use_cudnn should_use_cudnn_tensor_core backends.intel64.should_use_ideep
    backends.intel64.inputs_all_ready backends.intel64.is_ideep_available
"""
_DEVICES = (
    "get_device backend.get_device_from_array backend.get_device_from_id using_device backend.get_device"
)

LIBRARY = Library(
    {
        "chainer.Variable": _type("chainer.Variable", VARIABLE, as_variable),
        "chainer.config": Configuration(),
        "chainer.backend.available": False,
        "chainer.backend.cudnn_enabled": False,
        "chainer.backend.ndarray": _type("cupy.ndarray"),
        "chainer.backend.fusion": NUMPY_MODULE,
        "chainer.backend.cupy": Module("cupy"),
        "chainer.backends.intel64.mdarray": _type("ideep4py.mdarray"),
        "chainer.utils.collections_abc": Module("collections.abc"),
        "chainer.utils.nondeterministic": SILENT,
        "chainer.utils.experimental": SILENT,
        "chainer.utils.argument.check_unexpected_kwargs": SILENT,
        "chainerx.ndarray": _type("chainerx.ndarray"),
    },
    aliases={
        **dict.fromkeys(("chainer.cuda", "chainer.backends.cuda"), ("chainer.backend",)),
        **dict.fromkeys(("chainer.variable", "chainer.configuration"), ("chainer",)),
    },
)
LIBRARY.define("chainer.functions", FUNCTIONS)
LIBRARY.define("chainer", dict.fromkeys(_NEVER.split(), lambda *arguments, **options: False))
LIBRARY.define("chainer", dict.fromkeys(_DEVICES.split(), lambda *arguments: DEVICE))
LIBRARY.define("chainer.backend", dict.fromkeys(("to_cpu", "from_chx"), identity))
LIBRARY.define("chainerx", {"is_available": lambda: False})
LIBRARY.define(
    "chainer",
    {
        "as_array": as_ndarray,
        "as_variable": as_variable,
        "Variable._init_unchecked": as_variable,
        "backend.fuse": passes_through,
        "backend.memoize": passes_through,
        "backend.get_array_module": lambda *arrays: NUMPY_MODULE,
        "force_backprop_mode": lambda: Setting(with_gradient),
        "no_backprop_mode": lambda: Setting(without_gradient),
        "get_array_types": lambda: (lookup("numpy.ndarray"),),
        "get_cpu_array_types": lambda: (lookup("numpy.ndarray"),),
        "graph_optimizations.static_code": passes_through,
        "static_code": passes_through,
        "using_config": lambda name, value: Setting(partial(_configured, name, value)),
        "utils.argument.assert_kwargs_empty": _parse_kwargs,
        "utils.argument.parse_kwargs": _parse_kwargs,
        "utils.force_array": _force_array,
        "utils.force_type": lambda dtype, value: _force_array(value, dtype),
        "utils.size_of_shape": lambda shape: math.prod(to_ints(shape)),
        "utils.sum_to": lift(_sum_to, NUMPY),
    },
)
LIBRARY.define(
    "chainer.utils.type_check",
    {
        **dict.fromkeys(
            ("_argname", "argname"), lambda types, names: _expect(len(list(iterate(types))) == len(names))
        ),
        **dict.fromkeys(("make_variable", "Variable", "Constant", "eval"), lambda value, name="": value),
        "expect": _expect,
        "expect_broadcast_shapes": _expect_broadcast,
        "prod": lambda sizes: math.prod(to_ints(sizes)),
        "same_types": lambda *arrays: True,
    },
)
