"""Valid calls of the families of operators whose arguments must fit each other.

A key lists the names that schemas have for one argument. What a schema lacks is left out, and what a call
lacks takes its default. Sizes and options differ from each other, so that none can stand in for another.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Several
from analyzers.dialects.torch_yaml.schemas import Schema
from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.torch import TORCH
from autograd_core import Tensor

Call = dict[str, Any]
X = "self input A"


def real(*shape: int, domain: Any = "real") -> Floats:
    return Floats(shape, domain)


def several(*shapes: tuple[int, ...]) -> Several:
    return Several(tuple(map(Floats, shapes)), is_list=True)


def given(values: Any) -> Array:
    return Array(Tensor(np.array(values)), TORCH)


def varied(call: Call, *changes: Call) -> list[Call]:
    return [call, *(call | change for change in changes)]


def _convolutions(name: str, rank: int) -> list[Call]:
    space, kernel = (4, 5, 3)[:rank], (2, 3, 1)[:rank]
    plain = {
        X: real(2, 2, *space), "weight": real(3, 2, *kernel), "bias": real(3), "kernel_size": kernel,
        "stride": 1, "padding": 0, "dilation": 1, "output_padding": 0, "groups": 1, "transposed": False,
    }  # fmt: skip
    plain |= {key: [plain[key]] * rank for key in ("stride", "padding", "dilation", "output_padding")}
    spread = {"stride": (2, 3, 1)[:rank], "padding": (2, 1, 0)[:rank], "dilation": (1, 2, 1)[:rank]}
    grouped = {"weight": real(4, 1, *kernel), "bias": real(4), "groups": 2}
    turned = {"weight": real(2, 3, *kernel), "transposed": True}
    turned_spread = turned | spread | {"padding": (0, 1, 0)[:rank], "output_padding": (1, 2, 0)[:rank]}
    if "transpose" in name:
        return varied(plain | turned, turned_spread, {"bias": real(6), "groups": 2}, {"bias": None})
    return varied(
        plain | (grouped if "depthwise" in name else {}), spread, grouped, turned_spread, {"bias": None}
    )


def _windows(name: str, rank: int) -> list[Call]:
    plain = {
        X: real(1, 2, *(5, 4, 3)[:rank]), "kernel_size": (3, 2, 2)[:rank], "stride": (2, 1, 1)[:rank],
        "padding": [0] * rank, "dilation": [1] * rank, "output_size": (2, 3, 2)[:rank],
        "random_samples": given(np.linspace(0.1, 0.9, 2 * rank).reshape(1, 2, rank)),
    }  # fmt: skip
    padded = {"padding": (1, 0, 1)[:rank], "dilation": (1, 2, 1)[:rank], "stride": (2, 3, 1)[:rank]}
    return varied(
        plain,
        padded,
        padded | {"ceil_mode": True},
        padded | {"count_include_pad": False},
        {"divisor_override": 5},
    )


def _resamplings(name: str, rank: int) -> list[Call]:
    scales = {"scales scales_h": 1.7, "scales_w": 0.6, "scales_d": 1.2}
    plain = {X: real(1, 2, *(3, 4, 2)[:rank]), "output_size": (5, 2, 3)[:rank], "align_corners": False}
    return varied(plain, {"align_corners": True}, scales)


def _grids(name: str, rank: int) -> list[Call]:
    plain = {
        X: real(1, 2, *(3, 4, 2)[:rank]), "grid": real(1, *(2, 3, 1)[:rank], rank, domain=(-1.2, 1.2)),
        "interpolation_mode": 0, "padding_mode": 0, "align_corners": False,
    }  # fmt: skip
    return varied(
        plain, {"padding_mode": 1}, {"padding_mode": 2, "align_corners": True}, {"interpolation_mode": 1}
    )


def _batch_norms(name: str, rank: int) -> list[Call]:
    plain = {
        X: real(3, 2, 2, 2), "weight": real(2), "bias": real(2), "running_mean": given([0.3, -0.6]),
        "running_var": given([0.7, 1.9]), "training": True, "momentum exponential_average_factor": 0.1,
        "eps epsilon": 0.05,
    }  # fmt: skip
    return varied(
        plain, {"training": False}, {X: real(4, 2)}, *[{"weight": None, "bias": None}] * ("native" in name)
    )


def _losses(name: str, rank: int) -> list[Call]:
    space = (2, 2) * ("2d" in name)
    others: list[Call]
    if name.startswith(("nll", "multi_")):
        plain = {X: real(4, 3, *space), "target": Integers((4, *space), high=3), "ignore_index": -100}
        others = [{"weight": given([0.5, 1.5, 2.0])}, {"ignore_index": 1, "p": 2, "margin": 0.6}]
    elif name.startswith("multilabel"):
        plain, others = {X: real(2, 4), "target": given([[3, 0, -1, 1], [1, -1, 0, 0]])}, []
    else:
        domain = "real" if "logits" in name else "unit"
        plain = {X: real(2, 3, domain=domain), "target": real(2, 3, domain="unit")}
        weight, other = given([0.5, 1.5, 2.0]), given([1.7, 0.4, 0.9])
        others = [
            {"weight": weight},
            {"pos_weight": other},
            {"weight": weight, "pos_weight": other, "reduction": 2},
        ]
    return varied(plain | {"weight": None, "reduction": 1}, {"reduction": 0}, {"reduction": 2}, *others)


def _matrices(*shapes: tuple[int, ...], domain: str = "real", **options: Any) -> Callable[..., list[Call]]:
    return lambda name, rank: [{X: real(*shape, domain=domain), **options} for shape in shapes]


def _systems(name: str, rank: int) -> list[Call]:
    matrix, other = ("A", "B") if name.startswith("_") else ("self", "b")
    pairs = [((3, 3), (3, 2)), ((3, 3), (3,)), ((2, 3, 3), (2, 3, 3)), ((2, 3, 3), (3, 2)), ((1, 1), (1,))]
    pairs += [((4, 2), (4, 3)), ((2, 3), (2, 2))] * ("lstsq" in name)
    calls = [{matrix: real(*one, domain="invertible"), other: real(*two)} for one, two in pairs]
    return [*calls, calls[0] | {other: real(2, 3), "left": False}]


def _triangles(name: str, rank: int) -> list[Call]:
    names = {"cholesky_solve": ("input2", "self"), "triangular_solve": ("A", "self")}
    matrix, other = names.get(name, ("self", "B"))
    return [
        {
            matrix: real(*batch, 3, 3, domain=f"{side} triangular"),
            other: real(*shape),
            "upper": side == "upper",
            **options,
        }
        for side in ("lower", "upper")
        for batch, shape, options in [
            ((), (3, 2), {}),
            ((2,), (2, 3, 3), {"left": False, "transpose": True}),
            ((), (3, 3), {"unitriangular": True}),
        ]
    ]


def _transforms(name: str, rank: int) -> list[Call]:
    shape = (2, 3)
    plain = {
        X: Floats(shape, complex="r2c" not in name),
        "dim": [1],
        "normalization": 0,
        "onesided forward": True,
        "last_dim_size": 4,
    }
    both = {"dim": [0, 1], "normalization": 1, "last_dim_size": 5}
    even = {X: Floats((3, 4), complex="r2c" not in name), "last_dim_size": 6}
    return varied(plain, both, even, {"normalization": 2}, {"onesided forward": False, "normalization": 2})


def _indexed(name: str, rank: int) -> list[Call]:
    rows, columns = given([2, 0]), given([1, 3])
    plain = {
        X: real(3, 4),
        "indices": [rows],
        "values": real(2, 4),
        "mask": Mask((2, 4)),
        "fill": 0.5,
        "accumulate": False,
    }
    picked = {"indices": [rows, columns], "values": real(2), "mask": Mask((2,))}
    repeated = {"indices": [given([1, 1])], "accumulate": True}
    return varied(
        plain, picked, repeated, {"indices": [None, columns], "values": real(3, 2), "mask": Mask((3, 2))}
    )


def _for_each(name: str, rank: int) -> list[Call]:
    domain = "positive" if "pow" in name else "real"
    tensors = Several((real(2, 3, domain=domain), real(4, domain=domain)), is_list=True)
    return [
        {"self": tensors, "other exponent": tensors, "scalar": 0.7, "scalars": [0.7, -0.4]},
        {"self": 1.5, "exponent": tensors},
        {"self": tensors, "exponent": [2.0, 0.5]},
    ]


_STRIDED = {X: real(3, 4), "src": real(2, 2), "size": [2, 2], "stride": [1, 3], "storage_offset": 1}
_SHAPES = (3, 3), (2, 3, 3), (4, 2), (2, 4)

#: By a pattern of the operator's name. Each function takes that name, and the number of spatial axes.
_FAMILIES: dict[str, Callable[[str, int], list[Call]]] = {
    "conv_tbc": lambda *_: varied({X: real(4, 2, 3), "weight": real(2, 3, 2), "bias": real(2)}, {"pad": 1}),
    ".*conv(olution|[23]d|_).*": _convolutions,
    "max_unpool.d": lambda name, rank: [
        {
            X: real(1, 1, *(2, 1, 2)[:rank]),
            "indices": given(np.arange(2 ** (rank - 1)).reshape(1, 1, *(2, 1, 2)[:rank]) * 3),
            "output_size": (4, 2, 4)[:rank],
            "stride": [2] * rank,
            "padding": [0] * rank,
        }
    ],
    ".*pool[23]d.*|im2col": _windows,
    "col2im": lambda *_: [
        {
            X: real(1, 12, 6),
            "output_size": [5, 5],
            "kernel_size": [3, 2],
            "dilation": [1, 2],
            "padding": [1, 0],
            "stride": [3, 1],
        }
    ],
    "_?upsample_.*": _resamplings,
    ".*grid_sampler.*": _grids,
    ".*affine_grid_generator": lambda *_: varied(
        {"theta": real(2, 2, 3), "size": [2, 1, 3, 4], "N": 2, "C": 1, "H": 3, "W": 4},
        {"theta": real(1, 3, 4), "size": [1, 2, 2, 3, 4]},
    ),
    "re.*_pad.d": lambda name, rank: [
        {X: real(1, 2, *(3, 3, 4)[-rank:]), "padding": (2, 1, 0, 2, 1, 0)[: 2 * rank]}
    ],
    "constant_pad_nd": lambda *_: varied(
        {X: real(3, 4), "pad": [2, 1]}, {"pad": [-1, 2, 1, 0], "value": 0.5}
    ),
    ".*batch_norm.*": _batch_norms,
    "native_layer_norm": lambda *_: varied(
        {X: real(2, 2, 3), "normalized_shape": [3], "weight": real(3), "bias": real(3), "eps": 0.05},
        {"normalized_shape": [2, 3], "weight": real(2, 3), "bias": real(2, 3)},
        {"weight": None, "bias": None},
    ),
    "native_group_norm": lambda *_: varied(
        {
            X: real(3, 4, 2),
            "weight": real(4),
            "bias": real(4),
            "N": 3,
            "C": 4,
            "HxW": 2,
            "group": 2,
            "eps": 0.05,
        },
        {"weight": None, "bias": None},
    ),
    "_weight_norm_interface": lambda *_: varied(
        {"v": real(2, 3), "g": real(2, 1)}, {"g": real(1, 3), "dim": 1}
    ),
    "(mkldnn_)?linear": lambda *_: varied(
        {X: real(2, 3), "weight": real(4, 3), "bias": real(4)}, {X: real(2, 2, 3)}
    ),
    "nll_loss.*|multi.*_margin_loss.*|binary_cross_entropy.*": _losses,
    "embedding": lambda *_: [
        {
            "weight": real(4, 3),
            "indices": Integers((2, 3), high=4),
            "scale_grad_by_freq": False,
            "sparse": False,
        }
    ],
    "_cdist_forward|_euclidean_dist": lambda *_: varied(
        {"x1": real(2, 3), "x2": real(4, 3), "p": 2.0, "compute_mode": None},
        {"p": 3.0},
        {"x1": real(2, 2, 3), "x2": real(2, 4, 3)},
    ),
    "_pdist_forward": lambda *_: varied({X: real(4, 3)}, {"p": 3.0}),
    "_trilinear": lambda *_: [
        {
            "i1": real(2, 3),
            "i2": real(2, 3, 4),
            "i3": real(2, 4),
            "expand1": [1, 3],
            "expand2": [0],
            "expand3": [1, 2],
            "sumdim": [2, 3],
        }
    ],
    "(linalg_)?cholesky(_ex)?": _matrices(*_SHAPES[:2], domain="positive definite"),
    "_linalg_eigh|symeig": _matrices(*_SHAPES[:2], domain="symmetric", compute_v=True, eigenvectors=True),
    "_linalg_svd": _matrices(*_SHAPES, compute_uv=True, full_matrices=False),
    "linalg_(qr|pinv|lu|lu_factor(_ex)?)": _matrices(*_SHAPES, domain="invertible", hermitian=False),
    "_linalg_(slog)?det|linalg_inv_ex": _matrices(*_SHAPES[:2], domain="invertible"),
    "_linalg_solve_ex|linalg_lstsq": _systems,
    "cholesky_(solve|inverse)|triangular_solve|linalg_solve_triangular": _triangles,
    "lu_unpack|linalg_lu_solve": lambda name, rank: varied(
        {
            "LU_data LU": real(3, 3, domain="invertible"),
            "LU_pivots pivots": given([2, 3, 3]),
            "B": real(3, 3),
            "unpack_data": True,
        },
        {"left": False, "adjoint": True},
        *[
            {"LU_data LU": real(*shape), "LU_pivots pivots": given([2, 2])}
            for shape in _SHAPES[2:]
            if name == "lu_unpack"
        ],
    ),
    "linalg_householder_product|ormqr": lambda *_: varied(
        {X: real(3, 3), "tau input2": real(3, domain=(0.1, 0.3)), "input3": real(3, 3)},
        {X: real(3, 2), "tau input2": real(2, domain=(0.1, 0.3))},
        {"tau input2": real(2, domain=(0.1, 0.3)), "left": False, "transpose": True},
    ),
    "_fft_.*": _transforms,
    "(_unsafe_(masked_)?|_)?index(_put.*)?": _indexed,
    "_foreach_.*": _for_each,
    "cat|stack": lambda name, rank: varied(
        {"tensors": several((2, 3), (2, 3), (2, 3)), "dim": 0},
        {"dim": -1},
        *[{"tensors": several((2, 3), (2, 1), (2, 2)), "dim": 1}] * (name == "cat"),
    ),
    "block_diag": lambda *_: [{"tensors": several((2, 3), (2,), (), (1, 2))}],
    "(unsafe_)?split.*": lambda *_: varied(
        {X: real(5, 5), "split_size": 2, "split_sizes": [2, 1, 2]}, {X: real(2, 5), "dim": -1}
    ),
    "as_strided_?|as_strided_scatter": lambda name, rank: varied(
        _STRIDED,
        {"storage_offset": None},
        *[{"stride": [1, 1]}, {"stride": [0, 2]}] * ("scatter" not in name),
    ),
    "_?(unsafe_)?view|_reshape_(alias|copy)|_mkldnn_reshape": lambda *_: [
        {X: real(2, 3), "size shape": [3, 2], "stride": [2, 1]}
    ],
    "expand|repeat": lambda *_: varied({X: real(2, 1), "size repeats": [2, 3]}, {"size repeats": [3, 2, 1]}),
    "permute": lambda *_: varied({X: real(2, 3, 4), "dims": [1, 2, 0]}, {"dims": [-1, 0, 1]}),
    "unfold": lambda *_: varied(
        {X: real(2, 5), "dimension": 1, "size": 3, "step": 2}, {"dimension": -1, "size": 2, "step": 3}
    ),
    "slice(_scatter)?": lambda *_: varied(
        {X: real(3, 5), "src": real(3, 2), "dim": 1, "start": 1, "end": 4, "step": 2},
        {"src": real(2, 5), "dim": 0, "start": None, "end": -1, "step": 1},
    ),
    "slice_inverse": lambda *_: [{X: real(2, 3), "src": real(2, 3)}],
    "channel_shuffle": lambda *_: [{X: real(1, 6, 2), "groups": 2}],
}


def _spec(value: Any) -> Input:
    return (
        value
        if isinstance(value, Floats | Integers | Mask | Several)
        else Fixed(list(value) if isinstance(value, tuple) else value)
    )


def examples_for(schema: Schema) -> list[dict[str, Input]]:
    family = next((each for names, each in _FAMILIES.items() if re.fullmatch(names, schema.name)), None)
    if family is None or "backward" in schema.name:
        return []
    rank = re.search(r"([123])d", schema.name)
    return [
        {name: _spec(value) for names, value in call.items() for name in names.split()}
        for call in family(schema.name, int(rank[1]) if rank else 2)
    ]
