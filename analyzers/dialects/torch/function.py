"""`torch.autograd.Function` classes as operators."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from analyzers.dialects.enclosing import enclosing_parameters, supply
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
from analyzers.dialects.torch.context import Context
from analyzers.dialects.torch.modes import grad_mode, same_mode
from analyzers.dialects.torch.registered import RegisteredInvocation
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.attributes import class_member, find_attribute, get_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.classes import build_class
from analyzers.interpreter.evaluation import evaluate_or_opaque
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.scopes import BlockScope, LazyScope
from analyzers.interpreter.state import run
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Function,
    Instance,
    Namespace,
    Opaque,
    Partial,
)
from analyzers.runtime.contract import Breach, Offence
from analyzers.runtime.engine import is_inexact, without_unused
from analyzers.syntax import tree
from analyzers.vocabulary.torch import TORCH
from analyzers.vocabulary.torch.objects import COO, CSR
from analyzers.vocabulary.torch.sparse import make_sparse
from analyzers.vocabulary.wrappers import unwrapped
from autograd_core import Tensor, ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

FUNCTION = "torch.autograd.Function"
#: Set in a function's attributes by `once_differentiable`.
ONCE = "<once_differentiable>"
TENSOR_LIST = re.compile(r"(typing\.)?([Ll]ist|Sequence)\[(torch\.)?Tensor\]")


def rules_of(cls: Class) -> Rules:
    def member(name: str) -> Any:
        found = find_attribute(cls, name)
        return None if found is MISSING else found

    backward, vjp, jvp = member("backward"), member("vjp"), member("jvp")
    source = unwrapped(jvp)
    is_stub = source is not None and all(map(tree.is_prose, source.node.body))
    return Rules(
        member("forward"),
        member("setup_context"),
        backward or vjp,
        None if is_stub else jvp,
        is_ambiguous=bool(backward and vjp),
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


def keyword_parameters(rules: Rules) -> list[Parameter]:
    function, _ = source_of(rules.forward, "forward")
    keyword_only = {one.name for one in function.node.parameters if one.kind == "keyword"}
    return [one for one in parameters_of(function) if one.name in keyword_only]


def invocation_of(
    rules: Rules, context: Context, arguments: Sequence[Any], keywords: dict[str, Any]
) -> Invocation:
    """Unless the forward takes the context, keywords and defaults count as inputs too."""
    inputs, keywords = list(arguments), dict(keywords)
    if rules.setup is None and not rules.registered:
        return Invocation(rules, context, inputs, keywords)
    parameters = forward_parameters(rules)
    rest = (keywords.pop(one.name, one.default) for one in parameters[len(inputs) :])
    inputs += takewhile(lambda value: value is not MISSING, rest)
    if not rules.registered:
        return Invocation(rules, context, inputs, keywords)
    defaults = {one.name: one.default for one in keyword_parameters(rules) if one.default is not MISSING}
    return RegisteredInvocation(rules, context, parameters, inputs, defaults | keywords)


def track(array: Array, is_needed: bool) -> None:
    """Makes an operator's input require a gradient, or not. It need not be a leaf, so it may be written."""
    is_needed = is_needed and is_inexact(array)
    if is_needed and not array.tensor.requires_grad:
        array.rebind(Tensor(array.data, requires_grad=True))
    if run.transparent or is_needed != array.tensor.requires_grad:
        array.requires_grad = is_needed


