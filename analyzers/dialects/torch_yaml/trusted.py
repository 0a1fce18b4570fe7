"""A backward kernel that cannot be read is taken to be the derivative of its forward.

What is then checked is how a formula calls it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.dialects.torch_yaml.schemas import Schema, common_name, common_names
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING
from analyzers.runtime.engine import pull_back
from analyzers.vocabulary.lifting import to_shape
from analyzers.vocabulary.torch.table import require
from autograd_core import Tensor, is_recording, is_training, ops, record

Apply = Callable[[Schema, dict[str, Any]], Any]


def trusted_backward(
    checkout: Checkout, schema: Schema, apply: Apply
) -> Callable[[dict[str, Any]], Any] | None:
    stem = schema.name.removesuffix("_backward")
    natives = [*checkout.natives(f"{stem}_forward"), *checkout.natives(stem)] if stem != schema.name else []
    natives.sort(key=lambda each: each.schema.overload not in (schema.overload, ""))
    natives.sort(key=lambda each: each.schema.overload != schema.overload)
    return partial(_derivative, natives[0].schema, schema, apply) if natives else None


def _derivative(forward: Schema, backward: Schema, apply: Apply, named: dict[str, Any]) -> Any:
    given = common_names(named)
    upstream = given.pop(common_name(backward.arguments[0].name) if "grad" not in given else "grad")
    wanted = given.pop("output_mask", None) or [True] * len(backward.outputs)
    arguments = _arguments(forward, given, upstream)
    tensors = [each.name for each in forward.arguments if each.is_tensor][: len(backward.outputs)]
    moving = [name for name, is_wanted in zip(tensors, wanted, strict=False) if is_wanted and arguments[name]]
    is_outer_recording = is_recording()
    with record(train_mode=is_training()), run.mode(transparent=True):
        starts = [_start(arguments[name].tensor) for name in moving]
        arguments |= {name: arguments[name].like(start) for name, start in zip(moving, starts, strict=True)}
        outputs = leaves(apply(forward, arguments))
    for name, value in given.items():
        if not any(_is_equal(value, each) for each in outputs):
            raise Unsupported(f"what `{backward.name}` does with this `{name}` is not known")
    shape = outputs[0].shape
    require(upstream.shape == shape, f"the gradient has shape {upstream.shape}, but the output has {shape}")
    found = pull_back([(outputs[0].tensor, upstream.tensor)], starts, create_graph=is_outer_recording)
    gradients = {
        name: arguments[name].like(ops.zeros_like(start) if each is None else each)
        for name, start, each in zip(moving, starts, found, strict=True)
    }
    return tuple(map(gradients.get, tensors)) if backward.outputs[1:] else gradients.get(tensors[0])


def _arguments(forward: Schema, given: dict[str, Any], upstream: Array) -> dict[str, Any]:
    """Takes them out of `given`. A linear forward's input is known by its sizes alone."""
    arguments = {}
    for each in forward.arguments:
        value = given.pop(common_name(each.name), MISSING)
        if value is MISSING and each is forward.arguments[0] and "input_size" in given:
            value = upstream.like(Tensor(np.zeros(to_shape(given.pop("input_size")), upstream.data.dtype)))
        elif value is MISSING and each.name == "output_size":
            value = list(upstream.shape[-each.length :])
        elif value is MISSING and each.type.endswith("?") and not each.is_tensor:
            value = None
        elif value is MISSING:
            raise Unsupported(f"the backward of `{forward.name}` has no code that gradvet can read")
        arguments[each.name] = value
    return arguments


def _start(tensor: Tensor) -> Tensor:
    return ops.identity(tensor) if tensor.requires_grad else Tensor(tensor.data, requires_grad=True)


def _is_equal(value: Any, output: Array) -> bool:
    is_alike = isinstance(value, Array) and value.shape == output.shape
    return is_alike and np.allclose(value.data, output.data, equal_nan=True)
