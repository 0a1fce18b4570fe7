"""`jax.numpy`: NumPy's tables, and where JAX departs from them."""

from __future__ import annotations

import math
import re
from itertools import compress
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Record, tensor_of
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.containers import array_item, iterate
from analyzers.interpreter.operations import SPECIAL
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary import numpy
from analyzers.vocabulary.jax import singular
from analyzers.vocabulary.jax.avals import Placement, aval_of, instantiate
from analyzers.vocabulary.jax.eras import era_of
from analyzers.vocabulary.jax.flavor import FLOAT0, FLOAT0S, JAX, At, array, on_tensors, on_values, total
from analyzers.vocabulary.jax.linalg import symmetrize
from analyzers.vocabulary.jax.operands import INTEGER_DIVISIONS, checked
from analyzers.vocabulary.lifting import HostFunction, known, to_int, to_shape
from analyzers.vocabulary.numpy.binding import Table, data, inexact, only, plain
from analyzers.vocabulary.wrappers import Wrapped
from autograd_core import Tensor, ops

INHERITED = numpy.functions(JAX)
#: NumPy's names that JAX lacks, or has with another meaning that is not modelled.
LEFT_OUT = re.compile(
    r"(random|lib|_core)\..*|.*\.(at|reduce|accumulate|outer)|errstate|seterr|real_if_close|as\w+array|"
    r"(may_share|shares)_memory|copyto|put\w*|place|fill_diagonal|ndindex|msort|product|round_|trapz|"
    r"broadcast|row_stack|fix|(arg)?partition|linalg\.(lstsq|matrix_rank)|spacing|can_cast|unique|bincount|setdiff1d"
)


def as_jax(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, ndmin: int = 0) -> Array:
    return array(INHERITED["array"](a, dtype, ndmin=ndmin))


def result_type(*args: Any) -> Any:
    """Unlike in NumPy, an integer never widens a float."""
    is_inexact = [INHERITED["result_type"](one).kind in "fc" for one in args]
    return INHERITED["result_type"](*(compress(args, is_inexact) if any(is_inexact) else args))


def expand_dims(a: Any, axis: Any) -> Any:
    if axis is None:
        raise Raised("TypeError", "`expand_dims` needs an axis, not None")
    return INHERITED["expand_dims"](a, axis)


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Array:
    """Each function sees one element at a time. The last true condition wins."""
    x, masks = array(x), data(condlist).astype(bool)
    masks = masks[None] if masks.ndim == x.ndim else masks
    pieces = [*iterate(funclist), 0.0]
    results = []
    for index in np.ndindex(*x.shape):
        true = np.flatnonzero(masks[(slice(None), *index)])
        piece = known(pieces[true[-1] if true.size else len(masks)])
        is_value = isinstance(piece, Array | int | float | complex)
        results.append(piece if is_value else invoke(piece, [x.like(x.tensor[index]), *args], kw))
    return array(ops.reshape(tensor_of(results), x.shape)).cast(x.dtype)


def vectorize(pyfunc: Any, *, excluded: Any = (), signature: Any = None) -> Builtin:
    fixed = set(iterate(excluded))
    cores = re.findall(r"\(([^)]*)\)", signature.partition("->")[0]) if known(signature) else None

    def vectorized(*arguments: Any, **keywords: Any) -> Any:
        only("vectorize", keywords=(keywords.keys() <= fixed, True))
        places = [place for place, value in enumerate(arguments) if place not in fixed and value is not None]
        ranks = [len(re.findall(r"\w+", core)) for core in cores or [""] * len(places)]
        arrays = [array(arguments[place]) for place in places]
        splits = [one.ndim - rank for one, rank in zip(arrays, ranks, strict=True)]
        if min(splits, default=0) < 0:
            raise ValueError("an input has too few dimensions for the signature")
        batch = to_shape(np.broadcast_shapes(*(a.shape[:n] for a, n in zip(arrays, splits, strict=True))))
        tensors = [
            ops.broadcast_to(a.tensor, batch + a.shape[n:]) for a, n in zip(arrays, splits, strict=True)
        ]
        results, given = [], list(arguments)
        for index in np.ndindex(*batch):
            run.spend()
            for place, one, tensor in zip(places, arrays, tensors, strict=True):
                given[place] = one.like(tensor[index])
            results.append(invoke(pyfunc, given, keywords))
        if not results:
            raise Unsupported("`vectorize` over no elements is not modelled")
        if isinstance(results[0], tuple):
            return tuple(_gathered(list(column), batch) for column in zip(*results, strict=True))
        return _gathered(results, batch)

    return Wrapped("jax.numpy.vectorize()", vectorized, inner=pyfunc)


def _gathered(results: list[Any], batch: tuple[int, ...]) -> Array:
    stacked = array(results)
    return stacked.like(ops.reshape(stacked.tensor, batch + stacked.shape[1:]))


def _sort(a: Any, axis: Any = -1, *, descending: bool = False) -> Tensor:
    a, axis = (ops.ravel(a), 0) if axis is None else (a, to_int(axis))
    return ops.flip(ops.sort(a, axis), axis) if descending else ops.sort(a, axis)


def _argsort(a: Any, axis: Any = -1, *, descending: bool = False) -> Any:
    return np.argsort(-data(a) if descending else data(a), plain(axis), kind="stable")


def _frexp(x: Any) -> tuple[Any, Any]:
    exponent = np.asarray(np.frexp(data(x))[1]).astype(int)
    return ops.ldexp(inexact(x), -exponent), exponent


