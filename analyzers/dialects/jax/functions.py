"""A function with a custom rule, as an operator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from analyzers.dialects import signatures
from analyzers.dialects.enclosing import enclosing_parameters, supply
from analyzers.dialects.inputs import Floats, Several
from analyzers.dialects.jax.custom import CustomFunction, WithGradient, named_parameters
from analyzers.dialects.jax.promises import promise_for_function
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback
from analyzers.dialects.torch.audit import gradient_places
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.execution import execute
from analyzers.interpreter.outcomes import OutOfReach, Unsupported
from analyzers.interpreter.scopes import BlockScope, LazyScope, StatementScope
from analyzers.interpreter.values import MISSING, Function, Module, Partial, Scope
from analyzers.runtime.contract import Breach, Offence
from analyzers.runtime.engine import is_inexact
from analyzers.syntax import tree
from analyzers.vocabulary.jax import JAX
from analyzers.vocabulary.jax.transforms import Transformed
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.wrappers import Wrapped

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project


def source_behind(value: Any) -> Function | None:
    while isinstance(value, Partial | Wrapped | CustomFunction):
        value = value.function if isinstance(value, Partial) else value.inner
    if isinstance(value, Module):
        raise OutOfReach(value.name)
    return value if isinstance(known(value), Function) else None


def tangents_read(rule: Function | None) -> set[int]:
    """The tangents that a forward-mode rule indexes, or unpacks to a name that it uses, by place."""
    if rule is None or not rule.node.parameters:
        return set()
    tangents, nodes, places = rule.node.parameters[-1].name, list(tree.walk(*rule.node.body)), set()
    uses = Counter(node.name for node in nodes if isinstance(node, tree.Name))
    for node in nodes:
        if isinstance(node, tree.Subscript) and tree.dotted(node.owner) == tangents:
            places |= {node.key.value} if isinstance(node.key, tree.Constant) else set()
        elif isinstance(node, tree.Assign):
            pairs = [(node.targets[0], node.value)]
            if isinstance(node.targets[0], tree.Collection) and isinstance(node.value, tree.Collection):
                pairs = list(zip(node.targets[0].items, node.value.items, strict=False))
            for target, value in pairs:
                if tree.dotted(value) == tangents and isinstance(target, tree.Collection):
                    names = [tree.dotted(item) or "_" for item in target.items]
                    places |= {place for place, name in enumerate(names) if name != "_" and uses[name] > 1}
    return places


class FunctionOperator(Operator):
    dialect = "jax"
    flavor = JAX
    function: CustomFunction

    def __init__(
        self,
        project: Project,
        name: str,
        statement: tree.Stmt,
        scope: LazyScope,
        target: tree.Expr | None = None,
    ) -> None:
        """`statement` gives the rules to `target`, or else is the decorated definition of `name`."""
        definitions = scope.binders(name) if isinstance(target, tree.Name) else []
        earlier = [one.statement.span for one in definitions if one.statement.span.line < statement.span.line]
        super().__init__(project, name, earlier[-1] if earlier else statement.span)
        self.related = [statement.span]
        self.statement, self.scope, self.target = statement, scope, target
        self.higher_order = "composed"
        self.called_as = [name]
        self.inputs: list[Parameter] = []
        #: The parameters of the function around it that it reads.
        self.enclosing: list[Parameter] = []
        self.rest: str | None = None

    def resolve(self) -> Any:
        if self.target is None:
            return self.scope.bound_by(self.statement).get(self.name)
        function = known(evaluate(self.target, StatementScope(self.scope, self.statement.span)))
        self.scope.bound_by(self.statement)
        if isinstance(function, Transformed):
            message = f"is declared on the result of `{function.name}`, which takes no rules"
            raise Breach(message, self.statement.span, kind=Offence.DECLARATION)
        if isinstance(function, CustomFunction) and isinstance(function.inner, CustomFunction):
            # The decorator below takes the kind of rule that this one does not.
            function = function if function.modes else function.inner
        if isinstance(function, CustomFunction) and not function.modes:
            # Running it again, and strictly, tells why it gave no rule.
            execute([self.statement], Scope(self.scope))
        return function

    def prepare(self) -> None:
        function = known(self.resolve())
        while isinstance(function, Wrapped):
            function = function.inner
        if not isinstance(function, CustomFunction) or not function.modes:
            raise Unsupported(f"how `{self.name}` gets its rule is not understood", self.statement.span)
        if function.refusal:
            raise function.refusal
        self.function, self.modes, self.conventions = function, function.modes, function.conventions
        self.forwards = [one for one in map(source_behind, (function.inner, function.fwd)) if one]
        self.rules = [
            one for one in map(source_behind, (function.bwd, function.jvp, *(function.jvps or ()))) if one
        ]
        if isinstance(function, WithGradient):
            self.rules = [*self.inner_functions(), *self.forwards]
        if not self.forwards:
            raise Unsupported("the parameters of its forward cannot be read", self.span)
        self.prose = "\n".join(tree.docstring(one.node.body) for one in [*self.forwards, *self.rules])
        self.find_parameters()

    def inner_functions(self) -> list[Function]:
        """The gradient function exists only during a call; this stands for its source."""
        return [
            Function(node, BlockScope(outer.scope, outer.node), {})
            for outer in self.forwards
            for node in tree.walk(*outer.node.body)
            if isinstance(node, tree.Lambda)
        ][-1:]

    def find_parameters(self) -> None:
        function = self.function
        self.inputs = function.parameters() or named_parameters(function.fwd)
        for place in function.static:
            if place < len(self.inputs):
                self.inputs[place].differentiable = self.inputs[place].has_gradient = False
        for parameter, rule in zip(function.dynamic(self.inputs), function.jvps or (), strict=False):
            parameter.differentiable = parameter.has_gradient = rule is not None
        places = (
            {place for place, is_given in gradient_places(self.rules[0]).items() if is_given}
            if "vjp" in self.modes and self.rules
            else set()
        )
        places |= tangents_read(source_behind(function.jvp))
        for place, parameter in enumerate(function.dynamic(self.inputs)):
            if place in places:
                parameter.has_gradient = True
        self.parameters, self.takes_trees = [*self.inputs], True
        promise = promise_for_function(self.project.module(self.span.path).name, self.name)
        required = sum(one.default is MISSING for one in self.inputs)
        if promise and required <= len(promise.calls[0].arguments):
            signatures.apply(self, promise, self.inputs)
        for variadic in (one.name for one in self.forwards[0].node.parameters if one.kind == "*"):
            self.rest = variadic
            self.parameters.append(Parameter(variadic, choices=[Several((Floats(),) * n) for n in (2, 1)]))
        if isinstance(self.scope, BlockScope):
            taken = {one.name for one in self.parameters}
            self.enclosing = enclosing_parameters(self.scope, [*self.forwards, *self.rules], taken)
            self.parameters += self.enclosing

    def given(self, arguments: Arguments) -> list[Any]:
        supply(self.scope, self.enclosing, arguments)
        named = {one.name: arguments[one.name] for one in self.inputs if one.name in arguments}
        return [*self.function.completed([], named), *arguments.get(self.rest or "", ())]

    def forward(self, arguments: Arguments) -> Any:
        return self.function.forward(self.given(arguments))

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        live = leaves([value for name, value in arguments.items() if name in needed])
        outputs, backward = self.function.pull_for(self.given(arguments), [*filter(is_inexact, live)])
        names = [one.name for one in self.function.dynamic(self.inputs)]

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            gradients = backward(self.function.cotangents(outputs, cotangents))
            named = dict(zip(names, gradients, strict=False))
            return {**named, self.rest: tuple(gradients[len(names) :])} if self.rest else named

        return outputs, pull

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        given = self.given(arguments)
        spread = [*(tangents.get(one.name) for one in self.inputs), *tangents.get(self.rest or "", ())]
        spread += [None] * (len(given) - len(spread))
        outputs, pushed, flaw = self.function.push(given, self.function.dynamic(spread))
        if flaw:
            self.function.check_transpose(flaw)
        return outputs, pushed

    def rule_span(self, mode: str, parameter: str | None, order: int) -> tree.Span:
        function = self.function
        names = [one.name for one in function.dynamic(self.inputs)]
        rule = function.bwd if mode == "vjp" else function.jvp
        source = source_behind(dict(zip(names, function.jvps or (), strict=False)).get(parameter, rule))
        return source.node.span if source else super().rule_span(mode, parameter, order)
