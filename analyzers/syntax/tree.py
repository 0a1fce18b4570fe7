"""The one small tree that every language is lowered to.

Nodes compare by identity and are mutable, so a search for a fix can swap one in and out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple


class Span(NamedTuple):
    """Lines count from 1, columns from 0 in characters, and the end column is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int

    @classmethod
    def of_lines(cls, path: str, line: int, end_line: int) -> Span:
        return cls(path, line, 0, end_line, 0)

    def holds(self, other: Span) -> bool:
        """Whether `other` lies within this span's lines."""
        return self.path == other.path and self.line <= other.line and other.end_line <= self.end_line


@dataclass(eq=False, repr=False, slots=True)
class Node:
    span: Span


class Expr(Node):
    __slots__ = ()


class Stmt(Node):
    __slots__ = ()


@dataclass(eq=False, repr=False, slots=True)
class Constant(Expr):
    value: Any


@dataclass(eq=False, repr=False, slots=True)
class Name(Expr):
    name: str


@dataclass(eq=False, repr=False, slots=True)
class Attribute(Expr):
    owner: Expr
    name: str


@dataclass(eq=False, repr=False, slots=True)
class Subscript(Expr):
    owner: Expr
    key: Expr


@dataclass(eq=False, repr=False, slots=True)
class Slice(Expr):
    start: Expr | None
    stop: Expr | None
    step: Expr | None


@dataclass(eq=False, repr=False, slots=True)
class Starred(Expr):
    value: Expr


@dataclass(eq=False, repr=False, slots=True)
class Keyword(Node):
    """`name=value` in a call, or `**value` when `name` is None."""

    name: str | None
    value: Expr


@dataclass(eq=False, repr=False, slots=True)
class Call(Expr):
    function: Expr
    arguments: list[Expr]
    keywords: list[Keyword] = field(default_factory=list)


@dataclass(eq=False, repr=False, slots=True)
class Unary(Expr):
    """`operator` is `-`, `+`, `~` or `not`."""

    operator: str
    operand: Expr


@dataclass(eq=False, repr=False, slots=True)
class Binary(Expr):
    """`operator` is Python's symbol, or `c/` and `c%` for C's division, which truncates integers."""

    operator: str
    left: Expr
    right: Expr


@dataclass(eq=False, repr=False, slots=True)
class Logical(Expr):
    """A short-circuit `and` or `or`."""

    operator: str
    left: Expr
    right: Expr


@dataclass(eq=False, repr=False, slots=True)
class Compare(Expr):
    """A chain such as `a < b <= c`: one operand more than operators."""

    operators: list[str]
    operands: list[Expr]


@dataclass(eq=False, repr=False, slots=True)
class Conditional(Expr):
    test: Expr
    then: Expr
    otherwise: Expr


@dataclass(eq=False, repr=False, slots=True)
class Collection(Expr):
    kind: Literal["tuple", "list", "set"]
    items: list[Expr]


@dataclass(eq=False, repr=False, slots=True)
class Pair(Expr):
    """`key: value` in a dictionary, or `**value` when `key` is None."""

    key: Expr | None
    value: Expr


@dataclass(eq=False, repr=False, slots=True)
class Dictionary(Expr):
    pairs: list[Pair]


@dataclass(eq=False, repr=False, slots=True)
class Clause(Node):
    target: Expr
    source: Expr
    conditions: list[Expr]


@dataclass(eq=False, repr=False, slots=True)
class Comprehension(Expr):
    kind: Literal["list", "set", "dict", "generator"]
    item: Expr
    clauses: list[Clause]


@dataclass(eq=False, repr=False, slots=True)
class Bind(Expr):
    """An assignment that is also a value."""

    target: Expr
    value: Expr


@dataclass(eq=False, repr=False, slots=True)
class Template(Expr):
    """A formatted string: the text of its parts, joined."""

    parts: list[Expr]


