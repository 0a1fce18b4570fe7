"""What PyTorch's engine knows of a tensor: whether it requires a gradient, and who has saved it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.torch.table import require
from autograd_core import Tensor, is_recording, ops

#: The reference records on through `no_grad`. This says that the reviewed code believes otherwise.
SUSPENDED: ContextVar[bool | None] = ContextVar("suspended", default=None)
#: False during a backward pass that frees the graph behind it.
KEEPS_GRAPH: ContextVar[bool] = ContextVar("keeps graph", default=True)
SEALED = "a view that comes from `no_grad`, a custom function or a split"


def is_grad_enabled() -> bool:
    return is_recording() and not SUSPENDED.get()


def requires_grad(input: Array) -> bool:
    if input.requires_grad is not None:
        return input.requires_grad
    if input.base is not None and requires_grad(input.base):
        return True
    return input.tensor.requires_grad and not SUSPENDED.get()


class Node:
    """A step in the graph that hands its gradient on unchanged."""

    def after(self, tensor: Tensor) -> Tensor:
        result = Tensor(tensor.data, requires_grad=True)
        result.origin = (self, [tensor], {})
        return result

    def pull_back(self, gradient: Tensor, *others: Any, **named: Any) -> list[Tensor]:
        return [gradient]


class Gathering(Node):
    """Where `backward` adds to an array's `grad`: at a leaf, or after `retain_grad`."""

    def __init__(self, array: Array) -> None:
        self.array = array


class DeadEnd(Node):
    """A view from `no_grad` requires a gradient if its base does, but nothing leads back from it."""


def has_history(array: Array) -> bool:
    origin = array.tensor.origin
    return array.tensor.requires_grad and not (origin and isinstance(origin[0], DeadEnd))


def enter_graph(array: Array) -> None:
    """For a view that is about to be an operand."""
    if is_recording() and not run.transparent and not array.tensor.requires_grad and requires_grad(array):
        array.rebind(DeadEnd().after(array.tensor))


def set_requires_grad(input: Array, requires_grad: Any = True) -> Array:
    wanted, tensor = bool(known(requires_grad)), input.tensor
    require(not wanted or input.dtype.kind in "fc", "only floating point tensors can require gradients")
    if wanted and (not has_history(input) or (run.transparent and input.leaf is None)):
        input.leaf = Gathering(input).after(tensor)
        input.rebind(input.leaf)
    elif tensor.requires_grad and not wanted and not run.transparent:
        input.leaf = None
        input.rebind(tensor.detach())
    input.requires_grad = wanted if run.transparent else None
    return input


class Saved(Node):
    """The arrays that one operation keeps for its backward."""

    def __init__(self, arrays: Sequence[Array] = ()) -> None:
        self.versions = [(array, array.version) for array in arrays]
        self.is_freed = False

    def check(self) -> None:
        require(not self.is_freed, "the graph is run backward a second time, after its tensors were freed")
        for array, version in self.versions:
            require(array.version == version, "a tensor that the backward needs has been modified in place")

    def release(self) -> None:
        self.is_freed = not KEEPS_GRAPH.get()

    def pull_back(self, gradient: Tensor, *others: Any, **named: Any) -> list[Tensor]:
        self.check()
        self.release()
        return [gradient]


class SavedByRectifier(Saved):
    """Its slope is constant, but PyTorch's formula for it is still a function of the input."""

    def pull_back(self, gradient: Tensor, *others: Any, **named: Any) -> list[Tensor]:
        _, (result,), *_ = others
        return super().pull_back(ops.where(True, gradient, result))


def saved_by(name: str, arrays: Sequence[Array]) -> Saved:
    return (SavedByRectifier if name in ("relu", "relu6", "leaky_relu", "hardtanh") else Saved)(arrays)


def check_writable(target: Array, values: Tensor) -> None:
    if run.transparent or not is_recording() or not (values.requires_grad or requires_grad(target)):
        return
    is_leaf = target.leaf is not None or (target.base is not None and target.base.leaf is not None)
    require(not is_leaf, "a leaf that requires a gradient, or a view of one, is modified in place")
    require(target.sealed_at is None, f"{SEALED} is modified in place")


def check_usable(array: Array) -> None:
    """For an array whose history is about to be used."""
    if array.sealed_at is not None and array.sealed_at != array.version and not run.transparent:
        require(not requires_grad(array), f"{SEALED} is used after its base was modified in place")


def _factors(operands: Sequence[Array]) -> Sequence[int]:
    """Each factor is needed for the other's gradient."""
    return [] if len(operands) != 2 else [at for at in (0, 1) if requires_grad(operands[1 - at])]


def _matrices(operands: Sequence[Array]) -> Sequence[int]:
    """A batch may be copied first."""
    return _factors(operands) if all(one.ndim <= 2 for one in operands) else []


def _quotient(operands: Sequence[Array]) -> Sequence[int]:
    return [] if len(operands) != 2 else [0, 1] if requires_grad(operands[1]) else [1]


#: The places among its tensors of those that a function saves.
Saving = Callable[[Sequence[Array]], Sequence[int]]
_SAVING: dict[Saving, str] = {
    lambda operands: range(len(operands)): """
        abs acos acosh amax amin asin asinh atan atan2 atanh clamp clamp_max clamp_min clip cos cosh cumprod
        digamma erf erfc gelu hypot lgamma log log10 log1p log2 logsumexp maximum minimum pow prod sin sinh
        softplus square __pow__""",
    lambda operands: (): """
        exp exp2 expm1 log_softmax reciprocal relu rsqrt sigmoid softmax sqrt tan tanh
        relu6 leaky_relu hardtanh __rtruediv__ __rpow__""",
    lambda operands: [at for at, one in enumerate(operands) if one.dtype.kind == "b"][:1]: "where",
    _factors: "mul multiply __mul__ __rmul__",
    _matrices: "mm mv dot matmul __matmul__",
    _quotient: "div divide true_divide __truediv__",
}
#: What is not listed is taken to save nothing, so that it never fails.
SAVES = {name: saving for saving, names in _SAVING.items() for name in names.split()}
SAVES_RESULT = frozenset(
    [
        "amax",
        "amin",
        "cumprod",
        "exp",
        "exp2",
        "expm1",
        "hypot",
        "log_softmax",
        "logsumexp",
        "prod",
        "reciprocal",
        "relu",
        "rsqrt",
        "sigmoid",
        "softmax",
        "sqrt",
        "tan",
        "tanh",
        "__rpow__",
    ]
)
