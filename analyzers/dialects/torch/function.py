"""`torch.autograd.Function` classes as operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from analyzers.dialects.operator import (
    VARIADIC,
    Arguments,
    Operator,
    Parameter,
    Pullback,
    parameters_of,
    positional,
)
from analyzers.dialects.torch.audit import audit_rules, gradient_places, never_gives_gradient
from analyzers.dialects.torch.calling import CONVENTIONS, Invocation, Rules, is_tensor, zeros_like
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.attributes import class_member, find_attribute, get_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.classes import build_class
from analyzers.interpreter.evaluation import evaluate_or_opaque
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.scopes import BlockScope, LazyScope
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Class, Function, Instance, Opaque, Partial
from analyzers.runtime.contract import Breach
from analyzers.syntax import tree
from analyzers.vocabulary.torch import TORCH
from analyzers.vocabulary.torch.objects import COO, CSR
from analyzers.vocabulary.torch.sparse import make_sparse
from analyzers.vocabulary.wrappers import unwrapped
from autograd_core import ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

FUNCTION = "torch.autograd.Function"
#: Set in a function's attributes by `once_differentiable`.
ONCE = "<once_differentiable>"


def rules_of(cls: Class) -> Rules:
    def member(name: str) -> Any:
        found = find_attribute(cls, name)
        return None if found is MISSING else found

    return Rules(
        member("forward"), member("setup_context"), member("backward") or member("vjp"), member("jvp")
    )


def source_of(rule: Any, what: str) -> tuple[Function, int]:
    """The function behind a rule, and how many of its parameters are already bound."""
    function = unwrapped(rule)
    if function is None:
        raise Unsupported(rule.why if isinstance(rule, Opaque) else f"the {what} is not a Python function")
    return function, len(rule.arguments) if isinstance(rule, Partial) else 0


def forward_parameters(rules: Rules) -> list[Parameter]:
    function, bound = source_of(rules.forward, "forward")
    skip = bound + (rules.setup is None and not rules.registered)
    keyword_only = {one.name for one in function.node.parameters if one.kind == "keyword"}
    return [one for one in parameters_of(function, skip) if one.name not in keyword_only]


def with_defaults(rules: Rules, inputs: list[Any]) -> list[Any]:
    """With `setup_context`, the engine fills in the defaults before it counts the inputs."""
    if rules.setup is None and not rules.registered:
        return inputs
    defaults = [one.default for one in forward_parameters(rules)[len(inputs) :]]
    return [*inputs, *(default for default in defaults if default is not MISSING)]


class TorchOperator(Operator):
    dialect = "torch"
    flavor = TORCH
    conventions = CONVENTIONS
    written: Rules
    #: The class that contexts are instances of.
    cls: Class

    def __init__(self, project: Project, name: str, span: tree.Span, scope: LazyScope) -> None:
        super().__init__(project, name, span)
        self.scope = scope
        #: The parameters that are inputs, those of an old-style `__init__`, and those of the enclosing
        #: function that the rules read.
        self.inputs: list[Parameter] = []
        self.options: list[Parameter] = []
        self.enclosing: list[Parameter] = []
        self.rest: str | None = None

    def prepare(self) -> None:
        written = self.written
        self.forwards = [source_of(rule, "forward")[0] for rule in (written.forward, written.setup) if rule]
        self.rules = [source_of(rule, "backward")[0] for rule in (written.backward, written.jvp) if rule]
        self.modes = tuple(mode for mode, rule in (("vjp", written.backward), ("jvp", written.jvp)) if rule)  # type: ignore[misc]
        self.inputs = forward_parameters(written)
        for place, has_gradient in gradient_places(written.backward).items():
            if place < len(self.inputs):
                self.inputs[place].has_gradient = has_gradient
        self.parameters = [*self.inputs]
        for parameter in self.forwards[0].node.parameters:
            if parameter.kind == "*":
                self.rest = parameter.name
                self.parameters.append(Parameter(parameter.name, annotation=VARIADIC))
        self.find_options()
        if ONCE in self.rules[0].attributes:
            self.higher_order = "none"
        elif any(
            isinstance(node, tree.Attribute) and node.name == "apply"
            for node in tree.walk(self.rules[0].node)
        ):
            self.higher_order = "written"  # Its backward is a custom operator with a backward of its own.
        self.prose += "\n".join(
            tree.docstring(function.node.body) for function in [*self.forwards, *self.rules]
        )

    def find_options(self) -> None:
        initialiser = class_member(self.cls, "__init__")
        if isinstance(initialiser, Function) and self.forwards[0].binds == "instance":
            self.options = parameters_of(initialiser, 1)
            self.forwards.append(initialiser)
        taken = {parameter.name for parameter in [*self.parameters, *self.options]}
        if isinstance(self.scope, BlockScope) and isinstance(self.scope.owner, tree.Lambda):
            read = {node.name for node in tree.walk(self.scope.owner) if isinstance(node, tree.Name)}
            for name, value in self.scope.given.items():
                if name in read - taken - {"self", "cls"}:
                    self.enclosing.append(Parameter(name, MISSING if isinstance(value, Opaque) else value))
        for parameter in [*self.options, *self.enclosing]:
            parameter.differentiable = parameter.has_gradient = False
        self.parameters += [*self.options, *self.enclosing]

    def invocation(self, arguments: Arguments, needed: frozenset[str]) -> Invocation:
        context = Instance(self.cls)
        if isinstance(self.scope, BlockScope) and self.enclosing:
            self.scope.supply({one.name: arguments.get(one.name, one.default) for one in self.enclosing})
        if class_member(self.cls, "__init__") in self.forwards:
            invoke(get_attribute(context, "__init__"), positional(self.options, arguments), {})
        rest = arguments.get(self.rest or "", ())
        inputs = positional(self.inputs, arguments)
        if rest:
            inputs = [*(arguments.get(one.name, one.default) for one in self.inputs), *rest]
        names = [one.name for one in self.inputs] + [self.rest] * len(rest)
        for name, value in zip(names, inputs, strict=False):
            if is_tensor(value):
                value.extra = {
                    **(value.extra or {}),
                    "requires_grad": name in needed and value.dtype.kind in "fc",
                }
        return Invocation(self.written, context, with_defaults(self.written, inputs), {})

    def forward(self, arguments: Arguments) -> Any:
        call = self.invocation(arguments, frozenset())
        call.outputs = call.forward()
        return call.differentiable()

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        call = self.invocation(arguments, needed)
        call.apply()
        if run.lenient:
            self.stand_in(call)
        outputs = call.differentiable()

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            gradients = call.backward(dict(zip(map(id, outputs), cotangents, strict=True)))
            named = {one.name: gradient for one, gradient in zip(self.inputs, gradients, strict=False)}
            return {**named, self.rest: tuple(gradients[len(self.inputs) :])} if self.rest else named

        return outputs, pull

    def stand_in(self, call: Invocation) -> None:
        """Replaces the results of a forward that cannot be read by arrays shaped like the first input."""
        model = next(filter(is_tensor, call.inputs), None)
        # The results of an operator that never gives a gradient may be indices, which have none.
        if model is None or never_gives_gradient(self.written.backward):
            return
        _, bound = source_of(self.written.backward, "backward")
        count = len(parameters_of(self.rules[0], bound + 1))
        results = [call.outputs] * count if isinstance(call.outputs, Opaque) else call.results()
        call.outputs = tuple(zeros_like(model) if isinstance(out, Opaque) else out for out in results)

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        call = self.invocation(arguments, frozenset())
        call.apply()
        given = [*(tangents.get(one.name) for one in self.inputs), *tangents.get(self.rest or "", ())]
        given += [None] * (len(call.inputs) - len(given))
        return call.differentiable(), call.jvp(given[: len(call.inputs)])

    def rule_span(self, mode: str, parameter: str | None, order: int) -> tree.Span:
        return self.rules[-1 if mode == "jvp" else 0].node.span

    def audit(self) -> list[Breach]:
        return audit_rules(self.written, self.inputs, variadic=self.rest is not None)

    def sparse(self, dense: Array, pattern: Any, layout: str) -> Array:
        return make_sparse(
            dense.like(ops.where(pattern, dense.tensor, 0.0)), pattern, CSR if layout == "csr" else COO
        )


def function_operator(project: Project, statement: tree.Define, scope: LazyScope) -> Operator | None:
    node = statement.value
    assert isinstance(node, tree.ClassBody)
    bases = [evaluate_or_opaque(base, scope) for base in node.bases]
    if not any(
        base.inherits(FUNCTION)
        if isinstance(base, Class)
        else isinstance(base, Builtin) and base.name == FUNCTION
        for base in bases
    ):
        return None
    cls = scope.bound_by(statement).get(node.name)
    if not isinstance(cls, Class):
        cls = build_class(node, scope)  # Its decorator is not understood.
    written = rules_of(cls)
    if written.forward is None or not (written.backward or written.jvp):
        return None
    operator = TorchOperator(project, node.name, node.span, scope)
    operator.written, operator.cls = written, cls
    operator.called_as = [f"{node.name}.apply"]
    operator.prose = (
        "\n".join(tree.docstring(one.node.body) for one in cls.lineage if isinstance(one, Class)) + "\n"
    )
    return operator
