"""`flax.linen`, as source that gradvet interprets and never imports.

A module that is called without `apply` makes its variables as it goes, as under `init`.
"""

import copy
import dataclasses
import functools

import jax
import jax.numpy as jnp
from _prelude import layer_norm, learned, new_key
from jax.nn import initializers

#: The modules whose compact method is running, innermost last. None stands for a `setup`.
_running = []


def _within(module, action):
    _running.append(module)
    try:
        return action()
    finally:
        _running.pop()


def compact(method):
    @functools.wraps(method)
    def entered(self, *args, **kwargs):
        self._counts = {}
        return _within(self, lambda: method(self, *args, **kwargs))

    return entered


def nowrap(method):
    return method


class Variable:
    def __init__(self, table, name):
        self._table, self._name = table, name

    @property
    def value(self):
        return self._table[self._name]

    @value.setter
    def value(self, value):
        self._table[self._name] = value


@dataclasses.dataclass(eq=False)
class Module:
    name: str = dataclasses.field(default=None, kw_only=True)

    def __init_subclass__(cls, kw_only=False):
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=kw_only)

    def __post_init__(self):
        self.parent = _running[-1] if _running else None
        self._counts, self._variables, self._is_set_up, self._is_named = {}, None, False, bool(self.name)
        if self.parent is not None and not self.name:
            kind, counts = type(self).__name__, self.parent._counts
            self.name = f"{kind}_{counts.get(kind, 0)}"
            counts[kind] = counts.get(kind, 0) + 1
        self._adopt()

    def _adopt(self):
        """A submodule that an attribute holds is named after it."""
        for name, value in list(self.__dict__.items()):
            if isinstance(value, Module) and name != "parent":
                setattr(self, name, self._child(value, name))
            elif isinstance(value, (list, tuple)) and any(isinstance(one, Module) for one in value):
                setattr(self, name, [self._child(one, f"{name}_{at}") for at, one in enumerate(value)])

    def _child(self, module, name):
        if not isinstance(module, Module):
            return module
        if module.parent is None:
            module.parent = self
        if module.parent is self and not module._is_named:
            module.name = name
        return module

    def setup(self):
        pass

    def __getattr__(self, name):
        if name.startswith("__") or self.__dict__.get("_is_set_up", True):
            raise AttributeError(name)
        self._is_set_up = True
        _within(None, self.setup)
        self._adopt()
        return getattr(self, name)

    def _table(self, collection):
        if self.parent is not None:
            return self.parent._table(collection).setdefault(self.name, {})
        self._variables = {} if self._variables is None else self._variables
        return self._variables.setdefault(collection, {})

    def param(self, name, init_fn, *args, **kwargs):
        table = self._table("params")
        if name not in table:
            table[name] = learned(init_fn(new_key(), *args, **kwargs))
        return table[name]

    def variable(self, col, name, init_fn=None, *args, **kwargs):
        table = self._table(col)
        if name not in table:
            table[name] = init_fn(*args, **kwargs)
        return Variable(table, name)

    def make_rng(self, name="params"):
        return new_key()

    def sow(self, col, name, value):
        return False

    def bind(self, variables, rngs=None):
        bound = copy.deepcopy(self)
        bound.parent, bound._variables = None, jax.tree.map(lambda leaf: leaf, variables)
        return bound

    def apply(self, variables, *args, rngs=None, method="__call__", mutable=False, **kwargs):
        bound = self.bind(variables)
        name = method if isinstance(method, str) else method.__name__
        result = getattr(bound, name)(*args, **kwargs)
        if not mutable:
            return result
        return result, {
            key: one for key, one in bound._variables.items() if mutable is True or key in mutable
        }

    def init_with_output(self, rngs, *args, **kwargs):
        return self.apply({}, *args, **kwargs, mutable=True)

    def init(self, rngs, *args, **kwargs):
        return self.init_with_output(rngs, *args, **kwargs)[1]


class Dense(Module):
    features: int
    use_bias: bool = True
    dtype: object = None
    param_dtype: object = jnp.float32
    precision: object = None
    kernel_init: object = initializers.lecun_normal()
    bias_init: object = initializers.zeros

    def __call__(self, inputs):
        shape = (inputs.shape[-1], self.features)
        y = inputs @ self.param("kernel", self.kernel_init, shape, self.param_dtype)
        return y + self.param("bias", self.bias_init, shape[1:], self.param_dtype) if self.use_bias else y


class Embed(Module):
    num_embeddings: int
    features: int
    dtype: object = None
    embedding_init: object = initializers.lecun_normal()

    def __call__(self, inputs):
        return self.param("embedding", self.embedding_init, (self.num_embeddings, self.features))[inputs]


class LayerNorm(Module):
    epsilon: float = 1e-6
    dtype: object = None
    use_bias: bool = True
    use_scale: bool = True

    def __call__(self, x):
        scale = self.param("scale", initializers.ones, x.shape[-1:]) if self.use_scale else None
        bias = self.param("bias", initializers.zeros, x.shape[-1:]) if self.use_bias else None
        return layer_norm(x, -1, self.epsilon, scale, bias)


class Dropout(Module):
    rate: float
    deterministic: object = None

    def __call__(self, inputs, deterministic=None):
        if self.deterministic or deterministic:
            return inputs
        return jnp.where(
            jax.random.bernoulli(new_key(), 1 - self.rate, inputs.shape), inputs / (1 - self.rate), 0
        )


class Sequential(Module):
    layers: list

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return x
