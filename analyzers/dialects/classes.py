"""What the dialects share whose operators are subclasses of a framework's class."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Omitted, Several
from analyzers.dialects.operator import Arguments, Operator, Parameter, Wanted, parameters_of
from analyzers.dialects.signatures.calls import Call
from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.attributes import class_member, get_attribute, type_name
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.classes import build_class
from analyzers.interpreter.evaluation import evaluate_or_opaque
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Class, Function, Module, Opaque
from analyzers.runtime.contract import Breach, Miscount
from analyzers.syntax import tree
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.wrappers import unwrapped
from autograd_core import Tensor

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

SUBCLASS = r"(?m)^\s*class \w+\s*\("


def subclasses(project: Project, path: str, wanted: Wanted, *bases: str) -> Iterator[Class]:
    """The wanted classes of a file that descend from a library class with one of these dotted names."""
    module = project.module(path)
    for statement, scope in project.sites(path, SUBCLASS, wanted):
        if not (isinstance(statement, tree.Define) and isinstance(statement.value, tree.ClassBody)):
            continue
        node = statement.value
        parents = [evaluate_or_opaque(base, scope) for base in node.bases]
        is_framework = lookup(f"{module.name}.{node.name}") is not MISSING
        if not is_framework and any(descends(parent, bases) for parent in parents):
            cls = scope.bound_by(statement).get(node.name)
            yield cls if isinstance(cls, Class) else build_class(node, scope)


def descends(value: Any, bases: Sequence[str]) -> bool:
    if isinstance(value, Class):
        return value.inherits(*bases)
    return isinstance(value, Builtin | Module) and value.name in bases


def is_only_a_base(project: Project, cls: Class) -> bool:
    """Whether its file derives other classes from it and otherwise leaves it alone."""
    code = "\n".join(unit.code for unit in project.module(cls.node.span.path).units)
    derived = re.search(rf"class \w+\s*\([^)]*\b{cls.name}\b", code)
    used = re.search(rf"(?<!class )\b{cls.name}\(", code)
    return derived is not None and used is None


def method(cls: Class, *names: str) -> Function | None:
    """The first of these methods that is written in source and has a body that does something."""
    for name in names:
        member = class_member(cls, name)
        function = unwrapped(member)
        if function is not None and not all(map(is_idle, function.node.body)):
            return function
    return None


def has_rule(cls: Class, *names: str) -> bool:
    """Like `method`, but a method that cannot be read counts: it must be reported as unchecked."""
    return bool(method(cls, *names)) or any(isinstance(class_member(cls, name), Opaque) for name in names)


def required(cls: Class, *names: str) -> Function:
    function = method(cls, *names)
    if function is None:
        for name in names:
            known(class_member(cls, name) if isinstance(class_member(cls, name), Opaque) else None)
        raise Unsupported(f"it has no `{names[0]}` written in Python", cls.node.span)
    return function


def is_idle(statement: tree.Stmt) -> bool:
    return tree.is_prose(statement) or isinstance(statement, tree.Raise)


def send(receiver: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a method of an interpreter value."""
    return invoke(get_attribute(receiver, name), list(arguments), keywords)


def item_names(function: Function, position: int, stem: str = "x") -> list[str]:
    """Names for the items of the sequence that a function takes at `position`, as its body unpacks it."""
    if position >= len(function.node.parameters):
        return []
    sequence = function.node.parameters[position].name
    unpacked: list[list[str]] = []
    picked: dict[int, str] = {}
    for node in tree.walk(*function.node.body):
        if isinstance(node, tree.Assign):
            target = node.targets[0]
            if tree.dotted(node.value) == sequence and isinstance(target, tree.Collection):
                unpacked.append([tree.dotted(item) or "" for item in target.items])
            elif isinstance(target, tree.Name) and (place := place_in(node.value, sequence)) is not None:
                picked[place] = target.name
        elif (place := place_in(node, sequence)) is not None:
            picked.setdefault(place, "")
    names = (
        unpacked[0] if unpacked else [picked.get(place, "") for place in range(max(picked, default=-1) + 1)]
    )
    plain = [stem] if len(names) == 1 else [f"{stem}{place}" for place in range(len(names))]
    usable = [name.rpartition(".")[2] or other for name, other in zip(names, plain, strict=True)]
    return usable if len(set(usable)) == len(usable) else plain


def place_in(node: tree.Node, sequence: str) -> int | None:
    """The `2` of `sequence[2]`."""
    if isinstance(node, tree.Subscript) and tree.dotted(node.owner) == sequence:
        key = node.key.value if isinstance(node.key, tree.Constant) else None
        return key if isinstance(key, int) and key < 16 else None
    return None


