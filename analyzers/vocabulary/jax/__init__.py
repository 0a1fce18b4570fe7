"""JAX's names, with 64-bit types enabled. Inside JAX itself, private modules lead to the public names."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import DTYPES, Array
from analyzers.interpreter.library import Library, Prelude, lookup
from analyzers.interpreter.values import Builtin, Namespace
from analyzers.vocabulary import numpy
from analyzers.vocabulary.jax import (
    arrays,
    avals,
    elementwise,
    internals,
    linalg,
    random,
    slicing,
    transforms,
    trees,
)
from analyzers.vocabulary.jax.flavor import FLOAT0, JAX, array
from analyzers.vocabulary.jax.primitives import LAX, PRIMITIVES
from analyzers.vocabulary.jax.windows import CONV_NUMBERS
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.wrappers import SILENT, identity

__all__ = ["JAX", "LIBRARY", "PUBLIC"]

#: The public functions, by the module that holds them.
PUBLIC: dict[str, Table] = {
    "jax": transforms.TRANSFORMS,
    "jax.lax": LAX,
    "jax.lax.linalg": linalg.LAX_LINALG,
    "jax.nn": elementwise.NN,
    "jax.numpy": arrays.FUNCTIONS,
    "jax.scipy": elementwise.SCIPY,
    "jax.scipy.linalg": linalg.SCIPY_LINALG,
    "jax.tree": trees.FUNCTIONS,
    "jax.tree_util": trees.TREE_UTIL,
}
PRIVATE: dict[str, Table] = {
    "jax.core": internals.CORE,
    "jax.dtypes": internals.DTYPES,
    "jax.lax": internals.LAX_PRIVATE,
    "jax.numpy": internals.SHARED | {f"_{name}": one for name, one in internals.NUMPY_UTIL.items()},
    "jax.numpy.util": internals.NUMPY_UTIL,
    "jax.ops": internals.OPS,
    "jax.util": internals.UTIL,
}
#: A name, and the modules that define what it holds.
HOMES = {
    "jax": "jax.api jax._src.api",
    "jax.config": "jax.config.config jax._src.config.config",
    "jax.core": """
        jax.ad_util jax.abstract_arrays jax.interpreters.ad jax.extend.core jax.custom_derivatives
        jax.interpreters.ad.ad_util
    """,
    "jax.lax": """
        jax.lax.lax jax.lax.slicing jax.lax.special
        jax.lax.convolution jax.lax.windowed_reductions jax.lax.fft
        jax.lax.control_flow jax.lax.control_flow.loops jax.lax.control_flow.conditionals jax.lax.utils
        jax.lax.lax_control_flow jax.lax.lax_fft
        jax.lax_control_flow jax.lax.linalg jax.extend.core.primitives
    """,
    "jax.lax.linalg": "jax.lax_linalg",
    "jax.nn": "jax.nn.functions",
    "jax.numpy": """
        jax.numpy.lax_numpy jax.numpy.ufuncs jax.numpy.reductions jax.numpy.array_creation jax.numpy.einsum
        jax.numpy.array_constructors jax.numpy.tensor_contractions jax.numpy.indexing jax.numpy.vectorize
        jax.numpy.sorting jax.numpy.util
    """,
    "jax.scipy.special": "jax.ops.special",
    "jax.util": "jax.traceback_util",
}
INITIALISERS = """
    constant glorot_normal glorot_uniform he_normal he_uniform kaiming_normal kaiming_uniform lecun_normal
    lecun_uniform normal ones ones_init truncated_normal uniform variance_scaling xavier_normal xavier_uniform
    zeros zeros_init
