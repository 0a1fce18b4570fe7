"""Lowers C++ functions and statements to the shared tree."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from analyzers.limits import NESTING
from analyzers.syntax import tree
from analyzers.syntax.cpp.expressions import OPERATORS, Expressions, helper
from analyzers.syntax.cpp.headers import Header, Slot, bare, read_slot
from analyzers.syntax.cpp.parsing import Malformed, Parsed, part
from analyzers.syntax.cpp.tokens import Tokens, cover, inside, separate, spell

if TYPE_CHECKING:
    from tree_sitter import Node

_NO_EFFECT = ("using_declaration", "static_assert_declaration", "namespace_alias_definition")
#: mshadow's tensors, where `=` writes to the memory that the variable points to.
_WRITES_THROUGH = re.compile(r"(mshadow::)?Tensor<")
_ITERATOR = re.compile(r"\.[cr]?(begin|end)")


class Variable(NamedTuple):
    name: str
    type: Tokens
    #: It is a reference, so an assignment changes something else.
    refers: bool


def lower_function(header: Header, is_extension: Callable[[str], bool]) -> tree.Lambda:
    span = cover(header.tokens)
    lowering = Lowering(is_extension)
    parameters = lowering.parameters(header.parameters)
    body: list[tree.Stmt] = [
        tree.Assign(cover(tokens), [_member(span, tokens[0].text)], lowering.from_tokens(tokens[2:-1]))
        for tokens in header.bases
        if len(tokens) > 3 and tokens[1].text in ("(", "{")
    ]
    if header.body:
        lowering.parsed = Parsed(header.body, "void f() ", "")
    if header.body and lowering.parsed.is_whole:
        body += lowering.statement(lowering.parsed.node)
    else:
        body.append(tree.Evaluate(span, tree.Unreadable(span, "C++ that does not parse")))
    return tree.Lambda(span, header.name, parameters, body)


def lower_expression(tokens: Tokens, is_extension: Callable[[str], bool]) -> tree.Expr:
    return Lowering(is_extension).from_tokens(tokens)


def _member(span: tree.Span, name: str) -> tree.Expr:
    return tree.Attribute(span, tree.Name(span, "this"), name)


class Lowering(Expressions):
    """The tree has one scope for a function, so a variable that hides another gets a name of its own."""

    def __init__(self, is_extension: Callable[[str], bool]) -> None:
        super().__init__(is_extension)
        self.blocks: list[dict[str, Variable]] = [{}]
        #: The first block of the innermost lambda.
        self.own_blocks = 0

    def variable(self, name: str) -> Variable | None:
        return next((block[name] for block in reversed(self.blocks) if name in block), None)

    def local(self, name: str) -> str:
        variable = self.variable(name)
        return variable.name if variable else name

    def declare(self, name: str, type_tokens: Tokens = (), refers: bool = False) -> str:
        hidden = self.variable(name)
        self.blocks[-1][name] = Variable(hidden.name + "'" if hidden else name, type_tokens, refers)
        return self.blocks[-1][name].name

    @contextmanager
    def block(self) -> Iterator[None]:
        self.blocks.append({})
        try:
            yield
        finally:
            self.blocks.pop()

    def parameters(self, slots: list[Slot]) -> list[tree.Parameter]:
        return [
            tree.Parameter(
                cover(slot.tokens),
                self.declare(slot.name or f"<{index}>", bare(slot.type), spell(slot.type)[-1:] == "&"),
                self.from_tokens(slot.default) if slot.default else None,
                spell(slot.type),
                "*" if slot.is_pack else "plain",
            )
            for index, slot in enumerate(slots)
            if slot.tokens
        ]

    def function_literal(self, node: Node) -> tree.Expr:
        head = node.child_by_field_name("declarator")
        listed = inside(self.parsed.tokens(part(head, "parameters")), 0) if head else ()
        outer, self.own_blocks = self.own_blocks, len(self.blocks)
        with self.block():
            parameters = self.parameters([read_slot(tokens) for tokens in separate(listed)])
            body = self.statement(part(node, "body"))
        self.own_blocks = outer
        return tree.Lambda(self.parsed.span(node), "<lambda>", parameters, body)

    def side_effect(self, node: Node) -> tree.Expr:
        """An assignment or an increment whose value is used."""
        span = self.parsed.span(node)
        match self._statement(node, span)[0]:
            case tree.Assign(targets=[tree.Name() as target], value=value):
                return tree.Bind(span, target, value)
            case tree.Update(operator=symbol, target=tree.Name() as target, value=step):
                new = tree.Bind(span, target, tree.Binary(span, symbol, replace(target), step))
                is_postfix = node.children[-1].type in ("++", "--")
                return (
                    tree.Binary(span, "-" if symbol == "+" else "+", new, tree.Constant(span, 1))
                    if is_postfix
                    else new
                )
        return tree.Unreadable(span, "this assignment inside an expression")

    def statement(self, node: Node | None) -> list[tree.Stmt]:
        if node is None or node.type in _NO_EFFECT:
            return []
        span = self.parsed.span(node)
        self.depth += 1
        try:
            if self.depth > NESTING or any(child.is_error for child in node.children if not _is_block(node)):
                raise Malformed
            return self._statement(node, span)
        except Malformed:
            return [tree.Evaluate(span, tree.Unreadable(span, "C++ that does not parse"))]
        finally:
            self.depth -= 1

    def statements(self, nodes: list[Node]) -> list[tree.Stmt]:
        return [statement for node in nodes for statement in self.statement(node)]

    def _statement(self, node: Node, span: tree.Span) -> list[tree.Stmt]:
        field = node.child_by_field_name
        match node.type:
            case "compound_statement" | "else_clause":
                with self.block():
                    return self.statements(node.named_children)
            case "expression_statement" | "comma_expression":
                return self.statements(node.named_children)
            case "declaration":
                kind = self.parsed.tokens(part(node, "type"))
                return [
                    self._declaration(kind, each, span) for each in node.children_by_field_name("declarator")
                ]
            case "alias_declaration" | "type_definition":
                name = self.parsed.tokens(field("name") or part(node, "declarator"))[0]
                value = self.type(self.parsed.tokens(part(node, "type")))
                return [tree.Assign(span, [tree.Name(name.span, self.declare(name.text))], value)]
            case "return_statement":
                return [tree.Return(span, next(iter(self.items(node)), None))]
            case "break_statement" | "continue_statement":
                return [tree.Jump(span, "break" if node.type == "break_statement" else "continue")]
            case "throw_statement":
                return [tree.Evaluate(span, helper(span, "<fail>"))]
            case "if_statement":
                test, body = self._condition(node), self.statement(field("consequence"))
                return [tree.If(span, test, body, self.statement(field("alternative")))]
            case "while_statement":
                return [tree.While(span, self._condition(node), self.statement(field("body")))]
            case "for_statement" | "for_range_loop":
                with self.block():
                    return self._loop(node, span)
            case "switch_statement":
                return self._switch(node, span)
            case "assignment_expression":
                return [self._assignment(node, span)]
            case "update_expression":
                target = self._target(part(node, "argument"))
                return [tree.Update(span, part(node, "operator").type[0], target, tree.Constant(span, 1))]
        return [tree.Evaluate(span, self.expression(node))]

    def _condition(self, node: Node) -> tree.Expr:
        clause = part(node, "condition")
        if clause.child_by_field_name("initializer"):
            raise Malformed
        return self.expression(part(clause, "value"))

    def _loop(self, node: Node, span: tree.Span) -> list[tree.Stmt]:
        field = node.child_by_field_name
        if node.type == "for_range_loop":
            source, declared = (
                self.expression(part(node, "right")),
                self.parsed.tokens(part(node, "declarator")),
            )
            name = declared[-1]
            target = tree.Name(name.span, self.declare(name.text, refers=declared[0].text == "&"))
            return [tree.For(span, target, source, self.statement(field("body")))]
        start, condition = self.statement(field("initializer")), field("condition")
        test = self.expression(condition) if condition else tree.Constant(span, True)
        return [
            *start,
            tree.While(span, test, self.statement(field("body")), [], self.statement(field("update"))),
        ]

    def _switch(self, node: Node, span: tree.Span) -> list[tree.Stmt]:
        """A loop that runs once, so that `break` leaves it. A case runs if entry is at or before it."""
        labels: list[tree.Expr] = []
        body: list[tree.Stmt] = []
        value = self._condition(node)
        with self.block():
            entry = self.declare("<case>")
            for index, case in enumerate(part(node, "body").named_children):
                if case.type != "case_statement":
                    raise Malformed
                label = case.child_by_field_name("value")
                labels.append(self.expression(label) if label else tree.Constant(span, None))
                reached = tree.Compare(span, ["<="], [tree.Name(span, entry), tree.Constant(span, index)])
                statements = self.statements(case.named_children[1 if label else 0 :])
                body.append(tree.If(self.parsed.span(case), reached, statements))
        if any(isinstance(jump, tree.Jump) and jump.kind == "continue" for jump in tree.walk(*body)):
            raise Malformed
        return [
            tree.Assign(span, [tree.Name(span, entry)], helper(span, "<switch>", value, *labels)),
            tree.While(span, tree.Constant(span, True), [*body, tree.Jump(span, "break")]),
        ]

    def _declaration(self, kind: Tokens, node: Node, span: tree.Span) -> tree.Stmt:
        initial = node.child_by_field_name("value")
        named = part(node, "declarator") if node.type in ("init_declarator", "function_declarator") else node
        tokens = self.parsed.tokens(named)
        names = [token for token in tokens if token.is_name and token.text != "const"]
        value: tree.Expr
        if not names or node.has_error or named.type == "array_declarator":
            raise Malformed
        if node.type == "function_declarator":
            # `T a(b);` reads like the declaration of a function.
            listed = separate(inside(self.parsed.tokens(part(node, "parameters")), 0))
            value = tree.Call(span, self.type(kind), [self.from_tokens(each) for each in listed])
        elif initial is None:
            value = (
                tree.Constant(span, None) if tokens[0].text == "*" else helper(span, "<new>", self.type(kind))
            )
        elif "=" not in (child.type for child in node.children):
            value = self.construct(span, kind, initial)
        else:
            value = self.expression(initial)
            if spell(kind) == "auto" and len(tokens) == 1 and isinstance(value, tree.Name | tree.Subscript):
                value = helper(value.span, "<copy>", value)
            value = value if tokens[0].text == "*" else self._converted(kind, value)
        refers = tokens[0].text == "&"
        targets: list[tree.Expr] = [
            tree.Name(name.span, self.declare(name.text, kind, refers)) for name in names
        ]
        if isinstance(value, tree.Call) and _ITERATOR.fullmatch(tree.dotted(value.function) or ""):
            self.iterators.add(self.local(names[0].text))
        unpacks = tokens[-1].text == "]"
        return tree.Assign(
            span, [tree.Collection(cover(tokens), "tuple", targets)] if unpacks else targets, value
        )

    def _converted(self, kind: Tokens, value: tree.Expr) -> tree.Expr:
        name = spell(kind)
        is_cast = isinstance(value, tree.Call) and tree.dotted(value.function) == name
        if name in ("", "auto") or is_cast:
            return value
        return helper(value.span, "<convert>", self.type(kind), value)

    def _target(self, node: Node) -> tree.Expr:
        target = self.expression(node)
        if node.type == "pointer_expression" or not isinstance(
            target, tree.Name | tree.Attribute | tree.Subscript
        ):
            raise Malformed
        if isinstance(target, tree.Name):
            name = self.parsed.tokens(node)[0].text
            if self.variable(name) is None:
                return _member(target.span, name)
            if not any(name in block for block in self.blocks[self.own_blocks :]):
                raise Malformed
        return target

    def _assignment(self, node: Node, span: tree.Span) -> tree.Stmt:
        left, symbol = part(node, "left"), part(node, "operator").type[:-1]
        value = self.expression(part(node, "right"))
        if left.type == "call_expression" and spell(self.parsed.tokens(part(left, "function"))) == "std::tie":
            targets = [
                tree.Name(span, "<ignored>")
                if spell(self.parsed.tokens(each)) == "std::ignore"
                else self._target(each)
                for each in part(left, "arguments").named_children
            ]
            return tree.Assign(span, [tree.Collection(self.parsed.span(left), "tuple", targets)], value)
        variable = self.variable(spell(self.parsed.tokens(left)))
        if left.type in ("call_expression", "pointer_expression") or (variable and variable.refers):
            if symbol:
                value = tree.Binary(span, OPERATORS.get(symbol, symbol), self.expression(left), value)
            return tree.Evaluate(span, helper(span, "<store>", self.expression(left), value))
        if symbol:
            return tree.Update(span, OPERATORS.get(symbol, symbol), self._target(left), value)
        if variable and _WRITES_THROUGH.match(spell(variable.type)):
            value = helper(span, "<assign>", self.expression(left), value)
        elif variable and len(variable.type) == 1:
            value = self._converted(variable.type, value)
        return tree.Assign(span, [self._target(left)], value)


def _is_block(node: Node) -> bool:
    """In a block, a part that does not parse matters only if it is reached."""
    return node.type == "compound_statement"
