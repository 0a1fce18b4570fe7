"""`Operation` classes as operators."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from analyzers.dialects.classes import ClassOperator, Signature, as_gradient, method, required, send
from analyzers.dialects.mygrad.engine import RULES
from analyzers.dialects.mygrad.promises import promise_for, public_function
from analyzers.dialects.operator import Arguments, Pullback
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.values import Function, Instance
from analyzers.runtime.contract import Conventions
from analyzers.syntax import tree
from analyzers.vocabulary.mygrad import RECEIVED, Request, as_tensor, is_tensor
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.numpy.binding import as_array


def tensor_names(function: Function) -> set[str]:
    """The names that a forward stores in `self.variables`, reads `.data` of, or takes any number of."""
    names = {one.name for one in function.node.parameters if one.kind == "*"}
    for node in tree.walk(*function.node.body):
        if isinstance(node, tree.Attribute) and node.name == "data":
            names.add((tree.dotted(node.owner) or "").removeprefix("self."))
        elif isinstance(node, tree.Assign) and tree.dotted(node.targets[0]) == "self.variables":
            names |= {part.name for part in tree.walk(node.value) if isinstance(part, tree.Name)}
    return names


class MyGradOperator(ClassOperator):
    dialect = "mygrad"
    flavor = NUMPY
    conventions = Conventions(sums_broadcast=True)

    def prepare(self) -> None:
        forward = required(self.cls, "__call__")
        self.forwards = [forward]
        self.rules = [rule for name in RULES if (rule := method(self.cls, name))] or [
            required(self.cls, *RULES)
        ]
        self.higher_order = "none"
        self.public = self.package == "mygrad"
        # MyGrad's own operations are handed arguments that their public function has tidied.
        self.entry = public_function(self.project, self.cls) if self.public else None
        self.signature = Signature(self.entry) if self.entry else Signature(forward, skip=1)
        self.tensors = tensor_names(forward)
        # An in-place operation is given its first operand's memory as `out`.
        self.in_place = not self.entry and self.signature.drop_required("out")
        promise = promise_for(self.cls, self.entry) if self.public else None
        examples = self.signature.examples(promise.calls) if promise else []
        self.parameters = self.signature.parameters
        for parameter in self.parameters:
            parameter.differentiable = bool(self.entry) or parameter.name in self.tensors
        if promise and examples:
            self.promise(examples)
            self.broadcasts = promise.broadcasts

    def apply(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Instance, Arguments, Array]:
        """The operation after its forward, the arguments as it saw them, and its output."""
        given = dict(arguments)
        for name, value in arguments.items():
            if name in self.tensors and not self.entry:
                given[name] = as_tensor(value, constant=name not in needed)
            elif self.entry:
                given[name] = map_leaves(partial(as_tensor, constant=name not in needed), value)
        ordered, keywords = self.signature.split(given)
        if self.entry:
            request = invoke(self.entry, ordered, keywords)
            if not isinstance(request, Request) or request.operation is not self.cls:
                raise Raised("ValueError", f"these arguments do not lead to `{self.name}`", deliberate=True)
            ordered, keywords = request.arguments, request.keywords
        elif self.in_place:
            first = next(filter(is_tensor, given.values()))
            keywords["out"] = Array(first.tensor, NUMPY, first.dtype)
        operation = self.instantiate({})
        originals = [(array, array.tensor) for array in leaves(given)]
        output = as_array(NUMPY, send(operation, "__call__", *ordered, **keywords))
        # The engine puts back what an in-place forward overwrote before it calls the rule.
        for array, original in originals:
            if array.writes:
                output = output.like(output.tensor)
                array.write(original)
        return operation, given, output

    def forward(self, arguments: Arguments) -> Any:
        return self.apply(arguments, frozenset())[2]

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        operation, given, output = self.apply(arguments, needed)
        override = method(self.cls, "backward")
        # Some versions hand it the graph, as a set.
        options: Arguments = (
            {one.name: set() for one in override.node.parameters if one.kind == "keyword"} if override else {}
        )

        def received(tensor: Array) -> Array | None:
            return as_gradient((tensor.extra or {}).get(RECEIVED), NUMPY)

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            send(operation, "backward", cotangents[0], **options)
            return {name: map_leaves(received, value) for name, value in given.items() if leaves(value)}

        return output, pull
