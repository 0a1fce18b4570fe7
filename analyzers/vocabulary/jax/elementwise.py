"""The elementwise part of `jax.lax`, and the special functions of `jax.scipy` and `jax.nn`."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, tensor_of
from analyzers.interpreter.operations import c_divide
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import check_size, run
from analyzers.vocabulary import scipy
from analyzers.vocabulary.jax import singular
from analyzers.vocabulary.jax.flavor import JAX, array, on_tensors, on_values
from analyzers.vocabulary.lifting import HostFunction, to_int, to_shape, with_signature
from analyzers.vocabulary.numpy import to_dtype, ufuncs
from analyzers.vocabulary.numpy.binding import Table, axes, data, inexact, only
from analyzers.vocabulary.scipy import special
from autograd_core import Tensor, attach, ops


def strict(operation: HostFunction) -> HostFunction:
    """lax broadcasts scalars and axes of size 1, but never adds an axis."""

    def checked(*operands: Any) -> Any:
        tensors = [tensor_of(operand) for operand in operands]
        if len({tensor.ndim for tensor in tensors} - {0}) > 1:
            shapes = " and ".join(str(tensor.shape) for tensor in tensors)
            raise Raised("TypeError", f"a lax operation needs operands of equal rank, not {shapes}")
        if len(tensors) > 1 and tensors[0].shape != tensors[1].shape:
            check_size(math.prod(np.broadcast_shapes(*(tensor.shape for tensor in tensors))))
        return operation(*tensors)

    return checked


def igamma_grad_a(a: Any, x: Any) -> Tensor:
    """P(a, x) is the sum of exp(-x) x**(a + n) / gamma(a + n + 1); this differentiates it term by term."""
    a, x = inexact(a), inexact(x)
    largest = np.max(x.data, initial=0, where=np.isfinite(x.data))
    only("igamma", x=(bool(largest < 200), True))
    powers = ops.expand_dims(a, -1) + np.arange(int(largest + 10 * math.sqrt(largest)) + 30)
    safe = ops.expand_dims(ops.where(x == 0, 1.0, x), -1)
    terms = ops.exp(powers * ops.log(safe) - safe - ops.gammaln(powers + 1))
    return ops.where(x == 0, 0.0, ops.sum(terms * (ops.log(safe) - ops.digamma(powers + 1)), -1))


def incomplete_gamma(function: Callable[..., Tensor], sign: int) -> HostFunction:
    """The core's function has no derivative for its first argument."""

    def differentiable(a: Any, x: Any) -> Tensor:
        a, x = inexact(a), inexact(x)
        if not a.requires_grad:
            return function(a, x)

        def pull(cotangents: list[Tensor | None]) -> list[Tensor | None]:
            g = sign * tensor_of(cotangents[0])
            return [g * igamma_grad_a(a, x), g * ops.exp(ops.xlogy(a - 1, x) - x - ops.gammaln(a))]

        return attach([function(a.detach(), x.detach())], [a, x], pull, "igamma")[0]

    return differentiable


def with_slope(name: str, part: int, slope: Callable[[Tensor], Tensor]) -> HostFunction:
    """One result of a SciPy function that the core lacks. The name comes from gradvet's own tables."""

    def function(x: Any) -> Tensor:
        x = inexact(x)
        value = vars(import_module("scipy.special"))[name](x.data)[part]
        return attach([Tensor(value)], [x], lambda g: [tensor_of(g[0]) * slope(x)], name)[0]

    return function


def _round(x: Any, rounding_method: Any = 0) -> Tensor:
    values = data(x)
    away = np.where(np.abs(values - np.trunc(values)) == 0.5, values + np.sign(values) / 2, np.rint(values))
    return Tensor(np.rint(values) if to_int(rounding_method) else away)


def _clamp(low: Tensor, x: Tensor, high: Tensor) -> Any:
    if {low.shape, high.shape} - {(), x.shape}:
        raise Raised("TypeError", "the bounds of `clamp` must be scalars or have the operand's shape")
    run.note_threshold(x, low)
    run.note_threshold(x, high)
    raised = ops.where(x <= low, low, x)
    return ops.where(raised >= high, high, raised)


def select_n(which: Any, *cases: Any) -> Tensor:
    choice, tensors = data(which).astype(int), [tensor_of(case) for case in cases]
    shapes = {tensor.shape for tensor in tensors}
    if len(shapes) > 1 or choice.shape not in ((), *shapes):
        raise Raised("TypeError", f"`select` needs equal shapes, not {sorted({choice.shape, *shapes})}")
    result = tensors[0]
    for index, case in enumerate(tensors[1:], 1):
        result = ops.where(tensor_of(which) >= index, case, result)
    return result


def renamed(names: str, source: Table) -> Table:
    """Each name is `ours`, or `ours=theirs`."""
    return {name.partition("=")[0]: source[name.rpartition("=")[2]] for name in names.split()}


igamma, igammac = incomplete_gamma(ops.gammainc, 1), incomplete_gamma(ops.gammaincc, -1)
fresnel_sin = with_slope("fresnel", 0, lambda x: ops.sin(math.pi / 2 * x * x))
fresnel_cos = with_slope("fresnel", 1, lambda x: ops.cos(math.pi / 2 * x * x))

