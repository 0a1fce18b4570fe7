"""What can be told about a backward from its text alone, for when it cannot be run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from analyzers.dialects.operator import Parameter
from analyzers.dialects.returns import returns_of
from analyzers.dialects.torch.calling import Rules
from analyzers.interpreter.values import MISSING, Function, Partial
from analyzers.runtime.contract import Breach, Miscount, Offence
from analyzers.syntax import tree
from analyzers.vocabulary.wrappers import unwrapped

#: The tests of `needs_input_grad` around a statement, by the place of their input.
Guards = dict[int, tree.Span]


def is_none(node: tree.Expr | None) -> bool:
    return node is None or (isinstance(node, tree.Constant) and node.value is None)


def is_gathered(node: tree.Expr | None) -> bool:
    """`tuple(...)`, whose items do not show."""
    return isinstance(node, tree.Call) and tree.dotted(node.function) == "tuple"


def written_tuples(rule: Any) -> list[tree.Collection]:
    """The returned tuples whose length shows."""
    values = [statement.value for statement in returns_of(rule)]
    return [
        value
        for value in values
        if isinstance(value, tree.Collection)
        and value.kind == "tuple"
        and not any(isinstance(item, tree.Starred) for item in value.items)
    ]


def gradient_places(rule: Any) -> dict[int, bool]:
    """For each place in the returned tuples, whether it is ever anything but a literal None."""
    places: dict[int, bool] = {}
    for returned in written_tuples(rule):
        for place, item in enumerate(returned.items):
            places[place] = places.get(place, False) or not is_none(item)
    return places


def never_gives_gradient(rule: Any) -> bool:
    values = [one.value for one in returns_of(rule) if not is_none(one.value)]
    return len(values) == len(written_tuples(rule)) and not any(gradient_places(rule).values())


def audit_rules(rules: Rules, inputs: list[Parameter], variadic: bool) -> list[Breach]:
    backward = unwrapped(rules.backward)
    if backward is None:
        return []
    bound = len(rules.backward.arguments) if isinstance(rules.backward, Partial) else 0
    counts = [] if variadic else wrong_counts(rules.backward, inputs)
    return [*counts, *ignored_upstream(backward, bound + 1), *lost_gradients(backward, inputs)]


def wrong_counts(rule: Any, inputs: list[Parameter]) -> Iterator[Breach]:
    required = sum(parameter.default is MISSING for parameter in inputs)
    # An operator that never gives a gradient is not meant to be differentiated at all.
    for returned in written_tuples(rule) if any(gradient_places(rule).values()) else []:
        if len(returned.items) < required or not all(map(is_none, returned.items[len(inputs) :])):
            yield Miscount(len(returned.items), len(inputs), returned.span)
            return


def ignored_upstream(backward: Function, skip: int) -> Iterator[Breach]:
    """A gradient that is computed from saved tensors, and from no upstream gradient."""
    nodes = list(tree.walk(*backward.node.body))
    read = {node.name for node in nodes if isinstance(node, tree.Name)}
    upstream = [parameter.name for parameter in backward.node.parameters[skip:]]
    saved = any(isinstance(node, tree.Attribute) and node.name.startswith("saved_") for node in nodes)
    results = [one for one in returns_of(backward) if not is_none(one.value) and not is_gathered(one.value)]
    if upstream and saved and not read.intersection([*upstream, "locals"]) and results:
        places = gradient_places(backward)
        if not places or any(places.values()):
            message = f"ignores the upstream gradient: it never reads `{upstream[0]}`"
            yield Breach(message, results[-1].span, kind=Offence.IGNORES_UPSTREAM)


def lost_gradients(backward: Function, inputs: list[Parameter]) -> Iterator[Breach]:
    """A gradient that is set only under the `needs_input_grad` of another input."""
    tuples, settings = written_tuples(backward), list(guarded_settings(backward.node.body, {}))
    upstream = {parameter.name for parameter in backward.node.parameters}
    for place, item in enumerate(tuples[0].items[: len(inputs)] if len(tuples) == 1 else []):
        own = [guards for name, guards in settings if name == tree.dotted(item) and name not in upstream]
        for guard, test in own[0].items() if own else ():
            if guard != place and guard < len(inputs) and all(guard in guards for guards in own):
                message = (
                    f"gives `{inputs[place].name}` a gradient only when `{inputs[guard].name}` needs one"
                )
                yield Breach(message, test, certain=False, kind=Offence.LOSES_GRADIENT)
                return


def guarded_settings(body: list[tree.Stmt], guards: Guards) -> Iterator[tuple[str, Guards]]:
    """Each name that is set to something other than None, with the guards around that statement."""
    for statement in body:
        blocks, inner = tree.blocks(statement), guards
        if isinstance(statement, tree.If) and (place := guarded_place(statement)) is not None:
            inner = {**guards, place: statement.test.span}
        for block in blocks:
            yield from guarded_settings(block, inner)
        if not blocks and not sets_none(statement):
            yield from ((name, guards) for name in tree.bound_names(statement))


def sets_none(statement: tree.Stmt) -> bool:
    if not isinstance(statement, tree.Assign):
        return False
    value = statement.value
    return all(map(is_none, value.items if isinstance(value, tree.Collection) else [value]))


def guarded_place(statement: tree.If) -> int | None:
    """The `i` of a plain `if ctx.needs_input_grad[i]:`."""
    if statement.otherwise or not isinstance(statement.test, tree.Subscript):
        return None
    owner, key = statement.test.owner, statement.test.key
    is_guard = isinstance(owner, tree.Attribute) and owner.name == "needs_input_grad"
    return key.value if is_guard and isinstance(key, tree.Constant) and isinstance(key.value, int) else None
