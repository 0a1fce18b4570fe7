"""One primitive with the rules that one file registers for it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from analyzers.dialects import signatures
from analyzers.dialects.hips.finding import registrations, rules_for
from analyzers.dialects.hips.primitives import CONVENTIONS, Application, Primitive, Rules
from analyzers.dialects.hips.promises import PROMISES
from analyzers.dialects.hips.registrations import Registration, Rule
from analyzers.dialects.inputs import Fixed, Floats, Omitted
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback, Wanted, parameters_of
from analyzers.interpreter.arrays import Array, leaves, tensor_of
from analyzers.interpreter.calls import bind, invoke
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Function, Module, Partial
from analyzers.syntax import tree
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.wrappers import unwrapped
from autograd_core import ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

ENGINE = re.compile(r"autograd\.(core|tracer|vspace|builtins|container_types)")
Spread = tuple[list[Any], dict[str, Any]]


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    seen = set()
    for registration in registrations(project, path, wanted):
        if registration.key in seen:
            continue
        seen.add(registration.key)
        group = [one for one in rules_for(project, path, registration.name) if one.key == registration.key]
        if any(map(_gives_a_rule, group)):
            yield PrimitiveOperator(project, group)


def _gives_a_rule(registration: Registration) -> bool:
    absent = [isinstance(node, tree.Constant) and node.value is None for node in registration.arguments]
    return not registration.form.layout or not all(absent)


def _narrowed(promise: signatures.Promise) -> signatures.Promise:
    """Another library wraps a function for its own use, and does not promise batches or complex numbers."""
    first, *others = promise.calls
    kept = [
        call
        for call in others
        if (call.options or any(isinstance(given, Fixed) for given in call.arguments))
        and not any(isinstance(given, Floats) and given.complex for given in call.arguments)
    ]
    return replace(promise, calls=[first, *kept], takes_complex=False)


def _takes(rule: Rule, args: list[Any], kwargs: dict[str, Any]) -> bool:
    function, given = rule.function, [None] * (len(rule.layout) - 1) + args
    while isinstance(function, Partial):
        function, given, kwargs = function.function, [*function.arguments, *given], function.keywords | kwargs
    if "*" in rule.layout and isinstance(function, Function):
        try:
            bind(function, given, kwargs)
        except Raised:
            return False
    return True


class PrimitiveOperator(Operator):
    dialect = "autograd"
    flavor = NUMPY
    conventions = CONVENTIONS

    def __init__(self, project: Project, group: list[Registration]) -> None:
        super().__init__(project, group[0].name, group[0].statement.span)
        self.group = group
        self.related = [span for registration in group for span in registration.spans][1:]
        self.higher_order = "composed"
        self.free_phase: tuple[int, ...] = ()

    def prepare(self) -> None:
        self.written = Rules(rule for registration in self.group for rule in registration.rules())
        rules = self.written.table.values()
        self.modes = tuple(dict.fromkeys(rule.mode for rule in rules))
        self.rules = list(dict.fromkeys(filter(None, (unwrapped(rule.function) for rule in rules))))
        self.function = self._target()
        source = self.function.function if isinstance(self.function, Primitive) else None
        if source is None:
            promise = signatures.PROMISES.get(self.function.name)
        else:
            home = self.project.module(source.node.span.path).name
            if ENGINE.fullmatch(home):
                raise Unsupported("it is part of autograd's engine, which acts on containers and spaces")
            promise = PROMISES.get(f"autograd.{source.node.name}") if home.startswith("autograd.") else None
            self.forwards, self.prose = [source], tree.docstring(source.node.body)
            self.called_as = [self.name]
        self._read_signature(source, promise)
        if promise is not None:
            if not self.project.module(self.span.path).name.startswith("autograd."):
                promise = _narrowed(promise)
            # An option that the rules do not take is one that they do not offer.
            offered = [call for call in promise.calls if self._is_offered(call)]
            signatures.apply(self, replace(promise, calls=offered or promise.calls), self.parameters)
            self.free_phase = promise.free_phase

    def _target(self) -> Any:
        target = self.group[0].target
        function = self.group[0].function()
        if isinstance(function, Module):
            raise Unsupported(
                f"its forward, `{function.name}`, is outside the repository and gradvet's vocabulary",
                target.span,
            )
        if isinstance(function, Function):
            return Primitive(function)
        if not isinstance(known(function), Primitive | Builtin):
            raise Unsupported("its forward is not a function that can be read", target.span)
        return function

    def _read_signature(self, source: Function | None, promise: signatures.Promise | None) -> None:
        count = max((argnum + 1 for _, argnum in self.written.table if argnum is not None), default=2)
        if promise is not None:
            count = max(len(call.arguments) for call in promise.calls)
        if source is None:
            self.parameters, self.positions = signatures.signature_of(self.function, count)
        else:
            self.parameters = parameters_of(source)
            self.positions = sum(parameter.kind == "plain" for parameter in source.node.parameters)
            for rest in (parameter for parameter in source.node.parameters if parameter.kind == "*"):
                added = [Parameter(f"{rest.name}{index}") for index in range(count - self.positions)]
                self.parameters[self.positions : self.positions] = added
                self.positions += len(added)
        for argnum, parameter in enumerate(self.parameters):
            ruled = any(self.written.find(mode, argnum) for mode in self.modes)
            parameter.differentiable = ruled and argnum < self.positions
            optional = parameter.default is not MISSING
            if source is None and optional and not any(n == argnum for _, n in self.written.table):
                parameter.choices = [Omitted()]

    def _is_offered(self, call: signatures.Call) -> bool:
        names = [parameter.name for parameter in self.parameters]
        given = dict.fromkeys([*names[: len(call.arguments)], *call.options])
        return any(map(self._suits, self._spreads(given)))

    def _suits(self, spread: Spread) -> bool:
        return all(_takes(rule, *spread) for rule in self.written.table.values())

    def _spreads(self, arguments: Arguments) -> list[Spread]:
        """The ways to make the call: options by keyword, then by position. Only positions are traced."""
        ordered = self.parameters[: self.positions]
        needed = [
            argnum + 1
            for argnum, parameter in enumerate(ordered)
            if parameter.name in arguments
            and (
                parameter.default is MISSING
                or (parameter.differentiable and leaves(arguments[parameter.name]))
            )
        ]
        unbroken = next(
            (n for n, parameter in enumerate(ordered) if parameter.name not in arguments), len(ordered)
        )
        spreads = []
        for count in (max(needed, default=0), max([unbroken, *needed])):
            rest = dict(arguments)
            spreads.append(
                ([rest.pop(parameter.name, parameter.default) for parameter in ordered[:count]], rest)
            )
        return spreads

    def _apply(self, arguments: Arguments) -> Application:
        spreads = self._spreads(arguments)
        args, kwargs = next(filter(self._suits, spreads), spreads[0]) if spreads[0][1] else spreads[0]
        return Application(self.function, self.written, args, kwargs, invoke(self.function, args, kwargs))

    def _phased(self, ans: Any) -> list[int]:
        """The complex outputs of arbitrary phase. Only their squared magnitudes are compared."""
        return [n for n in self.free_phase if isinstance(ans, tuple) and ans[n].dtype.kind == "c"]

    def _observed(self, ans: Any) -> Any:
        if not (phased := self._phased(ans)):
            return ans
        return tuple(_inner(output, output) if n in phased else output for n, output in enumerate(ans))

    def forward(self, arguments: Arguments) -> Any:
        return self._observed(invoke(self.function, *self._spreads(arguments)[0]))

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        applied = self._apply(arguments)
        names = [parameter.name for parameter in self.parameters[: len(applied.args)]]
        argnums = [argnum for argnum, name in enumerate(names) if name in needed]

        def pullback(cotangents: Sequence[Array | None]) -> Arguments:
            given = list(cotangents)
            for n in self._phased(applied.ans):
                given[n] = Array(2 * tensor_of(given[n]) * ops.conj(applied.ans[n].tensor), NUMPY)
            return {names[argnum]: gradient for argnum, gradient in applied.gradients(argnums, given).items()}

        return self._observed(applied.ans), pullback

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        applied = self._apply(arguments)
        names = [parameter.name for parameter in self.parameters]
        tangent = applied.tangent({n: tangents[name] for n, name in enumerate(names) if name in tangents})
        if phased := self._phased(applied.ans):
            tangent = tuple(
                _inner(applied.ans[n], part, 2) if n in phased else part for n, part in enumerate(tangent)
            )
        return self._observed(applied.ans), tangent

    def tangent_parameters(self) -> set[str]:
        ordered = enumerate(self.parameters[: self.positions])
        return {parameter.name for argnum, parameter in ordered if self.written.find("jvp", argnum)}

    def rule_span(self, mode: str, parameter: str | None, order: int) -> tree.Span:
        names = [known.name for known in self.parameters]
        rules = [rule for rule in self.written.table.values() if rule.mode == mode]
        argnum = names.index(parameter) if parameter in names else None
        rule = next((rule for rule in rules if rule.argnum == argnum), rules[0] if rules else None)
        if rule is None:
            return self.span
        function = unwrapped(rule.function)
        return function.node.span if function else rule.span


def _inner(a: Array, b: Any, scale: float = 1) -> Array:
    return Array(scale * ops.real(ops.conj(a.tensor) * tensor_of(b)), NUMPY)
