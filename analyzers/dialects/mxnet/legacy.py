"""The two older ways to declare an operator: an `Operator` class, and a pair of plain functions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from analyzers.dialects.functors import functions_in
from analyzers.dialects.mxnet.framework import CONTEXT
from analyzers.dialects.mxnet.memory import HAND_WRITTEN, WRITE, blank, blob_of, contents
from analyzers.dialects.mxnet.operators import MXNetOperator, own_kernel
from analyzers.dialects.mxnet.registrations import Registration, setting_span
from analyzers.dialects.operator import Arguments, Pullback
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Namespace
from analyzers.syntax.cpp.headers import bare
from analyzers.syntax.cpp.tokens import spell, tokens_of
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.entities import Instance, Overloads, Struct
from analyzers.vocabulary.cpp.reach import without_cases
from analyzers.vocabulary.cpp.scopes import scope_of, value_in
from analyzers.vocabulary.cpp.sources import Definition
from autograd_core import ops


class Backward(NamedTuple):
    """What a backward reads, and the `gradients` that it writes."""

    upstream: Array
    inputs: list[Array]
    output: Array
    gradients: list[Array]


class BlobOperator(MXNetOperator):
    """Both directions write to blobs that they are handed."""

    def run_forward(self, inputs: list[Array], output: Array, settings: dict[str, Any]) -> None:
        raise NotImplementedError

    def run_backward(self, blobs: Backward, settings: dict[str, Any]) -> None:
        raise NotImplementedError

    def blobs(self, arrays: Sequence[Array]) -> list[Array]:
        """One sample whose elements are its channels, so that a per-channel input lines up with them."""
        shapes = [(-1,) if name == "gamma" else (1, -1) for name in self.inputs]
        return [
            blob_of(x.like(ops.reshape(x.tensor, shape))) for x, shape in zip(arrays, shapes, strict=False)
        ]

    def forward(self, arguments: Arguments) -> Any:
        arrays, settings = self.unpack(arguments)
        inputs = self.blobs(arrays)
        output = blank(inputs[0], inputs[0].shape)
        with own_kernel():
            self.run_forward(inputs, output, settings)
        return contents(output).reshaped(arrays[0].shape)

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        arrays, settings = self.unpack(arguments)
        output = self.forward(arguments)

        def pull(upstream: Sequence[Any]) -> Arguments:
            inputs = self.blobs(arrays)
            gradients = [blank(each, each.shape) for each in inputs]
            with own_kernel():
                self.run_backward(
                    Backward(self.blobs(upstream)[0], inputs, self.blobs([output])[0], gradients), settings
                )
            shaped = (contents(each).reshaped(x.shape) for each, x in zip(gradients, arrays, strict=True))
            return dict(zip(self.inputs, shaped, strict=True))

        return output, pull


def parameter_type(registration: Registration) -> str:
    """The type of the `param_` of an operator's property class."""
    properties = registration.file.find(spell(registration.arguments[-1]), registration.namespace)
    members = [
        member for each in properties if each.kind == "struct" for member in each.members.get("param_", ())
    ]
    return spell(members[0].tokens[:-2]) if members else ""


