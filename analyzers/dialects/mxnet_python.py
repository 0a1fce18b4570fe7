"""MXNet's operators in Python: `autograd.Function`, and `CustomOp` with its `CustomOpProp`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from analyzers.dialects.classes import ClassOperator, has_rule, item_names, method, required, send, subclasses
from analyzers.dialects.contexts import ContextOperator, saving
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback, Wanted
from analyzers.interpreter.arrays import DTYPES, Array, tensor_of
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Class, Instance, Module
from analyzers.syntax import tree
from analyzers.vocabulary import mxnet_tests
from analyzers.vocabulary.lifting import to_ints, to_shape
from analyzers.vocabulary.mxnet import NDARRAY
from analyzers.vocabulary.wrappers import SILENT, identity
from autograd_core import Tensor, is_training

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

FUNCTION, CUSTOM_OP, PROPERTIES = (
    "mxnet.autograd.Function",
    "mxnet.operator.CustomOp",
    "mxnet.operator.CustomOpProp",
)


def assign(op: Instance, destination: Array, request: str, source: Any) -> None:
    if request != "null":
        destination.write(tensor_of(source) + destination.tensor if request == "add" else tensor_of(source))


def initialise(properties: Instance, need_top_grad: bool = True) -> None:
    properties.attributes["need_top_grad_"] = need_top_grad


def same_shapes(properties: Instance, shapes: list[Any]) -> tuple[Any, ...]:
    return shapes, [shapes[0]] * len(send(properties, "list_outputs")), ()


DEFAULTS: dict[str, Any] = {
    "__init__": initialise,
    "list_arguments": lambda properties: ["data"],
    "list_outputs": lambda properties: ["output"],
    "infer_shape": same_shapes,
}
LIBRARY = Library(
    {
        **{base: Module(base) for base in (FUNCTION, CUSTOM_OP, PROPERTIES)},
        **{f"{PROPERTIES}.{name}": Builtin(name, one, "instance") for name, one in DEFAULTS.items()},
        f"{FUNCTION}.save_for_backward": saving("saved_tensors"),
        f"{CUSTOM_OP}.assign": Builtin("assign", assign, "instance"),
        "mxnet.operator.register": Builtin("register", lambda name: Builtin("register", identity)),
    }
)
LIBRARY.define("mxnet", mxnet_tests.FUNCTIONS)


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    if not any(wanted(unit.line, unit.end_line) for unit in project.module(path).units):
        return
    # An operator has also changed when only its `CustomOpProp` has.
    for cls in subclasses(project, path, lambda first, last: True, FUNCTION, CUSTOM_OP):
        if has_rule(cls, "backward"):
            operator = (
                FunctionOperator(project, cls) if cls.inherits(FUNCTION) else CustomOperator(project, cls)
            )
            if any(wanted(span.line, span.end_line) for span in [operator.span, *operator.related]):
                yield operator


class FunctionOperator(ContextOperator):
    dialect = "mxnet-python"
    flavor = NDARRAY


def zeros(shape: Any) -> Array:
    return Array(Tensor(np.zeros(to_shape(shape))), NDARRAY)


class CustomOperator(ClassOperator):
    dialect = "mxnet-python"
    flavor = NDARRAY

    def __init__(self, project: Project, cls: Class) -> None:
        super().__init__(project, cls)
        path = self.span.path
        self.makers = [
            ClassOperator(project, other)
            for other in subclasses(project, path, lambda first, last: True, PROPERTIES)
            if (create := method(other, "create_operator"))
            if re.search(
                rf"\b{cls.name}\(", tree.source_of(create.node.span, project.text(create.node.span.path))
            )
        ]
        self.related = [maker.span for maker in self.makers[:1]]

    def prepare(self) -> None:
        if not self.makers:
            raise Unsupported("no `CustomOpProp` in its file creates it", self.span)
        maker = self.makers[0]
        forward = required(self.cls, "forward")
        self.rules, self.higher_order = [required(self.cls, "backward")], "none"
        names = item_names(forward, 3, "data") or ["data"]
        listing = method(maker.cls, "list_arguments")
        for node in tree.walk(listing.node) if listing else []:
            if isinstance(node, tree.Collection):
                names = [str(item.value) for item in node.items if isinstance(item, tree.Constant)] or names
        maker.parameters = [Parameter(name) for name in names]
        self.inputs = [*maker.parameters]
        maker.take_options()
        self.parameters, self.forwards = maker.parameters, [forward, *maker.forwards]

    def apply(self, arguments: Arguments) -> tuple[Instance, list[Array], list[Array], list[Array]]:
        """The op after its forward, with its inputs, outputs and auxiliary states."""
        properties = self.makers[0].instantiate(arguments)
        if not properties.attributes.get("need_top_grad_", True):
            raise Unsupported("it is a loss layer, whose gradient is not that of its output", self.related[0])
        inputs = [arguments[one.name] for one in self.inputs][: len(send(properties, "list_arguments"))]
        if not all(isinstance(x, Array) and x.ndim for x in inputs):
            raise Raised("TypeError", "each input must be an array with an axis", deliberate=True)
        shapes = [list(x.shape) for x in inputs]
        expected, results, *states = send(properties, "infer_shape", shapes)
        if [to_ints(shape) for shape in expected] != [x.shape for x in inputs]:
            raise Raised("ValueError", "the inputs do not have the shapes of `infer_shape`", deliberate=True)
        op = send(properties, "create_operator", SILENT, shapes, [DTYPES["float32"]] * len(inputs))
        outputs, auxiliary = [zeros(one) for one in results], [zeros(one) for some in states for one in some]
        run.trace.reads_training |= "is_train" in {
            getattr(node, "name", "") for node in tree.walk(*self.forwards[0].node.body)
        }
        send(op, "forward", is_training(), ["write"] * len(outputs), [*inputs], [*outputs], auxiliary)
        return op, inputs, outputs, auxiliary

    def forward(self, arguments: Arguments) -> Any:
        return self.apply(arguments)[2]

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        op, inputs, outputs, auxiliary = self.apply(arguments)

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            gradients = [zeros(x.shape) for x in inputs]
            requests = ["write"] * len(inputs)
            send(op, "backward", requests, [*cotangents], inputs, outputs, [*gradients], auxiliary)
            # A gradient that is never written is one that the op does not offer.
            return {one.name: g if g.writes else None for one, g in zip(self.inputs, gradients, strict=False)}

        return outputs, pull
