"""What the framework's engine would compute in float32, and which expression spoils it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.outcomes import OutOfTime, Stop, Unsupported
from analyzers.interpreter.ranks import Rank, Ranks
from analyzers.interpreter.state import Entered, Evaluation, Trace, run
from analyzers.interpreter.values import Instance
from analyzers.limits import WITNESS_ELEMENTS, WITNESS_STEPS
from analyzers.plain.subjects import Sample, Subject, is_real
from analyzers.runtime.recording import history
from analyzers.syntax import tree
from autograd_core import NotDifferentiableError, Tensor, pause, record
from autograd_core.modes import TRACER, Scope
from autograd_core.primitive import Primitive

#: JAX passes no tangent through these. PyTorch passes zeros, which an infinite slope turns into NaN.
STEPS = ("floor", "ceil", "trunc", "rint", "sign", "floor_divide", "heaviside")
GUARDS = "where clamp clamp_min clamp_max clip max min maximum minimum relu"
#: A reduction selects under its `where` option.
SELECTIONS = f"{GUARDS} select masked_fill nan_to_num sum mean"


def spelling(site: tree.Node | None) -> str:
    """The operator's symbol, or the last name of what is called. Empty inside a library."""
    if site is None or not site.span.path:
        return ""
    if isinstance(site, tree.Binary | tree.Update):
        return site.operator
    callee = site.function if isinstance(site, tree.Call) else None
    return callee.name.rstrip("_") if isinstance(callee, tree.Name | tree.Attribute) else ""


def name_of(tensor: Tensor) -> str:
    """Of the core's primitive that made it."""
    return tensor.origin[0].name if tensor.origin and isinstance(tensor.origin[0], Primitive) else ""


def inputs_of(tensor: Tensor) -> Sequence[Tensor]:
    return tensor.origin[1] if tensor.origin else ()


def single(data: Data) -> Data:
    return data.astype(np.float32).astype(float)


class Tracker:
    """Rounds the result of each primitive, and notes the expression that asked for it."""

    symbolic = False

    def __init__(self, rounds: bool) -> None:
        self.rounds = rounds
        self.sites: dict[int, tree.Node | None] = {}

    def note(self, name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attributes: Any) -> None:
        for output in outputs:
            self.sites[id(output)] = run.site
            # A view of rounded data must stay a view.
            if self.rounds and output.data.dtype.kind == "f" and output.data.base is None:
                output.data = np.asarray(single(output.data))


@dataclass(eq=False)
class Step:
    """One primitive, as the backward pass met it."""

    output: Tensor
    #: The gradient that came in.
    upstream: Data
    #: A selection further on had put zeros into that.
    is_dropped: bool


