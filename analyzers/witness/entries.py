"""How each kind of caller is started. To the guessing of arguments, a caller is one more operator."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Omitted
from analyzers.dialects.operator import Arguments, Operator, Parameter, parameters_of
from analyzers.inputs import naming_clues as clues
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.attributes import class_member, get_attribute
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.execution import execute
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.values import MISSING, Class, Function, Module, Opaque, Scope
from analyzers.runtime.engine import without_gradient
from analyzers.runtime.recording import recorder
from analyzers.syntax import tree
from analyzers.syntax.python import ParseError, lower
from analyzers.vocabulary import records
from analyzers.vocabulary.wrappers import unwrapped
from analyzers.witness.callers import Caller
from autograd_core import Tensor

#: A constructor's arguments are mostly sizes, so the sizes of the shapes that are tried come first.
SIZES = (4, 3, 2, 6, 1, -1)
#: How a constructor's parameter asks for a source of random numbers, and what makes one.
GENERATORS = [(r"^rngs:|Rngs", "flax.nnx.Rngs"), (r"^(?:\w+_)?key: (?!str)|PRNGKey", "jax.random.key")]
#: Examples take these for granted.
CUSTOMARY = {
    "torch": "torch",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "np": "numpy",
    "jax": "jax",
    "jnp": "jax.numpy",
}


class Entry(Operator):
    def __init__(self, project: Project, caller: Caller, target: Operator) -> None:
        unit = caller.unit
        super().__init__(project, caller.name, tree.Span.of_lines(caller.path, unit.line, unit.end_line))
        self.caller, self.dialect, self.flavor = caller, target.dialect, target.flavor
        self.scope = project.module(caller.path)
        self.callee = target
        #: The settings that it is run with, each in turn.
        self.settings: list[Arguments] = [{}]
        self.is_trained = True

    def definition(self) -> tree.Define:
        return next(one for one in self.scope.lower(self.caller.unit) if isinstance(one, tree.Define))

    def defined(self) -> Any:
        """The function or class, without its decorators if they cannot be read."""
        statement = self.definition()
        value = self.scope.bound_by(statement).get(self.caller.owner)
        if isinstance(value, Class) or unwrapped(value):
            return value
        value = evaluate(statement.value, self.scope)
        # Of a class's decorators, one that can be read may make its constructor.
        for decorator in reversed(statement.decorators) if isinstance(value, Class) else ():
            with suppress(Raised, Unsupported):
                call(evaluate(decorator, self.scope), value)
        return value

    def take(self, function: Function, skip: int = 0) -> list[str]:
        """Adds the function's parameters, and gives their names."""
        own = parameters_of(function, skip)
        self.parameters += [one for one in own if one.name not in {known.name for known in self.parameters}]
        self.forwards.append(function)
        self.prose += tree.docstring(function.node.body) + "\n"
        return [one.name for one in own]


def some(arguments: Arguments, names: list[str]) -> Arguments:
    return {name: arguments[name] for name in names if name in arguments}


class FunctionEntry(Entry):
    def prepare(self) -> None:
        self.function = self.defined()
        source = unwrapped(self.function)
        if source is None:
            raise Unsupported("it is not a function")
        self.names = self.take(source)

    def forward(self, arguments: Arguments) -> Any:
        return invoke(self.function, [], some(arguments, self.names))


class MethodEntry(Entry):
    """Makes an object, then calls it or one of its methods."""

    def prepare(self) -> None:
        self.cls = self.defined()
        member = class_member(self.cls, self.caller.member) if isinstance(self.cls, Class) else self.cls
        method = unwrapped(member) if isinstance(self.cls, Class) else None
        if method is None:
            raise Unsupported(member.why if isinstance(member, Opaque) else "it has no such method")
        self.is_bound = method.binds == "instance"
        self.names, self.options = self.take(method, method.binds is not None), []
        self.prose += tree.docstring(self.cls.node.body)
        initialiser = class_member(self.cls, "__init__")
        if self.is_bound and isinstance(initialiser, Function) and initialiser.node.span.path:
            self.options = self.take(initialiser, 1)
        elif self.is_bound and self.cls.fields is not None:
            own = [one for one in fields_of(self.cls) if one.name not in self.names]
            self.parameters += own
            self.options = [one.name for one in own]
        for parameter in self.parameters:
            if parameter.name not in self.names:
                parameter.choices = list(constructor_choices(parameter))

    def forward(self, arguments: Arguments) -> Any:
        owner = invoke(self.cls, [], some(arguments, self.options)) if self.is_bound else self.cls
        if self.is_trained:
            train()
        # A Keras layer is built by `__call__`, which takes its inputs by place.
        if self.caller.member == "call" and class_member(self.cls, "__call__") is not MISSING:
            first = list(some(arguments, self.names[:1]).values())
            return invoke(owner, first, some(arguments, self.names[1:]))
        return invoke(get_attribute(owner, self.caller.member), [], some(arguments, self.names))