OPERATIONS: Table = {
    **renamed(
        "neg=negative sign floor ceil exp exp2 expm1 log log1p sqrt cbrt square reciprocal sin cos tan asin "
        "acos atan sinh cosh tanh asinh acosh atanh conj is_finite=isfinite bitwise_not",
        ufuncs.UNARY,
    ),
    **renamed(
        "add sub=subtract mul=multiply rem=fmod pow atan2 nextafter max=maximum min=minimum eq=equal "
        "ne=not_equal ge=greater_equal gt=greater le=less_equal lt=less bitwise_and bitwise_or bitwise_xor "
        "shift_left=left_shift shift_right_arithmetic=right_shift",
        ufuncs.BINARY,
    ),
    **renamed(
        "logistic=expit lgamma=gammaln digamma erf erfc erf_inv=erfinv bessel_i0e=i0e bessel_i1e=i1e",
        special.UNARY,
    ),
    "abs": singular.absolute,
    "betainc": ops.betainc,
    "clamp": _clamp,
    "complex": lambda x, y: x + 1j * y,
    "div": c_divide,
    "igamma": igamma,
    "igamma_grad_a": igamma_grad_a,
    "igammac": igammac,
    "imag": ops.imag,
    "polygamma": ops.polygamma,
    "real": ops.real,
    "rsqrt": lambda x: 1 / ops.sqrt(x),
    "zeta": ops.zeta,
}
LAX = on_tensors(
    {
        **{name: strict(operation) for name, operation in OPERATIONS.items()},
        "integer_pow": lambda x, y: ops.power(tensor_of(x), to_int(y)),
        "round": _round,
        "select": lambda pred, on_true, on_false: select_n(pred, on_false, on_true),
        "select_n": select_n,
    }
)


def logsumexp(
    a: Any,
    axis: Any = None,
    b: Any = None,
    keepdims: bool = False,
    return_sign: bool = False,
    where: Any = None,
) -> Any:
    a = a if where is None else ops.where(where, a, -math.inf)
    return special.logsumexp(a, axis, b, keepdims, return_sign)


def _normalising(function: HostFunction, outside: float) -> HostFunction:
    def normalised(x: Any, axis: Any = -1, where: Any = None) -> Any:
        if where is None:
            return function(inexact(x), axes(axis))
        return ops.where(where, function(ops.where(where, x, -math.inf), axes(axis)), outside)

    return normalised


def _above(x: Any, bound: float = 0) -> Tensor:
    run.note_threshold(tensor_of(x), bound)
    return tensor_of(x) > bound


def _elu(x: Any, alpha: Any = 1.0, scale: Any = 1.0) -> Tensor:
    return ops.where(_above(x), x, alpha * ops.expm1(ops.where(_above(x), 0.0, x) / scale))


def _gelu(x: Any, approximate: bool = True) -> Any:
    if not approximate:
        return x * ops.ndtr(x)
    return x * (1 + ops.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def _one_hot(x: Any, num_classes: Any, *, axis: Any = -1, dtype: Any = None) -> Array:
    (count,) = to_shape(num_classes)
    check_size(data(x).size * count)
    hot = ops.moveaxis(data(x)[..., None] == np.arange(count), -1, to_int(axis))
    return array(hot).cast(to_dtype(dtype))


def _floats(function: HostFunction) -> HostFunction:
    return with_signature(lambda x, *rest, **options: function(inexact(x), *rest, **options), function)


def _relu6(x: Tensor) -> Tensor:
    return ops.where(_above(x, 6) | (x == 6), 6.0, ops.where(_above(x), x, 0.0))


ACTIVATIONS: Table = {
    "celu": lambda x, alpha=1.0: _elu(x, alpha, alpha),
    "elu": lambda x, alpha=1.0: _elu(x, alpha),
    "gelu": _gelu,
    "hard_sigmoid": lambda x: _relu6(x + 3) / 6,
    "hard_tanh": lambda x: ops.where(_above(x, 1), 1.0, ops.where(_above(x, -1) | (x == -1), x, -1.0)),
    "leaky_relu": lambda x, negative_slope=0.01: ops.where(_above(x) | (x == 0), x, negative_slope * x),
    "log_sigmoid": ops.log_expit,
    "mish": lambda x: x * ops.tanh(ops.softplus(x)),
    "relu": lambda x: ops.where(_above(x) | ops.isnan(x), x, 0.0),
    "relu6": _relu6,
    "selu": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "sigmoid": ops.expit,
    "soft_sign": lambda x: x / (1 + abs(x)),
    "softplus": ops.softplus,
    "tanh": ops.tanh,
    **dict.fromkeys(("silu", "swish"), lambda x: x * ops.expit(x)),
}
NN = on_tensors(
    {
        **{name: _floats(function) for name, function in ACTIVATIONS.items()},
        "log_softmax": _normalising(ops.log_softmax, -math.inf),
        "logsumexp": logsumexp,
        "softmax": _normalising(ops.softmax, 0.0),
    }
) | on_values({"one_hot": _one_hot})

AS_IN_SCIPY = """
    special.beta special.betainc special.betaln special.digamma special.entr special.erf special.erfc
    special.erfinv special.exp1 special.expi special.expit special.gamma special.gammaln special.gammasgn
    special.i0 special.i0e special.i1 special.i1e special.kl_div
    special.log_softmax special.logit special.ndtr
    special.ndtri special.polygamma special.rel_entr special.softmax special.spence special.xlog1py
    special.xlogy special.zeta stats.norm.cdf stats.norm.logcdf stats.norm.logpdf stats.norm.pdf
"""
SCIPY: Table = {
    **on_values(renamed(AS_IN_SCIPY, scipy.functions(JAX))),
    **on_tensors(
        {
            "special.gammainc": igamma,
            "special.gammaincc": igammac,
            "special.log_ndtr": lambda x, series_order=3: ops.log_ndtr(inexact(x)),
            "special.logsumexp": logsumexp,
        }
    ),
}