class ClassOperator(BlobOperator):
    """`MXNET_REGISTER_OP_PROPERTY`, with a `CreateOp` that makes the object with `Forward` and `Backward`."""

    def find_definitions(self) -> list[Definition]:
        return self.registration.reached(tokens_of("CreateOp", self.span), self.other_cases)

    def prepare(self) -> None:
        own = self.registration
        with own_kernel():
            properties = value_in(own.file, own.namespace, own.arguments[-1])
            if not isinstance(properties, Struct):
                raise Unsupported(HAND_WRITTEN, self.span)
            instance = Instance(properties)
            instance.fields["param_"] = Namespace(self.fixed_settings)
            listers = [instance.attribute(name) for name in ("ListArguments", "ListOutputs")]
            names, outputs = (["data"] if lister is MISSING else call(lister) for lister in listers)
        if names not in (["data"], ["data", "gamma"]) or not isinstance(outputs, list) or outputs[1:]:
            raise Unsupported(HAND_WRITTEN, self.span)
        self.declare(names, takes_scalar=False)
        classes = [each for each in self.definitions if each.kind == "struct" and "Backward" in each.members]
        self.forwards = functions_in(classes, "Forward")
        self.rules = [
            *functions_in(classes, "Backward"),
            *functions_in(self.backward_functors(classes), "Map"),
        ]
        self._backwards = [member for each in classes for member in each.members["Backward"]]

    def backward_functors(self, classes: list[Definition]) -> list[Definition]:
        tokens = [token for each in classes for member in each.members["Backward"] for token in member.tokens]
        return [each for each in self.registration.reached(tokens, self.other_cases) if each.kind == "struct"]

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        """The case's own part of `Backward`, which starts where the first of the others' is left out."""
        for backward in self._backwards[:1]:
            kept = list(without_cases(backward.tokens, self.other_cases))
            for before, token in pairwise(kept):
                if self.case and token.text == "{" and before.span.line < token.span.line - 1:
                    return token.span
            return backward.span
        return self.span

    def created(self, settings: dict[str, Any]) -> Any:
        create = scope_of(self.registration.file, self.registration.namespace).find("CreateOp")
        if not isinstance(create, Overloads):
            raise Unsupported(HAND_WRITTEN, self.span)
        # After the attributes come the dtype's flag and, at times, shapes that only other back ends read.
        rest = create.definitions[0].header.parameters[1:]
        return call(create, Namespace(settings), *(0 if spell(slot.type) == "int" else [] for slot in rest))

    def run_forward(self, inputs: list[Array], output: Array, settings: dict[str, Any]) -> None:
        call(get_attribute(self.created(settings), "Forward"), CONTEXT, inputs, [WRITE], [output], [])

    def run_backward(self, blobs: Backward, settings: dict[str, Any]) -> None:
        upstream, inputs, output, gradients = blobs
        backward = get_attribute(self.created(settings), "Backward")
        call(backward, CONTEXT, [upstream], inputs, [output], [WRITE] * len(inputs), gradients, [])


class SimpleOperator(BlobOperator):
    """`MXNET_REGISTER_SIMPLE_OP`. The types of a function's parameters say what it is given."""

    def used_by(self, key: str) -> list[Definition]:
        return self.registration.reached(self.registration.tokens(key))

    def find_definitions(self) -> list[Definition]:
        return [*self.used_by("set_function"), *self.used_by("set_gradient")]

    def parameter_types(self, key: str) -> list[str]:
        function = self.registration.value(key)
        if not isinstance(function, Overloads):
            raise Unsupported(HAND_WRITTEN, setting_span(self.registration, key))
        slots = function.definitions[0].header.parameters
        return [re.sub(r".*::", "", spell(bare(slot.type))) + "*" * slot.is_output for slot in slots]

    def prepare(self) -> None:
        settings = self.registration.settings
        if "set_shape_function" in settings or "set_enable_kwargs" in settings:
            raise Unsupported(HAND_WRITTEN, self.span)
        with own_kernel():
            count = self.parameter_types("set_function").count("TBlob")
        if count not in (1, 2):
            raise Unsupported(HAND_WRITTEN, self.span)
        self.declare(["data"] if count == 1 else ["lhs", "rhs"], "set_enable_scalar" in settings)
        self.forwards = functions_in(self.used_by("set_function"), "Map")
        self.rules = functions_in(self.used_by("set_gradient"), "Map")

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        return setting_span(self.registration, "set_gradient")

    def run(self, key: str, offered: dict[str, list[Any]], settings: dict[str, Any]) -> None:
        offered |= {"EnvArguments": [Namespace(settings)], "OpReqType": [WRITE] * 2, "RunContext": [CONTEXT]}
        call(
            self.registration.value(key),
            *(offered[kind].pop(0) for kind in self.parameter_types(key) if offered.get(kind)),
        )

    def run_forward(self, inputs: list[Array], output: Array, settings: dict[str, Any]) -> None:
        self.run("set_function", {"TBlob": list(inputs), "TBlob*": [output]}, settings)

    def run_backward(self, blobs: Backward, settings: dict[str, Any]) -> None:
        upstream, inputs, output, gradients = blobs
        saved = {"OutputGrad": upstream, "OutputValue": output, "Input0": inputs[0], "Input1": inputs[-1]}
        offered: dict[str, list[Any]] = {kind: [Namespace({"data": blob})] for kind, blob in saved.items()}
        self.run("set_gradient", {**offered, "TBlob*": list(gradients)}, settings)
