"""`vmap`, differentiation and control flow. Nothing is traced: loops run, and batches go row by row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, tensor_of
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Function, Object, Partial
from analyzers.runtime.contract import Conventions
from analyzers.runtime.engine import convert, is_inexact, pull_back, with_gradient
from analyzers.vocabulary.jax.avals import aval_of
from analyzers.vocabulary.jax.flavor import array, on_values, zeros_like
from analyzers.vocabulary.jax.linearity import spoiled, trusted
from analyzers.vocabulary.jax.shapes import pick
from analyzers.vocabulary.jax.staging import staging
from analyzers.vocabulary.jax.trees import Closure, map_tree, structure, tree_leaves
from analyzers.vocabulary.jax.windows import window_places
from analyzers.vocabulary.lifting import to_axes, to_axis, to_int, to_ints, to_number
from analyzers.vocabulary.numpy.binding import Table, only
from analyzers.vocabulary.wrappers import Wrapped, passes_through
from autograd_core import Tensor, is_recording, ops
from autograd_core.differentiate import variable
from autograd_core.modes import Scope

CONVENTIONS = Conventions(conjugates=False, shares_buffers=False)
#: What one pass of a loop is charged: its body is mostly long expressions, which are few steps.
PASS_STEPS = 30
#: `jax.jvp` is computed by transposing too, but asks nothing of a rule's linearity.
IN_FORWARD_MODE = ContextVar("in_forward_mode", default=False)


def arrays(tree: Any) -> Any:
    return map_tree(array, tree)


def _row(leaf: Any, axis: Any, index: Any) -> Array:
    whole = array(leaf)
    return whole.like(ops.getitem(whole.tensor, (*[slice(None)] * to_axis(axis, whole.ndim), index)))


def _stacked(rows: list[Any], axis: Any = 0) -> Any:
    if not rows:
        raise Unsupported("mapping over an empty axis is not modelled")
    return map_tree(lambda *leaves: array(leaves[0]).like(ops.stack([*map(tensor_of, leaves)], axis)), *rows)


def _by_axis(function: Callable[[Any, Any], Any], axes: Any, *trees: Any) -> Any:
    """Applies `function(axis, subtrees)` wherever `axes`, a prefix of the trees, has an axis or None."""
    return map_tree(lambda axis, *parts: function(axis, parts), axes, *trees, is_leaf=lambda x: x is None)


def vmap(fun: Any, in_axes: Any = 0, out_axes: Any = 0, axis_name: Any = None) -> Builtin:
    def mapped(*arguments: Any, **keywords: Any) -> Any:
        given, axes = (arguments, keywords), (tuple(in_axes) if isinstance(in_axes, list) else in_axes, 0)
        sizes: set[int] = set()

        def measure(axis: Any, parts: Any) -> None:
            found = [] if axis is None else map(array, tree_leaves(parts))
            sizes.update(leaf.shape[to_axis(axis, leaf.ndim)] for leaf in found)

        def take(index: int, axis: Any, parts: Any) -> Any:
            return parts[0] if axis is None else map_tree(lambda leaf: _row(leaf, axis, index), parts[0])

        _by_axis(measure, axes, given)
        if len(sizes) != 1:
            raise ValueError(f"`vmap` needs one size for the mapped axes, not {sorted(sizes)}")
        picked = (_by_axis(partial(take, index), axes, given) for index in range(sizes.pop()))
        rows = [invoke(fun, list(positional), named) for positional, named in picked]
        return _by_axis(
            lambda axis, parts: parts[0] if axis is None else _stacked(parts, axis), out_axes, *rows
        )

    return Wrapped("jax.vmap()", mapped, inner=fun)


def _traced(fun: Any, primals: Sequence[Any], has_aux: bool) -> tuple[Any, Any, Any]:
    """The inputs as new variables, the outputs and the rest. Inside, gradients follow the written rules."""
    with with_gradient(), run.mode(transparent=False):
        inputs = map_tree(
            lambda x: x.like(variable(x.tensor)) if is_inexact(x) else x, arrays(tuple(primals))
        )
        result = call(fun, *inputs)
    outputs, extra = result if has_aux else (result, None)
    return inputs, arrays(outputs), extra


def _tensors(tree: Any) -> list[Tensor]:
    return [tensor_of(leaf) for leaf in tree_leaves(tree)]


def _filled(tree: Any, tensors: Sequence[Tensor | None]) -> Any:
    pairs = zip(tree_leaves(tree), tensors, strict=True)
    filled = [zeros_like(leaf) if tensor is None else leaf.like(tensor) for leaf, tensor in pairs]
    return structure(tree).unflatten(filled)


def _paired(values: Any, directions: Any) -> list[tuple[Tensor, Tensor]]:
    pairs = list(zip(_tensors(values), _tensors(directions), strict=True))
    for value, direction in pairs:
        if value.shape != direction.shape:
            raise ValueError(f"a tangent of shape {direction.shape} is given for shape {value.shape}")
    return pairs


def _settled(tree: Any, primals: Any) -> Any:
    """Results keep their history only if something outside is being differentiated too."""
    if is_recording() and any(tensor.requires_grad for tensor in _tensors(primals)):
        return tree
    return map_tree(lambda leaf: leaf.like(leaf.tensor.detach()), tree)


def vjp(fun: Any, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    inputs, outputs, extra = _traced(fun, primals, has_aux)

    def pull(cotangents: Any) -> Any:
        pairs = [(y, convert(g, CONVENTIONS)) for y, g in _paired(outputs, cotangents)]
        with run.mode(transparent=False), trusted():
            found = pull_back(pairs, _tensors(inputs), create_graph=is_recording())
        return _filled(inputs, [None if one is None else convert(one, CONVENTIONS) for one in found])

    return (outputs, Closure("jax.vjp()", pull), *[extra] * has_aux)


def jvp(fun: Any, primals: Any, tangents: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """A pullback is linear, so differentiating it for its cotangent gives forward mode."""
    inputs, outputs, extra = _traced(fun, primals, has_aux)
    results, directions = _tensors(outputs), _paired(inputs, tuple(tangents))
    seeds = [Tensor(np.zeros_like(y.data), requires_grad=y.requires_grad) for y in results]
    with run.mode(transparent=False), trusted(), Scope((IN_FORWARD_MODE, True)):
        with with_gradient():
            found = pull_back(list(zip(results, seeds, strict=True)), _tensors(inputs), create_graph=True)
        pairs = [(g, tangent) for g, (_, tangent) in zip(found, directions, strict=True) if g is not None]
        pushed = pull_back(pairs, seeds, create_graph=is_recording())
    return (_settled(outputs, primals), _filled(outputs, pushed), *[extra] * has_aux)


def _differentiator(
    finish: Callable[[Any, Any, Any], Any], with_value: bool = False
) -> Callable[..., Builtin]:
    """`finish(output, pullback, inputs)` gives the derivative for each chosen input."""

    def transform(fun: Any, argnums: Any = 0, has_aux: bool = False, holomorphic: bool = False) -> Builtin:
        def derivative(*arguments: Any, **keywords: Any) -> Any:
            places = [place % len(arguments) for place in to_ints(argnums)]

            def chosen(*values: Any) -> Any:
                given = dict(enumerate(arguments)) | dict(zip(places, values, strict=True))
                return invoke(fun, list(given.values()), keywords)

            inputs = [arguments[place] for place in places]
            output, pull, *extra = vjp(Builtin("jax.grad", chosen), *inputs, has_aux=has_aux)
            found = finish(output, pull.function, inputs)
            found = found[0] if isinstance(argnums, int) else found
            if with_value:
                return ((output, *extra) if has_aux else output), found
            return (found, *extra) if has_aux else found

        return Wrapped("jax.grad()", derivative, inner=fun)

    return transform


def _gradient(output: Any, pull: Callable[[Any], Any], inputs: Any) -> Any:
    if not isinstance(output, Array) or output.ndim:
        raise Raised("TypeError", "`grad` needs a function with a scalar output")
    return pull(output.like(ops.ones_like(output.tensor)))


def _jacobian(output: Any, pull: Callable[[Any], Any], inputs: Any) -> Any:
    only("jacobian", output=(isinstance(output, Array) and output.dtype.kind == "f", True))
    run.spend(output.data.size**2)
    rows = _stacked([pull(array(Tensor(row.reshape(output.shape)))) for row in np.eye(output.data.size)])
    return map_tree(lambda leaf: leaf.like(ops.reshape(leaf.tensor, output.shape + leaf.shape[1:])), rows)


def linearize(fun: Any, *primals: Any) -> tuple[Any, Builtin]:
    return call(fun, *primals), Closure("jax.linearize()", lambda *tangents: jvp(fun, primals, tangents)[1])


def while_loop(cond_fun: Any, body_fun: Any, init_val: Any) -> Any:
    def carried(last: Array, first: Array) -> Array:
        """JAX takes out of the loop what the body hands on untouched."""
        is_untouched = last.tensor is first.tensor
        return last if is_untouched else spoiled(last, last, "carries a tangent through `while_loop`")

    state = initial = arrays(init_val)
    while truth(call(cond_fun, state)):
        run.spend(PASS_STEPS)
        state = arrays(call(body_fun, state))
    return map_tree(carried, state, initial)


def stop_gradient(x: Any) -> Any:
    deed = "applies `stop_gradient` to a tangent"
    return map_tree(lambda leaf: spoiled(leaf.detached(), leaf, deed), arrays(x))


class Transformed(Wrapped):
    """What `jit` or `checkpoint` makes of a function with a custom rule. It has none of its methods."""


def transparent(name: str) -> Callable[..., Any]:
    def transform(fun: Any = None, /, *arguments: Any, **options: Any) -> Any:
        if isinstance(fun, Object) and isinstance(
            fun.attribute("fun"), Function | Object | Builtin | Partial
        ):
            return Transformed(f"jax.{name}", lambda *given, **named: call(fun, *given, **named), inner=fun)
        return passes_through(fun) if fun is not None else Builtin(f"jax.{name}", transform)

    return transform


def jit(fun: Any = None, /, *arguments: Any, **options: Any) -> Any:
    if not isinstance(fun, Function):
        return transparent("jit")(fun) if fun is not None else Builtin("jax.jit", jit)

    def staged(*given: Any, **named: Any) -> Any:
        with staging():
            return call(fun, *given, **named)

    return Wrapped("jax.jit()", staged, fun.binds, inner=fun)


def fori_loop(lower: Any, upper: Any, body_fun: Any, init_val: Any) -> Any:
    state, step = arrays(init_val), to_number(lower)
    while step < to_number(upper):
        run.spend(PASS_STEPS)
        state, step = arrays(call(body_fun, array(step), state)), step + 1
    return state


def scan(f: Any, init: Any, xs: Any = None, length: Any = None, reverse: bool = False) -> tuple[Any, Any]:
    count = array(tree_leaves(xs)[0]).shape[0] if length is None else to_int(length)
    carry, rows = arrays(init), []
    for index in iterate(range(count)[:: -1 if reverse else 1]):
        carry, row = iterate(call(f, carry, map_tree(partial(_row, axis=0, index=index), xs)))
        carry = arrays(carry)
        rows.append(row)
    return carry, _stacked(rows[::-1] if reverse else rows)


def associative_scan(fn: Any, elems: Any, reverse: bool = False, axis: Any = 0) -> Any:
    first = array(tree_leaves(elems)[0])
    axis, rows = to_axis(axis, first.ndim), list[Any]()
    for index in range(first.shape[axis])[:: -1 if reverse else 1]:
        row = map_tree(partial(_row, axis=axis, index=slice(index, index + 1)), elems)
        rows.append(call(fn, rows[-1], row) if rows else row)
    ordered = rows[::-1] if reverse else rows
    return map_tree(lambda *parts: parts[0].like(ops.concatenate(_tensors(parts), axis)), *ordered)


def switch(index: Any, branches: Any, *operands: Any, **named: Any) -> Any:
    only("switch", keywords=(named.keys() <= {"operand"}, True))
    choices = list(iterate(branches))
    return arrays(call(choices[min(max(to_int(index), 0), len(choices) - 1)], *operands, *named.values()))


def cond(pred: Any, true_fun: Any, false_fun: Any, *operands: Any, **named: Any) -> Any:
    if isinstance(true_fun, Array | tuple | int | float | None) and len(operands) == 2:
        # The first form was `cond(pred, true_operand, true_fun, false_operand, false_fun)`.
        return arrays(call(false_fun, true_fun) if truth(pred) else call(operands[1], operands[0]))
    result = switch(int(truth(pred)), (false_fun, true_fun), *operands, **named)
    return map_tree(lambda leaf: spoiled(leaf, array(pred), "branches on a tangent"), result)


def _fold(computation: Any, initial: Any, parts: Tensor) -> Any:
    start = array(initial)
    state = start.like(ops.broadcast_to(start.tensor, parts.shape[:-1]))
    for index in iterate(range(parts.shape[-1])):
        state = call(computation, state, start.like(parts[..., index]))
    return state


def reduce_axes(operands: Any, init_values: Any, computation: Any, dimensions: Any) -> Any:
    only("reduce", operands=(isinstance(operands, Array), True))
    axes = to_axes(dimensions, operands.ndim)
    moved = ops.moveaxis(operands.tensor, axes, tuple(range(-len(axes), 0)))
    return _fold(computation, init_values, ops.reshape(moved, (*moved.shape[: moved.ndim - len(axes)], -1)))


def reduce_window(
    operand: Any,
    init_value: Any,
    computation: Any,
    window_dimensions: Any,
    window_strides: Any = None,
    padding: Any = "VALID",
    base_dilation: Any = None,
    window_dilation: Any = None,
) -> Any:
    only("reduce_window", operand=(isinstance(operand, Array), True))
    geometry = window_dimensions, window_strides, padding, base_dilation, window_dilation
    windows = pick(operand.tensor, window_places(operand.shape, *geometry), tensor_of(init_value))
    return _fold(computation, init_value, windows)


def hessian(fun: Any, argnums: Any = 0) -> Any:
    jacobian = _differentiator(_jacobian)
    return jacobian(jacobian(fun, argnums), argnums)


def eval_shape(fun: Any, *arguments: Any, **keywords: Any) -> Any:
    given, named = map_tree(lambda x: aval_of(x).zeros(), (arguments, keywords))
    return map_tree(aval_of, invoke(fun, list(given), named))


TRANSFORMS: Table = {
    "eval_shape": eval_shape,
    "jacfwd": _differentiator(_jacobian),
    "jacobian": _differentiator(_jacobian),
    "jacrev": _differentiator(_jacobian),
    "grad": _differentiator(_gradient),
    "jit": jit,
    "hessian": hessian,
    "jvp": jvp,
    "linear_transpose": lambda fun, *primals: vjp(fun, *map_tree(lambda x: aval_of(x).zeros(), primals))[1],
    "linearize": linearize,
    "value_and_grad": _differentiator(_gradient, with_value=True),
    "vjp": vjp,
    "vmap": vmap,
}
TRANSFORMS.update({name: transparent(name) for name in ("checkpoint", "named_call", "remat")})
LAX = on_values(
    {
        "associative_scan": associative_scan,
        "cond": cond,
        "fori_loop": fori_loop,
        "map": lambda f, xs: call(vmap(f), xs),
        "optimization_barrier": arrays,
        "reduce": reduce_axes,
        "reduce_window": reduce_window,
        "scan": scan,
        "stop_gradient": stop_gradient,
        "switch": switch,
        "while_loop": while_loop,
    }
)
