"""The backward pass, and the three ways to ask for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, Literal, TypeAlias, overload

from autograd_core import ops
from autograd_core.errors import GraphError
from autograd_core.modes import RECORDING, Scope
from autograd_core.tensor import Tensor, TensorLike, as_tensor

Tensors: TypeAlias = Tensor | Sequence[Tensor]
Seeds: TypeAlias = "TensorLike | Sequence[TensorLike | None] | None"

_HOW_TO_RECORD = (
    "compute it inside `with record():` from a tensor with requires_grad=True "
    "(and if it is a gradient, with create_graph=True)"
)


@overload
def grad(
    outputs: Tensors,
    inputs: Tensor,
    grad_outputs: Seeds = None,
    *,
    create_graph: bool = False,
    allow_unused: Literal[False] = False,
) -> Tensor: ...
@overload
def grad(
    outputs: Tensors,
    inputs: Tensor,
    grad_outputs: Seeds = None,
    *,
    create_graph: bool = False,
    allow_unused: bool,
) -> Tensor | None: ...
@overload
def grad(
    outputs: Tensors,
    inputs: Sequence[Tensor],
    grad_outputs: Seeds = None,
    *,
    create_graph: bool = False,
    allow_unused: Literal[False] = False,
) -> list[Tensor]: ...
@overload
def grad(
    outputs: Tensors,
    inputs: Sequence[Tensor],
    grad_outputs: Seeds = None,
    *,
    create_graph: bool = False,
    allow_unused: bool,
) -> list[Tensor | None]: ...
def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Seeds = None,
    *,
    create_graph: bool = False,
    allow_unused: bool = False,
) -> Any:
    """The gradient of `outputs`, weighted by `grad_outputs` (ones by default), for each of `inputs`.

    With `create_graph` the result can be differentiated again. With `allow_unused`, an input that no
    gradient reaches gets None instead of an error.
    """
    targets = _as_list(inputs, "inputs")
    seeds = _seeds(outputs, grad_outputs, allow_unused)
    history = _history([y for y, _ in seeds], since=min((x.born for x in targets), default=0))
    if not allow_unused:
        _require_connected(targets, history)
    with Scope((RECORDING, create_graph)):
        gradients = _propagate(seeds, history, targets)
        if not allow_unused:
            gradients = [_complete(g, x, create_graph) for g, x in zip(gradients, targets, strict=True)]
    return gradients[0] if isinstance(inputs, Tensor) else gradients


def backward(outputs: Tensors, grad_outputs: Seeds = None, *, create_graph: bool = False) -> None:
    """Add the gradient of `outputs` to `.grad` of every leaf that they depend on."""
    seeds = _seeds(outputs, grad_outputs, allow_unused=False)
    history = _history([y for y, _ in seeds], since=0)
    leaves = [x for x in history if x.origin is None]
    with Scope((RECORDING, create_graph)):
        for leaf, gradient in zip(leaves, _propagate(seeds, history, leaves), strict=True):
            if gradient is not None:
                leaf.grad = gradient if leaf.grad is None else leaf.grad + gradient


def jvp(function: Callable[..., Any], primals: Any, tangents: Any) -> tuple[Any, Any]:
    """`function(*primals)` and its derivative along `tangents`. A tuple or list holds several arguments.

    A backward pass is linear in its seed, so differentiating it for the seed gives forward mode from
    the same rules. While recording, both results can be differentiated again.
    """
    if not isinstance(primals, (tuple, list)):
        primals, tangents = [primals], [tangents]
    if not isinstance(tangents, (tuple, list)) or len(primals) != len(tangents):
        raise ValueError(f"jvp needs one tangent for each of its {len(primals)} primals")
    nested = RECORDING.get()
    with Scope((RECORDING, True)):
        inputs = [variable(x) for x in primals]
        directions = [_seed(x, tangent, "tangent") for x, tangent in zip(inputs, tangents, strict=True)]
        result = function(*inputs)
        outputs = _as_list(result, "the function's results")
        seeds = [variable(ops.zeros_like(y)) for y in outputs]
        pulled = grad(outputs, inputs, seeds, create_graph=True, allow_unused=True)
    reached = [(g, direction) for g, direction in zip(pulled, directions, strict=True) if g is not None]
    pushed = grad(
        [g for g, _ in reached], seeds, [d for _, d in reached], create_graph=nested, allow_unused=True
    )
    slopes = [
        ops.zeros_like(seed) if slope is None else slope for slope, seed in zip(pushed, seeds, strict=True)
    ]
    if not nested:
        outputs = [y.detach() for y in outputs]
    return (outputs[0], slopes[0]) if isinstance(result, Tensor) else (outputs, slopes)


def variable(value: TensorLike) -> Tensor:
    """A new node to differentiate for, which keeps whatever history `value` has."""
    x = as_tensor(value)
    x = ops.identity(x) if x.dtype.kind in "fc" else ops.astype(x, float)
    x.requires_grad = True
    return x


def _history(outputs: list[Tensor], since: int) -> list[Tensor]:
    """The recorded tensors behind `outputs`, oldest first. Those born before `since` cannot matter."""
    found = {id(y): y for y in outputs}
    pending = list(found.values())
    while pending:
        origin = pending.pop().origin
        if origin is not None:
            for x in origin[1]:
                if x.requires_grad and x.born >= since and id(x) not in found:
                    found[id(x)] = x
                    pending.append(x)
    return sorted(found.values(), key=attrgetter("born"))


def _propagate(
    seeds: list[tuple[Tensor, Tensor]], history: list[Tensor], targets: list[Tensor]
) -> list[Tensor | None]:
    kept = {id(x) for x in targets if x.requires_grad}
    leads_to_target = set(kept)
    steps = []
    for y in history:
        if y.origin is not None:
            wanted = [id(x) in leads_to_target for x in y.origin[1]]
            if True in wanted:
                leads_to_target.add(id(y))
                steps.append((y, y.origin, wanted))

    gradients: dict[int, Any] = {}
    for y, seed in seeds:
        gradients[id(y)] = gradients[id(y)] + seed if id(y) in gradients else seed
    for y, (operation, inputs, attributes), wanted in reversed(steps):
        gradient = gradients.get(id(y)) if id(y) in kept else gradients.pop(id(y), None)
        if gradient is None:
            continue
        for x, part in zip(inputs, operation.pull_back(gradient, y, inputs, wanted, attributes), strict=True):
            if part is not None:
                key = id(x)
                gradients[key] = gradients[key] + part if key in gradients else part
    return [gradients.get(id(x)) for x in targets]


def _complete(gradient: Tensor | None, x: Tensor, create_graph: bool) -> Tensor:
    if gradient is None:
        gradient = ops.zeros_like(x)
    if create_graph and not gradient.requires_grad:
        # Tie a constant gradient to x, so that the next derivative is zero and not an error.
        return ops.where(True, gradient, x)
    return gradient if create_graph or not gradient.requires_grad else gradient.detach()


def _require_connected(targets: list[Tensor], history: list[Tensor]) -> None:
    reached = set(map(id, history))
    for position, x in enumerate(targets):
        if not x.requires_grad:
            raise GraphError(
                f"input {position} does not require a gradient: create it with requires_grad=True"
            )
        if id(x) not in reached:
            raise GraphError(
                f"the outputs do not depend on input {position}: use it inside `with record():`, "
                "or pass allow_unused=True to get None"
            )


def _as_list(tensors: Tensors, role: str) -> list[Tensor]:
    items = list(tensors) if isinstance(tensors, Sequence) else [tensors]
    for item in items:
        if not isinstance(item, Tensor):
            raise TypeError(f"{role} must be tensors, not {type(item).__name__}")
    return items


def _seeds(outputs: Tensors, grad_outputs: Any, allow_unused: bool) -> list[tuple[Tensor, Tensor]]:
    """Each recorded output with the gradient that it starts from."""
    results = _as_list(outputs, "outputs")
    several = isinstance(grad_outputs, (list, tuple))
    if grad_outputs is None:
        grad_outputs = [None] * len(results)
    elif isinstance(outputs, Tensor) and several and len(grad_outputs) == 1:
        boxed = isinstance(grad_outputs[0], Tensor) or grad_outputs[0] is None
        grad_outputs = (
            grad_outputs if boxed or as_tensor(grad_outputs).shape != outputs.shape else [grad_outputs]
        )
    elif isinstance(outputs, Tensor) or not several:
        grad_outputs = [grad_outputs]
    if len(grad_outputs) != len(results):
        raise ValueError(
            f"got {len(grad_outputs)} grad_outputs for {len(results)} outputs; give one for each"
        )
    seeds = []
    for position, (y, weight) in enumerate(zip(results, grad_outputs, strict=True)):
        if y.requires_grad:
            seeds.append((y, ops.ones_like(y) if weight is None else _seed(y, weight, "grad_output")))
        elif not allow_unused:
            raise GraphError(f"output {position} was not recorded: {_HOW_TO_RECORD}")
    return seeds


def _seed(y: Tensor, weight: TensorLike, role: str) -> Tensor:
    seed = as_tensor(weight)
    if seed.shape != y.shape:
        raise ValueError(f"a {role} has shape {seed.shape}, but must have its tensor's shape, {y.shape}")
    if seed.dtype == y.dtype:
        return seed
    with Scope((RECORDING, True)):
        return ops.astype(seed, y.dtype)
