"""A primitive is a NumPy function, its gradient rules, and a way to tell its result's shape.

A rule is `rule(g, y, *inputs, **attributes)`: from the gradient `g` of the output `y`, the gradient of
one input. It is written in `ops`, so it can be differentiated again. It may read shapes, dtypes and
literals, but never data: `append_backward` calls it on tensors that have none.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np

from autograd_core import ops
from autograd_core.errors import NotDifferentiableError
from autograd_core.modes import OBSERVER, RECORDING, TRACER
from autograd_core.tensor import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    Array,
    Shape,
    Tensor,
    TensorLike,
    as_tensor,
    tick,
    widen,
)

Rule: TypeAlias = Callable[..., Tensor]
Forward: TypeAlias = Callable[..., Any]

PRIMITIVES: dict[str, Primitive] = {}


class Trait(Enum):
    """What a primitive's use says about the function that it is part of."""

    #: It factors or inverts a matrix, so zeros and ties make it singular or degenerate.
    DECOMPOSES = auto()
    #: Its result is one basis among many that would do.
    CHOOSES_BASIS = auto()
    PIECEWISE_CONSTANT = auto()
    #: It overflows on moderate inputs.
    EXPONENTIAL = auto()


class Primitive:
    """One registered operation. Positional arguments are tensors; keyword arguments are attributes.

    `rules` has one entry per input, None where there is no derivative. For any number of inputs, give one
    function that takes the input's position first. `infer` is `forward` for placeholders. The rules of a
    `holomorphic` primitive are written as for real numbers, and are conjugated here.
    """

    __slots__ = ("cost", "forward", "holomorphic", "infer", "name", "rules", "traits")

    def __init__(
        self,
        name: str,
        forward: Forward,
        rules: Sequence[Rule | None] | Rule,
        infer: Forward,
        holomorphic: bool = False,
    ) -> None:
        if name in PRIMITIVES:
            raise ValueError(f"there is already a primitive named {name!r}")
        self.name = name
        self.forward = forward
        self.rules = rules
        self.infer = infer
        self.holomorphic = holomorphic
        self.traits: frozenset[Trait] = frozenset()
        #: The time that it takes on small arrays beyond a plain primitive's, as a multiple of that.
        self.cost = 0
        PRIMITIVES[name] = self

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def __call__(self, *arguments: TensorLike, **attributes: Any) -> Tensor:
        # The hot path of the whole package, hence one loop and no helper calls.
        inputs = []
        arrays = []
        tracked = False
        for x in arguments:
            if not isinstance(x, Tensor):
                x = as_tensor(x)
            if x.requires_grad:
                tracked = True
            inputs.append(x)
            arrays.append(x.data)
        if (self.traits or self.cost) and (observe := OBSERVER.get()) is not None:
            observe(self, tracked)
        tracer = TRACER.get()
        compute = self.infer if tracer is not None and tracer.symbolic else self.forward
        data = np.asarray(compute(*arrays, **attributes))
        dtype = data.dtype
        if dtype is not FLOAT and dtype is not BOOL and dtype is not INT and dtype is not COMPLEX:
            # NumPy computes sin(True) in half precision.
            data = widen(compute(*(a.astype(INT) if a.dtype == BOOL else a for a in arrays), **attributes))

        output = Tensor.__new__(Tensor)
        output.data = data
        output.grad = None
        if tracked and RECORDING.get() and self.rules and dtype.kind in "fc":
            output.requires_grad = True
            output.origin = (self, inputs, attributes)
            output.born = tick()
        else:
            output.requires_grad = False
            output.origin = None
            output.born = 0
        if tracer is not None:
            tracer.note(self.name, inputs, [output], attributes)
        return output

    def pull_back(
        self,
        gradient: Tensor,
        output: Tensor,
        inputs: Sequence[Tensor],
        wanted: Sequence[bool],
        attributes: dict[str, Any],
    ) -> list[Tensor | None]:
        """The gradients of the wanted inputs. Eager mode and programs both come here."""
        conjugate = self.holomorphic and output.data.dtype.kind == "c"
        if conjugate:
            gradient = ops.conj(gradient)
        gradients: list[Tensor | None] = []
        for position, x in enumerate(inputs):
            if not wanted[position]:
                gradients.append(None)
                continue
            if callable(self.rules):
                result = self.rules(position, gradient, output, *inputs, **attributes)
            elif rule := self.rules[position]:
                result = rule(gradient, output, *inputs, **attributes)
            else:
                raise NotDifferentiableError(
                    f"{self.name} has no derivative with respect to argument {position + 1}; "
                    "pass that argument as a constant, or detach it"
                )
            gradients.append(conform(ops.conj(result) if conjugate else result, x))
        return gradients


def conform(gradient: Tensor, x: Tensor) -> Tensor:
    """Undo the broadcasting and the promotion that `x` went through, so that no rule has to."""
    if gradient.data.shape != x.data.shape:
        gradient = ops.sum_to(gradient, x.data.shape)
    if gradient.data.dtype is not x.data.dtype:
        gradient = ops.astype(gradient, x.data.dtype)
    return gradient


def placeholder(shape: Sequence[int], dtype: Any) -> Array:
    """An array that stands for a shape and a dtype, and takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), tuple(shape))


def shaped(shape_of: Callable[..., Sequence[int]], at_least: Any = BOOL) -> Forward:
    """An `infer` for a result whose dtype is the widest of its inputs' and `at_least`."""

    def infer(*arrays: Array, **attributes: Any) -> Array:
        return placeholder(shape_of(*arrays, **attributes), np.result_type(at_least, *arrays))

    return infer


def same_shape(x: Array, *others: Array, **attributes: Any) -> Shape:
    return tuple(x.shape)


def elementwise(name: str, forward: Forward, *rules: Rule | None, holomorphic: bool = False) -> Primitive:
    """A primitive that broadcasts its inputs. Without rules, its result is a constant."""

    def infer(*arrays: Array, **attributes: Any) -> Array:
        dtype = forward(*(np.empty(0, a.dtype) for a in arrays), **attributes).dtype
        return placeholder(np.broadcast_shapes(*(a.shape for a in arrays)), dtype)

    if isinstance(forward, np.ufunc):
        return Primitive(name, _without_out(name, forward), rules, infer, holomorphic)
    return Primitive(name, forward, rules, infer, holomorphic)


def _without_out(name: str, ufunc: np.ufunc) -> Forward:
    """A ufunc takes one argument too many as the place to write its result, which would change a tensor."""

    def unary(x: Array) -> Any:
        return ufunc(x)

    def binary(a: Array, b: Array) -> Any:
        return ufunc(a, b)

    function = unary if ufunc.nin == 1 else binary
    function.__qualname__ = name
    return function


def analytic(name: str, forward: Forward, *rules: Rule | None) -> Primitive:
    """An elementwise primitive whose rules hold for complex numbers too."""
    return elementwise(name, forward, *rules, holomorphic=True)


def flat(g: Tensor, *others: Tensor) -> Tensor:
    """The rule of a function that is constant between its jumps."""
    return ops.zeros_like(g)
