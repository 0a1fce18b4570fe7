"""Which arrays are tracers, because a caller computes them under `jit`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.runtime.recording import recorder
from autograd_core import Tensor
from autograd_core.modes import TRACER, Scope
from autograd_core.program.tracing import Tracer


class Stage(Tracer):
    def __init__(self) -> None:
        self.symbolic = False
        #: Holding each tensor keeps its id from being reused.
        self.computed: dict[int, Tensor] = {}

    def note(
        self, type: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attributes: dict[str, Any]
    ) -> None:
        self.computed.update((id(one), one) for one in outputs)


def staging() -> AbstractContextManager[None]:
    return Scope((TRACER, Stage())) if recorder() is not None and TRACER.get() is None else nullcontext()


def is_tracer(value: Array) -> bool:
    stage = TRACER.get()
    return isinstance(stage, Stage) and value.flavor.name == "jax" and id(value.tensor) in stage.computed
