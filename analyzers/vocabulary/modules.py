"""The host's part of Equinox, Flax and Keras. Their classes are source, in `analyzers/preludes`."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array, map_leaves, tensor_of
from analyzers.interpreter.library import Library, Prelude
from analyzers.interpreter.values import Builtin, Object
from analyzers.runtime.recording import recorder
from analyzers.vocabulary.jax.random import new_key
from analyzers.vocabulary.lifting import known, to_number
from analyzers.vocabulary.wrappers import passes_through
from autograd_core import ops
from autograd_core.differentiate import variable


def differentiable(value: Any) -> Any:
    """While a caller is watched, what a module holds gets gradients as it would in training."""

    def leaf(array: Array) -> Array:
        is_free = array.dtype.kind == "f" and not array.tensor.requires_grad
        return array.like(variable(array.tensor)) if is_free else array

    return map_leaves(leaf, value) if recorder() else value


def learned(value: Any) -> Any:
    array = differentiable(known(value))
    if isinstance(array, Array) and array.dtype.kind == "f" and (watching := recorder()):
        watching.learn(array)
    return array


def layer_norm(x: Array, axis: int | None, epsilon: Any, scale: Any, bias: Any) -> Array:
    centred = x.tensor - ops.mean(x.tensor, axis, keepdims=True)
    y = centred / ops.sqrt(ops.mean(centred * centred, axis, keepdims=True) + to_number(epsilon))
    y = y if scale is None else y * tensor_of(scale)
    return x.like(y if bias is None else y + tensor_of(bias))


class Rngs(Object):
    """`nnx.Rngs`. Each of its streams gives a new key whenever it is called."""

    def attribute(self, name: str) -> Any:
        return self

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if arguments or keywords:
            return super().call(arguments, keywords)
        return new_key()


#: The module that offers them, the prelude that defines them, and the names.
CLASSES = [
    ("equinox", "equinox", "Module filter_grad filter_value_and_grad is_array"),
    ("equinox.nn", "equinox", "Embedding Identity Lambda LayerNorm Linear MLP Sequential"),
    ("flax.linen", "flax_linen", "Dense Dropout Embed LayerNorm Module Sequential compact nowrap"),
    ("flax.nnx", "flax_nnx", "Embed LayerNorm Linear Module Param Sequential Variable"),
    ("keras", "keras", "Layer Model Sequential"),
    ("keras.layers", "keras", "Activation Dense Flatten Lambda Layer LayerNormalization"),
    ("keras.initializers", "keras", "Constant Ones RandomNormal RandomUniform Zeros get"),
    ("keras.constraints", "keras", "get"),
    ("keras.regularizers", "keras", "get"),
]
SAME_AS = {
    "equinox.field": "dataclasses.field",
    "equinox.static_field": "dataclasses.field",
    "flax.struct.dataclass": "dataclasses.dataclass",
    "jax_dataclasses.pytree_dataclass": "dataclasses.dataclass",
    "flax.linen": "jax.nn",
    "flax.nnx": "jax.nn",
    "flax.nnx.BatchStat": "flax.nnx.Variable",
    "flax.nnx.List": "builtins.list",
    "flax.nnx.grad": "equinox.filter_grad",
    "flax.nnx.value_and_grad": "equinox.filter_value_and_grad",
    "keras.activations": "tensorflow.nn",
    "keras.models": "keras",
    "tf_keras": "keras",
}
DECORATORS = """
    equinox.filter_jit flax.nnx.jit keras.saving.register_keras_serializable
    keras.utils.register_keras_serializable
"""

LIBRARY = Library(
    {
        f"{module}.{name}": Prelude(source, name)
        for module, source, names in CLASSES
        for name in names.split()
    },
    aliases={name: (other,) for name, other in SAME_AS.items()},
)
LIBRARY.define("", dict.fromkeys(DECORATORS.split(), passes_through))
LIBRARY.define("_prelude", {one.__name__: one for one in (differentiable, layer_norm, learned, new_key)})
LIBRARY.names["flax.nnx.Rngs"] = Builtin(
    "flax.nnx.Rngs", lambda *seed, **seeds: Rngs(), accepts=lambda value: isinstance(value, Rngs)
)
