"""The evaluation under way: its mode, budget and generator, and the trace of what it does."""

from __future__ import annotations

import gc
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from analyzers.interpreter.launches import Launches, Tuning
from analyzers.interpreter.outcomes import OverBudget, TooLarge
from analyzers.limits import ELEMENTS, STEPS
from analyzers.syntax.tree import Constant, Expr, Lambda, Node, Span, Stmt
from autograd_core import Tensor
from autograd_core.modes import OBSERVER, RECORDING, TRAINING
from autograd_core.modes import Scope as CoreModes
from autograd_core.primitive import Primitive, Trait

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project
    from analyzers.interpreter.values import Function, Object, Scope

BELOW, ABOVE = 1, 2
#: A number below this is there to keep a denominator or a logarithm away from zero.
GUARD = 2e-3
MOST_THRESHOLDS = 64
MOST_SENTINELS = 8
Cut = Literal["copy", "number", "collective"]


@dataclass(slots=True, eq=False)
class Trace:
    """What one evaluation did, with the evaluations inside it."""

    #: In the order in which they first ran.
    executed: dict[Stmt, None] = field(default_factory=dict)
    entered: set[Lambda] = field(default_factory=set)
    #: The sides of conditional expressions that were evaluated.
    taken: set[Expr] = field(default_factory=set)
    #: The most passes that each loop made, up to 2.
    loops: dict[Stmt, int] = field(default_factory=dict)
    #: Those of the core's primitives that were applied to something being differentiated.
    traits: set[Trait] = field(default_factory=set)
    #: The numbers that arrays were compared with or clamped at.
    thresholds: set[float] = field(default_factory=set)
    #: The numbers that integer arrays were compared with, such as a label that is ignored.
    sentinels: set[int] = field(default_factory=set)
    #: For each place that compares an array, the sides (`BELOW | ABOVE`) that were seen.
    sides: dict[Span, int] = field(default_factory=dict)
    #: A positive value fell below an epsilon that it was compared with or clamped at.
    meets_guard: bool = False
    #: The code asked if it is training; the answer is the core's `is_training()`.
    reads_training: bool = False
    #: It asked which device it is on, and what dtype an array has.
    reads_device: bool = False
    reads_dtype: bool = False
    #: It asked whether a value has some attribute.
    tests_attributes: bool = False
    #: It used a library whose scalars the interpreter may hold as plain numbers.
    has_scalars: bool = False
    #: It wrote to an array in place.
    writes: bool = False
    #: Where something that could not be read was guessed, each with that assumption in words.
    guessed: dict[Span, str] = field(default_factory=dict)
    #: The statements that took values out of the graph, each with the way in which it did.
    cuts: dict[Span, Cut] = field(default_factory=dict)
    #: It passed over a statement that could not be interpreted.
    skips: bool = False
    #: Where it first took memory without filling it.
    unwritten: Span | None = None
    draws: int = 0
    #: None if it launched no kernel.
    launches: Launches | None = None

    def launched(self) -> Launches:
        self.launches = self.launches or Launches()
        return self.launches

    def absorb(self, inner: Trace) -> None:
        self.executed |= inner.executed
        self.entered |= inner.entered
        self.traits |= inner.traits
        self.guessed |= inner.guessed
        self.taken |= inner.taken
        for loop, passes in inner.loops.items():
            self.loops[loop] = max(self.loops.get(loop, 0), passes)
        self.reads_device |= inner.reads_device
        self.reads_dtype |= inner.reads_dtype
        if len(self.thresholds) < MOST_THRESHOLDS:
            self.thresholds |= inner.thresholds
        if len(self.sentinels) < MOST_SENTINELS:
            self.sentinels |= inner.sentinels
        for span, sides in inner.sides.items():
            self.sides[span] = self.sides.get(span, 0) | sides
        self.meets_guard |= inner.meets_guard
        self.reads_training |= inner.reads_training
        self.tests_attributes |= inner.tests_attributes
        self.has_scalars |= inner.has_scalars
        self.writes |= inner.writes
        self.skips |= inner.skips
        self.cuts |= inner.cuts
        self.unwritten = self.unwritten or inner.unwritten
        self.draws += inner.draws
        if inner.launches is not None:
            self.launched().absorb(inner.launches)


class Observer(Protocol):
    def enter(self, function: Function, values: Mapping[str, object]) -> None:
        """A function starts, with these values of its parameters."""


