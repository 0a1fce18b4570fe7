"""What the text of an operator's functions says about each parameter."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import Any

from analyzers.dialects.operator import VARIADIC, Operator
from analyzers.interpreter.attributes import class_member
from analyzers.interpreter.evaluation import evaluate_or_opaque
from analyzers.interpreter.values import MISSING, Function, Instance, Object
from analyzers.syntax import tree
from analyzers.vocabulary.wrappers import unwrapped

ARRAY_ATTRIBUTES = {"shape", "dtype", "device", "ndim", "T", "data", "requires_grad"}
SPARSE_ATTRIBUTES = {
    "indices",
    "_indices",
    "crow_indices",
    "is_coalesced",
    "coalesce",
    "_values",
    "sparse_dim",
}
#: The role of an argument, by its keyword, and by the function or method and its place among the
#: arguments counted from the end (so that `torch.gather(x, d, i)` and `x.gather(d, i)` are alike).
KEYWORD_ROLES = {
    "dim": "axis", "axis": "axis", "dims": "axes", "axes": "axes", "keepdim": "flag", "keepdims": "flag",
    "index": "index", "indices": "index", "mask": "mask", "dtype": "dtype", "device": "device", "k": "count",
    "size": "shape", "shape": "shape",
}  # fmt: skip
PLACE_ROLES = {
    **{(name, -1): "index" for name in ("gather", "index_select", "take", "nll_loss", "cross_entropy")},
    **{(name, -2): "index" for name in ("scatter", "scatter_add", "index_add", "index_copy", "one_hot")},
    **{(name, -2): "axis" for name in ("gather", "index_select")},
    **{(name, -3): "axis" for name in ("scatter", "scatter_add", "index_add", "narrow")},
    ("masked_fill", -2): "mask", ("masked_select", -1): "mask", ("where", -3): "mask", ("range", -1): "count",
    ("mul", -1): "arithmetic", ("sub", -1): "arithmetic",
}  # fmt: skip
#: Their last argument is an axis when there is more than the array.
TAKES_AXIS = re.compile(
    r"(log_)?softmax|sum|mean|prod|cumsum|cumprod|(un)?squeeze|size|logsumexp|amax|expand_dims|cat|stack"
)
CONVERSIONS = {
    "long",
    "int",
    "view",
    "reshape",
    "unsqueeze",
    "clone",
    "contiguous",
    "detach",
    "to",
    "expand",
    "flatten",
    "bool",
}
MOST_FUNCTIONS = 40
MOST_WRAPPERS = 4


@dataclass
class Usage:
    #: `array`, `sparse`, `index`, `mask`, `axis`, `axes`, `flag`, `count`, `shape`, `dtype`, `device`,
    #: `callable`, `optional`, `sequence`, `number`.
    roles: set[str] = field(default_factory=set)
    #: The literals that it is tested against for equality.
    literals: list[Any] = field(default_factory=list)
    #: The rank that the code insists on.
    rank: int | None = None
    ranks_tested: set[int] = field(default_factory=set)
    #: Its attributes that no array has.
    members: set[str] = field(default_factory=set)
    #: The strings that it is subscripted with.
    keys: set[str] = field(default_factory=set)


class Reader:
    """Follows parameters through assignments, saved state and helpers. Names are not scoped: an alias
    anywhere in an operator's functions usually means the same thing."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.usage = {parameter.name: Usage() for parameter in operator.parameters}
        self.functions: list[Function] = []
        #: Every name that is called in them, such as `eigh`.
        self.called: set[str] = set()
        #: The literal places along an axis that they pick out, as in `q[..., :3]`.
        self.sizes: set[int] = set()
        #: The ranks that they test for in what they compute.
        self.derived_ranks: set[int] = set()
        shared = {name: name for name in self.usage}
        for function in [*operator.forwards, *operator.rules]:
            self.read(function, shared)

    def read(self, function: Function, aliases: dict[str, str]) -> None:
        if len(self.functions) >= MOST_FUNCTIONS or self.functions.count(function) >= 2:
            return
        self.functions.append(function)
        for node in tree.walk(*function.node.body):
            if isinstance(node, tree.Call):
                self.read_call(node, function, aliases)
            elif isinstance(node, tree.Compare):
                self.read_comparison(node, aliases)
            elif isinstance(node, tree.Assign):
                self.read_assignment(node, aliases)
            elif isinstance(node, tree.Attribute):
                if node.name in SPARSE_ATTRIBUTES:
                    self.note(node.owner, "sparse", aliases)
                elif node.name in ARRAY_ATTRIBUTES or node.name in self.operator.flavor.methods:
                    self.note(node.owner, "array", aliases)
                elif node.name not in self.operator.flavor.attributes and (
                    usage := self.of(node.owner, aliases)
                ):
                    usage.members.add(node.name)
            elif isinstance(node, tree.Keyword) and node.name is None:
                self.note(node.value, "mapping", aliases)
            elif isinstance(node, tree.Subscript):
                self.read_subscript(node, aliases)
            elif isinstance(node, tree.If | tree.Conditional):
                self.read_test(node.test, aliases)
            elif isinstance(node, tree.For | tree.Clause):
                self.note(node.source, "sequence", aliases)
            elif isinstance(node, tree.Binary) and node.operator in "*-":
                self.note(node.left, "arithmetic", aliases)
                self.note(node.right, "arithmetic", aliases)
            elif isinstance(node, tree.Starred):
                self.note(node.value, "sequence", aliases)
            elif isinstance(node, tree.Unary) and node.operator == "~":
                self.note(converted(node.operand), "mask", aliases)

    def of(self, node: tree.Node | None, aliases: dict[str, str]) -> Usage | None:
        if (
            isinstance(node, tree.Attribute)
            and isinstance(node.owner, tree.Name)
            and node.owner.name not in aliases
        ):
            name = aliases.get(f".{node.name}")
        else:
            name = aliases.get(node.name) if isinstance(node, tree.Name) else None
        return self.usage.get(name or "")

    def note(self, node: tree.Node | None, role: str, aliases: dict[str, str]) -> None:
        if usage := self.of(node, aliases):
            usage.roles.add(role)

    def name_of(self, node: tree.Node, aliases: dict[str, str]) -> str | None:
        usage = self.of(node, aliases)
        return next((name for name, known in self.usage.items() if known is usage), None)

    def read_assignment(self, node: tree.Assign, aliases: dict[str, str]) -> None:
        target, value = node.targets[0], node.value
        pairs: Iterable[tuple[tree.Expr, tree.Expr]] = [(target, value)]
        if isinstance(target, tree.Collection) and isinstance(value, tree.Collection):
            pairs = zip(target.items, value.items, strict=False)
        elif isinstance(target, tree.Collection) and (usage := self.of(shape_owner(value), aliases)):
            exact = not any(isinstance(item, tree.Starred) for item in target.items)
            usage.rank = usage.rank or (len(target.items) if exact else None)
        elif isinstance(target, tree.Collection):
            self.note(value, "unpacked", aliases)
        for left, right in pairs:
            if (name := self.name_of(converted(right), aliases)) and isinstance(
                left, tree.Name | tree.Attribute
            ):
                aliases.setdefault(f".{left.name}" if isinstance(left, tree.Attribute) else left.name, name)

    def read_subscript(self, node: tree.Subscript, aliases: dict[str, str]) -> None:
        several = isinstance(node.key, tree.Collection)
        self.note(node.owner, "array" if several else "subscripted", aliases)
        if isinstance(key := literal(node.key), str) and (usage := self.of(node.owner, aliases)):
            usage.keys.add(key)
        if shape_owner(node.owner) is not None:
            self.note(node.key, "axis", aliases)
            return
        if isinstance(node.key, tree.Collection) and node.key.items and literal(node.key.items[0]) is ...:
            last = node.key.items[-1]
            bounds = [last.start, last.stop] if isinstance(last, tree.Slice) else [last]
            self.sizes.update(
                size for one in bounds if one and type(size := literal(one)) is int and 2 < size < 12
            )
        for part in node.key.items if isinstance(node.key, tree.Collection) else [node.key]:
            self.note(converted(part), "subscript", aliases)
            if isinstance(part, tree.Slice):
                self.note(part.stop, "count", aliases)

    def read_test(self, test: tree.Expr, aliases: dict[str, str]) -> None:
        if isinstance(test, tree.Logical):
            self.read_test(test.left, aliases)
            self.read_test(test.right, aliases)
        elif isinstance(test, tree.Unary) and test.operator == "not":
            self.read_test(test.operand, aliases)
        else:
            self.note(test, "flag", aliases)

    def read_comparison(self, node: tree.Compare, aliases: dict[str, str]) -> None:
        symbol, left, right = node.operators[0], node.operands[0], node.operands[1]
        if (
            isinstance(left, tree.Call)
            and isinstance(left.function, tree.Attribute)
            and left.function.name == "lower"
        ):
            left = left.function.owner
        usage = self.of(left, aliases)
        if usage is None:
            self.read_rank(left, literal(right), symbol, aliases)
            return
        if symbol in ("is", "is not") and literal(right) is None:
            usage.roles.add("optional")
        elif symbol in ("==", "!=", "in", "not in", "is"):
            values = map(literal, right.items if isinstance(right, tree.Collection) else [right])
            usage.literals += [one for one in values if one is not MISSING and one not in usage.literals]

    def read_rank(self, left: tree.Expr, number: Any, symbol: str, aliases: dict[str, str]) -> None:
        """A test such as `x.dim() == 1` shows that the author expects that rank."""
        if isinstance(left, tree.Call):
            left = (
                left.arguments[0] if tree.dotted(left.function) == "len" and left.arguments else left.function
            )
        is_rank = isinstance(left, tree.Attribute) and left.name in ("ndim", "dim", "ndimension", "shape")
        usage = self.of(left.owner, aliases) if isinstance(left, tree.Attribute) and is_rank else None
        if is_rank and type(number) is int and symbol in ("==", "!="):
            (usage.ranks_tested if usage else self.derived_ranks).add(number)

    def read_call(self, node: tree.Call, caller: Function, aliases: dict[str, str]) -> None:
        function = node.function
        name = function.name.rstrip("_") if isinstance(function, tree.Name | tree.Attribute) else ""
        self.called.add(name)
        self.note(function, "callable", aliases)
        is_method = isinstance(function, tree.Attribute) and (
            self.of(function.owner, aliases) is not None or len(node.arguments) == 1
        )
        for place, argument in enumerate(node.arguments, -len(node.arguments)):
            if name.startswith("save_for_"):
                self.note(argument, "array", aliases)
            elif name == "gather" and len(node.arguments) == 1:
                continue  # With no axis, it gathers from other ranks.
            elif role := PLACE_ROLES.get((name, place)):
                self.note(converted(argument), role, aliases)
            elif place == -1 and TAKES_AXIS.fullmatch(name) and (len(node.arguments) > 1 or is_method):
                usage = self.of(argument, aliases)
                if usage is not None and "array" not in usage.roles:
                    usage.roles.add("maybe axis")
        if (
            name == "isinstance"
            and len(node.arguments) == 2
            and re.search("Tensor|rray", tree.dotted(node.arguments[1]) or "")
        ):
            self.note(node.arguments[0], "number or array", aliases)
        if name == "mm" and (tree.dotted(function) or "").endswith("sparse.mm") and node.arguments:
            self.note(node.arguments[0], "sparse", aliases)
        for keyword in node.keywords:
            if role := KEYWORD_ROLES.get(keyword.name or ""):
                self.note(converted(keyword.value), role, aliases)
        callee = self.operator.callee
        if callee is not None and f".{tree.dotted(function)}".endswith(
            tuple(f".{one}" for one in callee.called_as)
        ):
            named = takewhile(lambda one: one.annotation != VARIADIC, callee.parameters)
            given = zip(named, node.arguments, strict=False)
            inner = {one.name: self.name_of(converted(argument), aliases) for one, argument in given}
            shared = {name: outer for name, outer in inner.items() if outer}
            for own in [*callee.forwards, *callee.rules]:
                self.read(own, shared)
        elif (callee is None or self.hands_on(node, aliases)) and (helper := self.helper(node, caller)):
            names = [parameter.name for parameter in helper.node.parameters]
            offset = int(bool(helper.owner) and helper.binds is not None)
            passed = [
                *zip(names[offset:], node.arguments, strict=False),
                *((one.name, one.value) for one in node.keywords),
            ]
            inner = {str(name): self.name_of(converted(argument), aliases) for name, argument in passed}
            shared = {name: outer for name, outer in inner.items() if outer}
            if isinstance(function, tree.Subscript):
                # In a kernel an array is an address, whose arithmetic says nothing.
                shared = {
                    name: outer for name, outer in shared.items() if "array" not in self.usage[outer].roles
                }
            if shared or not isinstance(function, tree.Subscript):
                self.read(helper, shared)

    def hands_on(self, node: tree.Call, aliases: dict[str, str]) -> bool:
        """Of a caller's many helpers, only those that get one of its arguments are worth parsing."""
        given = [*node.arguments, *(one.value for one in node.keywords)]
        return any(self.name_of(converted(one), aliases) for one in given)

    def helper(self, node: tree.Call, caller: Function) -> Function | None:
        function = node.function.owner if isinstance(node.function, tree.Subscript) else node.function
        if isinstance(function, tree.Attribute) and caller.owner is not None:
            owner = function.owner
            if isinstance(owner, tree.Call) and tree.dotted(owner.function) == "super":
                bases = [base for base in caller.owner.lineage[1:] if hasattr(base, "members")]
                return unwrapped(class_member(bases[0], function.name)) if bases else None
            if tree.dotted(owner) in ("cls", "self"):
                return unwrapped(class_member(caller.owner, function.name))
        head = (tree.dotted(function) or "").partition(".")[0]
        is_global = head and head not in local_names(caller.node)
        value = evaluate_or_opaque(function, caller.scope) if is_global else None
        for _ in range(MOST_WRAPPERS if isinstance(node.function, tree.Subscript) else 0):
            # An autotuner holds its kernel.
            value = value.attributes.get("fn") if isinstance(value, Instance) else value
        return value.source_function() if isinstance(value, Object) else unwrapped(value)


@lru_cache(maxsize=256)
def local_names(function: tree.Lambda) -> set[str]:
    return {*(parameter.name for parameter in function.parameters), *tree.bound_names(*function.body)}


def literal(node: tree.Expr) -> Any:
    if (
        isinstance(node, tree.Unary)
        and node.operator == "-"
        and isinstance(literal(node.operand), int | float)
    ):
        return -literal(node.operand)
    return node.value if isinstance(node, tree.Constant) else MISSING


def converted(node: tree.Expr) -> tree.Expr:
    """`x` in `x.long().unsqueeze(1)`."""
    while (
        isinstance(node, tree.Call)
        and isinstance(node.function, tree.Attribute)
        and node.function.name in CONVERSIONS
    ):
        node = node.function.owner
    return node


def shape_owner(node: tree.Expr) -> tree.Expr | None:
    """`x` in `x.shape` or `x.size()`."""
    if isinstance(node, tree.Call) and not node.arguments:
        node = node.function
    return node.owner if isinstance(node, tree.Attribute) and node.name in ("shape", "size") else None