class TorchOperator(Operator):
    dialect = "torch"
    flavor = TORCH
    conventions = CONVENTIONS
    written: Rules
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
        #: The keyword-only parameters of a registered operator.
        self.keywords: list[Parameter] = []

    def prepare(self) -> None:
        written = self.written
        self.forwards = [source_of(rule, "forward")[0] for rule in (written.forward, written.setup) if rule]
        self.rules = [source_of(rule, "backward")[0] for rule in (written.backward, written.jvp) if rule]
        self.modes = tuple(mode for mode, rule in (("vjp", written.backward), ("jvp", written.jvp)) if rule)  # type: ignore[misc]
        self.inputs = forward_parameters(written)
        if written.refusal:
            raise Breach(written.refusal, self.related[0], kind=Offence.DECLARATION)
        for place, has_gradient in gradient_places(written.backward).items():
            if place < len(self.inputs):
                self.inputs[place].has_gradient = has_gradient
        self.parameters = [*self.inputs]
        for parameter in self.forwards[0].node.parameters:
            if parameter.kind == "*":
                self.rest = parameter.name
                self.parameters.append(Parameter(parameter.name, annotation=VARIADIC))
        if written.registered:
            self.read_schema()
        self.find_options()
        later = {one.name for one in self.rules[0].node.parameters[2:]}
        deletions = [one.target for one in tree.walk(self.rules[0].node) if isinstance(one, tree.Delete)]
        read = [
            one.name
            for one in tree.walk(self.rules[0].node)
            if isinstance(one, tree.Name) and one.name in later
        ]
        deleted = [name for target in deletions for name in tree.target_names(target) if name in later]
        self.logs_later_outputs = bool(later) and sorted(read) == sorted(deleted) == sorted(later)
        if not written.registered and not self.options and not self.enclosing and self.rest is None:
            self.batching_rule = unwrapped(class_member(self.cls, "vmap"))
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

    def batched(self, arguments: Arguments, axes: dict[str, int], size: int) -> tuple[Any, Any]:
        info = Namespace({"batch_size": size, "randomness": "error"})
        values = [arguments.get(one.name, one.default) for one in self.inputs]
        in_dims = tuple(axes.get(one.name) for one in self.inputs)
        result = invoke(get_attribute(self.cls, "vmap"), [info, in_dims, *values], {})
        if not isinstance(result, tuple) or len(result) != 2:
            raise Unsupported("its `vmap` does not return a pair")
        return result[0], result[1]

    def read_schema(self) -> None:
        self.keywords = keyword_parameters(self.written)
        for parameter in self.keywords:
            parameter.differentiable = parameter.has_gradient = False
        self.parameters += self.keywords
        for parameter in self.inputs:
            if TENSOR_LIST.fullmatch(parameter.annotation):
                parameter.annotation = VARIADIC

    def find_options(self) -> None:
        initialiser = class_member(self.cls, "__init__")
        if isinstance(initialiser, Function) and self.is_old_style:
            self.options = parameters_of(initialiser, 1)
            self.forwards.append(initialiser)
        taken = {parameter.name for parameter in [*self.parameters, *self.options]}
        if isinstance(self.scope, BlockScope):
            self.enclosing = enclosing_parameters(self.scope, [*self.forwards, *self.rules], taken)
        for parameter in [*self.options, *self.enclosing]:
            parameter.differentiable = parameter.has_gradient = False
        self.parameters += [*self.options, *self.enclosing]

    def invocation(self, arguments: Arguments, needed: frozenset[str]) -> Invocation:
        instance = Instance(self.cls) if self.is_old_style else None
        supply(self.scope, self.enclosing, arguments)
        if class_member(self.cls, "__init__") in self.forwards:
            invoke(get_attribute(instance, "__init__"), positional(self.options, arguments), {})
        rest = arguments.get(self.rest or "", ())
        inputs = positional(self.inputs, arguments)
        if rest:
            inputs = [*(arguments.get(one.name, one.default) for one in self.inputs), *rest]
        names = [one.name for one in self.inputs] + [self.rest] * len(rest)
        for name, value in zip(names, inputs, strict=False):
            for array in filter(is_tensor, leaves(value) if self.written.registered else [value]):
                track(array, name in needed)
        keywords = {one.name: arguments[one.name] for one in self.keywords if one.name in arguments}
        return invocation_of(self.written, Context(self.cls, instance), inputs, keywords)

    @property
    def is_old_style(self) -> bool:
        """Whether its rules are plain methods, so that the context may be an instance of the class."""
        forward = class_member(self.cls, "forward")
        return isinstance(forward, Function) and forward.binds == "instance"

    def forward(self, arguments: Arguments) -> Any:
        call = self.invocation(arguments, frozenset())
        call.evaluate()
        return [call.results[place] for place in call.differentiable()]

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        call = self.invocation(arguments, needed)
        with same_mode() if run.transparent else grad_mode(True):
            call.apply(is_tracked=True)
        if run.lenient:
            self.stand_in(call)
        places = call.differentiable()
        outputs = [call.results[place] for place in places]

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            if len(call.results) > 1 and not call.context.attributes["materialize_grads"]:
                cotangents = without_unused(cotangents)
            upstream: dict[int, Array] = {}
            for out, g in zip(outputs, cotangents, strict=True):
                if g is not None:
                    # An object that is returned twice has one gradient, which arrives in the last place.
                    place = max(at for at in places if call.results[at] is out)
                    upstream[place] = g.like(upstream[place].tensor + g.tensor) if place in upstream else g
            gradients = call.by_argument(call.backward(upstream))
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
        outputs = call.outputs()
        if isinstance(outputs, Opaque):
            call.results = call.flattened((outputs,) * count)
        call.results = [zeros_like(model) if isinstance(out, Opaque) else out for out in call.results]

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        tracked = (
            name for name in tangents if any(one.tensor.requires_grad for one in leaves(arguments[name]))
        )
        call = self.invocation(arguments, frozenset(tracked))
        call.apply()
        given = [*(tangents.get(one.name) for one in self.inputs), *tangents.get(self.rest or "", ())]
        given += [None] * (len(call.inputs) - len(given))
        return [call.results[place] for place in call.differentiable()], call.jvp(given[: len(call.inputs)])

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
