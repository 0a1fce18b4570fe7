"""Building classes and their instances."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from analyzers.interpreter import calls, evaluation, execution, objects
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Class, Function, Instance, Module, Opaque, Scope
from analyzers.syntax import tree

#: The library classes whose members are all known.
KNOWN_BASES = (
    "abc.ABC", "builtins.type", "enum.Enum", "enum.IntEnum", "enum.StrEnum", "typing.Generic",
    "typing.NamedTuple", "typing.Protocol",
)  # fmt: skip
ABSTRACT = Module("abc.ABCMeta")
IMPLICIT_BINDING: dict[str, Any] = {
    "__new__": None,
    "__init_subclass__": "class",
    "__class_getitem__": "class",
}


class ClassScope(Scope):
    """A class body. Functions defined in it do not see its names."""

    __slots__ = ("built",)

    def __init__(self, parent: Scope, built: Class) -> None:
        super().__init__(parent, built.members)
        self.built = built


def build_class(node: tree.ClassBody, scope: Scope) -> Class:
    bases = [evaluation.evaluate_or_opaque(base, scope) for base in node.bases]
    built = Class(node, bases, {})
    built.lineage = linearize(built)
    body = ClassScope(scope, built)
    for statement in node.body:
        # One member that cannot be read must not hide the others.
        try:
            execution.execute([statement], body)
        except (Raised, Unsupported) as stop:
            body.values.update(dict.fromkeys(tree.bound_names(statement), Opaque(str(stop))))
    for name, binds in IMPLICIT_BINDING.items():
        if isinstance(member := built.members.get(name), Function):
            built.members[name] = replace(member, binds=binds)
    try:
        finish(built, evaluation.call_arguments(tree.Call(node.span, node, [], node.keywords), scope)[1])
    except (Raised, Unsupported) as stop:
        refuse(built, str(stop))
    return built


def refuse(cls: Class, reason: str) -> None:
    """Code that could not be run may have changed any member. The class itself can still be named."""
    cls.members.update(dict.fromkeys([*cls.members, "__new__", "__getattr__"], Opaque(reason)))


def finish(cls: Class, keywords: dict[str, Any]) -> None:
    """What Python does once the body has run."""
    inherited = [base.metaclass for base in cls.bases if isinstance(base, Class) and base.metaclass]
    set_metaclass(
        cls, keywords.pop("metaclass", max(inherited, key=lambda one: len(one.lineage), default=None))
    )
    for name, member in list(cls.members.items()):
        if (named := objects.hook(member, "__set_name__")) is not MISSING:
            calls.call(named, cls, name)
    announce = objects.search(cls.lineage[1:], "__init_subclass__")
    if announce is not MISSING:
        calls.invoke(objects.bound(announce, cls, MISSING), [], keywords)
    if (initialise := objects.hook(cls, "__init__")) is not MISSING:
        calls.invoke(initialise, [cls.name, tuple(cls.bases), dict(cls.members)], keywords)


def set_metaclass(cls: Class, metaclass: Any) -> None:
    if metaclass == ABSTRACT:
        cls.lineage.append(Module("abc.ABC"))
    elif isinstance(metaclass, Class):
        cls.metaclass = metaclass
        if metaclass.inherits(ABSTRACT.name):
            cls.lineage.append(Module("abc.ABC"))
        makers = [objects.search(metaclass.lineage, name) for name in ("__new__", "__prepare__")]
        if not is_understood(metaclass) or any(maker is not MISSING for maker in makers):
            raise Unsupported(
                f"the metaclass `{metaclass.name}` builds classes in a way that is not modelled"
            )
    elif metaclass is not None and metaclass is not lookup("builtins.type"):
        raise Unsupported(f"the metaclass of `{cls.name}` is not understood")


def declared_fields(cls: Class) -> list[str]:
    names = [
        statement.name
        for ancestor in reversed(cls.lineage)
        if isinstance(ancestor, Class)
        for statement in ancestor.node.body
        if isinstance(statement, tree.Declare) and "ClassVar" not in statement.annotation
    ]
    return list(dict.fromkeys(names))


def linearize(cls: Class) -> list[Any]:
    """Python's C3 order, without `object`."""
    bases = [base for base in cls.bases if base is not lookup("builtins.object")]
    chains = [*map(lineage_of, bases), bases]
    order: list[Any] = [cls]
    while chains := [chain for chain in chains if chain]:
        heads = [chain[0] for chain in chains]
        head = next((one for one in heads if not any(one in chain[1:] for chain in chains)), heads[0])
        order.append(head)
        chains = [[item for item in chain if item != head] for chain in chains]
    return order


def lineage_of(kind: Any) -> list[Any]:
    if isinstance(kind, Class):
        return list(kind.lineage)
    ancestors = lookup(f"{kind.name}.__bases__") if isinstance(kind, Module | Builtin) else MISSING
    return [kind] if ancestors is MISSING else [kind, *ancestors]


def is_understood(cls: Class) -> bool:
    """Whether everything that it inherits is known, so that a missing attribute is truly missing."""
    return all(
        (isinstance(base, Class) and (not base.is_shared or base is not cls))
        or (isinstance(base, Builtin | Module) and base.name in (*KNOWN_BASES, ABSTRACT.name))
        or (
            isinstance(base, Builtin)
            and base.name.partition(".")[0] not in ("builtins", "collections", "typing")
        )
        for base in cls.lineage
    )


def is_abstract(member: Any) -> bool:
    function = member.fget if isinstance(member, objects.Property) else member
    return isinstance(function, Function) and function.attributes.get("__isabstractmethod__") is True


def allocate(cls: Any, /, *arguments: Any, **keywords: Any) -> Instance:
    """`object.__new__`."""
    if not isinstance(cls, Class):
        raise Unsupported("this use of `__new__` is not understood")
    # A base that is not known may define what another leaves abstract.
    if cls.inherits("abc.ABC") and is_understood(cls):
        for name in (name for base in cls.lineage if isinstance(base, Class) for name in base.members):
            if is_abstract(objects.search(cls.lineage, name)):
                raise Raised("TypeError", f"{cls.name} has the abstract method `{name}`", deliberate=True)
    if any(isinstance(base, Builtin) and base.name.startswith("builtins.") for base in cls.lineage):
        raise Unsupported(f"the built-in base of `{cls.name}` is not modelled")
    return Instance(cls)


def instantiate(cls: Class, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """`type.__call__`."""
    create = objects.search(cls.lineage, "__new__")
    made = allocate(cls) if create is MISSING else calls.invoke(create, [cls, *arguments], keywords)
    kind = objects.class_of(made)
    if kind and cls in kind.lineage and (initialise := objects.hook(made, "__init__")) is not MISSING:
        calls.invoke(initialise, arguments, keywords)
    return made
