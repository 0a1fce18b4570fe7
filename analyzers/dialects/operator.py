"""The interface between a dialect and the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from analyzers.dialects.inputs import Input
from analyzers.interpreter.arrays import Array, Flavor
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Function
from analyzers.runtime.contract import Breach as Breach
from analyzers.runtime.contract import Conventions as Conventions
from analyzers.runtime.contract import WrongShape as WrongShape
from analyzers.syntax.tree import Span

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: Parameter name to value. An argument left to its default is absent.
Arguments = dict[str, Any]
#: Takes one cotangent for each array among the outputs (`leaves`), None for an integer one. Gives each
#: parameter's gradient, nested like the argument. None is a zero gradient; a parameter that is absent
#: has no rule, and is not compared.
Pullback = Callable[[Sequence[Array | None]], Arguments]
#: Whether the statement on these lines (first, last) matters to this run.
Wanted = Callable[[int, int], bool]
#: Yields the operators declared in one file, always in the same order. It is cheap: it skips
#: declarations that are not wanted before lowering them, and leaves work that can fail to `prepare`.
Discover = Callable[["Project", str, Wanted], Iterable["Operator"]]
#: The annotation of a parameter that stands for `*args`: a tuple of arrays.
VARIADIC = "*"


@dataclass
class Parameter:
    name: str
    default: Any = MISSING
    annotation: str = ""
    #: Values that the public signature promises to take. If empty, they are inferred.
    choices: list[Input] = field(default_factory=list)
    #: False for an option that is never differentiated.
    differentiable: bool = True
    #: Whether the rule, on its face, returns a gradient for it; None if that cannot be seen.
    has_gradient: bool | None = None


class Operator:
    """One forward with its written rules.

    `forward`, `vjp` and `jvp` take fresh arguments on every call, and may raise `Raised`, `Unsupported`
    or `Breach`. `vjp` and `jvp` run with the core recording at higher order, and their results are then
    differentiated: `analyzers.runtime.engine` makes nested operators follow their written rules.
    """

    dialect: str
    flavor: Flavor
    conventions = Conventions()

    def __init__(self, project: Project, name: str, span: Span) -> None:
        self.project = project
        self.name = name
        #: The declaration. Its first line is the operator's line.
        self.span = span
        #: The other statements that declare it: registrations and separately written rules.
        self.related: list[Span] = []
        self.parameters: list[Parameter] = []
        #: Whole sets of arguments that the public signature promises to take, tried as they are.
        #: A parameter that one leaves out takes its default, or else what the search found.
        self.examples: list[dict[str, Input]] = []
        #: The main shapes to try, best first. If empty, the search tries its own.
        self.shapes: list[tuple[int, ...]] = []
        #: The kinds of rule that are written.
        self.modes: tuple[Literal["vjp", "jvp"], ...] = ("vjp",)
        #: `written`: the source has a higher-order rule. `composed`: the framework differentiates rules
        #: by default. `optional`: it may be differentiated twice, but nothing promises so. `none`: never.
        self.higher_order: Literal["written", "composed", "optional", "none"] = "optional"
        #: False for another device's version of an operator, which that operator's tests cover.
        self.has_own_tests = True
        #: The highest order to check when not asked to go deep.
        self.order = 2
        #: It is one of a framework's own operators: the signature is evidence, and a disagreement is
        #: a fault unless the prose says otherwise.
        self.public = False
        #: The signature promises broadcasting among the array arguments, and complex ones.
        self.broadcasts = False
        self.takes_complex = False
        #: The engine differentiates the arrays inside dictionaries and named tuples.
        self.takes_trees = False
        #: Whether the forward works element by element; None lets the engine find out.
        self.elementwise: bool | None = None
        #: The rule deletes the upstream gradients of all outputs but the first, which are there to be logged.
        self.logs_later_outputs = False
        #: The functions that hold the forward and the rules, where they are source. They are read for
        #: evidence about inputs and for names, and blame starts at the rules.
        self.forwards: list[Function] = []
        self.rules: list[Function] = []
        #: Its own rule for `vmap`, if it has one.
        self.batching_rule: Function | None = None
        #: Docstrings and other prose that may tell its intent.
        self.prose = ""
        #: How call sites spell it, such as `Swish.apply`, if they pass `parameters` in order.
        self.called_as: list[str] = []
        #: For code that only calls an operator: that operator, whose use of its arguments is evidence too.
        self.callee: Operator | None = None

    def prepare(self) -> None:
        """Fills in the attributes that need source to be interpreted. May raise `Unsupported`."""

    def forward(self, arguments: Arguments) -> Any:
        """The outputs: an array, or nested tuples, lists and dictionaries with arrays among them."""
        raise NotImplementedError

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        """The outputs, and the written pullback. Only the `needed` parameters require a gradient."""
        raise NotImplementedError

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        """The outputs as the rule returns them, and their tangents (None for a zero).

        A parameter that `tangents` lacks is constant. Only those in `tangent_parameters` are given.
        """
        raise NotImplementedError

    def batched(self, arguments: Arguments, axes: dict[str, int], size: int) -> tuple[Any, Any]:
        """What `batching_rule` returns for arguments that have a batch on these axes: outputs and theirs."""
        raise NotImplementedError

    def tangent_parameters(self) -> set[str]:
        """The parameters that have a forward-mode rule."""
        return {parameter.name for parameter in self.parameters if parameter.differentiable}

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        """Where a fault in this rule is reported if blame finds nothing sharper."""
        return self.rules[0].node.span if self.rules else self.span

    def test_gap(self, order: int) -> tuple[str, Span] | None:
        """Where a framework tests operators from a table: why that leaves out this order, and the place."""
        return None

    def audit(self) -> list[Breach]:
        """What is wrong with the rules on their face. It is asked when they cannot be run."""
        return []

    def sparse(self, dense: Array, pattern: Any, layout: str) -> Array:
        """A sparse argument with these values where the boolean `pattern` is set."""
        raise Unsupported("sparse arrays are not understood")

    def reach(self) -> list[Span]:
        """All the source that it may depend on. It has changed when any of that has."""
        return self.project.reach([self.span, *self.related])


class Unreadable(Operator):
    """An operator that is declared but out of reach, such as a hand-written kernel."""

    def __init__(self, project: Project, name: str, span: Span, dialect: str, reason: str) -> None:
        super().__init__(project, name, span)
        self.dialect = dialect
        self.reason = reason

    def prepare(self) -> None:
        raise Unsupported(self.reason, self.span)


def parameters_of(function: Function, skip: int = 0) -> list[Parameter]:
    """The named parameters of an interpreted function, after the first `skip`."""
    return [
        Parameter(parameter.name, function.defaults.get(parameter.name, MISSING), parameter.annotation)
        for parameter in function.node.parameters[skip:]
        if parameter.kind in ("plain", "keyword")
    ]


def positional(parameters: Sequence[Parameter], arguments: Arguments) -> list[Any]:
    """The arguments in order, up to the last one given, with defaults in the gaps."""
    count = max((index + 1 for index, known in enumerate(parameters) if known.name in arguments), default=0)
    return [arguments.get(parameter.name, parameter.default) for parameter in parameters[:count]]
