"""Which of an operator's statements can bear on its results. The rest is bookkeeping, such as hooks.

Names are not scoped: in a forward and its rule, one name usually means one thing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set

from analyzers.syntax import tree
from analyzers.vocabulary.conventions import RECEIVERS


def names_in(node: tree.Node) -> Iterator[str]:
    """Each attribute of a context is a name of its own, and so is each attribute that is called."""
    if isinstance(node, tree.Attribute) and is_kept(node):
        yield node.name.replace("save_for_backward", "saved_tensors")
    elif isinstance(node, tree.Name):
        yield node.name
    else:
        if isinstance(node, tree.Call) and isinstance(node.function, tree.Attribute):
            yield node.function.name
        yield from (name for child in tree.children(node) for name in names_in(child))


def bearing(own: Set[tree.Lambda], helpers: Set[tree.Lambda]) -> set[tree.Node]:
    """The statements that what `own` returns may depend on, there and in the `helpers` that ran."""
    found = dict.fromkeys(own, joined(own, set()))
    found |= {one: joined({one}, {given.name for given in one.parameters}) for one in helpers - own}
    rest = (node for one, some in found.items() for node in tree.walk(one) if node not in some)
    # A helper may be called under another name, so only one that bookkeeping alone names is left out.
    kept = found.keys() - called_from(named_by(rest), helpers - own)
    kept |= called_from(named_by(node for one in kept for node in found[one]), helpers - kept)
    return {node for one in kept for node in found[one]}


def joined(functions: Set[tree.Lambda], names: set[str]) -> set[tree.Node]:
    """The statements that leave the functions or use the names, those that share a variable with any of
    these, and those around them."""
    nodes = list(tree.walk(*functions))
    statements = [node for node in nodes if isinstance(node, tree.Stmt)]
    variables = {
        *tree.bound_names(*statements),
        *(one.name for one in nodes if isinstance(one, tree.Parameter)),
    }
    variables.update(name for node in nodes if is_kept(node) for name in names_in(node))
    found: set[tree.Node] = {one for one in statements if isinstance(one, tree.Return | tree.Jump)}
    count = -1
    while count < len(found):
        count = len(found)
        names |= variables & named_by(found)
        found.update(
            one
            for one in statements
            if not (names.isdisjoint(names_in(one)) and found.isdisjoint(tree.walk(one)))
        )
    return found


def is_kept(node: tree.Node) -> bool:
    return isinstance(node, tree.Attribute) and tree.dotted(node.owner) in RECEIVERS


def named_by(nodes: Iterable[tree.Node]) -> set[str]:
    """The names in the statements among them, less those in their blocks."""
    parts = (part for one in nodes if isinstance(one, tree.Stmt) for part in tree.children(one))
    return {name for part in parts if not isinstance(part, tree.Stmt) for name in names_in(part)}


def called_from(names: Set[str], helpers: Set[tree.Lambda]) -> set[tree.Lambda]:
    found = {one for one in helpers if one.name in names}
    return found and found | called_from({name for one in found for name in names_in(one)}, helpers - found)
