"""The calls that the documentation of `chainer.functions` promises to take, where names tell too little."""

from __future__ import annotations

from analyzers.dialects.inputs import Floats, Integers, Mask, Several
from analyzers.dialects.signatures.calls import (
    CUBE,
    MATRIX,
    SCALAR,
    SQUARE,
    VECTOR,
    Call,
    call,
    every,
    real,
    table,
)

POSITIVE = real(2, 3, domain="positive")
EVEN = real(3, 3, 3)
IMAGE, SMALL_IMAGE, SIGNAL = real(2, 2, 4, 3), real(1, 2, 2, 3), real(2, 2, 5)
LABELS = Integers((2,), high=3)
REDUCE = ("mean", "no")


def several(*arrays: Floats) -> Several:
    return Several(arrays)


def broadcasting(domain: str = "real") -> list[Call]:
    shapes = [((2, 3), (2, 3)), ((2, 3), (3,)), ((2, 1), (1, 3)), ((), (3,))]
    return [call(Floats(left, domain), Floats(right)) for left, right in shapes]


def reductions(*keepdims: bool) -> list[Call]:
    plain = [call(MATRIX), call(SCALAR), call(SQUARE, axis=1), call(real(2, 1), axis=1)]
    kept = [call(CUBE, axis=axis, keepdims=flag) for flag in keepdims for axis in (None, -2, (0, 2))]
    return [*plain, *every(CUBE, axis=[0, -1, (0, 2), (-1, 0)]), call(EVEN, axis=(-1, -2)), *kept]


def windows(x: Floats, **more: object) -> list[Call]:
    return [call(x, 2, **more), call(x, 2, stride=1, **more), call(x, 3, stride=2, pad=1, **more)]


def filters(x: Floats, W: Floats, b: Floats, grouped: Floats) -> list[Call]:
    options = [{"stride": 2, "pad": 1}, {"dilate": 2, "pad": 1}, {"stride": 2, "cover_all": True}]
    return [call(x, W, b), *(call(x, W, **one) for one in options), call(x, grouped, groups=2)]


ARITHMETIC = [*broadcasting(), *(call(MATRIX, constant) for constant in (2.5, -1, 0))]
TRANSPOSES = [(False, False), (True, False), (False, True), (True, True)]
KEYS = [1, (slice(None), -1), (..., slice(None, None, -2)), (None, 0), [0, 1, 0], ([1, 1], [2, 2])]
STATISTICS = (real(2), real(2), real(2), real(2, domain="positive"))

