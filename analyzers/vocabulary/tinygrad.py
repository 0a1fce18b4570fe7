"""tinygrad's low-level ops, and the methods that gradient rules build them with."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from analyzers.interpreter.arrays import DTYPES, Array, Flavor, result_dtype, tensor_of
from analyzers.interpreter.containers import array_item, iterate
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Module, Namespace, Object
from analyzers.vocabulary.lifting import known, to_axes, to_ints, to_shape, variadic
from analyzers.vocabulary.numpy import NUMPY, equip, functions, to_dtype
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.strictness import FIRST, guard, kinds_in, of_kind, require
from autograd_core import Tensor, ops

#: A node of the graph, and the buffer that the older `Function` classes compute on.
UOP = Flavor("tinygrad", mutable=False, rank=1)
BUFFER = Flavor("tinygrad.buffer", rank=1)
#: The files that have defined what an op's argument means.
DEFINITIONS = [f"tinygrad/{name}.py" for name in ("uop/ops", "ops", "lazy", "engine/lazy", "llops/ops_cpu")]
#: That meaning has changed often. Each row: the ops, a form, and the text of the definition that has it.
FORMS = [
    ("divide", "divisor first", r"BinaryOps\.DIV\b.{0,16}\by ?/ ?x\b"),
    ("divide", "dividend first", ""),
    ("window", "offset, size", r"for s,\(o,sz\) in zip\(ps, self\.marg\)"),
    ("window", "size, offset", r"for s,\(sz,o\) in zip\(ps, self\.marg\)"),
    ("window", "two ends", r"for s,\(b,e\) in zip\(ps, self\.marg\)|\A(?![\s\S]*\bmarg\b)"),
    ("expand", "new axes", r"return tuple\(self\.marg\) \+ ps"),
    ("expand", "whole shape", r"s==ns or \(s==1|\A(?![\s\S]*\bmarg\b)"),
    ("max", "elementwise", r"def max\(self, (x|y|other)\b"),
    ("reduce", "leading axes", r"return ps\[num_axes:\]"),
    ("reduce", "new shape", r"def r\(self[^)]*new_shape"),
    ("reduce", "dropped axes", r"for i,s in enumerate\((ps|self\.shape)\) if i not in axis"),
    ("reduce", "kept axes", r"1 if i in axis|\.reduce\((self\.axis_arg|self\.arg\[1\]|axis)\)|reduce_st\("),
]


def form_of(family: str) -> str:
    """How the repository under review spells the argument of these ops."""
    project = run.project
    assert project is not None
    key = ("tinygrad", family)
    if key not in project.cache:
        text = "\n".join(map(project.text, DEFINITIONS))
        found = [form for name, form, sign in FORMS if name == family and re.search(sign, text)]
        project.cache[key] = found[0] if found else None
    if project.cache[key] is None:
        raise Unsupported(f"this version's form of the `{family}` ops is not known")
    return str(project.cache[key])


def _thresholded(operation: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    def noting(a: Tensor, b: Tensor) -> Tensor:
        run.note_threshold(a, b)
        return operation(a, b)

    return noting


ARITHMETIC: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("NOOP", "CONTIGUOUS", "CONTIGUOUS_BACKWARD", "FUSE"), ops.identity),
    **dict.fromkeys(("RECIP", "RECIPROCAL"), lambda x: 1 / x),
    **dict.fromkeys(("DIV", "FDIV"), ops.divide),
    "NEG": lambda x: ops.logical_not(x) if x.dtype.kind == "b" else -x,
    "NOT": lambda x: 1.0 - x,
    "EXP": ops.exp,
    "LOG": ops.log,
    "EXP2": ops.exp2,
    "LOG2": ops.log2,
    "SIN": ops.sin,
    "SQRT": ops.sqrt,
    "SIGN": lambda x: ops.where(ops.isnan(x), 1, ops.sign(x)),
    "TRUNC": ops.trunc,
    "RELU": lambda x: ops.where(x > 0, x, 0),
    "GT0": lambda x: ops.astype(x > 0, float),
    "ADD": ops.add,
    "SUB": ops.subtract,
    "MUL": ops.multiply,
    "POW": ops.power,
    "MAX": _thresholded(ops.maximum),
    "CMPLT": _thresholded(ops.less),
    "CMPEQ": _thresholded(ops.equal),
    "CMPNE": _thresholded(ops.not_equal),
    "WHERE": lambda test, a, b: ops.where(test.data != 0, a, b),
    "MULACC": lambda a, b, c: a * b + c,
}
REDUCTIONS = {"ADD": ops.sum, "SUM": ops.sum, "MAX": ops.max, "MUL": ops.prod, "PROD": ops.prod}


def compute(op: Any, x: Array, *others: Any) -> Array:
    if known(op) not in ARITHMETIC:
        raise Unsupported(f"the op `{op}` is outside gradvet's vocabulary")
    result = ARITHMETIC[op](x.tensor, *map(tensor_of, others))
    return Array(result, x.flavor, result_dtype(result.dtype.kind, [x, *others]))


def reduce(x: Array, op: str, axis: Any, keepdims: bool) -> Array:
    if op not in REDUCTIONS:
        raise Unsupported(f"the reduction `{op}` is outside gradvet's vocabulary")
    return x.like(REDUCTIONS[op](x.tensor, to_axes(axis, x.ndim), keepdims=keepdims))


def _reduce_to(x: Array, op: str, shape: Any) -> Array:
    pairs = zip(x.shape, to_ints(shape), strict=True)
    return reduce(x, op, [axis for axis, (old, new) in enumerate(pairs) if old != new], True)


def _reduce(x: Array, op: str, axis: Any) -> Array:
    form = form_of("reduce")
    return _reduce_to(x, op, axis) if form == "new shape" else reduce(x, op, axis, form == "kept axes")


def _pairs(x: Array, pairs: Any, whole: Callable[[int], tuple[int, int]]) -> list[tuple[int, ...]]:
    return [whole(size) if pair is None else to_ints(pair) for size, pair in zip(x.shape, pairs, strict=True)]


def pad(x: Array, widths: Any) -> Array:
    pairs = _pairs(x, widths, lambda size: (0, 0))
    require(all(min(pair) >= 0 for pair in pairs), "pad", "widths that are not negative")
    padded: Array = functions(NUMPY)["pad"](x, pairs)
    return x.like(padded.tensor)


def shrink(x: Array, ends: Any) -> Array:
    pairs = _pairs(x, ends, lambda size: (0, size))
    if not all(0 <= first <= last <= size for (first, last), size in zip(pairs, x.shape, strict=True)):
        raise ValueError(f"{tuple(pairs)} is not inside the shape {x.shape}")
    return x.like(x.tensor[tuple(slice(*pair) for pair in pairs)])


def flip(x: Array, *axes: Any) -> Array:
    """It takes the axes, or in some versions a truth for each axis."""
    given = variadic(axes)
    given = list(iterate(given)) if isinstance(given, tuple | list) else [given]
    if all(isinstance(one, bool) for one in given):
        given = [axis for axis, chosen in enumerate(given) if chosen]
    return x.like(ops.flip(x.tensor, to_axes(given, x.ndim)))


def _stride(x: Array, steps: Any) -> Array:
    return x.like(x.tensor[tuple(slice(None, None, step) for step in to_ints(steps))])


def _constant(x: Array, value: Any, *arguments: Any) -> Array:
    return Array(ops.broadcast_to(tensor_of(value), x.shape), x.flavor).cast(x.dtype)


def _cast(x: Array, dtype: Any, bitcast: bool = False) -> Array:
    if bitcast:
        raise Unsupported("reading an array's bytes as another dtype is not modelled")
    return x.cast(to_dtype(dtype))


def _old_maximum(x: Array, *others: Any) -> Array:
    """In newer versions `max` is a reduction, and a number is its axis."""
    if not (others and isinstance(others[0], Array)):
        form_of("max")
    return compute("MAX", x, *others)


def _expand(x: Array, *shape: Any) -> Array:
    sizes = to_ints(variadic(shape))
    kept = [x.shape[at - len(sizes)] if size == -1 else size for at, size in enumerate(sizes)]
    return x.like(ops.broadcast_to(x.tensor, to_shape(kept)))


def _item(x: Array, key: Any) -> Array:
    require("b" not in kinds_in([key], UOP), "indexing", "keys that are no masks")
    return array_item(x, key)


def _on_floats(x: Array, op: str, *others: Any) -> Array:
    """In the oldest versions every result is a float, also that of a comparison."""
    operands = [x, *others]
    if op == "DIV" and form_of("divide") == "divisor first":
        operands.reverse()
    return compute(op, *operands).cast(DTYPES["float64"])


MOVEMENTS: Table = {
    "reshape": lambda x, *shape: x.like(ops.reshape(x.tensor, to_ints(variadic(shape)))),
    "expand": _expand,
    "permute": lambda x, *order: x.like(ops.transpose(x.tensor, to_ints(variadic(order)))),
    "stride": _stride,
    "pad": pad,
    "shrink": shrink,
    "flip": flip,
}
_SPELLINGS = """
    neg recip reciprocal exp log exp2 log2 sin sqrt sign trunc relu add sub mul div pow where contiguous
    contiguous_backward maximum=MAX eq=CMPEQ ne=CMPNE lt=CMPLT
