"""The ways in which reviewed code asks the engine for gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from analyzers.dialects.torch.calling import SEEDS, gradient_like, is_among, is_tensor, zeros_like
from analyzers.dialects.torch.modes import grad_mode
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.attributes import type_name
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Instance, Stream
from analyzers.runtime.engine import pull_back
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.torch.history import (
    KEEPS_GRAPH,
    SUSPENDED,
    Gathering,
    check_usable,
    has_history,
    is_grad_enabled,
    requires_grad,
    set_requires_grad,
)
from analyzers.vocabulary.torch.layouts import following, is_dense
from analyzers.vocabulary.torch.table import modelled, require
from autograd_core import Tensor, is_recording, ops
from autograd_core.modes import Scope

Seeds = list[tuple[Tensor, Array]]


def tensors_in(value: Any, allow_none: bool = False) -> list[Any]:
    items = list(iterate(value)) if isinstance(value, list | tuple | Stream) else [value]
    modelled(not any(isinstance(item, Instance) for item in items), "an object in place of a tensor")
    for item in items:
        modelled(not isinstance(item, dict), "a dictionary of tensors to differentiate")
        if not is_tensor(known(item)) and not (allow_none and item is None):
            raise Raised("TypeError", f"{type_name(item)} is used where a tensor is needed")
    return items


def seeds(outputs: Any, grad_outputs: Any) -> Seeds:
    results = tensors_in(outputs)
    given = [None] * len(results) if grad_outputs is None else tensors_in(grad_outputs, allow_none=True)
    modelled(len(given) <= len(results), "more gradients than outputs")
    require(len(given) == len(results), f"got {len(results)} tensors and {len(given)} gradients")
    pairs = []
    for result, gradient in zip(results, given, strict=True):
        require(
            run.transparent or has_history(result), "an output to differentiate does not require a gradient"
        )
        check_usable(result)
        if gradient is None:
            is_scalar = result.data.size == 1 and result.dtype.kind != "c"
            require(is_scalar, "a gradient can be left out only for a real scalar output")
        else:
            problem = f"a gradient of shape {gradient.shape} is given for an output of shape {result.shape}"
            require(gradient.shape == result.shape, problem)
            is_alike = (gradient.dtype.kind == "c") == (result.dtype.kind == "c")
            require(is_alike, "an output and its gradient must both be complex, or neither")
        pairs.append((result.tensor, gradient or result.like(Tensor(np.ones_like(result.data)))))
    return pairs


def node_of(array: Array) -> Tensor:
    require(
        run.transparent or requires_grad(array), "an input to differentiate for does not require a gradient"
    )
    return array.leaf if array.leaf is not None else array.tensor if has_history(array) else Tensor(0.0)


def pulled(
    pairs: Seeds, nodes: Sequence[Tensor], retain_graph: Any, create_graph: Any
) -> list[Tensor | None]:
    creates = truth(create_graph)
    keeps = creates if retain_graph is None else truth(retain_graph)
    # The reference follows a gradient like any other value.
    records = creates or (run.transparent and is_recording())
    with Scope((KEEPS_GRAPH, keeps), (SUSPENDED, records and not creates), (SEEDS, [g for _, g in pairs])):
        found = pull_back([(output, g.tensor) for output, g in pairs], nodes, create_graph=records)
    return [one if one is None or records else one.detach() for one in found]


def gradients(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: Any = None,
    create_graph: Any = False,
    only_inputs: Any = True,
    allow_unused: Any = None,
    *,
    materialize_grads: Any = False,
) -> tuple[Array | None, ...]:
    """`torch.autograd.grad`."""
    if materialize_grads and allow_unused is False:
        raise Raised("ValueError", "`materialize_grads` needs `allow_unused`")
    pairs, sources = seeds(outputs, grad_outputs), tensors_in(inputs)
    require(sources, "there are no inputs to differentiate for")
    found = pulled(pairs, list(map(node_of, sources)), retain_graph, create_graph)
    is_complete = allow_unused or materialize_grads or all(one is not None for one in found)
    require(is_complete, "an input of `torch.autograd.grad` is not part of the graph")
    return tuple(
        (zeros_like(source) if materialize_grads else None) if one is None else gradient_like(source, one)
        for source, one in zip(sources, found, strict=True)
    )


def gathering_nodes(outputs: Sequence[Tensor]) -> list[tuple[Tensor, Array | None]]:
    """The nodes behind `outputs` that keep their gradient, with their arrays, where those are known."""
    found: list[tuple[Tensor, Array | None]] = []
    pending, seen = list(outputs), set()
    while pending:
        node = pending.pop()
        if not node.requires_grad or id(node) in seen:
            continue
        seen.add(id(node))
        if node.origin is None:
            found += [] if run.transparent else [(node, None)]
            continue
        operation, inputs, _ = node.origin
        if isinstance(operation, Gathering):
            found.append((node, operation.array))
            if operation.array.leaf is node:
                continue
        pending += inputs
    return found


class Borrowed(Array):
    """A `grad` that may be a view of the caller's gradient, which the engine keeps rather than copy."""

    __slots__ = ()

    def write(self, values: Tensor) -> None:
        raise Unsupported("a write to a `grad` that may share memory with another gradient is not modelled")


