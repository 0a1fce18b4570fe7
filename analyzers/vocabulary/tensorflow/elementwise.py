"""TensorFlow's elementwise functions, with the fused gradient kernels that its rules call."""

from __future__ import annotations

import math
from typing import Any

from analyzers.interpreter.arrays import tensor_of
from analyzers.vocabulary.jax import elementwise as lax
from analyzers.vocabulary.lifting import HostFunction
from analyzers.vocabulary.numpy import elementwise, ufuncs
from analyzers.vocabulary.numpy.binding import Table, inexact
from analyzers.vocabulary.scipy import special
from analyzers.vocabulary.strictness import require
from analyzers.vocabulary.tensorflow.flavor import on_tensors
from autograd_core import Tensor, ops

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _zero_where_zero(operation: HostFunction, place: int) -> HostFunction:
    """Zero wherever the operand at `place` is, even if the other is not finite."""

    def guarded(*operands: Tensor) -> Tensor:
        is_zero = operands[place] == 0
        return ops.where(is_zero, 0.0, operation(*(ops.where(is_zero, 1.0, one) for one in operands)))

    return guarded


def _times_log(logarithm: HostFunction, on_reals: HostFunction) -> HostFunction:
    return lambda x, y: on_reals(x, y) if "c" not in (x.dtype.kind, y.dtype.kind) else x * logarithm(y)


def _xdivy(x: Tensor, y: Tensor) -> Tensor:
    return x / ops.where((x == 0) & (y == 0), 1.0, y)


def _for_negatives(operation: HostFunction, value: float) -> HostFunction:
    """Where SciPy's function has another value for negative numbers, or none."""
    return lambda x: ops.where(x < 0, value, operation(ops.where(x < 0, 1.0, x)))


def _incomplete_gamma(operation: HostFunction, at_zero: float | None) -> HostFunction:
    """It has no value unless `a` is positive, but some kernels look at `x` first."""

    def kernel(a: Tensor, x: Tensor) -> Tensor:
        result = ops.where(a > 0, operation(ops.where(a > 0, a, 1.0), x), math.nan)
        return result if at_zero is None else ops.where((x == 0) & (a <= 0), at_zero, result)

    return kernel


def _polygamma(a: Tensor, x: Tensor) -> Tensor:
    require(((x.data > 0) | (x.data % 1 != 0)).all(), "polygamma", "points that are not its poles")
    return ops.polygamma(a, x)


def _legacy_divide(x: Tensor, y: Tensor) -> Tensor:
    return ops.floor_divide(x, y) if x.dtype.kind == y.dtype.kind == "i" else x / y