@dataclass(eq=False, repr=False, slots=True)
class Formatted(Expr):
    """`{value!conversion:spec}` in a formatted string."""

    value: Expr
    conversion: str | None
    spec: Template


@dataclass(eq=False, repr=False, slots=True)
class Yield(Expr):
    value: Expr | None
    each: bool = False


@dataclass(eq=False, repr=False, slots=True)
class Unreadable(Expr):
    """A construct that the tree has no form for. It matters only if it is reached."""

    what: str


@dataclass(eq=False, repr=False, slots=True)
class Parameter(Node):
    name: str
    default: Expr | None = None
    #: As written.
    annotation: str = ""
    kind: Literal["plain", "keyword", "*", "**"] = "plain"


@dataclass(eq=False, repr=False, slots=True)
class Lambda(Expr):
    """Any function. A `def` is a `Define` that holds one."""

    name: str
    parameters: list[Parameter]
    body: list[Stmt]
    is_generator: bool = False
    #: While `body` and `is_generator` are unset: gives the same function with them.
    whole: Callable[[], Lambda] | None = None

    def defer(self, whole: Callable[[], Lambda]) -> None:
        self.whole = whole
        del self.body, self.is_generator

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in ("body", "is_generator"):
                raise AttributeError(name)
            whole = self.whole()
            self.body, self.is_generator, self.whole = whole.body, whole.is_generator, None
            return getattr(self, name)


@dataclass(eq=False, repr=False, slots=True)
class ClassBody(Expr):
    name: str
    bases: list[Expr]
    body: list[Stmt]
    keywords: list[Keyword] = field(default_factory=list)


@dataclass(eq=False, repr=False, slots=True)
class Define(Stmt):
    """Binds a function or a class to its name. The span includes the decorators."""

    value: Lambda | ClassBody
    decorators: list[Expr] = field(default_factory=list)


@dataclass(eq=False, repr=False, slots=True)
class Evaluate(Stmt):
    value: Expr


@dataclass(eq=False, repr=False, slots=True)
class Assign(Stmt):
    targets: list[Expr]
    value: Expr


@dataclass(eq=False, repr=False, slots=True)
class Declare(Stmt):
    """An annotated name, which in a class body is a field."""

    name: str
    annotation: str
    value: Expr | None


@dataclass(eq=False, repr=False, slots=True)
class Update(Stmt):
    """`target += value`, with `operator` as in `Binary`."""

    operator: str
    target: Expr
    value: Expr


@dataclass(eq=False, repr=False, slots=True)
class Return(Stmt):
    value: Expr | None


@dataclass(eq=False, repr=False, slots=True)
class If(Stmt):
    test: Expr
    body: list[Stmt]
    otherwise: list[Stmt] = field(default_factory=list)


@dataclass(eq=False, repr=False, slots=True)
class While(Stmt):
    test: Expr
    body: list[Stmt]
    otherwise: list[Stmt] = field(default_factory=list)
    #: Runs after each pass, `continue` included, as the third part of C's `for` does.
    step: list[Stmt] = field(default_factory=list)


@dataclass(eq=False, repr=False, slots=True)
class For(Stmt):
    target: Expr
    source: Expr
    body: list[Stmt]
    otherwise: list[Stmt] = field(default_factory=list)


@dataclass(eq=False, repr=False, slots=True)
class Jump(Stmt):
    kind: Literal["break", "continue"]


@dataclass(eq=False, repr=False, slots=True)
class With(Stmt):
    manager: Expr
    target: Expr | None
    body: list[Stmt]


@dataclass(eq=False, repr=False, slots=True)
class Handler(Node):
    kinds: Expr | None
    name: str | None
    body: list[Stmt]


@dataclass(eq=False, repr=False, slots=True)
class Try(Stmt):
    body: list[Stmt]
    handlers: list[Handler]
    otherwise: list[Stmt]
    final: list[Stmt]


