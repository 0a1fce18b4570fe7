"""Abstract values, and the symbols that stand for a zero tangent or an unknown primal."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.containers import get_item
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.values import MISSING, Builtin, Instance, Namespace, Object
from analyzers.vocabulary.jax.flavor import FLOAT0, FLOAT0S, JAX, array
from analyzers.vocabulary.lifting import to_shape
from analyzers.vocabulary.numpy import to_dtype
from autograd_core import Tensor


@dataclass(eq=False)
class Placement(Object):
    """A sharding, or its partition spec. Every array is on one device, so all of them are equal."""

    rank: int = 0

    def attribute(self, name: str) -> Any:
        if name in ("update", "with_spec"):
            return Builtin("jax.sharding.update", lambda *arguments, **changes: self)
        known = {"spec": self, "partitions": (None,) * self.rank, "mesh": Namespace({"empty": True})}
        return known.get(name, MISSING)

    def item(self, key: Any) -> Any:
        return get_item((None,) * self.rank, key)

    def iterate(self) -> Iterator[Any]:
        return iter((None,) * self.rank)

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        return operator == "==" if operator in ("==", "!=") else NotImplemented


@dataclass(eq=False)
class Aval(Object):
    shape: tuple[int, ...]
    dtype: DType
    types = ("jax.core.ShapedArray", "jax.core.UnshapedArray", "jax.core.AbstractValue")

    def attribute(self, name: str) -> Any:
        if name in ("to_tangent_aval", "to_ct_aval", "to_cotangent_aval", "at_least_vspace"):
            return Builtin(name, lambda: replace(self, dtype=tangent_dtype(self.dtype)))
        if name in ("update", "strip_weak_type"):
            return Builtin(name, lambda shape=self.shape, dtype=self.dtype, **rest: shaped(shape, dtype))
        known = {
            "shape": self.shape,
            "dtype": self.dtype,
            "ndim": len(self.shape),
            "size": math.prod(self.shape),
            "weak_type": False,
            "sharding": Placement(len(self.shape)),
            "vma": set(),
            "mat": Namespace({"varying": set()}),
        }
        return known.get(name, MISSING)

    def zeros(self) -> Array:
        return Array(Tensor(np.zeros(self.shape)), JAX).cast(self.dtype)


@dataclass(eq=False)
class Zero(Object):
    """A tangent that is known to be zero. Early JAX had a single one, without an `aval`."""

    aval: Aval | None
    types: tuple[str, ...] = ("jax.core.Zero",)

    def attribute(self, name: str) -> Any:
        if self.aval is None:
            return MISSING
        if name == "instantiate":
            return Builtin(name, self.aval.zeros)
        return self.aval if name == "aval" else self.aval.attribute(name)


@dataclass(eq=False)
class SymbolicZero(Zero):
    """The public kind, which custom rules get on request. It is no array."""

    types: tuple[str, ...] = ("jax.core.SymbolicZero",)

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if operator in ("==", "!=") or isinstance(other, Instance):
            return NotImplemented
        raise Raised("TypeError", f"`{operator}` does not apply to a SymbolicZero")

    def item(self, key: Any) -> Any:
        raise Raised("TypeError", "a SymbolicZero cannot be indexed")


@dataclass(eq=False)
class Undefined(Object):
    """The operand that a transpose rule solves for."""

    aval: Aval | None
    types = ("jax.core.UndefinedPrimal",)

    def attribute(self, name: str) -> Any:
        return self.aval if name == "aval" and self.aval else MISSING


SHAPELESS_ZERO = Zero(None)
SHAPELESS_UNDEFINED = Undefined(None)


def shaped(shape: Any, dtype: Any, *rest: Any, **options: Any) -> Aval:
    return Aval(to_shape(shape), to_dtype(dtype))


def aval_of(value: Any) -> Aval:
    if isinstance(value, Aval):
        return value
    if isinstance(value, Zero | Undefined) and value.aval:
        return value.aval
    found = array(value)
    return Aval(found.shape, found.dtype)


def tangent_dtype(dtype: Any) -> DType:
    return to_dtype(dtype) if to_dtype(dtype).kind in "fc" else FLOAT0


def zero_for(primal: Any) -> Zero:
    aval = aval_of(primal)
    return Zero(replace(aval, dtype=tangent_dtype(aval.dtype)))


def symbolic_zero(primal: Any) -> SymbolicZero:
    return SymbolicZero(zero_for(primal).aval)


def float0_like(primal: Any) -> Array:
    return Array(Tensor(np.zeros(aval_of(primal).shape)), FLOAT0S, FLOAT0)


def instantiate(*arguments: Any) -> Any:
    """`instantiate_zeros(tangent)`, and its older forms that take an example or an aval first."""
    tangent = arguments[-1]
    return aval_of(arguments[0]).zeros() if isinstance(tangent, Zero) else tangent
