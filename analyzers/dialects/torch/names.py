"""PyTorch's names for its autograd machinery. Its array functions are in the vocabulary."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from analyzers.dialects.torch import custom_ops
from analyzers.dialects.torch.calling import Invocation, save
from analyzers.dialects.torch.function import FUNCTION, ONCE, rules_of, with_defaults
from analyzers.interpreter.arrays import DTYPES, Array, leaves
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Builtin, Class, Function, Instance, Module
from analyzers.runtime.engine import pull_back, with_gradient, without_gradient
from analyzers.vocabulary.torch import TORCH
from analyzers.vocabulary.wrappers import IDLE, SILENT, Setting, passes_through
from autograd_core import Tensor, backward, is_recording

LIBRARY = Library(
    aliases={
        "torch.autograd.function": ("torch.autograd",),
        "torch.autograd.grad_mode": ("torch",),
        "torch.autograd": ("torch",),
        "torch.cuda.amp": ("torch.amp",),
        "torch.cuda.amp.autocast_mode": ("torch.amp",),
        "torch.cpu.amp": ("torch.amp",),
        "torch.amp.autocast_mode": ("torch.amp",),
        "torch.nn.modules": ("torch.nn",),
        "torch.nn.modules.module": ("torch.nn",),
    }
)


def apply(cls: Class, *inputs: Any, **keywords: Any) -> Any:
    rules = rules_of(cls)
    return Invocation(rules, Instance(cls), with_defaults(rules, list(inputs)), keywords).apply()


def call_instance(instance: Instance, *inputs: Any) -> Any:
    """The old style, in which the instance is its own context."""
    return Invocation(rules_of(instance.of), instance, list(inputs), {}).apply()


def once_differentiable(function: Any) -> Any:
    if not isinstance(function, Function):
        return function
    marks: dict[str, Any] = {ONCE: True}
    if "__wrapped__" in function.attributes:
        marks["__wrapped__"] = once_differentiable(function.attributes["__wrapped__"])
    return replace(function, attributes={**function.attributes, **marks})


def gradients(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: Any = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
) -> tuple[Array | None, ...]:
    results, sources = leaves(outputs), leaves(inputs)
    given = list(grad_outputs) if isinstance(grad_outputs, list | tuple) else [grad_outputs] * len(results)
    pairs = [
        (result.tensor, Tensor(np.ones_like(result.data)) if cotangent is None else cotangent.tensor)
        for result, cotangent in zip(results, given, strict=True)
    ]
    found = pull_back(pairs, [source.tensor for source in sources], create_graph=bool(create_graph))
    if not allow_unused and any(gradient is None for gradient in found):
        raise Raised("RuntimeError", "an input of `torch.autograd.grad` is not part of the graph")
    return tuple(
        None if one is None else source.like(one) for source, one in zip(sources, found, strict=True)
    )


def accumulate(
    tensors: Any, grad_tensors: Any = None, *options: Any, gradient: Any = None, **more: Any
) -> None:
    """`torch.autograd.backward` and `Tensor.backward`."""
    results, given = leaves(tensors), leaves(grad_tensors or gradient)
    cotangents = [one.tensor for one in given] or [Tensor(np.ones_like(one.data)) for one in results]
    if not all(result.tensor.requires_grad for result in results):
        raise Unsupported("`backward` of a tensor whose graph gradvet does not have is not understood")
    backward([result.tensor for result in results], cotangents)


def grad_mode(enabled: bool) -> Any:
    setting = Setting(with_gradient if enabled else without_gradient)
    return lambda function=None: setting if function is None else setting.call([function], {})


def note(key: str) -> Any:
    return lambda context, *values: context.attributes.update({key: values})


def repeated(count: int, value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,) * count


def call_module(module: Instance, *arguments: Any, **keywords: Any) -> Any:
    return invoke(get_attribute(module, "forward"), list(arguments), keywords)


CONTEXT_METHODS: dict[str, Any] = {
    "__call__": call_instance,
    "mark_dirty": note("<dirty>"),
    "mark_non_differentiable": note("<non_differentiable>"),
    "mark_shared_storage": note("<shared>"),
    "save_for_backward": partial(save, "<for_backward>"),
    "save_for_forward": partial(save, "saved_for_forward"),
    "set_materialize_grads": lambda context, value: context.attributes.update({"<materialize>": value}),
}
DECORATORS = """
    amp.custom_fwd amp.custom_bwd compile jit.script jit.script_if_tracing jit._script_if_tracing jit.ignore
    jit.unused jit.export compiler.disable compiler.allow_in_graph _dynamo.disable
    _dynamo.allow_in_graph fx.wrap
