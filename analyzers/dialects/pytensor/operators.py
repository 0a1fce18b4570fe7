"""`Op` classes as operators."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from analyzers.dialects import signatures
from analyzers.dialects.classes import (
    ClassOperator,
    Signature,
    as_gradient,
    item_names,
    method,
    one_for_each,
    required,
    stand_in,
)
from analyzers.dialects.hints import declared_forward
from analyzers.dialects.inputs import Fixed, Floats, Input, Integers
from analyzers.dialects.operator import Arguments, Parameter, Pullback
from analyzers.dialects.pytensor import nodes
from analyzers.dialects.pytensor.nodes import FORWARD_MODE, REVERSE, nearest
from analyzers.dialects.pytensor.promises import PROMISES, REDUCTIONS
from analyzers.dialects.signatures.calls import Call
from analyzers.interpreter.arrays import DTYPES, Array, leaves, map_leaves
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Function, Instance, Namespace
from analyzers.runtime.contract import FORWARD_HINT, Breach
from analyzers.runtime.engine import is_inexact
from analyzers.syntax import tree
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.pytensor.variables import (
    DENSE,
    DISCONNECTED,
    SPARSE,
    UNDEFINED,
    as_variable,
    value_of,
)

#: The option that names which inputs of a sparse op are sparse.
WHICH_SPARSE = "sparse"


def is_pointwise(call: Call) -> bool:
    return all(
        (isinstance(one, Floats) and one.shape == "same" and not one.complex)
        or (isinstance(one, Fixed) and isinstance(one.value, int | float))
        for one in call.arguments
    )


class OpOperator(ClassOperator):
    dialect = "pytensor"
    flavor = NUMPY

    def prepare(self) -> None:
        self.reverse, self.forward_mode = nearest(self.cls, REVERSE), nearest(self.cls, FORWARD_MODE)
        self.rules = [rule for rule in (self.reverse, self.forward_mode) if rule] or [
            required(self.cls, *REVERSE)
        ]
        if self.forward_mode:
            self.modes = ("vjp", "jvp") if self.reverse else ("jvp",)
        self.declared = declared_forward(self.project, [self.span])
        forward = method(self.cls, *nodes.FORWARDS)
        reduces = self.cls.inherits(nodes.REDUCTION)
        if forward is None and self.declared is None and not reduces:
            raise Unsupported(f"its forward is not written in Python; {FORWARD_HINT}", self.span)
        self.scalar = self.cls.inherits(nodes.SCALAR_OP)
        self.conventions = nodes.conventions(self.cls)
        self.public = self.package in ("pytensor", "aesara", "theano")
        self.higher_order = "composed"
        maker = None if self.scalar else method(self.cls, "make_node")
        self.forwards = [function for function in (forward, maker) if function]
        self.find_inputs(maker or forward)
        self.parameters = [*self.inputs]
        if self.scalar:
            self.elementwise, self.shapes = True, [(6,)]
        else:
            self.take_options()
        self.offer(REDUCTIONS if reduces else self.documented_calls())
        # An op's own signature promises little: the function that wraps it tidies its inputs.
        self.public &= self.scalar or bool(self.examples) or len(self.parameters) == 1

    def find_inputs(self, function: Function | None) -> None:
        """From the signature of `make_node` or `impl`, else from how `perform` or the rule unpacks them."""
        self.rest = None
        unpacked = item_names(self.rules[0], 1)
        if function is None or function.node.name == "perform":
            self.inputs = [
                Parameter(name) for name in (function and item_names(function, 2)) or unpacked or ["x"]
            ]
        elif (signature := Signature(function, 1)).rest and not signature.ordered and len(unpacked) > 1:
            self.inputs = [Parameter(name) for name in unpacked]
        else:
            self.inputs, self.rest = signature.parameters, signature.rest
        types = nodes.declared_types(self.cls, "itypes")
        self.inputs += [Parameter(f"x{place}") for place in range(len(self.inputs), len(types))]
        for parameter, declared in zip(self.inputs, types, strict=False):
            ranks = [(3,) * len(declared.shape or ()), (2, 3, 4, 2)[: len(declared.shape or ())]]
            kind = Floats if DTYPES[declared.dtype].kind == "f" else Integers
            parameter.choices = [kind(shape) for shape in dict.fromkeys(ranks)]

    def documented_calls(self) -> list[Call]:
        if self.public and self.name in PROMISES:
            return PROMISES[self.name]
        spec = find_attribute(self.cls, "nfunc_spec")
        name = spec[0] if self.scalar and isinstance(spec, tuple) and isinstance(spec[0], str) else ""
        promise = signatures.PROMISES.get(name) or signatures.PROMISES.get(f"numpy.{name}")
        return list(filter(is_pointwise, promise.calls)) if promise and not self.rest else []

    def offer(self, calls: list[Call]) -> None:
        names = [one.name for one in self.inputs]
        examples: list[dict[str, Input]] = []
        for call in calls:
            built = self.options.examples([Call((), call.options)]) if self.options else [{}]
            if len(call.arguments) == len(names) and (self.options or not call.options):
                examples += [dict(zip(names, call.arguments, strict=True)) | options for options in built]
        self.parameters = [*self.inputs, *(self.options.parameters if self.options else [])]
        if re.search(r"\bsparse\b", self.project.module(self.span.path).name):
            subsets = [subset for count in (1, 2) for subset in combinations(names, count)] + [()]
            self.parameters.append(
                Parameter(WHICH_SPARSE, choices=[*map(Fixed, subsets)], differentiable=False)
            )
            examples = [example | {WHICH_SPARSE: Fixed(subset)} for example in examples for subset in subsets]
        if examples:
            # The table spans many versions, and the search starts from the first.
            self.promise(examples if self.scalar else sorted(examples, key=self.is_refused))

    def is_refused(self, example: dict[str, Input]) -> bool:
        arguments = {name: stand_in(value) for name, value in example.items()}
        try:
            op, _, inputs, outputs = self.apply(arguments)
            if self.reverse:
                nodes.gradients(op, inputs, outputs, outputs)
        except (Raised, Unsupported, Breach) as stop:
            return isinstance(stop, Unsupported) or (isinstance(stop, Raised) and stop.deliberate)
        return False

    def build(self, arguments: Arguments) -> Any:
        """A scalar op is configured where its file makes an instance of it."""
        if self.scalar and method(self.cls, "__init__"):
            module = self.project.module(self.span.path)
            for unit in module.units:
                if re.match(rf"\w+(: \w+)? = {self.name}\(", unit.code):
                    made = module.lower(unit)[0]
                    if isinstance(made, tree.Assign | tree.Declare) and made.value:
                        return evaluate(made.value, module)
        return self.instantiate(arguments)

    def variable(self, name: str, value: Any, arguments: Arguments) -> Any:
        if name not in arguments.get(WHICH_SPARSE, ()):
            return as_variable(value) if self.scalar else map_leaves(as_variable, value)
        if not isinstance(value, Array) or value.ndim != 2:
            raise Raised("TypeError", "a sparse variable is a matrix", deliberate=True)
        return Array(value.tensor, SPARSE, value.dtype)

    def apply(self, arguments: Arguments) -> tuple[Instance, Arguments, list[Any], list[Array]]:
        """The op, each parameter's variables, and the inputs and outputs of its node."""
        op = self.build(arguments)
        variables: Arguments = {}
        given: list[Any] = []
        for name in (one.name for one in self.inputs if one.name in arguments):
            if name == self.rest:
                variables[name] = tuple(self.variable(name, x, arguments) for x in arguments[name])
                given += variables[name]
            else:
                variables[name] = self.variable(name, arguments[name], arguments)
                given.append(variables[name])
        if self.scalar and len({x.shape for x in given if is_inexact(x)} - {()}) > 1:
            raise Raised("TypeError", "broadcasting is not a scalar op's work", deliberate=True)
        node = nodes.make_node(op, given)
        inputs = node.values["inputs"]
        return op, variables, inputs, nodes.differentiable(op, inputs, lambda: self.compute(op, node))

    def compute(self, op: Instance, node: Namespace) -> list[Array]:
        if self.declared is None:
            return nodes.perform(op, node)
        results = invoke(self.declared, list(map(value_of, node.values["inputs"])), {})
        return [as_variable(x) for x in (results if isinstance(results, tuple) else [results])]

    def forward(self, arguments: Arguments) -> Any:
        return plain(self.apply(arguments)[3])

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        op, variables, inputs, outputs = self.apply(arguments)

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            pairs = zip(inputs, nodes.gradients(op, inputs, outputs, cotangents), strict=True)
            found = {x: result for x, result in pairs if isinstance(x, Array) and result is not UNDEFINED}
            return {
                name: map_leaves(found.get, value)
                for name, value in variables.items()
                if all(isinstance(x, Array) and x in found for x in (value if name == self.rest else [value]))
            }

        return plain(outputs), pull

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        op, variables, inputs, outputs = self.apply(arguments)
        moving: dict[Array, Array] = {}
        for name, tangent in tangents.items():
            pairs = (
                zip(variables[name], tangent, strict=True)
                if name == self.rest
                else [(variables[name], tangent)]
            )
            moving |= {x: x.like(t.tensor) for x, t in pairs if isinstance(t, Array)}
        if len(moving) < len(leaves(tangents)) or not all(any(x is y for y in inputs) for x in moving):
            raise Unsupported("`make_node` replaces an input", self.span)
        points = [moving.get(x) or DENSE["zeros_like"](x) for x in inputs]
        results = one_for_each(nodes.run_rule(op, FORWARD_MODE, inputs, outputs, points), len(outputs))
        if any(result is None or result is UNDEFINED for result in results):
            raise Unsupported("forward mode is not offered for these inputs", self.rules[-1].node.span)
        return plain(outputs), [None if one is DISCONNECTED else as_gradient(one, NUMPY) for one in results]

    def rule_span(self, mode: str, parameter: str | None, order: int) -> tree.Span:
        return self.rules[-1 if mode == "jvp" else 0].node.span


def plain(outputs: list[Array]) -> list[Array]:
    return [Array(output.tensor, NUMPY, output.dtype) for output in outputs]