"""


def _aliases() -> dict[str, tuple[str, ...]]:
    aliases: dict[str, tuple[str, ...]] = {"jax._src": ("jax",), "jax.lax_linalg": ("jax.lax",)}
    for name, homes in HOMES.items():
        for home in homes.split():
            aliases[home] = (name, *aliases.get(home, ()))
    return aliases


def _constants(names: str) -> Namespace:
    return Namespace({name: name for name in names.split()})


def _prefixed(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}


ARRAY = Builtin("jax.Array", array, accepts=lambda value: isinstance(value, Array) and value.flavor is JAX)
LAX_VALUES: dict[str, Any] = {
    **{f"{name}_p": primitive for name, primitive in PRIMITIVES.items()},
    "AccuracyMode": _constants("DEFAULT HIGHEST"),
    "ConvDimensionNumbers": CONV_NUMBERS,
    "FftType": _constants("FFT IFFT RFFT IRFFT"),
    "GatherDimensionNumbers": slicing.GATHER_NUMBERS,
    "GatherScatterMode": Namespace({**slicing.MODES, "from_any": Builtin("from_any", lambda x: x or "fill")}),
    "Precision": _constants("DEFAULT HIGH HIGHEST"),
    "RoundingMethod": Namespace({"AWAY_FROM_ZERO": 0, "TO_NEAREST_EVEN": 1}),
    "ScatterDimensionNumbers": slicing.SCATTER_NUMBERS,
    **dict.fromkeys(
        ("int_dtype_for_dim", "int_dtype_for_shape"),
        Builtin("int_dtype", lambda size, signed: DTYPES["int64"]),
    ),
}

XLA_CLIENT = Namespace({"FftType": LAX_VALUES["FftType"], "PaddingType": _constants("SAME VALID")})

# A function with a rule of its own is an operator, so it is read from the source under review.
LIBRARY = Library(aliases=_aliases(), read_from_source=r"\bcustom_(jvp|vjp|transforms|gradient)\b")
LIBRARY.names.update(
    {
        name: value
        for name, value in numpy.names("jax.numpy", JAX).items()
        if name.removeprefix("jax.numpy.") not in arrays.INHERITED
    }
)
for table in (PUBLIC, PRIVATE):
    for module, functions in table.items():
        LIBRARY.define(module, functions)
for module in ("lax", "slicing", "linalg", "windowed_reductions", "convolution"):
    # These modules say `map = safe_map`, which is not `lax.map`.
    LIBRARY.define(f"jax.lax.{module}", {"map": internals.UTIL["safe_map"]})
LIBRARY.define("jax.random", random.FUNCTIONS)
LIBRARY.names |= {f"jax.nn.initializers.{name}": Prelude("jax_init", name) for name in INITIALISERS.split()}
LIBRARY.define("jax", {f"tree_{name}": function for name, function in trees.FUNCTIONS.items()})
LIBRARY.define(
    "jax",
    {
        "ShapeDtypeStruct": avals.shaped,
        "ad_checkpoint.checkpoint_name": lambda x, name: x,
        "device_put": lambda x, *where, **options: x,
        "lib.xla_bridge.canonicalize_dtype": internals.DTYPES["canonicalize_dtype"],
        "numpy.isdtype": internals.DTYPES["isdtype"],
        "tree_util.register_pytree_node_class": identity,
        "typeof": avals.aval_of,
        **{
            f"{module}.PartitionSpec": lambda *axes, **options: avals.Placement(len(axes))
            for module in ("sharding", "sharding_impls", "partition_spec")
        },
    },
)
LIBRARY.names.update(
    {
        **_prefixed("jax.lax", LAX_VALUES),
        **_prefixed("jax.core", internals.CORE_VALUES),
        **_prefixed("jax.config", internals.CONFIG),
        **_prefixed("jax", {name: internals.CONFIG[name] for name in internals.SETTINGS.split()}),
        **dict.fromkeys(("jax.Array", "jax.numpy.ndarray", "jax.typing.Array"), ARRAY),
        **dict.fromkeys(("jax.float0", "jax.dtypes.float0"), FLOAT0),
        **dict.fromkeys(("jax.numpy.bfloat16", "jax.dtypes.bfloat16"), DTYPES["bfloat16"]),
        **dict.fromkeys(("jax.lib.xla_client", "jax.lib.xla_bridge.xla_client"), XLA_CLIENT),
        "jax.debug": SILENT,
        "jax.ops.index": internals.Subscripts(),
        "jax.util.partial": lookup("functools.partial"),
    }
)