class Signature:
    """A function's parameters as an operator's, and the way back from arguments to a call."""

    def __init__(self, function: Function, skip: int = 0) -> None:
        self.function = function
        declared = function.node.parameters[skip:]
        self.parameters = parameters_of(function, skip)
        self.ordered = [one.name for one in declared if one.kind == "plain"]
        self.rest = next((one.name for one in declared if one.kind == "*"), None)
        self.takes_any_keyword = any(one.kind == "**" for one in declared)
        if self.rest:
            self.parameters.append(
                Parameter(self.rest, choices=[Several((Floats(),) * n) for n in (2, 3, 1)])
            )

    def drop_required(self, name: str) -> bool:
        """Takes out a parameter that the engine supplies, and says whether it was there."""
        count = len(self.parameters)
        self.parameters = [one for one in self.parameters if one.name != name or one.default is not MISSING]
        return len(self.parameters) < count

    def split(self, arguments: Arguments) -> tuple[list[Any], Arguments]:
        """The positional arguments and the keywords."""
        keywords = {one.name: arguments[one.name] for one in self.parameters if one.name in arguments}
        rest = keywords.pop(self.rest or "", ())
        if not rest:
            return [], keywords
        return [
            *(keywords.pop(name, self.function.defaults.get(name)) for name in self.ordered),
            *rest,
        ], keywords

    def example(self, call: Call) -> dict[str, Input] | None:
        """The call by parameter name, or None if it does not fit this signature."""
        given = dict(zip(self.ordered, call.arguments, strict=False))
        more = call.arguments[len(self.ordered) :]
        if self.rest:
            given[self.rest] = Several(more)
        names = {one.name for one in self.parameters}
        if (more and not self.rest) or given.keys() & call.options.keys():
            return None
        if call.options.keys() - names and not self.takes_any_keyword:
            return None
        given |= call.options
        if any(one.default is MISSING and one.name not in given for one in self.parameters):
            return None
        return given

    def examples(self, calls: Sequence[Call]) -> list[dict[str, Input]]:
        """The calls that fit. A keyword that only `**` takes becomes a parameter."""
        fitting = [example for example in map(self.example, calls) if example is not None]
        for name in dict.fromkeys(name for example in fitting for name in example):
            if all(one.name != name for one in self.parameters):
                self.parameters.append(Parameter(name, default=None, differentiable=False))
        return fitting


class ClassOperator(Operator):
    def __init__(self, project: Project, cls: Class) -> None:
        super().__init__(project, cls.name, cls.node.span)
        self.cls = cls
        self.prose = tree.docstring(cls.node.body)
        self.package = project.module(cls.node.span.path).name.partition(".")[0]
        #: The parameters of its constructor.
        self.options: Signature | None = None

    def take_options(self) -> None:
        """Adds the constructor's parameters. An input of the same name is renamed."""
        initialiser = method(self.cls, "__init__")
        if initialiser is None:
            return
        self.options = Signature(initialiser, 1)
        self.options.parameters = [one for one in self.options.parameters if one.name != self.options.rest]
        for option in self.options.parameters:
            option.differentiable = option.has_gradient = False
            for parameter in self.parameters:
                if parameter.name == option.name:
                    parameter.name += "_input"
        self.parameters += self.options.parameters
        self.forwards.append(initialiser)

    def instantiate(self, arguments: Arguments) -> Any:
        return invoke(self.cls, *(self.options.split(arguments) if self.options else ([], {})))

    def promise(self, examples: Sequence[dict[str, Input]]) -> None:
        """Makes these the only calls that are tried; the first is the plainest."""
        omitted: dict[str, Input] = {parameter.name: Omitted() for parameter in self.parameters}
        self.examples = [omitted | example for example in examples]
        for parameter in self.parameters:
            parameter.choices = [self.examples[0][parameter.name]]


def stand_in(described: Input) -> Any:
    """Some value that fits the description, to see whether a version takes a call at all."""
    if isinstance(described, Several):
        return tuple(map(stand_in, described.items))
    if not isinstance(described, Floats | Integers | Mask):
        return described.value if isinstance(described, Fixed) else None
    shape = described.shape if isinstance(described.shape, tuple) else (2, 3)
    data = np.random.default_rng(0).uniform(0.1, 0.9, shape)
    if isinstance(described, Integers):
        data = data + described.low
    kind = {Floats: float, Integers: int, Mask: bool}[type(described)]
    return Array(Tensor(np.asarray(data).astype(kind)), NUMPY)


def as_gradient(value: Any, flavor: Flavor) -> Array | None:
    """What a rule returned for one input, as an array of this flavor."""
    if value is None:
        return None
    if isinstance(value, Array):
        return Array(value.tensor, flavor, value.dtype)
    if isinstance(known(value), int | float | complex):
        return Array(tensor_of(value), flavor)
    raise Breach(f"returns {type_name(value)} where a gradient is needed")


def one_for_each(results: Any, *counts: int) -> list[Any]:
    """The gradients that a rule returned, if there are as many as its engine accepts."""
    if not isinstance(known(results), tuple | list):
        raise Breach(f"returns {type_name(results)}, but must return a sequence of gradients")
    if len(results) not in counts:
        plural = "" if len(results) == 1 else "s"
        message = f"returns {len(results)} gradient{plural}, but must return {counts[0]}"
        raise Miscount(len(results), counts[0], message=message)
    return list(results)