@dataclass(eq=False)
class Evaluation:
    #: The project whose code is running.
    project: Project | None = None
    #: In steps: statements, calls and loop passes.
    budget: float = STEPS
    seed: int = 0
    #: Added to every seed, those that the reviewed code sets too.
    salt: int = field(default=0, kw_only=True)
    #: Computing the reference: `detach`, `no_grad` and written rules must not cut or bend it.
    #: When false, gradients flow as in the framework's own engine.
    transparent: bool = False
    #: Round every array to float32, to look for overflow.
    single: bool = False
    #: Carry on past a statement that cannot be interpreted; what it binds becomes opaque.
    lenient: bool = False
    #: Memory that nothing wrote holds NaN rather than zero, to show what depends on it.
    dirty_memory: bool = False
    #: The kind of device that every array says it is on; empty for the project's own.
    device: str = ""
    #: In one array, list or string.
    elements: int = ELEMENTS
    #: Let what is unknown flow on, and guess the conditions that depend on it.
    guesses: bool = False
    observer: Observer | None = None
    #: Gives the values of constants, to shrink the sizes in a caller.
    resize: Callable[[Constant], object] | None = None
    #: Makes each call of a reviewed function, so that it can answer for one that lacks its set-up.
    intercept: Callable[[Function, list[object], dict[str, object]], object] | None = None
    #: Is offered each `assert` and each bare call, and says whether it has dealt with it.
    asserts: Callable[[Stmt, Scope], bool] | None = None
    #: Gives what set-up would have made of an unknown value with this name, or of an attribute of None.
    of_unset: Callable[[object, str], object] | None = None
    steps: int = 0
    depth: int = 0
    #: The statement being executed.
    span: Span | None = None
    #: The call or the arithmetic being carried out.
    site: Node | None = None
    trace: Trace = field(default_factory=Trace)
    generator: np.random.Generator | None = None
    tuning: Tuning = Tuning.SMALLEST
    #: Even in the reference, an explicit `detach()` cuts the gradient.
    heeds_detach: bool = False
    #: Inside a kernel, where a plain number has the methods of a block: what makes it one.
    as_block: Callable[[float], Object] | None = None

    @property
    def device_kind(self) -> str:
        return self.device or (self.project.device if self.project else "cpu")

    def pin(self, seed: int) -> None:
        """Makes the random draws that follow the same as after any other call with this seed."""
        self.seed, self.generator = seed, None

    def random(self) -> np.random.Generator:
        """The source of every random draw in reviewed code."""
        self.trace.draws += 1
        if self.project and self.project.world.is_defining:
            self.project.world.has_drawn = True
        if self.generator is None:
            self.generator = np.random.default_rng(self.seed + self.salt)
        return self.generator

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > self.budget:
            raise OverBudget("it takes more steps than the budget allows", self.span)

    def note_threshold(self, tensor: Tensor, bound: object) -> None:
        """Records that behaviour changes where `tensor` crosses `bound`, so that both sides get probed."""
        trace, kind = self.trace, tensor.data.dtype.kind
        if isinstance(bound, Tensor) and bound.size == 1 and not bound.requires_grad:
            bound = bound.item()
        if isinstance(bound, int | float) and kind == "f" and len(trace.thresholds) < MOST_THRESHOLDS:
            trace.thresholds.add(float(bound))
            if 0 < bound < GUARD:
                trace.meets_guard |= bool(np.any((tensor.data > 0) & (tensor.data < bound)))
        elif isinstance(bound, int) and kind == "i" and len(trace.sentinels) < MOST_SENTINELS:
            trace.sentinels.add(bound)

    def note_cut(self, tensor: Tensor, cut: Cut) -> None:
        if tensor.requires_grad and self.span is not None and RECORDING.get():
            self.trace.cuts[self.span] = cut

    def note_primitive(self, primitive: Primitive, differentiated: bool) -> None:
        self.steps += primitive.cost
        if differentiated:
            self.trace.traits |= primitive.traits

    @contextmanager
    def mode(
        self, transparent: bool | None = None, lenient: bool | None = None, guesses: bool | None = None
    ) -> Iterator[None]:
        before = self.transparent, self.lenient, self.guesses
        self.transparent = self.transparent if transparent is None else transparent
        self.lenient = self.lenient if lenient is None else lenient
        self.guesses = self.guesses if guesses is None else guesses
        try:
            yield
        finally:
            self.transparent, self.lenient, self.guesses = before


#: Always the innermost evaluation: entering one gives this object that one's fields. So the hot paths
#: need no lookup, and a vocabulary's functions no extra argument.
run = Evaluation()


class Entered:
    """Makes an evaluation the current one for a `with` block, which gets its trace."""

    __slots__ = ("counts", "inner", "outer")

    def __init__(self, evaluation: Evaluation, counts: bool = True) -> None:
        self.inner = vars(evaluation)
        #: Whether its steps and its trace are added to those of the evaluation around it.
        self.counts = counts

    def __enter__(self) -> Trace:
        self.outer, run.__dict__ = run.__dict__, self.inner
        return run.trace

    def __exit__(self, *error: object) -> None:
        trace, steps = run.trace, run.steps
        run.__dict__ = self.outer
        if self.counts:
            run.steps += steps
            run.trace.absorb(trace)


def evaluating(
    project: Project,
    seed: int = 0,
    budget: float = STEPS,
    single: bool = False,
    dirty_memory: bool = False,
    device: str = "",
    tuning: Tuning = Tuning.SMALLEST,
) -> Entered:
    """One run of reviewed code in the current mode, from the state in which its modules start."""
    project.world.restore()
    modes = run.transparent, single, run.lenient, dirty_memory
    return Entered(
        Evaluation(
            project, budget, seed, *modes, device, guesses=True, tuning=tuning, heeds_detach=run.heeds_detach
        )
    )


def traced(budget: float = math.inf) -> Entered:
    """Carries on as things stand, with a trace and a budget of its own."""
    return Entered(replace(run, budget=budget, steps=0, trace=Trace(), generator=None))


@contextmanager
def isolated(project: Project | None, budget: float = STEPS) -> Iterator[Trace]:
    """Work that takes nothing from the evaluation around it, and leaves nothing in it.

    Reviewed code divides by zero and overflows as a matter of course, so NumPy keeps quiet.
    """
    observer: Callable[[Primitive, bool], None] = run.note_primitive
    with (
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
        CoreModes((OBSERVER, observer), (RECORDING, False), (TRAINING, False)),
        Entered(Evaluation(project, budget), counts=False) as trace,
    ):
        yield trace


def sweep() -> None:
    """Frees the last probe's arrays. They hang in cycles, and the collector counts objects, not bytes."""
    gc.collect(1)


def check_size(count: float) -> None:
    """Call this before building anything whose size the reviewed code chose."""
    if count > run.elements:
        raise TooLarge(int(min(count, 2**62)), run.elements, run.span)
