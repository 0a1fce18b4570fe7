"""What TensorFlow's ops compute, and the calls that they promise to take. Their kernels are not Python."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from analyzers.dialects.inputs import Floats, Mask, Several
from analyzers.dialects.signatures.calls import CUBE, MATRIX, SCALAR, VECTOR, Call, Promise, call, every, real
from analyzers.dialects.signatures.calls import complex_ as imaginary
from analyzers.interpreter.arrays import DTYPES
from analyzers.vocabulary.lifting import HostFunction
from analyzers.vocabulary.tensorflow import FUNCTIONS


@dataclass(frozen=True)
class Op:
    #: Takes the inputs by position and the attributes by name.
    forward: HostFunction
    #: A name that starts with `*` stands for any number of inputs.
    inputs: list[str]
    promise: Promise


def rows(names: str, inputs: str, *calls: Call, **traits: Any) -> dict[str, Op]:
    """Each name is `OpName=function`, or an op whose function is its name in lower case."""
    pairs = [entry.partition("=") for entry in names.split()]
    promise = Promise(list(calls), **traits)
    return {op: Op(FORWARDS[function or op.lower()], inputs.split(), promise) for op, _, function in pairs}


def pointwise(
    names: str, inputs: str, *domains: Any, takes_complex: bool = False, **traits: Any
) -> dict[str, Op]:
    plain = [Floats(domain=domain) for domain in domains or ["real"] * len(inputs.split())]
    calls = [call(*plain), *[call(*(replace(x, domain="real", complex=True) for x in plain))] * takes_complex]
    return rows(names, inputs, *calls, **{"elementwise": True, "broadcasts": len(plain) > 1, **traits})


FORWARDS: dict[str, HostFunction] = {
    **FUNCTIONS,
    "add_n": lambda *inputs: FUNCTIONS["add_n"](list(inputs)),
    "batch_matmul": lambda x, y, adj_x, adj_y: FUNCTIONS["matmul"](x, y, adjoint_a=adj_x, adjoint_b=adj_y),
    "cast": lambda x, DstT: FUNCTIONS["cast"](x, DstT),
    "pack": lambda *values, axis, N: FUNCTIONS["stack"](list(values), axis),
    "squeeze": lambda x, squeeze_dims: FUNCTIONS["squeeze"](x, squeeze_dims),
}
FLAGS = [False, True]
GRID, Z = real(3, 4), imaginary(2, 3)
INVERTIBLE, ROWS = real(3, 3, domain="invertible"), real(5, 2)
AXES = [[1], [0, 2], [0, 1, 2], [-1], 0]

OPS: dict[str, Op] = {
    **pointwise(
        "Neg Square Exp Expm1 Sin Cos Tan Sinh Cosh Tanh Asinh Atan Sigmoid Conj Inv Reciprocal Identity",
        "x",
        takes_complex=True,
    ),
    **pointwise("Sqrt Rsqrt Log", "x", "positive", takes_complex=True),
    **pointwise("Log1p", "x", (-0.9, 3), takes_complex=True),
    **pointwise("Asin Acos Atanh", "x", "signed unit", takes_complex=True),
    **pointwise("Acosh", "x", "above one", takes_complex=True),
    **pointwise(
        "Abs Sign Floor Ceil Round Rint Erf Erfc Dawsn FresnelCos=fresnel_cos FresnelSin=fresnel_sin "
        "BesselI0=bessel_i0 BesselI0e=bessel_i0e BesselI1=bessel_i1 BesselI1e=bessel_i1e BesselJ0=bessel_j0 "
        "BesselJ1=bessel_j1 Relu Relu6 Elu Selu Softplus Softsign",
        "x",
    ),
    **pointwise(
        "Lgamma Digamma Expint Spence BesselK0=bessel_k0 BesselK0e=bessel_k0e BesselK1=bessel_k1 "
        "BesselK1e=bessel_k1e BesselY0=bessel_y0 BesselY1=bessel_y1",
        "x",
        "positive",
    ),
    **pointwise("Erfinv", "x", "signed unit"),
    **pointwise("Ndtri", "x", "unit"),
    **pointwise(
        "Add AddV2=add Sub Mul MulNoNan=mul_no_nan Div RealDiv DivNoNan=div_no_nan Xdivy "
        "SquaredDifference=squared_difference",
        "x y",
        takes_complex=True,
    ),
    **pointwise("Atan2 Maximum Minimum FloorDiv FloorMod Complex NextAfter", "x y"),
    **pointwise("Pow", "x y", "positive", "real", takes_complex=True),
    **pointwise("Xlogy Xlog1py", "x y", "real", "positive", takes_complex=True),
    **pointwise("Igamma Igammac", "a x", "positive", "positive"),
    **pointwise("Zeta", "x q", "above one", "positive"),
    **pointwise("Betainc", "a b x", "positive", "positive", "unit", broadcasts=False),
    **rows(
        "Polygamma", "n x", *(call(n, Floats(domain="positive")) for n in (1.0, 0.0, 3.0)), elementwise=True
    ),
    **pointwise(
        "InvGrad=inv_grad ReciprocalGrad=reciprocal_grad SqrtGrad=sqrt_grad RsqrtGrad=rsqrt_grad "
        "TanhGrad=tanh_grad SigmoidGrad=sigmoid_grad",
        "y dy",
        broadcasts=False,
    ),
    **pointwise(
        "ReluGrad=relu_grad Relu6Grad=relu6_grad EluGrad=elu_grad "
        "SeluGrad=selu_grad SoftplusGrad=softplus_grad",
        "gradients x",
        broadcasts=False,
    ),
    **rows("LeakyRelu=leaky_relu", "x", *every(Floats(), alpha=[0.2, 1.5]), elementwise=True),
    **rows("Real Imag Angle ComplexAbs=abs", "x", call(Z)),
    **rows("Cast", "x", *every(MATRIX, DstT=[DTYPES["float32"], DTYPES["complex128"]])),
    **rows("AddN=add_n", "*inputs", call(Several((MATRIX,) * 3))),
    **rows("Select", "condition x y", *(call(Mask(shape), MATRIX, MATRIX) for shape in [(2, 3), (2,)])),
    **rows(
        "SelectV2=where",
        "condition x y",
        call(Mask((2, 3)), MATRIX, MATRIX),
        call(Mask((2, 1)), real(3), SCALAR),
    ),
    **rows(
        "Sum=reduce_sum Mean=reduce_mean Prod=reduce_prod Max=reduce_max Min=reduce_min "
        "EuclideanNorm=reduce_euclidean_norm",
        "x axes",
        *(one for axes in AXES for one in every(CUBE, axes, keep_dims=FLAGS)),
    ),
    **rows(
        "Cumsum Cumprod",
        "x axis",
        *every(GRID, 1, exclusive=FLAGS, reverse=FLAGS),
        call(GRID, -2, exclusive=False, reverse=False),
    ),
    **rows(
        "SegmentSum=segment_sum SegmentMean=segment_mean SegmentMin=segment_min SegmentMax=segment_max "
        "SegmentProd=segment_prod",
        "data segment_ids",
        call(ROWS, [0, 0, 1, 1, 1]),
        call(VECTOR, [0, 2, 2, 3]),
    ),
    **rows(
        "UnsortedSegmentSum=unsorted_segment_sum UnsortedSegmentMin=unsorted_segment_min "
        "UnsortedSegmentMax=unsorted_segment_max UnsortedSegmentProd=unsorted_segment_prod",
        "data segment_ids num_segments",
        call(ROWS, [1, 0, 1, 0, 1], 2),
        call(VECTOR, [1, -1, 0, 1], 2),
    ),
    **rows(
        "MatMul",
        "a b",
        call(MATRIX, GRID, transpose_a=False, transpose_b=False),
        *every(imaginary(3, 3), imaginary(3, 3), transpose_a=FLAGS, transpose_b=FLAGS),
    ),
    **rows(
        "BatchMatMul=batch_matmul",
        "x y",
        call(CUBE, real(2, 4, 2), adj_x=False, adj_y=False),
        *every(imaginary(2, 3, 3), imaginary(2, 3, 3), adj_x=FLAGS, adj_y=FLAGS),
    ),
    **rows(
        "BatchMatMulV2=batch_matmul BatchMatMulV3=batch_matmul",
        "x y",
        call(CUBE, real(4, 2), adj_x=False, adj_y=False),
        *every(imaginary(2, 3, 3), imaginary(1, 3, 3), adj_x=FLAGS, adj_y=FLAGS),
    ),
    **rows("Cross", "a b", call(MATRIX, MATRIX)),
    **rows("Softmax LogSoftmax=log_softmax L2Loss=l2_loss", "x", call(GRID)),
    **rows("Reshape", "x shape", call(CUBE, [6, 4]), call(CUBE, [-1])),
    **rows("Transpose", "x perm", call(CUBE, [2, 0, 1])),
    **rows("ExpandDims=expand_dims", "x axis", call(MATRIX, 1), call(MATRIX, -1)),
    **rows("Squeeze", "x", *every(real(1, 3, 1), squeeze_dims=[[0], []])),
    **rows("ReverseV2=reverse", "x axis", call(CUBE, [0, 2])),
    **rows("BroadcastTo=broadcast_to", "x shape", call(real(3, 1), [2, 3, 4])),
    **rows("Roll", "x shift axis", call(GRID, [1, -1], [0, 1])),
    **rows("Pack", "*values", *every(Several((MATRIX,) * 2), axis=[0, 2], N=[2])),
    **rows("MatrixBandPart=linalg.band_part", "x lower upper", call(GRID, 1, 0), call(GRID, -1, 1)),
    **rows("MatrixDeterminant=linalg.det", "x", call(INVERTIBLE), call(real(2, 3, 3, domain="invertible"))),
    **rows(
        "MatrixInverse=linalg.inv",
        "x",
        *every(INVERTIBLE, adjoint=FLAGS),
        *every(imaginary(3, 3), adjoint=FLAGS),
    ),
    **rows("MatrixSolve=linalg.solve", "matrix rhs", *every(INVERTIBLE, GRID, adjoint=FLAGS)),
    **rows(
        "MatrixTriangularSolve=linalg.triangular_solve",
        "matrix rhs",
        *every(real(3, 3, domain="positive spectrum"), GRID, lower=FLAGS, adjoint=FLAGS),
    ),
    **rows("Cholesky=linalg.cholesky", "x", call(real(3, 3, domain="positive definite"))),
}
