"""Grad modes and autocast."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from analyzers.interpreter.arrays import DTYPES, DType
from analyzers.interpreter.attributes import get_attribute, set_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.operations import truth
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.torch.history import SUSPENDED
from analyzers.vocabulary.torch.precision import AUTOCAST, cast_floats
from analyzers.vocabulary.torch.table import to_dtype
from analyzers.vocabulary.wrappers import IDLE, Setting, Wrapped, unwrapped
from autograd_core import is_recording
from autograd_core.modes import RECORDING, Scope


def grad_mode(enabled: bool) -> Scope:
    """Switching gradients off does not cut the reference."""
    recording = enabled or (run.transparent and is_recording())
    return Scope((RECORDING, recording), (SUSPENDED, recording and not enabled))


def same_mode() -> Scope:
    """Undoes a switch that the code inside leaves on."""
    return Scope((RECORDING, is_recording()), (SUSPENDED, bool(SUSPENDED.get())))


def switching(enabled: bool) -> Callable[..., Any]:
    """`no_grad` or `enable_grad`, which also decorate without parentheses."""
    setting = Setting(lambda: grad_mode(enabled))
    return lambda function=None: setting if function is None else setting.call([function], {})


def inference_mode(mode: Any = True) -> Any:
    return switching(False)(mode) if unwrapped(mode) else switching(not truth(mode))()


class Switch(Setting):
    """`set_grad_enabled` acts at once. A `with` block undoes that at its end, and a decorator at once."""

    def __init__(self, mode: Any) -> None:
        enabled = truth(mode)
        super().__init__(lambda: grad_mode(enabled))
        self.undo = ExitStack()
        # The reference must not be left suspended where no scope would end that.
        self.is_deferred = run.transparent and SUSPENDED.get() is None
        if not self.is_deferred:
            self.undo.enter_context(self.enter())

    def manage(self) -> AbstractContextManager[Any]:
        return self.enter() if self.is_deferred else self.undo

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        self.undo.close()
        return super().call(arguments, keywords)


def is_cpu(device_type: Any) -> bool:
    return bool(known(device_type) == "cpu")


def autocast_dtype(device_type: Any) -> DType:
    return (AUTOCAST.get() or DTYPES["bfloat16"]) if is_cpu(device_type) else DTYPES["float16"]


def is_autocast_enabled(device_type: Any = "cuda") -> bool:
    return is_cpu(device_type) and AUTOCAST.get() is not None


def autocast(device_type: Any, dtype: Any = None, enabled: Any = True, cache_enabled: Any = None) -> Setting:
    """Every tensor is on the CPU, so autocast for another device changes nothing."""
    if device_type != "cpu":
        return IDLE
    low = (autocast_dtype("cpu") if dtype is None else to_dtype(dtype)) if truth(enabled) else None
    return Setting(lambda: Scope((AUTOCAST, low if low and low.bits == 16 else None)))


def custom_fwd(fwd: Any = None, *, device_type: Any = "cuda", cast_inputs: Any = None) -> Builtin:
    """It leaves the state of autocast on its first argument, which it takes for the context."""
    if fwd is None:
        return Builtin(
            "custom_fwd", lambda fwd: custom_fwd(fwd, device_type=device_type, cast_inputs=cast_inputs)
        )

    def forward(*arguments: Any, **keywords: Any) -> Any:
        is_on = device_type == "cpu" and is_autocast_enabled("cpu")
        set_attribute(arguments[0], "_dtype", autocast_dtype("cpu" if device_type == "cpu" else "cuda"))
        set_attribute(arguments[0], "_fwd_used_autocast", is_on and cast_inputs is None)
        if cast_inputs is None or not is_on:
            return invoke(fwd, list(arguments), keywords)
        with Scope((AUTOCAST, None)):
            return invoke(fwd, *cast_floats((list(arguments), keywords), to_dtype(cast_inputs)))

    return Wrapped("custom_fwd", forward, "instance", inner=fwd)


def custom_bwd(bwd: Any = None, *, device_type: Any = "cuda") -> Builtin:
    if bwd is None:
        return Builtin("custom_bwd", lambda bwd: custom_bwd(bwd, device_type=device_type))

    def backward(*arguments: Any, **keywords: Any) -> Any:
        enabled, dtype = (get_attribute(arguments[0], name) for name in ("_fwd_used_autocast", "_dtype"))
        with autocast(device_type, dtype, enabled).manage():
            return invoke(bwd, list(arguments), keywords)

    return Wrapped("custom_bwd", backward, "instance", inner=bwd)
