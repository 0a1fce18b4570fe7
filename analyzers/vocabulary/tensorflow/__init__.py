"""TensorFlow's names, as in eager mode. Its public and private modules all lead to one flat table."""

from __future__ import annotations

from functools import partial
from typing import Any

from analyzers.interpreter.arrays import DTYPES, WIDEST, Array, leaves
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.library import Library
from analyzers.interpreter.operations import truth
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Namespace
from analyzers.vocabulary.jax.transforms import PASS_STEPS
from analyzers.vocabulary.jax.trees import map_tree, structure, tree_leaves
from analyzers.vocabulary.lifting import to_int, to_ints
from analyzers.vocabulary.numpy import to_dtype
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.tensorflow import arrays, checks, elementwise, training
from analyzers.vocabulary.tensorflow.flavor import TENSORFLOW, Shape, on_values, tensor, to_numpy
from analyzers.vocabulary.wrappers import IDLE, SILENT, passes_through

__all__ = ["FUNCTIONS", "IS_NONE", "LIBRARY", "PROBABILITY", "TENSORFLOW", "flatten"]

IS_NONE = Builtin("is_none", lambda node: node is None)
PROBABILITY = "tensorflow_probability.python.internal"


def flatten(nested: Any) -> list[Any]:
    """Unlike in a pytree, None is a leaf."""
    return tree_leaves(nested, IS_NONE)


def while_loop(cond: Any, body: Any, loop_vars: Any, *, maximum_iterations: Any = None, **tuning: Any) -> Any:
    state, passes = map_tree(tensor, list(iterate(loop_vars))), 0
    while (maximum_iterations is None or passes < to_int(maximum_iterations)) and truth(call(cond, *state)):
        run.spend(PASS_STEPS)
        result, passes = call(body, *state), passes + 1
        state = map_tree(tensor, list(result) if isinstance(result, list | tuple) else [result])
    return state


def common_dtype(args: Any, dtype_hint: Any = None, preferred_dtype: Any = None) -> Any:
    return next((one.dtype for one in leaves(args)), dtype_hint or preferred_dtype)


FUNCTIONS: Table = {
    **elementwise.FUNCTIONS,
    **arrays.FUNCTIONS,
    **{f"linalg.{name}": function for name, function in arrays.LINALG.items()},
    **on_values(
        {
            "cond": lambda pred, true_fn, false_fn: call(true_fn if truth(pred) else false_fn),
            "nest.flatten": flatten,
            "nest.map_structure": lambda func, *nested: map_tree(
                partial(call, func), *nested, is_leaf=IS_NONE
            ),
            "nest.pack_sequence_as": lambda model, flat: structure(model, IS_NONE).unflatten(flat),
            "while_loop": while_loop,
        }
    ),
}
checks.restrict(FUNCTIONS)
#: Other spellings of the functions, in private modules and in the first version.
SPELLINGS = {
    "broadcast_shape": "broadcast_dynamic_shape",
    "compat.v1.where": "select",
    "python.ops.array_ops.where": "select",
    "matrix_determinant": "linalg.det",
    "matrix_inverse": "linalg.inv",
    "raw_ops.BroadcastGradientArgs": "broadcast_gradient_args",
    "reverse_v2": "reverse",
    **{
        f"matrix_{name}": f"linalg.{name}" for name in ("band_part", "diag", "diag_part", "set_diag", "solve")
    },
    "matrix_transpose": "linalg.matrix_transpose",
    "matrix_triangular_solve": "linalg.triangular_solve",
}
MODULES = """
    compat.v1 compat.v2 dtypes linalg math math.special nn python.eager.context python.compat.compat
    python.framework.constant_op python.framework.dtypes python.framework.ops python.framework.tensor
    python.framework.tensor_util python.ops.array_ops python.ops.array_ops_stack python.ops.custom_gradient
    python.ops.gen_array_ops python.ops.gen_math_ops python.ops.gen_nn_ops python.ops.linalg_ops
    python.ops.gen_linalg_ops python.ops.manip_ops python.ops.math_ops python.ops.nn_ops
    python.ops.special_math_ops
"""
UNCACHED = Namespace({"ones_rank_cache": Builtin("cache", lambda: SILENT)})

LIBRARY = Library(
    aliases={
        **{f"tensorflow.{module}": ("tensorflow",) for module in MODULES.split()},
        "tensorflow.keras": ("keras",),
        "tensorflow.python.ops.linalg.linalg_impl": ("tensorflow.linalg",),
        f"{PROBABILITY}.prefer_static": ("tensorflow",),
    }
)
LIBRARY.define("tensorflow", FUNCTIONS | {other: FUNCTIONS[name] for other, name in SPELLINGS.items()})
LIBRARY.define(
    "tensorflow",
    {
        **dict.fromkeys(
            ("colocate_with", "control_dependencies", "device", "name_scope"), lambda *scope: IDLE
        ),
        **dict.fromkeys(("constant_value", "get_static_value"), to_numpy),
        **dict.fromkeys(("executing_eagerly", "forward_compatible"), lambda *date: True),
        **dict.fromkeys(
            ("is_tensor", "is_tf_type"), lambda x: isinstance(x, Array) and x.flavor is TENSORFLOW
        ),
        "TensorShape": lambda dims: Shape(to_ints(list(iterate(dims)))),
        "as_dtype": to_dtype,
        "function": passes_through,
        "python.eager.context.context": lambda: UNCACHED,
        "raw_ops.IgammaGradA": lambda a, x: FUNCTIONS["igamma_grad_a"](a, x),
    },
)
LIBRARY.define("tensorflow", training.FUNCTIONS)
LIBRARY.define(
    PROBABILITY,
    {
        **dict.fromkeys(("dtype_util.as_numpy_dtype", "dtype_util.base_dtype"), to_dtype),
        "dtype_util.common_dtype": common_dtype,
        "tensorshape_util.is_fully_defined": lambda shape: True,
    },
)
LIBRARY.names.update(
    {
        **{f"tensorflow.{name}": dtype for name, dtype in DTYPES.items()},
        "tensorflow.Tensor": Builtin(
            "tensorflow.Tensor", tensor, accepts=LIBRARY.names["tensorflow.is_tensor"].function
        ),
        "tensorflow.debugging": SILENT,
        "tensorflow.double": WIDEST["f"],
        "tensorflow.newaxis": None,
    }
)
