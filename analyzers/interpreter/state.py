"""The state of the evaluation under way. A worker evaluates one thing at a time, so there is one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from analyzers.interpreter.outcomes import OverBudget
from analyzers.limits import ELEMENTS, STEPS
from analyzers.syntax.tree import Lambda, Span, Stmt
from autograd_core import Tensor

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

BELOW, ABOVE = 1, 2
#: A number below this is there to keep a denominator or a logarithm away from zero.
GUARD = 2e-3


class Run:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        #: Computing the reference: `detach`, `no_grad` and written rules must not cut or bend it.
        #: When false, gradients flow as in the framework's own engine.
        self.transparent = False
        #: Round every array to float32, to look for overflow.
        self.single = False
        #: Carry on past a statement that cannot be interpreted; what it binds becomes opaque.
        self.lenient = False
        #: The project whose code is running.
        self.project: Project | None = None
        self.steps = 0
        self.step_limit = STEPS
        self.depth = 0
        #: The statement being executed.
        self.span: Span | None = None
        self.executed: set[Stmt] = set()
        self.entered: set[Lambda] = set()
        #: The dotted names of the builtins that were called.
        self.used: set[str] = set()
        #: The numbers that arrays were compared with or clamped at.
        self.thresholds: set[float] = set()
        #: How often a positive value has fallen below an epsilon that it was compared with or clamped at.
        self.guard_hits = 0
        #: The numbers that integer arrays were compared with, such as a label that is ignored.
        self.sentinels: set[int] = set()
        #: For each place that compares an array, the sides (`BELOW | ABOVE`) that were seen.
        self.sides: dict[Span, int] = {}
        #: Whether the code asked if it is training; the answer is the core's `is_training()`.
        self.reads_training = False
        self.draws = 0
        self.pin(0)

    def pin(self, seed: int) -> None:
        """Makes the random draws that follow the same as after any other call with this seed."""
        self._seed = seed
        self._generator: np.random.Generator | None = None

    def random(self) -> np.random.Generator:
        """The source of every random draw in reviewed code."""
        self.draws += 1
        if self._generator is None:
            self._generator = np.random.default_rng(self._seed)
        return self._generator

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > self.step_limit:
            raise OverBudget("it takes more steps than the budget allows", self.span)

    def note_threshold(self, tensor: Tensor, bound: object) -> None:
        """Records that behaviour changes where `tensor` crosses `bound`, so that both sides get probed."""
        if isinstance(bound, Tensor) and bound.size == 1 and not bound.requires_grad:
            bound = bound.item()
        if isinstance(bound, int | float) and tensor.data.dtype.kind == "f" and len(self.thresholds) < 64:
            self.thresholds.add(float(bound))
            if 0 < bound < GUARD:
                self.guard_hits += bool(np.any((tensor.data > 0) & (tensor.data < bound)))
        elif isinstance(bound, int) and tensor.data.dtype.kind == "i" and len(self.sentinels) < 8:
            self.sentinels.add(bound)

    @contextmanager
    def mode(self, transparent: bool) -> Iterator[None]:
        before, self.transparent = self.transparent, transparent
        try:
            yield
        finally:
            self.transparent = before


run = Run()


def check_size(count: float) -> None:
    """Call this before building anything whose size the reviewed code chose."""
    if count > ELEMENTS:
        raise OverBudget(f"it builds a value of more than {ELEMENTS:,} elements", run.span)