def first_gradient(leaf: Array, gradient: Tensor, pairs: Seeds) -> Array:
    if any(g.data is not gradient.data and np.may_share_memory(g.data, gradient.data) for _, g in pairs):
        borrowed = Borrowed(gradient, leaf.flavor, leaf.dtype)
        borrowed.has_guessed_strides = True
        return borrowed
    return following(leaf.like(gradient), [leaf] if is_dense(leaf) else [])


def accumulate(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: Any = None,
    create_graph: Any = False,
    grad_variables: Any = None,
    inputs: Any = None,
) -> None:
    """`torch.autograd.backward`."""
    pairs = seeds(tensors, grad_variables if grad_tensors is None else grad_tensors)
    targets = gathering_nodes([output for output, _ in pairs])
    if inputs is not None:
        chosen = {id(array): array for array in tensors_in(inputs)}
        require(chosen, "`inputs` cannot be empty")
        targets = [(node_of(array), array) for array in chosen.values()]
    found = pulled(pairs, [node for node, _ in targets], retain_graph, create_graph)
    with grad_mode(truth(create_graph)):
        for (node, array), gradient in zip(targets, found, strict=True):
            if gradient is None:
                continue
            if array is None:
                node.grad = gradient if node.grad is None else node.grad + gradient
            elif (earlier := grad_of(array)) is None:
                array.grad = first_gradient(array, gradient, pairs)
            elif create_graph:
                array.grad = gradient_like(array, earlier.tensor + gradient)
            else:
                earlier.write(earlier.tensor + gradient)


def backward(
    input: Array,
    gradient: Any = None,
    retain_graph: Any = None,
    create_graph: Any = False,
    inputs: Any = None,
) -> None:
    accumulate(input, gradient, retain_graph, create_graph, inputs=inputs)


def grad_of(array: Array) -> Array | None:
    """A leaf that gradvet made, such as an operator's input, gathers its gradient on the core's tensor."""
    node = array.tensor
    if node.grad is not None:
        total = node.grad if array.grad is None else array.grad.tensor + node.grad
        array.grad, node.grad = gradient_like(array, total), None
    return array.grad


def set_grad(array: Array, gradient: Any) -> None:
    for value in filter(None, tensors_in([gradient], allow_none=True)):
        require(value.shape == array.shape, "the gradient that is assigned has another shape")
    array.grad, array.tensor.grad = gradient, None


def retain_grad(array: Array) -> None:
    node_of(array)
    if array.leaf is None and has_history(array):
        array.rebind(Gathering(array).after(array.tensor))


def variable(data: Any, requires_grad: Any = False, volatile: Any = False) -> Array:
    (array,) = tensors_in([data])
    return set_requires_grad(array.detached(), requires_grad)