ROWS: dict[str, list[Call]] = {
    # Arithmetic
    "add": [*ARITHMETIC, call(MATRIX, MATRIX, MATRIX), call(real(3), MATRIX, real(2, 1))],
    "sub rsub mul div rdiv": ARITHMETIC,
    "pow": [*broadcasting("positive"), *(call(POSITIVE, n) for n in (2.5, -1.5)), call(MATRIX, 3)],
    "rpow": [call(MATRIX, 2.5), call(MATRIX, 0.5)],
    "maximum minimum": broadcasting(),
    "clip": [call(MATRIX, -0.5, 0.7), call(MATRIX, 0.0, None), call(MATRIX, None, 0.5)],
    "polygamma": [call(Integers((2, 3), high=3), POSITIVE)],
    "zeta": [call(2.0, POSITIVE), call(3.5, POSITIVE)],
    "sum prod max min average": reductions(True),
    "logsumexp": reductions(),
    "cumsum cumprod": [call(VECTOR), call(MATRIX), call(SQUARE, axis=1), *every(CUBE, axis=[0, 1, -1])],
    "sum_to": [call(MATRIX, (3,)), call(CUBE, (3, 1)), call(MATRIX, ())],
    "fft ifft": [call(several(real(2, 4), real(2, 4))), call(several(real(3), real(3)))],
    # Linear algebra
    "matmul": [
        call(MATRIX, real(3, 4)),
        *(call(SQUARE, SQUARE, transa=a, transb=b) for a, b in TRANSPOSES),
        *(
            call(*pair)
            for pair in [(CUBE, real(2, 4, 2)), (real(3), real(3)), (real(1, 2, 4), real(3, 4, 2))]
        ),
        *(call(*pair) for pair in [(MATRIX, real(3)), (real(2), MATRIX), (CUBE, real(4, 2))]),
    ],
    "batch_matmul": [
        call(CUBE, real(2, 4, 2)),
        *(call(real(2, 3, 3), real(2, 3, 3), transa=a, transb=b) for a, b in TRANSPOSES),
        call(MATRIX, MATRIX, transa=True),
        call(MATRIX, MATRIX, transb=True),
    ],
    "tensordot": [
        call(CUBE, real(3, 4, 2)),
        *every(EVEN, EVEN, axes=[1, ([0, 2], [2, 1]), ([2, 0], [0, 1])]),
    ],
    "einsum": [call("ij,jk->ik", MATRIX, real(3, 4)), call("ii->i", SQUARE), call("ij,j", MATRIX, real(3))],
    "inv det": [call(real(3, 3, domain="invertible"))],
    "batch_inv batch_det": [call(real(2, 3, 3, domain="invertible"))],
    "cholesky": [call(real(3, 3, domain="positive definite"))],
    # Arranging
    "reshape": [call(MATRIX, (3, 2)), call(CUBE, (-1, 2))],
    "transpose": [
        call(MATRIX),
        call(CUBE),
        *every(CUBE, axes=[(1, 2, 0), (-1, 0, 1)]),
        call(EVEN, (2, 0, -2)),
    ],
    "swapaxes": [call(CUBE, 0, 1), call(EVEN, -1, 0)],
    "moveaxis": [call(CUBE, 0, 2), call(EVEN, -1, 0), call(CUBE, (0, 1), (2, 0))],
    "rollaxis": [call(CUBE, axis, start) for axis in (2, 0, 1, -1, -3) for start in (0, 1, 2, 3, -1, -3)],
    "expand_dims flip separate": [call(CUBE, axis) for axis in (0, 1, -1)] + [call(EVEN, -2)],
    "squeeze": [call(real(1, 3, 1)), *every(real(1, 3, 1), axis=[0, -1, (0, 2), (-1, 0)])],
    "broadcast_to": [call(real(1, 3), (2, 3)), call(real(3, 1), (2, 3, 2)), call(SCALAR, (2,))],
    "broadcast": broadcasting(),
    "identity": [call(MATRIX), call(MATRIX, VECTOR)],
    "cast": [call(MATRIX, "float32")],
    "concat": [
        call(several(MATRIX, real(2, 1), MATRIX)),
        *every(several(SQUARE, SQUARE), axis=[0, -1]),
        call(several(MATRIX)),
    ],
    "stack": every(several(MATRIX, MATRIX), axis=[0, 1, -1, -3]),
    "hstack vstack dstack": [call(several(x, x, x)) for x in (MATRIX, VECTOR, CUBE, SCALAR)]
    + [call(several(MATRIX, other)) for other in (real(2, 1), real(1, 3))],
    "split_axis": [call(CUBE, 2, 2), call(CUBE, [1], 1), call(CUBE, [1, 1, 3], -1), call(CUBE, 1, 0)],
    "tile": [call(real(3), 2), call(MATRIX, (2, 3)), call(real(3), (2, 2)), call(MATRIX, 2), call(SCALAR, 2)],
    "repeat": [call(MATRIX, 2), *every(MATRIX, 2, axis=[0, 1, -1]), call(MATRIX, (2, 0, 1), axis=1)],
    "pad": [call(MATRIX, width, "constant") for width in (1, (1, 2), ((0, 2), (1, 0)), (2,), 0)],
    "diagonal": [call(SQUARE), call(MATRIX, 1), call(EVEN, -1, 2, 0), call(CUBE, 0, -1, -2)],
    "get_item": [call(MATRIX, key) for key in KEYS],
    "scatter_add": [call(MATRIX, 1, real(3)), call(MATRIX, [0, 1, 0], SQUARE)],
    "select_item": [call(MATRIX, LABELS)],
    "where": [call(Mask((2, 3)), MATRIX, MATRIX), call(Mask((2, 3)), real(3), real(2, 1))],
    "permutate": every(SQUARE, Integers((3,), high=3, distinct=True), axis=[0, 1, -1], inv=[False, True]),
    "pad_sequence": every(several(MATRIX, real(1, 3), SQUARE), length=[None, 4]),
    "transpose_sequence": [call(several(SQUARE, MATRIX, real(1, 3)))],
    "depth2space": [call(real(1, 8, 2, 3), 2)],
    "space2depth": [call(real(1, 2, 2, 4), 2)],
    "resize_images": [
        call(SMALL_IMAGE, (3, 5)),
        call(IMAGE, (2, 2)),
        call(IMAGE, (3, 4), align_corners=False),
    ],
    "spatial_transformer_grid": [call(real(2, 2, 3), (2, 3))],
    "spatial_transformer_sampler": [call(SMALL_IMAGE, real(1, 2, 2, 2, domain="signed unit"))],
    # Activations and layers
    "softmax log_softmax crelu normalize": [
        call(MATRIX),
        call(CUBE),
        *every(EVEN, axis=[0, -1]),
        call(MATRIX, eps=0.1),
        call(CUBE, eps=0.1, axis=(0, 2)),
    ],
    "leaky_relu": every(MATRIX, slope=[0.2, 0.0, -0.5, 2.0]),
    "elu": every(MATRIX, alpha=[1.0, 0.5, 0.0, -1.5]),
    "softplus": every(MATRIX, beta=[1.0, 2.5]),
    "clipped_relu": every(MATRIX, z=[0.75, 20.0]),
    "prelu swish": [call(MATRIX, real(3)), call(CUBE, real(3)), call(CUBE, real(3, 4)), call(MATRIX, SCALAR)],
    "dropout": every(MATRIX, ratio=[0.5, 0.2, 0.0]),
    "zoneout": every(MATRIX, MATRIX, ratio=[0.5, 0.2]),
    "linear simplified_dropconnect": [
        call(MATRIX, real(4, 3), VECTOR),
        call(SQUARE, SQUARE),
        call(CUBE, real(2, 12)),
    ],
    "bilinear": [
        call(MATRIX, real(2, 4), real(3, 4, 2), real(3, 2), real(4, 2), real(2)),
        call(SQUARE, SQUARE, EVEN),
    ],
    "embed_id": [call(Integers(shape, high=3), real(3, 2)) for shape in ((5,), (2, 3))]
    + [call(Integers((5,), low=-1, high=3), real(3, 2), ignore_label=-1)],
    "convolution_2d dilated_convolution_2d": filters(IMAGE, real(3, 2, 2, 2), real(3), real(2, 1, 2, 2)),
    "deconvolution_2d": filters(SMALL_IMAGE, real(2, 3, 2, 2), real(3), real(2, 1, 2, 2)),
    "convolution_nd": filters(SIGNAL, real(3, 2, 2), real(3), real(2, 1, 2)),
    "deconvolution_nd": filters(SIGNAL, real(2, 3, 2), real(3), real(2, 1, 2)),
    "depthwise_convolution_2d": filters(IMAGE, real(2, 2, 2, 2), VECTOR, real(1, 2, 2, 2)),
    "local_convolution_2d": [call(SMALL_IMAGE, real(2, 1, 2, 2, 2, 2), real(2, 1, 2))],
    "shift": [call(real(1, 9, 2, 3))],
    "im2col max_pooling_2d average_pooling_2d": windows(IMAGE) + windows(IMAGE, cover_all=False),
    "max_pooling_nd average_pooling_nd": windows(SIGNAL) + windows(SIGNAL, pad_value=None) + windows(IMAGE),
    "unpooling_2d unpooling_nd": windows(SMALL_IMAGE) + windows(SMALL_IMAGE, cover_all=False),
    "lstm": [call(real(2, 2), real(2, 8)), call(real(3, 1), real(2, 4))],
    "slstm": [call(real(2, 2), real(2, 2), real(2, 8), real(2, 8))],
    "tree_lstm": [call(real(2, 2), real(2, 2), real(2, 10))],
    # Normalisation
    "batch_normalization": [
        call(x, real(2), real(2), eps=eps) for x in (real(4, 2), SIGNAL) for eps in (2e-5, 0.1)
    ],
    "fixed_batch_normalization": [call(real(4, 2), *STATISTICS), call(SIGNAL, *STATISTICS, eps=0.1)],
    # With other bounds, its corrections are constants by design.
    "batch_renormalization": [
        call(real(4, 2), real(2), real(2), 1.0, 0.0, running_mean=real(2), running_var=STATISTICS[3])
    ],
    "layer_normalization": every(real(2, 4), VECTOR, VECTOR, eps=[1e-5, 0.1]),
    "group_normalization": [call(real(2, 4, 3), groups, VECTOR, VECTOR, eps=0.1) for groups in (2, 1, 4)],
    "local_response_normalization": [call(real(1, 4, 2, 2), n=n, alpha=0.5) for n in (3, 5, 2)],
    # Losses
    "softmax_cross_entropy": [
        *every(MATRIX, LABELS, reduce=REDUCE),
        *every(CUBE, Integers((2, 4), low=-1, high=3), normalize=[True, False], cache_score=[True, False]),
        call(MATRIX, LABELS, class_weight=real(3, domain="positive")),
    ],
    "sigmoid_cross_entropy": [
        call(MATRIX, Integers((2, 3), high=2)),
        *every(MATRIX, Integers((2, 3), low=-1, high=2), normalize=[True, False], reduce=REDUCE),
    ],
    "hinge": [call(MATRIX, LABELS), call(MATRIX, LABELS, "L2"), *every(MATRIX, LABELS, "L2", reduce=REDUCE)],
    "huber_loss": [call(MATRIX, MATRIX, 1.0), call(MATRIX, MATRIX, 0.5, reduce="no"), call(CUBE, CUBE, 1.0)],
    "contrastive": [
        call(SQUARE, SQUARE, Integers((3,), high=2), margin=3),
        *every(real(4, 2), real(4, 2), Integers((4,), high=2), margin=[1.5], reduce=REDUCE),
    ],
    "triplet": [call(MATRIX, MATRIX, MATRIX), *every(SQUARE, SQUARE, SQUARE, margin=[1.5], reduce=REDUCE)],
    "decov": [call(real(4, 3)), call(real(4, 3), reduce="no")],
    "cross_covariance": [call(real(4, 3), real(4, 2)), call(real(4, 3), real(4, 2), reduce="no")],
}

#: By the function's own name, which has outlived several layouts of the package.
PROMISES = {name.lstrip("."): promise for name, promise in table({**ROWS}, "").items()}
