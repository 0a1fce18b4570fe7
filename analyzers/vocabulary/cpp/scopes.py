"""Gives C++ names their values, as they are first needed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Scope
from analyzers.syntax.cpp.tokens import Tokens
from analyzers.vocabulary.cpp import entities, standard
from analyzers.vocabulary.cpp.sources import File, Framework
from analyzers.vocabulary.cpp.values import Unknown


class NamespaceScope(Scope):
    """The names that code in one namespace of one file can use."""

    def __init__(self, file: File, namespace: tuple[str, ...]) -> None:
        super().__init__(None)
        self.project = file.project
        self.file = file
        self.namespace = namespace

    def resolve(self, name: str) -> Any:
        if name.startswith("<"):
            return self.file.framework.known(name)
        # A definition that needs itself finds this.
        self.values[name] = Unknown(name)
        try:
            value = self._meaning(name)
        finally:
            del self.values[name]
        self.values[name] = Unknown(name) if value is MISSING else value
        return self.values[name]

    def _meaning(self, name: str) -> Any:
        file, framework = self.file, self.file.framework
        if name.startswith("."):
            return Builtin(name, _method(name[1:], framework))
        if (value := framework.known(name)) is not MISSING:
            return value
        if (value := framework.own_name(name)) is not MISSING:
            return value
        math = framework.lookup(name, standard.MATH)
        if math is not MISSING and "::" in name:
            return math
        found = file.find(name, self.namespace, nearby=True)
        if not found and math is not MISSING:
            return math
        found = found or file.find(name, self.namespace)
        owner, _, last = name.rpartition("::")
        if owner and all(definition.declaration.owner for definition in found):
            struct = self.find(owner)
            if isinstance(struct, entities.Struct):
                return struct.attribute(last)
        if found:
            return entities.value_of(last, found, scope_of(found[0].file, found[0].declaration.namespace))
        return framework.spare_name(name)


def scope_of(file: File, namespace: tuple[str, ...]) -> NamespaceScope:
    if namespace not in file.scopes:
        file.scopes[namespace] = NamespaceScope(file, namespace)
    scope: NamespaceScope = file.scopes[namespace]
    return scope


def value_in(file: File, namespace: tuple[str, ...], tokens: Tokens) -> Any:
    """The value of an expression at the top of a file."""
    if not tokens:
        raise Unsupported("an empty expression is not understood")
    return evaluate(file.lower(tokens), scope_of(file, namespace))


def _method(name: str, framework: Framework) -> Callable[..., Any]:
    handlers = [table[name] for table in (framework.methods, standard.METHODS) if name in table]
    handlers += [partial(framework.spare_method, name)] if framework.spare_method else []

    def method(owner: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(owner, entities.Instance):
            for handler in handlers:
                if (result := handler(owner, *arguments, **keywords)) is not NotImplemented:
                    return result
        return invoke(get_attribute(owner, name), list(arguments), {})

    return method