@dataclass(eq=False)
class Outcome:
    subject: Subject
    sample: Sample
    tracker: Tracker
    variables: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)
    steps: int = 0
    #: What stopped the forward, and what stopped the backward.
    refusal: Stop | None = None
    failure: Stop | None = None
    #: For each float argument.
    gradients: list[Data] = field(default_factory=list)
    #: For each, the steps that made what is not finite in it.
    culprits: list[list[Step]] = field(default_factory=list)
    #: The second rank's, for a distributed loss.
    peer: Outcome | None = None

    def on(self, rank: int) -> Outcome:
        return self.peer if rank and self.peer else self

    @cached_property
    def history(self) -> list[Tensor]:
        return history(self.outputs)

    @cached_property
    def values(self) -> Data:
        return np.concatenate([np.zeros(0), *(one.data.ravel() for one in self.outputs)])

    @cached_property
    def weights(self) -> Data:
        """The upstream gradient. A masked output of minus infinity gets none."""
        return single(np.random.default_rng(0).uniform(0.5, 1.5, self.values.size)) * np.isfinite(self.values)

    @property
    def is_finite(self) -> bool:
        """Whether it ran, and gave floats that are finite, or else masked."""
        is_masked = np.isneginf(self.values) & any(not one.all() for one in self.sample.masks)
        finite = np.isfinite(self.values)
        return self.refusal is None and bool(finite.any() and (finite | is_masked).all())

    @property
    def has_gradients(self) -> bool:
        return self.is_finite and bool(self.gradients) and all(np.isfinite(g).all() for g in self.gradients)

    def site(self, tensor: Tensor) -> tree.Node | None:
        return self.tracker.sites.get(id(tensor)) if name_of(tensor) else None

    def selects(self, tensor: Tensor) -> bool:
        """The models of functions such as `std` select too, but that is no guard of the author's."""
        is_selection = name_of(tensor) in ("where", "maximum", "minimum")
        return is_selection and spelling(self.site(tensor)) in SELECTIONS.split()

    def backward(self) -> None:
        ends = np.cumsum([0, *(one.size for one in self.outputs)])
        gradients: dict[int, Any] = {}
        blame: dict[int, list[Step]] = {}
        dropped: set[int] = set()
        for at, output in enumerate(self.outputs):
            seed = Tensor(self.weights[ends[at] : ends[at + 1]].reshape(output.shape))
            gradients[id(output)] = gradients[id(output)] + seed if id(output) in gradients else seed
        for y in reversed(self.history):
            if y.origin is None or (g := gradients.get(id(y))) is None:
                continue
            for x, part in zip(y.origin[1], self.pulled(y, g), strict=True):
                if part is None or not x.requires_grad:
                    continue
                gradients[id(x)] = gradients[id(x)] + part if id(x) in gradients else part
                if id(y) in dropped or self.selects(y):
                    dropped.add(id(x))
                # A custom rule's hidden node passes on a table of gradients.
                if isinstance(part, Tensor) and np.isfinite(part.data).all():
                    continue
                is_own = isinstance(part, Tensor) and isinstance(g, Tensor) and id(y) not in blame
                causes = [Step(y, g.data, id(y) in dropped)] if is_own else blame.get(id(y), [])
                if causes:
                    blame[id(x)] = list(dict.fromkeys([*blame.get(id(x), []), *causes]))
        self.gradients = [
            gradients[id(x)].data if id(x) in gradients else np.zeros_like(x.data) for x in self.variables
        ]
        self.culprits = [blame.get(id(x), []) for x in self.variables]

    def pulled(self, y: Tensor, g: Any) -> Sequence[Any]:
        """The core's rule, unless the framework's own formula is less careful."""
        assert y.origin is not None
        (operation, inputs, attributes), name = y.origin, name_of(y)
        is_jax, written = self.subject.framework == "jax", spelling(self.site(y))
        if is_jax and name in STEPS:
            return [None] * len(inputs)
        if is_jax and name == "power" and inputs[1].requires_grad and inputs[0].shape == y.shape:
            base, exponent = inputs
            _, for_exponent = operation.pull_back(g, y, inputs, [False, True], attributes)
            return [g * exponent * base ** (exponent - 1), for_exponent]
        if is_jax and name in ("maximum", "minimum") and written in ("maximum", "minimum", "clip"):
            shares = operation.pull_back(Tensor(np.ones(y.shape)), y, inputs, [True, True], attributes)
            if y.shape == inputs[0].shape and not inputs[1].requires_grad:
                return [g * shares[0], None]
        return operation.pull_back(g, y, inputs, [x.requires_grad for x in inputs], attributes)


def evaluate(subject: Subject, sample: Sample, differentiates: bool = True) -> Outcome:
    """Without `differentiates`, only its values, in float64."""
    # Code that asks for float64 is not rounded.
    rounds = differentiates and not re.search(r"float64|\.double\(", subject.block.code)
    outcome = Outcome(subject, sample, Tracker(rounds))

    def perform(rank: Rank | None = None) -> None:
        index = rank.index if rank else 0
        if index:
            outcome.peer = Outcome(subject, sample, Tracker(rounds))
        own = outcome.on(index)
        values = [single(data) if rounds else data for data in sample.values]
        values = (
            [np.asarray(np.random.default_rng(index).uniform(0.2, 0.9, one.shape)) for one in values]
            if index
            else values
        )
        moving = sample.moving if differentiates else []
        own.variables = [Tensor(data, requires_grad=at in moving) for at, data in enumerate(values)]
        tracker: Any = own.tracker if differentiates else None
        with Scope((TRACER, tracker)):
            result = subject.entry.forward(sample.built(own.variables))
            own.outputs = [array.tensor for array in arrays_in(result) if is_real(array)]
            # What follows a loss is there to be logged.
            del own.outputs[1 if rank else len(own.outputs) :]
            try:
                with pause():
                    own.backward() if differentiates and own.is_finite else None
            except OutOfTime:
                raise
            except Stop as stop:
                own.failure = stop

    subject.project.world.restore()
    evaluation = Evaluation(subject.project, WITNESS_STEPS, elements=WITNESS_ELEMENTS, guesses=True)
    with Entered(evaluation, counts=False) as outcome.trace, record():
        try:
            Ranks(2).run(perform) if subject.is_distributed else perform()
        except OutOfTime:
            raise
        except Stop as stop:
            outcome.refusal = stop
        except NotDifferentiableError as error:
            outcome.refusal = Unsupported(str(error))
    outcome.steps = evaluation.steps
    return outcome


def arrays_in(result: Any) -> list[Array]:
    """A result may be an object around its arrays, as a rotation is."""
    return leaves(result.attributes if isinstance(result, Instance) else result)