def fields_of(cls: Class) -> Iterator[Parameter]:
    """The arguments of a dataclass's constructor, less those that a library's base class adds."""
    annotations = {
        one.name: one.annotation
        for base in reversed(cls.lineage)
        if isinstance(base, Class) and base.node.span.path
        for one in base.node.body
        if isinstance(one, tree.Declare)
    }
    for spec in (one.values for one in records.fields(cls)):
        if spec["init"] and spec["name"] in annotations and spec["default_factory"] is records.ABSENT:
            default = MISSING if spec["default"] is records.ABSENT else spec["default"]
            yield Parameter(spec["name"], default, annotations[spec["name"]])


def constructor_choices(parameter: Parameter) -> Iterator[Input]:
    """None where the usual guess is as good."""
    kind = clues.kind_by_annotation(parameter.annotation) or clues.kind_by_name(parameter.name)
    if maker := next(
        (one for words, one in GENERATORS if re.search(words, f"{parameter.name}: {parameter.annotation}")),
        None,
    ):
        yield Fixed(call(lookup(maker), 0))
    if parameter.default is not MISSING:
        yield Omitted()
    if parameter.default is MISSING and kind in (None, "count", "axis"):
        yield from (Fixed(size) for size in SIZES)
        yield from (Fixed(0.3), Floats())
    elif type(parameter.default) is int and parameter.default > max(SIZES):
        yield from (Fixed(size) for size in SIZES[:3])


def train() -> None:
    """A weight that starts at 1, or a bias at 0, would hide a missing factor or term."""
    random, watching = np.random.default_rng(0), recorder()

    def move(array: Array) -> None:
        data, noise = array.data, random.uniform(0.1, 0.3, array.shape) * random.choice([-1, 1], array.shape)
        if (
            data.ndim > 1
            and data.shape[-1] == data.shape[-2]
            and np.array_equal(data, np.swapaxes(data, -1, -2))
        ):
            noise = (noise + np.swapaxes(noise, -1, -2)) / 2
        moved = data * (1 + noise) if data.any() else data + noise
        if array.flavor.mutable:
            with without_gradient():
                array.write(Tensor(moved))
        else:
            array.rebind(Tensor(moved, requires_grad=True))

    if watching:
        # Flax and Keras make their parameters in the first call.
        watching.train = move
        for array in watching.learned:
            move(array)


class ScriptEntry(Entry):
    """The block under `if __name__ == "__main__"`."""

    def statements(self) -> list[tree.Stmt]:
        return [inner for one in self.scope.lower(self.caller.unit) for inner in tree.blocks(one)[0]]

    def prepare(self) -> None:
        self.body = self.statements()

    def forward(self, arguments: Arguments) -> Any:
        usual = {name: Module(module) for name, module in CUSTOMARY.items() if not self.scope.binders(name)}
        execute(self.body, Scope(self.scope, usual))


class ExampleEntry(ScriptEntry):
    """The `>>>` lines of a docstring."""

    def statements(self) -> list[tree.Stmt]:
        import doctest  # It is slow to import, and seldom needed.

        unit, found = self.caller.unit, []
        with suppress(ValueError):
            # A closing quote would be taken for an expected output, which is not read anyway.
            for example in doctest.DocTestParser().get_examples(unit.text.replace('"""', "")):
                with suppress(ParseError):
                    found += lower(self.caller.path, unit.line + example.lineno, example.source.rstrip())
        return found