UNARY: Table = {
    **lax.renamed(
        "abs negative neg=negative sign square reciprocal "
        "inv=reciprocal sqrt exp expm1 log log1p sin cos tan "
        "asin acos atan sinh cosh tanh asinh acosh atanh floor ceil rint round=rint conj is_nan=isnan "
        "is_inf=isinf is_finite=isfinite logical_not",
        ufuncs.UNARY,
    ),
    **lax.renamed(
        "erf erfc erfinv erfcinv ndtri lgamma=gammaln digamma sigmoid=expit log_sigmoid=log_expit "
        "dawsn spence",
        special.UNARY,
    ),
    **{f"bessel_{name}": special.UNARY[name] for name in ("i0", "i1", "i0e", "i1e", "j0", "j1")},
    **{
        f"bessel_{name}": _for_negatives(special.UNARY[name], math.inf) for name in ("k0", "k1", "k0e", "k1e")
    },
    **{f"bessel_{name}": _for_negatives(special.UNARY[name], -math.inf) for name in ("y0", "y1")},
    "expint": _for_negatives(special.UNARY["expi"], math.nan),
    "relu6": lambda x: ops.where(ops.isnan(x), x, lax.ACTIVATIONS["relu6"](x)),
    **lax.renamed("elu relu selu silu swish softplus softsign=soft_sign", lax.ACTIVATIONS),
    "angle": ops.angle,
    "fresnel_cos": lax.fresnel_cos,
    "fresnel_sin": lax.fresnel_sin,
    "imag": ops.imag,
    "real": ops.real,
    "reciprocal_no_nan": _zero_where_zero(ops.reciprocal, 0),
    "rsqrt": lambda x: 1 / ops.sqrt(x),
}
BINARY: Table = {
    **lax.renamed(
        "add add_v2=add subtract sub=subtract multiply mul=multiply "
        "scalar_mul=multiply divide truediv=divide "
        "realdiv=divide floordiv=floor_divide floor_div=floor_divide "
        "floormod=mod mod pow atan2 maximum minimum "
        "nextafter equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor",
        ufuncs.BINARY,
    ),
    **dict.fromkeys(("divide_no_nan", "div_no_nan"), _zero_where_zero(ops.divide, 1)),
    **dict.fromkeys(
        ("multiply_no_nan", "mul_no_nan"), lambda x, y: ops.where((y == 0) & ~ops.isfinite(x), 0.0, x) * y
    ),
    "complex": lambda real, imag: real + 1j * imag,
    "div": _legacy_divide,
    "igamma": _incomplete_gamma(lax.igamma, 0.0),
    "igamma_grad_a": _incomplete_gamma(lax.igamma_grad_a, 0.0),
    "igammac": _incomplete_gamma(lax.igammac, None),
    "polygamma": _polygamma,
    "squared_difference": lambda x, y: ops.conj(x - y) * (x - y),
    "xdivy": _xdivy,
    "xlog1py": _times_log(ops.log1p, ops.xlog1py),
    "xlogy": _times_log(ops.log, ops.xlogy),
    "zeta": ops.zeta,
    # These take the forward's output, then the upstream gradient. Only some conjugate the output.
    **dict.fromkeys(("reciprocal_grad", "inv_grad"), lambda y, dy: -dy * ops.conj(y * y)),
    "rsqrt_grad": lambda y, dy: -0.5 * dy * ops.conj(y * y * y),
    "sigmoid_grad": lambda y, dy: dy * y * (1 - y),
    "sqrt_grad": lambda y, dy: 0.5 * _xdivy(dy, ops.conj(y)),
    "tanh_grad": lambda y, dy: dy * (1 - y * y),
    # These take the upstream gradient first.
    "elu_grad": lambda g, y: ops.where(y < 0, g * (y + 1), g),
    "relu6_grad": lambda g, x: ops.where((x > 0) & (x < 6), g, 0.0),
    "relu_grad": lambda g, x: ops.where(x > 0, g, 0.0),
    "selu_grad": lambda g, y: g * ops.where(y < 0, y + SELU_SCALE * SELU_ALPHA, SELU_SCALE),
    "softplus_grad": lambda g, x: g * ops.expit(x),
    "softsign_grad": lambda g, x: g / (1 + abs(x)) ** 2,
}


def _unary(operation: HostFunction) -> HostFunction:
    return lambda x: operation(tensor_of(x))


def _binary(operation: HostFunction) -> HostFunction:
    checked = ufuncs.binary(operation)
    return lambda x, y: checked(x, y)


def _clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any) -> Any:
    clipped = elementwise.clip(elementwise.clip(t, None, clip_value_max), clip_value_min)
    require(clipped.shape == tensor_of(t).shape, "clip_by_value", "bounds that broadcast to the tensor")
    return clipped


def _gelu(features: Any, approximate: bool = False) -> Any:
    return lax.ACTIVATIONS["gelu"](inexact(features), approximate)


FUNCTIONS = on_tensors(
    {
        **{name: _unary(operation) for name, operation in UNARY.items()},
        **{name: _binary(operation) for name, operation in BINARY.items()},
        "betainc": lambda a, b, x: ops.betainc(a, b, x),
        "clip_by_value": _clip_by_value,
        "gelu": _gelu,
        "leaky_relu": lambda features, alpha=0.2: lax.ACTIVATIONS["leaky_relu"](features, alpha),
        "leaky_relu_grad": lambda gradients, features, alpha=0.2: (
            ops.where(features > 0, 1.0, alpha) * gradients
        ),
        "polyval": lambda coeffs, x: elementwise.polyval(coeffs, x),
    }
)