"""


def _move(x: Array, op: str, argument: Any) -> Any:
    if op.lower() not in MOVEMENTS:
        raise Unsupported(f"the op `{op}` is outside gradvet's vocabulary")
    return MOVEMENTS[op.lower()](x, argument)


METHODS: Table = {
    **MOVEMENTS,
    **{
        name: partial(compute, op or name.upper())
        for name, _, op in (entry.partition("=") for entry in _SPELLINGS.split())
    },
    **dict.fromkeys(("e", "alu"), lambda x, op, *others: compute(op, x, *others)),
    **dict.fromkeys(("unary_op", "binary_op", "ternary_op"), _on_floats),
    **dict.fromkeys(("const", "const_like"), _constant),
    **dict.fromkeys(("r", "_rop"), _reduce),
    "_broadcast_to": MOVEMENTS["expand"],
    "cast": _cast,
    "cos": lambda x: x.like(ops.cos(x.tensor)),
    "detach": Array.detached,
    "gt": lambda x, other: x.like(x.tensor > tensor_of(other)),
    "logical_not": lambda x: x.like(ops.logical_not(x.tensor)),
    "max": _old_maximum,
    "minimum": lambda x, other: x.like(ops.minimum(x.tensor, tensor_of(other))),
    "movement_op": _move,
    "reduce_op": _reduce_to,
    "square": lambda x: x.like(x.tensor * x.tensor),
}
# Two nodes are equal only if they are one. `!=` does compare elements.
UOP.methods = METHODS | {"__eq__": lambda x, other: x is other, "__getitem__": _item}
guard(UOP.methods, "pow", of_kind(UOP, "if"), operands=FIRST)
UOP.attributes = {"shape": lambda x: x.shape, "ndim": lambda x: x.ndim, "dtype": lambda x: x.dtype}
BUFFER.methods = {name: one for name, one in METHODS.items() if name != "max"}
equip(BUFFER, functions(BUFFER))


class OpNames(Object):
    """An enumeration of ops. Each member is its own name."""

    def attribute(self, name: str) -> Any:
        return name


_ALIASES = {"float": "float32", "half": "float16", "int": "int32", "default_float": "float32"}
_DTYPES = Namespace(
    {
        **DTYPES,
        **{alias: DTYPES[name] for alias, name in _ALIASES.items()},
        "is_float": Builtin("is_float", lambda dtype: to_dtype(dtype).kind == "f"),
    }
)
LIBRARY = Library(
    {
        **{
            f"tinygrad.ops.{kind}Ops": OpNames()
            for kind in ("", "Unary", "Binary", "Ternary", "Reduce", "Movement", "Meta")
        },
        # These lead to all of tinygrad, so a rule would count as changed whenever anything has.
        **{f"tinygrad.ops.{name}": Module(f"tinygrad.{name}") for name in ("UOp", "UPat", "PatternMatcher")},
        "tinygrad.dtype.dtypes": _DTYPES,
        "tinygrad.helpers.dtypes": _DTYPES,
    },
    aliases=dict.fromkeys(("tinygrad.uop", "tinygrad.uop.ops"), ("tinygrad.ops",)),
)
LIBRARY.define(
    "tinygrad",
    {
        "dtype.sum_acc_dtype": lambda dtype: DTYPES["int32"] if dtype.kind == "b" else dtype,
        "helpers.argsort": lambda order: tuple(sorted(range(len(order)), key=to_ints(order).__getitem__)),
        "ops.resolve": lambda truth, *default, **named: truth,
    },
)