"""
CONTEXTS = """
    autocast amp.autocast cuda.device cuda.device_of profiler.record_function
    autograd.profiler.record_function cuda.nvtx.range jit.optimized_execution
"""
NEVER = """
    is_autocast_enabled is_autocast_cpu_enabled jit.is_scripting jit.is_tracing compiler.is_compiling
    _dynamo.is_compiling onnx.is_in_onnx_export cuda.is_available is_anomaly_enabled _C._get_tracing_state
"""
IGNORED = "define register_fake impl_abstract register_vmap register_autocast register_torch_dispatch"

LIBRARY.define("torch", dict.fromkeys(DECORATORS.split(), passes_through))
LIBRARY.define("torch", dict.fromkeys(CONTEXTS.split(), lambda *arguments, **options: IDLE))
LIBRARY.define("torch", dict.fromkeys(NEVER.split(), lambda *arguments: False))
LIBRARY.define(
    "torch",
    {
        "autograd.Function": lambda: None,
        "autograd.backward": accumulate,
        "autograd.grad": gradients,
        "autograd.once_differentiable": once_differentiable,
        "enable_grad": grad_mode(True),
        "get_autocast_cpu_dtype": lambda: DTYPES["bfloat16"],
        "get_autocast_dtype": lambda device: DTYPES["bfloat16" if device == "cpu" else "float16"],
        "get_autocast_gpu_dtype": lambda: DTYPES["float16"],
        "inference_mode": grad_mode(False),
        "is_grad_enabled": is_recording,
        "jit.annotate": lambda kind, value: value,
        "library.Library": custom_ops.library,
        "library.custom_op": custom_ops.custom_op,
        "library.impl": custom_ops.implement,
        "library.register_autograd": lambda op, *rest, **named: custom_ops.named(op).register_autograd(
            *rest, **named
        ),
        "library.register_kernel": custom_ops.implement,
        "library.triton_op": custom_ops.custom_op,
        "nn.modules.utils._pair": partial(repeated, 2),
        "nn.modules.utils._single": partial(repeated, 1),
        "nn.modules.utils._triple": partial(repeated, 3),
        "no_grad": grad_mode(False),
        "set_grad_enabled": lambda mode: grad_mode(bool(mode))(),
    },
)
LIBRARY.names.update(
    {
        **{f"{FUNCTION}.{name}": Builtin(name, one, "instance") for name, one in CONTEXT_METHODS.items()},
        **{f"torch.library.{name}": custom_ops.IGNORED for name in IGNORED.split()},
        **{
            f"torch.cuda.{name}": SILENT
            for name in ("empty_cache", "synchronize", "nvtx.range_push", "nvtx.range_pop")
        },
        **{f"torch._dynamo.{name}": SILENT for name in ("mark_dynamic", "mark_static", "maybe_mark_dynamic")},
        f"{FUNCTION}.apply": Builtin("apply", apply, "class"),
        "torch.autograd.InplaceFunction": LIBRARY.names[FUNCTION],
        "torch.nn.Module": Module("torch.nn.Module"),
        "torch.nn.Module.__call__": Builtin("__call__", call_module, "instance"),
        "torch.ops": custom_ops.Operators(),
    }
)

# These belong to the engine, so the vocabulary leaves them out.
TORCH.engine["backward"] = lambda tensor: Builtin("torch.backward", partial(accumulate, tensor))
TORCH.engine["retain_grad"] = lambda tensor: SILENT
TORCH.engine["grad"] = lambda tensor: None if tensor.tensor.grad is None else tensor.like(tensor.tensor.grad)
