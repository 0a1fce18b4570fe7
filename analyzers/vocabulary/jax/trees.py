"""Pytrees: tuples, lists, dictionaries and None around leaves."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from analyzers.interpreter.arrays import Array, Record
from analyzers.interpreter.attributes import class_member
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Instance, Object, Partial
from analyzers.vocabulary.copying import deep_copy
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.numpy.binding import Table

LEAF = "*"


class Closure(Builtin):
    """A function that JAX makes as a pytree of the arrays that it holds, so it may be a residual."""


def keys_of(node: dict[Any, Any]) -> list[Any]:
    return list(node) if isinstance(node, OrderedDict) else sorted(node)


def is_module(node: Any) -> bool:
    """Whether it is of a prelude's class whose leaves are all the float arrays that it holds."""
    return isinstance(node, Instance) and class_member(node.of, "__is_pytree__") is True


def arrays_in(node: Any, found: dict[int, Array]) -> dict[int, Array]:
    run.spend()
    if isinstance(node, Array) and node.dtype.kind in "fc":
        found[id(node)] = node
    held = node.attributes if is_module(node) else node
    for item in held.values() if isinstance(held, dict) else held if isinstance(held, list | tuple) else ():
        arrays_in(item, found)
    return found


def refilled(module: Instance, items: list[Any]) -> Any:
    module = module.attributes.get("<module>", module)
    if not all(isinstance(item, Array) for item in items):
        return Instance(module.of, {"<leaves>": items, "<module>": module})
    olds = arrays_in(module, {})
    for old, new in zip(olds.values(), items, strict=True):
        # A variable of Flax is its own `value`.
        new.extra = old.extra and {name: new if one is old else one for name, one in old.extra.items()}
    return deep_copy(module, dict(zip(olds, items, strict=True)))


def children(node: Any) -> list[Any] | None:
    """None for a leaf."""
    if is_module(node):
        return list(node.attributes.get("<leaves>") or arrays_in(node, {}).values())
    if isinstance(known(node), Instance):
        raise Unsupported(f"how a {node.of.name} is flattened as a pytree is not understood")
    run.spend()
    if isinstance(node, dict):
        return [node[key] for key in keys_of(node)]
    return [] if node is None else list(node) if isinstance(node, list | tuple) else None


def rebuilt(node: Any, items: list[Any]) -> Any:
    if is_module(node):
        return refilled(node, items)
    if isinstance(node, dict):
        kind = OrderedDict if isinstance(node, OrderedDict) else dict
        return kind(zip(keys_of(node), items, strict=True))
    if isinstance(node, Record):
        return Record(items, node.names, node.owner)
    return None if node is None else type(node)(items)


def map_tree(function: Any, tree: Any, *rest: Any, is_leaf: Any = None) -> Any:
    """`function` is a host function. `is_leaf` is a host function or the reviewed code's."""
    ask = is_leaf if is_leaf is None or callable(is_leaf) else partial(call, is_leaf)
    items = None if ask is not None and truth(ask(tree)) else children(tree)
    if items is None:
        return function(tree, *rest)
    others = [children(other) for other in rest]
    if any(other is None or len(other) != len(items) for other in others):
        raise ValueError("the pytrees differ in structure")
    rows = zip(items, *(other or [] for other in others), strict=True)
    return rebuilt(tree, [map_tree(function, *row, is_leaf=is_leaf) for row in rows])


def tree_leaves(tree: Any, is_leaf: Any = None) -> list[Any]:
    found: list[Any] = []
    map_tree(found.append, tree, is_leaf=is_leaf)
    return found


def _is_no_container(node: Any) -> bool:
    return not isinstance(node, dict | list | tuple | None)


#: These leave whole what cannot be looked into, such as an instance that may be a pytree.
map_known = partial(map_tree, is_leaf=_is_no_container)
known_leaves = partial(tree_leaves, is_leaf=_is_no_container)


def in_order(tree: Any) -> Any:
    """`tree` as it is after JAX has flattened and rebuilt it."""
    return map_known(lambda leaf: leaf, tree)


@dataclass(eq=False)
class Structure(Object):
    #: The tree with `LEAF` for each leaf.
    skeleton: Any

    def unflatten(self, leaves: Any) -> Any:
        items = list(iterate(leaves))
        if len(items) != len(tree_leaves(self.skeleton)):
            raise ValueError("the number of leaves does not fit the structure")
        remaining: Iterator[Any] = iter(items)
        return map_tree(lambda leaf: next(remaining), self.skeleton)

    def attribute(self, name: str) -> Any:
        if name == "num_leaves":
            return len(tree_leaves(self.skeleton))
        return Builtin("unflatten", self.unflatten) if name == "unflatten" else MISSING

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if operator not in ("==", "!=") or not isinstance(other, Structure):
            return NotImplemented
        return (self.skeleton == other.skeleton) == (operator == "==")


def structure(tree: Any, is_leaf: Any = None) -> Structure:
    return Structure(map_tree(lambda leaf: LEAF, tree, is_leaf=is_leaf))


FUNCTIONS: Table = {
    "flatten": lambda tree, is_leaf=None: (tree_leaves(tree, is_leaf), structure(tree, is_leaf)),
    "leaves": tree_leaves,
    "map": lambda f, tree, *rest, is_leaf=None: map_tree(partial(call, f), tree, *rest, is_leaf=is_leaf),
    "reduce": lambda function, tree, *initial: reduce(partial(call, function), tree_leaves(tree), *initial),
    "structure": structure,
    "unflatten": lambda treedef, leaves: Structure.unflatten(treedef, leaves),
}
TREE_UTIL: Table = {
    **{f"tree_{name}": function for name, function in FUNCTIONS.items()},
    "Partial": lambda function, /, *arguments, **keywords: Partial(function, arguments, keywords),
}
