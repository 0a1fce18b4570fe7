"""PyTorch's names for its autograd machinery. Its array functions are in the vocabulary."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from analyzers.dialects.torch import custom_ops, differentiating, modes
from analyzers.dialects.torch.calling import Invocation, is_tensor
from analyzers.dialects.torch.context import Context
from analyzers.dialects.torch.function import FUNCTION, ONCE, invocation_of, rules_of
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.library import Library
from analyzers.interpreter.values import Builtin, Class, Function, Instance
from analyzers.runtime.checkers import differentiate
from analyzers.vocabulary.torch import TORCH, distributed, layers
from analyzers.vocabulary.torch.history import is_grad_enabled, requires_grad
from analyzers.vocabulary.wrappers import IDLE, SILENT, Wrapped, identity, passes_through

LIBRARY = Library(
    aliases={
        "torch.autograd.function": ("torch.autograd",),
        "torch.autograd.grad_mode": ("torch",),
        "torch.autograd": ("torch",),
        "torch.cuda.amp": ("torch.amp",),
        "torch.cuda.amp.autocast_mode": ("torch.cuda.amp",),
        "torch.cpu.amp": ("torch.amp",),
        "torch.amp.autocast_mode": ("torch.amp",),
        "torch.nn.modules": ("torch.nn",),
        "torch.nn.modules.module": ("torch.nn",),
        **distributed.ALIASES,
    }
)


def apply(cls: Class, *inputs: Any, **keywords: Any) -> Any:
    return invocation_of(rules_of(cls), Context(cls), inputs, keywords).apply()


def call_instance(instance: Instance, *inputs: Any) -> Any:
    """The old style, in which the instance is its own context."""
    return Invocation(rules_of(instance.of), Context(instance.of, instance), list(inputs), {}).apply()


def once_differentiable(function: Any) -> Any:
    if isinstance(function, Wrapped):
        return replace(function, inner=once_differentiable(function.inner))
    if not isinstance(function, Function):
        return function
    marks: dict[str, Any] = {ONCE: True}
    if "__wrapped__" in function.attributes:
        marks["__wrapped__"] = once_differentiable(function.attributes["__wrapped__"])
    return replace(function, attributes={**function.attributes, **marks})


def repeated(count: int, value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,) * count


def check_gradients(order: int, func: Any, inputs: Any, *options: Any, **named: Any) -> bool:
    given = list(inputs) if isinstance(inputs, tuple | list) else [inputs]
    variables = [differentiating.node_of(one) for one in leaves(given) if requires_grad(one)]
    return differentiate(invoke(func, given, {}), variables, order)


DECORATORS = """
    compile jit.script jit.script_if_tracing jit._script_if_tracing jit.ignore
    jit.unused jit.export compiler.disable compiler.allow_in_graph _dynamo.disable
    _dynamo.allow_in_graph fx.wrap
"""
CONTEXTS = """
    cuda.amp.autocast cuda.device cuda.device_of profiler.record_function
    autograd.profiler.record_function cuda.nvtx.range cuda.stream jit.optimized_execution
"""
NEVER = """
    jit.is_scripting jit.is_tracing compiler.is_compiling
    _dynamo.is_compiling onnx.is_in_onnx_export is_anomaly_enabled _C._get_tracing_state
    are_deterministic_algorithms_enabled
"""
IGNORED = "define register_fake impl_abstract register_vmap register_autocast register_torch_dispatch"

LIBRARY.define("torch", dict.fromkeys(DECORATORS.split(), passes_through))
LIBRARY.define("torch", dict.fromkeys(CONTEXTS.split(), lambda *arguments, **options: IDLE))
LIBRARY.define("torch", dict.fromkeys(NEVER.split(), lambda *arguments: False))
LIBRARY.define(
    "torch",
    {
        "amp.autocast": modes.autocast,
        "amp.custom_bwd": modes.custom_bwd,
        "amp.custom_fwd": modes.custom_fwd,
        "autocast": modes.autocast,
        "autograd.Function": lambda: None,
        "autograd._is_checkpoint_valid": lambda: True,
        "autograd.backward": differentiating.accumulate,
        "autograd.functional.vjp": differentiating.functional_vjp,
        "autograd.grad": differentiating.gradients,
        "autograd.gradcheck": partial(check_gradients, 1),
        "autograd.gradcheck.gradcheck": partial(check_gradients, 1),
        "autograd.gradgradcheck": partial(check_gradients, 2),
        "autograd.gradcheck.gradgradcheck": partial(check_gradients, 2),
        "autograd.once_differentiable": once_differentiable,
        "cpu.amp.autocast": lambda enabled=True, dtype=None: modes.autocast("cpu", dtype, enabled),
        "enable_grad": modes.switching(True),
        "func.grad": differentiating.func_grad,
        "func.grad_and_value": partial(differentiating.func_grad, with_value=True),
        "func.vjp": differentiating.func_vjp,
        "get_autocast_cpu_dtype": partial(modes.autocast_dtype, "cpu"),
        "get_autocast_dtype": modes.autocast_dtype,
        "get_autocast_gpu_dtype": partial(modes.autocast_dtype, "cuda"),
        "inference_mode": modes.inference_mode,
        "is_autocast_cpu_enabled": partial(modes.is_autocast_enabled, "cpu"),
        "is_autocast_enabled": modes.is_autocast_enabled,
        "is_grad_enabled": is_grad_enabled,
        "jit.annotate": lambda kind, value: value,
        "library.Library": custom_ops.library,
        "library.custom_op": custom_ops.custom_op,
        "library.impl": custom_ops.implement,
        "library.register_autograd": lambda op, *rest, **named: custom_ops.named(op).register_autograd(
            *rest, **named
        ),
        "library.register_kernel": custom_ops.implement,
        "library.triton_op": custom_ops.custom_op,
        "library.wrap_triton": identity,
        "nn.modules.utils._pair": partial(repeated, 2),
        "nn.modules.utils._single": partial(repeated, 1),
        "nn.modules.utils._triple": partial(repeated, 3),
        "no_grad": modes.switching(False),
        "set_grad_enabled": modes.Switch,
    },
)
LIBRARY.names.update(
    {
        **{f"torch.library.{name}": custom_ops.IGNORED for name in IGNORED.split()},
        **{
            f"torch.cuda.{name}": SILENT
            for name in ("empty_cache", "synchronize", "nvtx.range_push", "nvtx.range_pop")
        },
        **{f"torch._dynamo.{name}": SILENT for name in ("mark_dynamic", "mark_static", "maybe_mark_dynamic")},
        f"{FUNCTION}.apply": Builtin("apply", apply, "class"),
        f"{FUNCTION}.__call__": Builtin("__call__", call_instance, "instance"),
        "torch.autograd.Variable": Builtin(
            "torch.autograd.Variable", differentiating.variable, accepts=is_tensor
        ),
        "torch.autograd.InplaceFunction": LIBRARY.names[FUNCTION],
        **layers.NAMES,
        **distributed.NAMES,
        "torch.ops": custom_ops.Operators(),
    }
)

# These belong to the engine, so the vocabulary leaves them out.
TORCH.engine |= {
    "backward": lambda tensor: Builtin("torch.backward", partial(differentiating.backward, tensor)),
    "retain_grad": lambda tensor: Builtin("torch.retain_grad", partial(differentiating.retain_grad, tensor)),
    "grad": differentiating.grad_of,
}
TORCH.setters["grad"] = differentiating.set_grad
