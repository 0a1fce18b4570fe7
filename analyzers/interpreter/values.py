"""The closed set of values.

Besides the classes here and in `arrays`, reviewed code can hold only None, Ellipsis, NotImplemented,
numbers, strings, slices, ranges, tuples, lists, sets and dictionaries. None of these is a host
callable, and attributes come from tables, so reviewed code has no way to a host object.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.syntax.tree import ClassBody, Lambda, Span

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: No value at all, where None is one.
MISSING: Any = type("Missing", (), {"__repr__": lambda self: "MISSING"})()


class Scope:
    """Names and their values. A subclass may find them lazily by overriding `resolve`."""

    __slots__ = ("function", "handling", "outer", "parent", "project", "values")

    def __init__(self, parent: Scope | None, values: dict[str, Any] | None = None) -> None:
        self.parent = parent
        self.values = {} if values is None else values
        self.project: Project | None = parent.project if parent else None
        #: The function whose call this is, or lies in.
        self.function: Function | None = parent.function if parent else None
        #: The error that an `except` block is handling.
        self.handling: Raised | None = None
        #: Names declared `global` or `nonlocal`.
        self.outer: frozenset[str] = frozenset()

    def resolve(self, name: str) -> Any:
        return MISSING

    def find(self, name: str) -> Any:
        scope: Scope | None = self
        while scope is not None:
            value = scope.values.get(name, MISSING)
            if value is MISSING and type(scope) is not Scope:
                value = scope.resolve(name)
            if value is not MISSING:
                return value
            scope = scope.parent
        return MISSING


class Object:
    """A value that the host defines. Each default says that the use is not understood."""

    #: Dotted names of the classes that `isinstance` accepts for it.
    types: tuple[str, ...] = ()
    #: Whether `and`, `or` and `not` go to `operate`, as for a kernel's blocks.
    is_lanewise = False

    @property
    def why(self) -> str:
        """Completes "unchecked: ..." when this value is used in a way that is not understood."""
        return f"this use of a {type(self).__name__} is not understood"

    @property
    def is_inert(self) -> bool:
        """Whether code that gets it can neither read nor change an array through it."""
        return bool(self.types)

    def source_function(self) -> Function | None:
        """The interpreted function that a use of it runs, as a kernel does."""
        return None

    def as_array(self) -> Array | None:
        """Its numbers, if it computes as an array does, for blame and fixes."""
        return None

    def attribute(self, name: str) -> Any:
        """The attribute, or MISSING."""
        return MISSING

    def set_attribute(self, name: str, value: Any) -> None:
        raise Unsupported(self.why)

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        raise Unsupported(self.why)

    def item(self, key: Any) -> Any:
        raise Unsupported(self.why)

    def set_item(self, key: Any, value: Any) -> None:
        raise Unsupported(self.why)

    def iterate(self) -> Iterator[Any]:
        raise Unsupported(self.why)

    def holds(self, item: Any) -> bool | None:
        """The answer to `in`, or None to look among what it iterates over."""
        return None

    def truth(self) -> bool:
        return True

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        """A binary operator or comparison; a unary one has MISSING for `other`."""
        return NotImplemented

    def manage(self) -> AbstractContextManager[Any]:
        raise Unsupported(self.why)


class Opaque(Object):
    """A value that could not be worked out. It may be passed around, but not looked into."""

    is_inert = True

    def __init__(self, reason: str, maker: str = "") -> None:
        #: `maker` is the code outside the repository that it comes from.
        self.reason, self.maker = reason, maker

    @property
    def why(self) -> str:
        return self.reason

    def attribute(self, name: str) -> Any:
        return self

    def item(self, key: Any) -> Any:
        return self

    def truth(self) -> bool:
        raise Unsupported(self.reason)


@dataclass(eq=False)
class Namespace(Object):
    """Named values: a device, the limits of a dtype, a bag of settings."""

    values: dict[str, Any] = field(default_factory=dict)
    types: tuple[str, ...] = ()

    def attribute(self, name: str) -> Any:
        return self.values.get(name, MISSING)

    def set_attribute(self, name: str, value: Any) -> None:
        self.values[name] = value


@dataclass(eq=False)
class Stream(Object):
    """An iterator."""

    items: Iterator[Any]

    #: A module holds it. What an evaluation took from it could not be put back for the next.
    is_shared: bool = False

    def iterate(self) -> Iterator[Any]:
        if self.is_shared and run.project and not run.project.world.is_defining:
            raise Unsupported("an iterator that a module keeps is not modelled")
        return self.items


@dataclass(eq=False)
class Builtin:
    """A host function on interpreter values.

    It may raise `Raised` or `Unsupported`. `failures.py` says what any other error means.
    """

    name: str
    function: Callable[..., Any]
    #: What it receives first when it is found on a class.
    binds: Literal["instance", "class"] | None = None
    #: Set if it is also a type: which values are instances of it.
    accepts: Callable[[Any], bool] | None = None
    #: It is Python's own function, so its errors about values are the reviewed code's.
    is_pythons: bool = field(default=False, kw_only=True)


@dataclass(eq=False)
class Wrapped(Builtin):
    """A decorated function that remembers what it wraps, so that its signature can still be read."""

    inner: Any = None


@dataclass(eq=False)
class Function:
    node: Lambda
    scope: Scope
    defaults: dict[str, Any]
    binds: Literal["instance", "class"] | None = "instance"
    #: The class whose body defines it, for `super()`.
    owner: Class | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    #: The results so far, if it is cached.
    memo: dict[Any, Any] | None = None


@dataclass(eq=False)
class Partial:
    """A callable with some arguments given. A bound method is one."""

    function: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Module:
    """A dotted name: a module, or any name in a library. Attributes extend it.

    They come from the vocabulary if it has them, else from the file at `path`. One that is in neither
    is again a `Module`, which can be passed around or inherited from, but not called.
    """

    name: str
    path: str | None = None
    project: Project | None = field(default=None, compare=False)


@dataclass(eq=False)
class Class:
    node: ClassBody
    bases: list[Any]
    members: dict[str, Any]
    #: Itself, then its ancestors in the order that they are searched. A library's class is a `Module`.
    lineage: list[Any] = field(default_factory=list)
    #: The annotated names, if it is a dataclass or a named tuple.
    fields: list[str] | None = None
    metaclass: Class | None = None
    #: gradvet defines it once for all projects, so it cannot be changed.
    is_shared: bool = False

    @property
    def name(self) -> str:
        return self.node.name

    def inherits(self, *names: str) -> bool:
        """Whether a library's class with one of these dotted names is among its ancestors."""
        return any(isinstance(base, Module | Builtin) and base.name in names for base in self.lineage)


@dataclass(eq=False)
class Instance:
    of: Class
    attributes: dict[str, Any] = field(default_factory=dict)
    #: The plain value inside it, if its class derives from a built-in type such as `dict`.
    payload: Any = None


class FrozenSet(set[Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


Native: TypeAlias = (
    int | float | complex | str | slice | range | tuple[Any, ...] | list[Any] | set[Any] | dict[Any, Any]
)
Value: TypeAlias = (
    Native
    | Array
    | DType
    | Object
    | Builtin
    | Function
    | Partial
    | Module
    | Class
    | Instance
    | EllipsisType
    | None
)


def host_method(name: str, function: Callable[..., Any]) -> Builtin:
    return Builtin(name, function, None if name.endswith("__new__") else "instance")


def host_class(name: str, methods: dict[str, Callable[..., Any]], is_shared: bool = True) -> Class:
    """A class that has no source."""
    members = {short: host_method(f"{name}.{short}", function) for short, function in methods.items()}
    cls = Class(ClassBody(Span.of_lines("", 0, 0), name, [], []), [], members, is_shared=is_shared)
    cls.lineage = [cls]
    return cls