@dataclass(eq=False, repr=False, slots=True)
class Raise(Stmt):
    error: Expr | None
    cause: Expr | None = None


@dataclass(eq=False, repr=False, slots=True)
class Assert(Stmt):
    test: Expr
    message: Expr | None = None


@dataclass(eq=False, repr=False, slots=True)
class Delete(Stmt):
    target: Expr


@dataclass(eq=False, repr=False, slots=True)
class Import(Stmt):
    """Binds `alias` to `module`, or to its `member` (which may be `*`). `level` counts leading dots."""

    alias: str
    module: str
    member: str | None = None
    level: int = 0


@dataclass(eq=False, repr=False, slots=True)
class Outer(Stmt):
    """`global` or `nonlocal`."""

    names: list[str]


def children(node: Node) -> Iterator[Node]:
    names: tuple[str, ...] = node.__match_args__
    for name in names[1:]:
        value = getattr(node, name)
        if isinstance(value, Node):
            yield value
        elif isinstance(value, list):
            yield from (item for item in value if isinstance(item, Node))


def walk(*roots: Node) -> Iterator[Node]:
    """The nodes and all below them, parents first, in source order."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(list(children(node))))


def blocks(statement: Stmt) -> list[list[Stmt]]:
    """The blocks of a compound statement that run in the same scope."""
    if isinstance(statement, If | While | For):
        return [statement.body, statement.otherwise]
    if isinstance(statement, Try):
        handlers = [handler.body for handler in statement.handlers]
        return [statement.body, statement.otherwise, *handlers, statement.final]
    return [statement.body] if isinstance(statement, With) else []


def is_prose(statement: Stmt) -> bool:
    return isinstance(statement, Evaluate) and isinstance(statement.value, Constant)


def computes(statement: Stmt) -> bool:
    """False for a statement that only raises, reports or declares."""
    if blocks(statement):
        return any(computes(one) for block in blocks(statement) for one in block)
    if isinstance(statement, Evaluate) and isinstance(call := statement.value, Call):
        # A call with nothing but text for arguments is a message.
        return not call.arguments or not isinstance(call.arguments[0], Template | Constant)
    return isinstance(statement, Assign | Update | Declare | Return | Jump)


def target_names(target: Expr | None) -> list[str]:
    if isinstance(target, Collection):
        return [name for item in target.items for name in target_names(item)]
    if isinstance(target, Starred):
        return target_names(target.value)
    return [target.name] if isinstance(target, Name) else []


def bound_names(*statements: Stmt) -> list[str]:
    """The names that these statements may bind in their own scope."""
    names: list[str] = []
    for statement in statements:
        if isinstance(statement, Assign):
            names += [name for target in statement.targets for name in target_names(target)]
        elif isinstance(statement, Update | For | With):
            names += target_names(statement.target)
        elif isinstance(statement, Define):
            names.append(statement.value.name)
        elif isinstance(statement, Import):
            names.append(statement.alias)
        elif isinstance(statement, Declare) and statement.value is not None:
            names.append(statement.name)
        for block in blocks(statement):
            names += bound_names(*block)
    return names


def dotted(node: Node) -> str | None:
    """`a.b.c` as text, or None for any other kind of expression."""
    if isinstance(node, Attribute):
        owner = dotted(node.owner)
        return f"{owner}.{node.name}" if owner else None
    return node.name if isinstance(node, Name) else None


def docstring(body: list[Stmt]) -> str:
    first = body[0].value if body and isinstance(body[0], Evaluate) else None
    return first.value if isinstance(first, Constant) and isinstance(first.value, str) else ""


def source_of(span: Span, text: str) -> str:
    """The part of a file's `text` that `span` covers."""
    lines = text.split("\n", span.end_line)[span.line - 1 : span.end_line]
    if not lines:
        return ""
    lines[-1] = lines[-1][: span.end_column]
    lines[0] = lines[0][span.column :]
    return "\n".join(lines)