def _fresh(array: Array, keeps_history: bool) -> Array:
    """An input for a function that is about to be differentiated."""
    if keeps_history and array.tensor.requires_grad:
        with grad_mode(True):
            return array.view(ops.identity)
    return set_requires_grad(array.detached())


def _pulled_or_zeros(outputs: Any, inputs: Any, cotangents: Any, create_graph: bool) -> Any:
    results, given = leaves(outputs), leaves(cotangents)
    require(len(results) == len(given), f"got {len(results)} outputs and {len(given)} cotangents")
    live = [at for at, result in enumerate(results) if result.tensor.requires_grad]
    chosen = [results[at] for at in live], leaves(inputs), [given[at] for at in live]
    found = iter(gradients(*chosen, True, create_graph, materialize_grads=True))
    return map_leaves(lambda array: next(found), inputs)


def func_vjp(func: Any, *primals: Any, has_aux: Any = False) -> tuple[Any, ...]:
    """`torch.func.vjp`. Its results have a history if the code around it records one."""
    is_tracked = is_grad_enabled() and any(map(requires_grad, leaves(primals)))
    inputs = map_leaves(lambda array: _fresh(array, is_tracked), primals)
    with grad_mode(True):
        result = known(invoke(func, list(inputs), {}))
    outputs, *aux = result if has_aux else (result,)

    def pull(cotangents: Any, retain_graph: Any = True, create_graph: Any = None) -> Any:
        creates = is_grad_enabled() if create_graph is None else truth(create_graph)
        is_linked = creates and (is_tracked or any(map(requires_grad, leaves(cotangents))))
        return map_leaves(released, _pulled_or_zeros(outputs, inputs, known(cotangents), is_linked))

    def released(array: Array) -> Array:
        """The leaves that were made for `func` count for nothing outside it."""
        owners = [owner for _, owner in gathering_nodes([array.tensor])]
        is_own = all(is_among(owner, leaves(inputs)) for owner in owners)
        return array.detached() if is_own and array.tensor.requires_grad and not run.transparent else array

    return map_leaves(released, outputs), Builtin("vjp", pull), *map_leaves(released, aux)


def func_grad(func: Any, argnums: Any = 0, has_aux: Any = False, *, with_value: bool = False) -> Builtin:
    """`torch.func.grad` and `grad_and_value`."""

    def gradient(*arguments: Any, **keywords: Any) -> Any:
        places = argnums if isinstance(argnums, tuple) else (argnums,)

        def partly(*chosen: Any) -> Any:
            given = dict(enumerate(arguments)) | dict(zip(places, chosen, strict=True))
            return invoke(func, list(given.values()), keywords)

        primals = (arguments[at] for at in places)
        output, pull, *aux = func_vjp(Builtin("function", partly), *primals, has_aux=truth(has_aux))
        require(is_tensor(output) and not output.ndim, "`grad` needs a function that returns a scalar tensor")
        creates = is_grad_enabled() and any(map(requires_grad, leaves(arguments)))
        modelled(not creates or requires_grad(output), "`grad` for a constant, beside a tracked argument")
        found = pull.function(output.like(Tensor(1.0)))
        found = found if isinstance(argnums, tuple) else found[0]
        if with_value:
            return found, ((output, *aux) if aux else output)
        return (found, *aux) if aux else found

    return Builtin("grad", gradient)


def functional_vjp(func: Any, inputs: Any, v: Any = None, create_graph: Any = False) -> tuple[Any, Any]:
    """`torch.autograd.functional.vjp`."""
    creates = truth(create_graph)
    fresh = [_fresh(array, creates) for array in tensors_in(inputs)]
    with grad_mode(True):
        outputs = invoke(func, fresh, {})
    if v is None:
        (only,) = tensors_in(outputs)
        require(only.data.size == 1, "`v` can be left out only for a single scalar output")
        v = only.like(Tensor(np.ones_like(only.data)))
    found = _pulled_or_zeros(tensors_in(outputs), tuple(fresh), tensors_in(v), creates and is_grad_enabled())
    return outputs if creates else map_leaves(Array.detached, outputs), found if isinstance(
        inputs, tuple
    ) else found[0]
