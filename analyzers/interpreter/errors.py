"""Exception classes and their instances as values, and the way between those and `Raised`."""

from __future__ import annotations

import builtins
from typing import Any

from analyzers.interpreter import calls, evaluation, texts
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Class, Instance, Module, Opaque, Scope, Value, host_class
from analyzers.syntax import tree

LONGEST_MESSAGE = 160


def create(cls: Class, /, *arguments: Any, **keywords: Any) -> Instance:
    unset = {"__cause__": None, "__context__": None, "__traceback__": None}
    return Instance(cls, {"args": arguments, **unset})


def describe(error: Instance) -> str:
    arguments = error.attributes["args"]
    if len(arguments) != 1:
        return texts.to_text(arguments) if arguments else ""
    return texts.to_text(arguments[0], quoted=CLASSES["KeyError"] in error.of.lineage)


def represent(error: Instance) -> str:
    return (
        f"{error.of.name}({', '.join(texts.to_text(one, quoted=True) for one in error.attributes['args'])})"
    )


METHODS: dict[str, Any] = {
    "__new__": create,
    "__init__": lambda error, *arguments: error.attributes.update(args=arguments),
    "__str__": describe,
    "__repr__": represent,
    "with_traceback": lambda error, traceback: error,
}
HOST = {
    name: kind
    for name, kind in vars(builtins).items()
    if isinstance(kind, type) and issubclass(kind, BaseException)
}
CLASSES: dict[str, Class] = {}
for _kind in sorted(HOST.values(), key=lambda kind: len(kind.__mro__)):
    if _kind.__name__ not in CLASSES:
        CLASSES[_kind.__name__] = host_class(_kind.__name__, METHODS if _kind is BaseException else {})
        CLASSES[_kind.__name__].lineage += [CLASSES[base.__name__] for base in _kind.__mro__[1:-1]]
CLASSES.update({name: CLASSES[kind.__name__] for name, kind in HOST.items()})


def can_catch(error: BaseException | None) -> bool:
    """An inferred error may not happen at all, so no handler may act on it."""
    return isinstance(error, Raised) and not error.inferred


def value_of(error: Raised) -> Instance | Opaque:
    """What `except ... as` binds."""
    if error.value is None:
        if error.kind not in CLASSES:
            return Opaque(f"the contents of a `{error.kind}` are not known")
        error.value = create(CLASSES[error.kind], *filter(None, [error.text]))
    return error.value


def exit_arguments(error: Raised) -> tuple[Value, Value, Value]:
    value = caught(error)
    return value.of if isinstance(value, Instance) else value, value, Opaque("a traceback is not modelled")


def raising(value: Value) -> Raised:
    """What `raise value` does."""
    if isinstance(value, Class):
        value = calls.call(value)
    if not isinstance(value, Instance):
        raise Unsupported(value.why if isinstance(value, Opaque) else "this `raise` is not understood")
    known = value.attributes.get("<raised>")
    if isinstance(known, Raised):
        return known
    error = Raised(value.of.name, texts.for_message(value)[:LONGEST_MESSAGE], deliberate=True)
    error.value = value
    return error


def caught(error: Raised) -> Instance | Opaque:
    """Its value, which if raised again is the same error: no more deliberate than it was."""
    value = value_of(error)
    if isinstance(value, Instance):
        value.attributes["<raised>"] = error
    return value


def thrown(node: tree.Expr, scope: Scope) -> Raised:
    """That the code raises is sure even where the error's class or arguments cannot be worked out."""
    named = node.function if isinstance(node, tree.Call) else node
    try:
        return raising(evaluation.evaluate(node, scope))
    except Unsupported:
        error = Raised((tree.dotted(named) or "Exception").rpartition(".")[2], "", deliberate=True)
    cls = evaluation.evaluate_or_opaque(named, scope)
    if isinstance(cls, Class):
        error.value = create(cls, Opaque("the arguments of this error are not understood"))
    return error


def catches(kinds: Value, error: Raised) -> bool:
    if isinstance(kinds, tuple):
        return any(catches(kind, error) for kind in kinds)
    value = value_of(error)
    lineage = value.of.lineage if isinstance(value, Instance) else [Module(error.kind)]
    if kinds in lineage:
        return True
    foreign = [base.name.rpartition(".")[2] for base in lineage if isinstance(base, Module)]
    if isinstance(kinds, Module):
        if kinds.name.rpartition(".")[2] in foreign:
            return True
        if error.deliberate and not foreign:
            return False
    elif isinstance(kinds, Class):
        if not foreign or kinds.node.span.path:
            return False
        if kinds in CLASSES["Exception"].lineage:
            return True
    raise Unsupported(f"whether this handler catches a `{error.kind}` is not known")
