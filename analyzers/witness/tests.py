"""Starts a test as pytest or unittest would: with its parameters, its fixtures and its set-up."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any

from analyzers.dialects.operator import Arguments
from analyzers.interpreter.attributes import class_member, get_attribute
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.evaluation import evaluate, evaluate_or_opaque
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.scopes import flatten
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Class, Function, Instance, Namespace, Scope
from analyzers.syntax import tree
from analyzers.vocabulary.testing import Expecting, Fixture, Parametrized
from analyzers.witness.entries import Entry, some

SET_UP = ("setUpClass", "setup_class", "setUp", "setup_method")


class TestEntry(Entry):
    __test__ = False
    #: Enough for every value of each list to be used once, where the lists are short.
    most_settings = 4

    def definition(self) -> tree.Define:
        """A test that needs an optional package stands under `if` or `try`."""
        found = definitions(self.scope.lower(self.caller.unit), self.caller.owner)
        if not found:
            raise Unsupported("its definition cannot be read")
        return found[-1]

    def method(self, cls: Class) -> tuple[Class, tree.Define]:
        """The class that defines the test, and its definition there."""
        for owner in cls.lineage:
            if isinstance(owner, Class) and (found := definitions(owner.node.body, self.caller.member)):
                return owner, found[-1]
        raise Unsupported("its definition cannot be read")

    def prepare(self) -> None:
        definition = self.definition()
        decorators, self.cls, owner = list(definition.decorators), None, None
        module = self.scope
        home: Scope = module
        if self.caller.member:
            self.cls = self.defined()
            if not isinstance(self.cls, Class):
                raise Unsupported("its class cannot be read")
            owner, definition = self.method(self.cls)
            module = self.project.module(definition.span.path)
            home = Scope(module, dict(owner.members))
            decorators += definition.decorators
        self.written = definition
        # Its decorators only mark it, so they are read and not applied.
        takes_rows = isinstance(definition.value, tree.Lambda) and len(definition.value.parameters) > bool(
            self.cls
        )
        marks = [evaluate_or_opaque(one, home) for one in decorators if takes_rows or may_expect_failure(one)]
        if any(isinstance(mark, Expecting) for mark in marks):
            raise Unsupported("it is meant to fail")
        self.function: Function = evaluate(definition.value, module)
        self.function.owner = owner
        self.names = self.take(self.function, bool(self.cls))
        self.fixtures: dict[str, Fixture] = {}
        tables = [mark.rows(self.names) for mark in marks if isinstance(mark, Parametrized)]
        given = {name for rows in tables for row in rows for name in row}
        for name in self.names:
            self.find_fixture(name, given)
        tables += [
            [{name: one} for one in found.params] for name, found in self.fixtures.items() if found.params
        ]
        tables = [rows for rows in tables if rows]
        longest = max(map(len, tables), default=1)
        count = min(longest, self.most_settings)
        #: Some rows of its tables are left out.
        self.is_sampled = count < longest
        self.settings = [
            {name: value for rows in tables for name, value in spread(rows, place, count).items()}
            for place in range(count)
        ]
        self.parameters = [one for one in self.parameters if one.name not in {*given, *self.fixtures}]

    def find_fixture(self, name: str, given: set[str]) -> None:
        if name in given or name in self.fixtures:
            return
        for value in self.candidates(name):
            if isinstance(value, Fixture):
                self.fixtures[name] = value
                for parameter in value.function.node.parameters:
                    self.find_fixture(parameter.name, given)
                return

    def candidates(self, name: str) -> Iterator[Any]:
        """What the name means in the class, in the file, and in each `conftest.py` above it."""
        if self.cls is not None:
            yield class_member(self.cls, name)
        yield self.scope.find(name)
        folders = self.caller.path.split("/")[:-1]
        for end in range(len(folders), -1, -1):
            path = posixpath.join(*folders[:end], "conftest.py")
            if self.project.snapshot.exists(path):
                yield self.project.module(path).find(name)

    def forward(self, arguments: Arguments) -> Any:
        receiver = [] if self.cls is None else [Instance(self.cls)]
        for name in SET_UP:
            if self.cls is not None and class_member(self.cls, name) is not MISSING:
                try:
                    call(get_attribute(receiver[0], name))
                except (Raised, Unsupported):
                    run.trace.skips = True
        made = {name: value for name, value in arguments.items() if name not in self.fixtures}

        def value_of(name: str, asker: str = "") -> Any:
            if name == "request":
                return Namespace({"param": arguments.get(asker)})
            if name == "self":
                return receiver[0]
            if name not in made and name in self.fixtures:
                function = self.fixtures[name].function
                result = call(function, *(value_of(one.name, name) for one in function.node.parameters))
                made[name] = next(iterate(result)) if function.node.is_generator else result
            if name not in made:
                raise Unsupported(f"the fixture `{name}` is not known")
            return made[name]

        values = {name: value_of(name) for name in self.names if name in self.fixtures}
        invoke(self.function, receiver, some({**made, **values}, self.names))


def may_expect_failure(decorator: tree.Expr) -> bool:
    """Reading any other would only cost the parsing of its source."""
    names = (one.name for one in tree.walk(decorator) if isinstance(one, tree.Name | tree.Attribute))
    return any("fail" in name.lower() for name in names)


def definitions(statements: list[tree.Stmt], name: str) -> list[tree.Define]:
    found = (one.statement for one in flatten(statements))
    return [one for one in found if isinstance(one, tree.Define) and one.value.name == name]


def spread(rows: list[Arguments], place: int, count: int) -> Arguments:
    """The first row and the last are both among those that the places from 0 to `count` pick."""
    return rows[place % len(rows) if len(rows) <= count else place * (len(rows) - 1) // max(count - 1, 1)]