def _eigh(a: Any, UPLO: Any = None, symmetrize_input: bool = True) -> Record:
    a = symmetrize(inexact(a)) if symmetrize_input else inexact(a)
    return Record(ops.eigh(a, UPLO or "L"), ("eigenvalues", "eigenvectors"))


def _solve(a: Any, b: Any) -> Tensor:
    a, b = inexact(a), inexact(b)
    # Before version 0.5, one axis fewer than `a` always meant a batch of vectors.
    only("solve", b=(b.ndim > 1 and b.ndim == a.ndim - 1, False))
    return ops.solve(a, b)


def _pinv(a: Any, rtol: Any = None, hermitian: bool = False, *, rcond: Any = None) -> Tensor:
    a = symmetrize(inexact(a)) if hermitian else inexact(a)
    usual = 10 * max(a.shape[-2:]) * math.ulp(1.0)
    return ops.pinv(a, next(plain(cut) for cut in (rtol, rcond, usual) if cut is not None))


def _svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    result = ops.svd(symmetrize(inexact(a)) if hermitian else inexact(a), full_matrices, compute_uv)
    return Record(result, ("U", "S", "Vh")) if compute_uv else result


def _cholesky(a: Any, *, upper: bool = False, symmetrize_input: bool = True) -> Tensor:
    return ops.cholesky(symmetrize(inexact(a)) if symmetrize_input else inexact(a), upper)


def _of_example(function: HostFunction) -> HostFunction:
    """It reads only the shape and dtype of its first argument, which a symbolic zero has too."""
    return lambda a, *rest, **options: function(instantiate(a), *rest, **options)


UNCHECKED: Table = {
    **on_values({name: one for name, one in INHERITED.items() if not LEFT_OUT.fullmatch(name)}),
    **on_values(
        {
            "array": lambda object, dtype=None, copy=True, order="K", ndmin=0: as_jax(
                object, dtype, ndmin=ndmin
            ),
            "asarray": as_jax,
            "empty": INHERITED["zeros"],
            "empty_like": INHERITED["zeros_like"],
            "expand_dims": expand_dims,
            "piecewise": piecewise,
            "promote_types": lambda a, b: result_type(numpy.to_dtype(a), numpy.to_dtype(b)),
            "result_type": result_type,
            "take_along_axis": lambda arr, indices, axis=-1, mode=None: INHERITED["take_along_axis"](
                arr, indices, axis
            ),
            "vectorize": vectorize,
            **{name: _of_example(INHERITED[name]) for name in ("ones_like", "shape", "zeros_like")},
        }
    ),
    **on_tensors(
        {
            **dict.fromkeys(("abs", "absolute"), singular.absolute),
            "argsort": _argsort,
            "fabs": lambda x: singular.absolute(inexact(x)),
            "hypot": singular.hypot,
            "linalg.norm": singular.norm,
            "frexp": _frexp,
            "i0": lambda x: ops.i0(inexact(x)),
            "sort": _sort,
            "linalg.cholesky": _cholesky,
            "linalg.eig": lambda a: Record(ops.eig(inexact(a)), ("eigenvalues", "eigenvectors")),
            "linalg.eigvals": lambda a: ops.eigvals(inexact(a)),
            "linalg.eigh": _eigh,
            "linalg.eigvalsh": lambda a, UPLO="L", *, symmetrize_input=True: _eigh(a, UPLO, symmetrize_input)[
                0
            ],
            "linalg.pinv": _pinv,
            "linalg.slogdet": lambda a, *, method=None: Record(
                ops.slogdet(inexact(a)), ("sign", "logabsdet")
            ),
            "linalg.solve": _solve,
            "linalg.svd": _svd,
        }
    ),
}

FUNCTIONS: Table = {name: checked(name, function) for name, function in UNCHECKED.items()}
#: The function behind each arithmetic operator.
OPERATORS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "//": "floor_divide",
    "%": "remainder",
    "**": "power",
    "@": "matmul",
}


def _operator(name: str, reflected: bool) -> HostFunction:
    function, divides = FUNCTIONS[name], name in INTEGER_DIVISIONS

    def method(own: Array, other: Any) -> Any:
        is_alike = other.dtype is own.dtype if isinstance(other, Array) else isinstance(other, int | float)
        if is_alike and own.dtype is not FLOAT0 and not divides:
            return NotImplemented  # There is nothing to check or to promote.
        return function(other, own) if reflected else function(own, other)

    return method


def _item(a: Array, key: Any) -> Array:
    if isinstance(key, list) and era_of(run.project).is_strict:
        raise Raised("TypeError", "a list is no index of a JAX array")
    return array_item(a, key)


ARITHMETIC: Table = {
    SPECIAL[symbol][reflected]: _operator(name, reflected)
    for symbol, name in OPERATORS.items()
    for reflected in (False, True)
}
JAX.methods.update(
    {
        **ARITHMETIC,
        "__abs__": FUNCTIONS["abs"],
        "__getitem__": total(_item),
        "astype": lambda a, dtype, copy=False: a.cast(numpy.to_dtype(dtype)),
        "block_until_ready": lambda a: a,
        "sort": FUNCTIONS["sort"],
    }
)
JAX.attributes.update(at=At, aval=aval_of, sharding=lambda a: Placement(a.ndim), weak_type=lambda a: False)
numpy.equip(JAX, INHERITED | FUNCTIONS)
for mutating in ("fill", "put"):
    del JAX.methods[mutating]
FLOAT0S.methods.update(ARITHMETIC, __neg__=FUNCTIONS["negative"], sum=FUNCTIONS["sum"])
FLOAT0S.attributes.update({name: JAX.attributes[name] for name in ("dtype", "ndim", "shape", "size")})
