"""MyGrad: `Operation` classes. docs/adding-a-dialect.md walks through this file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from analyzers.dialects import signatures
from analyzers.dialects.classes import (
    ClassOperator,
    Signature,
    as_gradient,
    has_rule,
    method,
    required,
    send,
    subclasses,
)
from analyzers.dialects.operator import Arguments, Breach, Conventions, Operator, Pullback, Wanted
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Builtin, Class, Function, Instance
from analyzers.syntax import tree
from analyzers.vocabulary.mygrad import PROMISES, RECEIVED, as_tensor, is_tensor
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.numpy.binding import as_array

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

OPERATION = "mygrad.Operation"
#: `backward_a` and `backward_b` are the oldest spelling.
RULES = ("backward_var", "backward_a", "backward_b")

LIBRARY = Library(
    {
        **{
            f"mygrad.{module}.{name}": Builtin(OPERATION, lambda: None)
            for module in (
                "operation_base",
                "operations",
                "operations.operation_base",
                "operations.multivar_operations",
            )
            for name in ("Operation", "BroadcastableOp", "MultiVarOperation", "MultiVarBroadcastableOp")
        },
        f"{OPERATION}.where": True,
    }
)


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    for cls in subclasses(project, path, wanted, OPERATION):
        if has_rule(cls, *RULES) and not is_abstract(cls):
            yield MyGradOperator(project, cls)


def is_abstract(cls: Class) -> bool:
    return cls.name.startswith("_") or any(tree.dotted(base) in ("ABC", "abc.ABC") for base in cls.node.bases)


def tensor_names(function: Function) -> set[str]:
    """The names that the forward stores in `self.variables`, or reads `.data` of."""
    names = set()
    for node in tree.walk(*function.node.body):
        if isinstance(node, tree.Attribute) and node.name == "data":
            names.add(tree.dotted(node.owner) or "")
        elif isinstance(node, tree.Assign) and tree.dotted(node.targets[0]) == "self.variables":
            names |= {part.name for part in tree.walk(node.value) if isinstance(part, tree.Name)}
        elif isinstance(node, tree.Declare) and node.value is not None and node.name.endswith("variables"):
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
        self.signature = Signature(forward, skip=1)
        tensors = tensor_names(forward)
        for parameter in self.signature.parameters:
            parameter.differentiable = parameter.name in tensors
        self.parameters = self.signature.parameters
        promise = PROMISES.get(self.name.lower()) or signatures.PROMISES.get(self.numpy_name())
        if self.public and promise:
            real = [
                call
                for call in promise.calls
                if not any(getattr(one, "complex", 0) for one in call.arguments)
            ]
            if examples := self.signature.examples(real):
                self.promise(examples)
                self.broadcasts = promise.broadcasts

    def numpy_name(self) -> str:
        """MyGrad's own operations take what the NumPy function takes that they mirror."""
        for attribute in ("numpy_ufunc", "numpy_func"):
            if isinstance(function := find_attribute(self.cls, attribute), Builtin):
                return function.name
        return f"numpy.{self.name.lower()}"

    def apply(self, arguments: Arguments) -> tuple[Instance, Arguments, Array]:
        tensors = {one.name for one in self.parameters if one.differentiable}
        given = {name: as_tensor(value) if name in tensors else value for name, value in arguments.items()}
        operation = self.instantiate({})
        ordered, keywords = self.signature.split(given)
        return operation, given, as_array(NUMPY, send(operation, "__call__", *ordered, **keywords))

    def forward(self, arguments: Arguments) -> Any:
        return self.apply(arguments)[2]

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        operation, given, output = self.apply(arguments)

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            wanted = {name: value for name, value in given.items() if name in needed and leaves(value)}
            return {
                name: map_leaves(lambda tensor: gradient(operation, tensor, cotangents[0]), value)
                for name, value in wanted.items()
            }

        return output, pull


def gradient(operation: Instance, tensor: Array, upstream: Array | None) -> Array | None:
    """What the operation gives one of its variables: returned, or in old versions passed to `backward`."""
    state = operation.attributes
    variables = state.get("variables") or [state.get("a"), state.get("b")]
    index = next((place for place, one in enumerate(variables) if one is tensor), None)
    if index is None or not is_tensor(tensor):
        return None
    try:
        if method(operation.of, "backward_var"):
            result = send(operation, "backward_var", upstream, index)
        else:
            result = send(operation, RULES[1 + index], upstream)
    except Raised as error:
        if error.kind == "SkipGradient":
            return None
        if error.deliberate and error.kind == "NotImplementedError":
            raise Unsupported("its gradient is not implemented for these inputs", error.span) from None
        raise
    result = (tensor.extra or {}).pop(RECEIVED, result)
    if result is None:
        raise Breach("returns None instead of a gradient")
    return as_gradient(result, NUMPY)
