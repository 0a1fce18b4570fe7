"""Evaluates expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from analyzers.interpreter import (
    attributes,
    calls,
    classes,
    containers,
    execution,
    failures,
    generators,
    objects,
    operations,
    texts,
)
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import Raised, Stop, Unsupported
from analyzers.interpreter.state import ABOVE, BELOW, check_size, run
from analyzers.interpreter.values import MISSING, Function, Object, Opaque, Scope, Stream
from analyzers.syntax import tree


def evaluate(node: tree.Expr, scope: Scope) -> Any:
    try:
        return EVALUATORS[type(node)](node, scope)
    except Stop as stop:
        stop.span = stop.span or node.span
        raise


def evaluate_or_opaque(node: tree.Expr, scope: Scope) -> Any:
    """For a value that may never be needed."""
    try:
        return evaluate(node, scope)
    except (Raised, Unsupported) as stop:
        return Opaque(str(stop))


def name(node: tree.Name, scope: Scope) -> Any:
    value = scope.find(node.name)
    if value is not MISSING:
        return value
    function = scope.function
    if function is not None and node.name in tree.bound_names(*function.node.body):
        raise Raised("UnboundLocalError", f"`{node.name}` is read before it is set")
    if scope.project is not None and scope.project.is_undefined(node.span.path, node.name):
        raise Raised("NameError", f"`{node.name}` is not defined")
    raise Unsupported(f"the name `{node.name}` is not known")


def spread(nodes: list[tree.Expr], scope: Scope) -> list[Any]:
    values: list[Any] = []
    for node in nodes:
        if isinstance(node, tree.Starred):
            values.extend(containers.iterate(evaluate(node.value, scope)))
        else:
            values.append(evaluate(node, scope))
    return values


def call_arguments(node: tree.Call, scope: Scope) -> tuple[list[Any], dict[str, Any]]:
    arguments = spread(node.arguments, scope)
    keywords: dict[str, Any] = {}
    for keyword in node.keywords:
        value = evaluate(keyword.value, scope)
        more = containers.to_dict(value) if keyword.name is None else {keyword.name: value}
        if keyword.name is None and not all(isinstance(key, str) for key in more):
            raise failures.unknown_among(*more) or Raised("TypeError", "keywords must be strings")
        keywords.update(more)
    return arguments, keywords


def call(node: tree.Call, scope: Scope) -> Any:
    if isinstance(node.function, tree.Name) and node.function.name == "super" and not node.arguments:
        method = scope.function
        if not isinstance(method, Function) or method.owner is None or not method.node.parameters:
            raise Unsupported("`super()` outside a method is not understood")
        return objects.Super(method.owner, scope.find(method.node.parameters[0].name))
    function = evaluate(node.function, scope)
    run.spend()
    arguments, keywords = call_arguments(node, scope)
    run.site = node
    return calls.invoke(function, arguments, keywords)


def arithmetic(node: tree.Binary, scope: Scope) -> Any:
    left, right = evaluate(node.left, scope), evaluate(node.right, scope)
    run.site = node
    return operations.binary(node.operator, left, right)


def logical(node: tree.Logical, scope: Scope) -> Any:
    left = evaluate(node.left, scope)
    if isinstance(left, Object) and left.is_lanewise:
        return left.operate(node.operator, evaluate(node.right, scope), False)
    return evaluate(node.right, scope) if operations.truth(left) == (node.operator == "and") else left


def compare(node: tree.Compare, scope: Scope) -> Any:
    left = evaluate(node.operands[0], scope)
    result: Any = True
    for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
        if not operations.truth(result):
            break
        right = evaluate(operand, scope)
        result, left = operations.compare(symbol, left, right), right
    if isinstance(result, Array):
        seen = run.trace.sides.get(node.span, 0)
        if seen != ABOVE | BELOW:
            run.trace.sides[node.span] = (
                seen | ABOVE * bool(result.data.any()) | BELOW * (not result.data.all())
            )
    return result


def conditional(node: tree.Conditional, scope: Scope) -> Any:
    side = node.then if operations.truth(evaluate(node.test, scope)) else node.otherwise
    run.trace.taken.add(side)
    return evaluate(side, scope)


def collection(node: tree.Collection, scope: Scope) -> Any:
    items = spread(node.items, scope)
    return (
        tuple(items) if node.kind == "tuple" else items if node.kind == "list" else containers.to_set(items)
    )


def dictionary(node: tree.Dictionary, scope: Scope) -> dict[Any, Any]:
    table: dict[Any, Any] = {}
    for pair in node.pairs:
        table.update(containers.to_dict([evaluate(pair, scope)] if pair.key else evaluate(pair.value, scope)))
    return table


def comprehension(node: tree.Comprehension, scope: Scope) -> Any:
    inner = Scope(scope)
    first = containers.iterate(evaluate(node.clauses[0].source, scope))

    def items(clauses: list[tree.Clause]) -> Iterator[Any]:
        if not clauses:
            yield evaluate(node.item, inner)
            return
        source = first if clauses is node.clauses else containers.iterate(evaluate(clauses[0].source, inner))
        for item in source:
            execution.assign(clauses[0].target, item, inner)
            if all(operations.truth(evaluate(condition, inner)) for condition in clauses[0].conditions):
                yield from items(clauses[1:])

    builders: dict[str, Callable[[Any], Any]] = {"set": containers.to_set, "dict": containers.to_dict}
    if node.kind == "generator":
        return Stream(items(node.clauses))
    return builders.get(node.kind, list)(list(items(node.clauses)))


def function(node: tree.Lambda, scope: Scope) -> Function:
    defaults = {
        parameter.name: evaluate_or_opaque(parameter.default, scope)
        for parameter in node.parameters
        if parameter.default is not None
    }
    if isinstance(scope, classes.ClassScope) and scope.parent is not None:
        return Function(node, scope.parent, defaults, owner=scope.built)
    return Function(node, scope, defaults)


def bind(node: tree.Bind, scope: Scope) -> Any:
    value = evaluate(node.value, scope)
    execution.assign(node.target, value, scope)
    return value


def template(node: tree.Template, scope: Scope) -> str:
    parts = [texts.formatted(evaluate_or_opaque(part, scope)) for part in node.parts]
    check_size(sum(map(len, parts)))
    return "".join(parts)


def field(node: tree.Formatted, scope: Scope) -> str:
    return texts.formatted(evaluate(node.value, scope), template(node.spec, scope), node.conversion)


def produce(node: tree.Yield, scope: Scope) -> Any:
    value = evaluate(node.value, scope) if node.value else None
    if scope.function is None or not scope.function.node.is_generator:
        raise Unsupported("`yield` outside a function is not understood")
    return generators.delegate(value) if node.each else generators.suspend(value)


def unreadable(node: tree.Expr, scope: Scope) -> Any:
    what = node.what if isinstance(node, tree.Unreadable) else "`*` in this place"
    raise Unsupported(f"{what} is not understood")


EVALUATORS: dict[type, Callable[[Any, Scope], Any]] = {
    tree.Constant: lambda node, scope: node.value if run.resize is None else run.resize(node),
    tree.Name: name,
    tree.Attribute: lambda node, scope: attributes.get_attribute(evaluate(node.owner, scope), node.name),
    tree.Subscript: lambda node, scope: containers.get_item(
        evaluate(node.owner, scope), evaluate(node.key, scope)
    ),
    tree.Slice: lambda node, scope: slice(
        *(part and evaluate(part, scope) for part in (node.start, node.stop, node.step))
    ),
    tree.Call: call,
    tree.Unary: lambda node, scope: operations.unary(node.operator, evaluate(node.operand, scope)),
    tree.Binary: arithmetic,
    tree.Logical: logical,
    tree.Compare: compare,
    tree.Conditional: conditional,
    tree.Collection: collection,
    tree.Pair: lambda node, scope: (evaluate(node.key, scope), evaluate(node.value, scope)),
    tree.Dictionary: dictionary,
    tree.Comprehension: comprehension,
    tree.Lambda: function,
    tree.ClassBody: lambda node, scope: classes.build_class(node, scope),
    tree.Bind: bind,
    tree.Template: template,
    tree.Formatted: field,
    tree.Yield: produce,
    tree.Starred: unreadable,
    tree.Unreadable: unreadable,
}
