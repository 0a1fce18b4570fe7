"""Lowers C++ expressions.

What the tree has no node for becomes a call of a name in angle brackets, which
`analyzers.vocabulary.cpp.standard` defines. `*p` and `&x` are their operand.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from analyzers.limits import NESTING
from analyzers.syntax import tree
from analyzers.syntax.cpp.headers import bare
from analyzers.syntax.cpp.names import lower_name
from analyzers.syntax.cpp.parsing import CASTS, Malformed, Parsed, part
from analyzers.syntax.cpp.tokens import Tokens, cover, find, inside, spell

if TYPE_CHECKING:
    from tree_sitter import Node

OPERATORS = {"/": "c/", "%": "c%"}
_LOGICAL = {"&&": "and", "and": "and", "||": "or", "or": "or"}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_CONSTANTS = {"true": True, "false": False, "nullptr": None, "NULL": None}
#: Braces after these types hold the items, not a constructor's arguments.
_CONTAINER = re.compile(r"(\w+::)*(vector|array|(unordered_)?map|\w*ArrayRef|\w*Vector|TensorList)\b")


class Expressions:
    """`is_extension` tells the methods that the vocabulary adds to any value: `a.f()` becomes `.f(a)`."""

    def __init__(self, is_extension: Callable[[str], bool]) -> None:
        self.is_extension = is_extension
        self.parsed: Parsed
        self.depth = 0
        #: The variables that hold an iterator, which is not the item that it points to.
        self.iterators: set[str] = set()

    def local(self, name: str) -> str:
        """What a variable is called in the tree."""
        return name

    def function_literal(self, node: Node) -> tree.Expr:
        raise NotImplementedError

    def side_effect(self, node: Node) -> tree.Expr:
        raise NotImplementedError

    def from_tokens(self, tokens: Tokens) -> tree.Expr:
        span = cover(tokens)
        if sum(token.text == "<" for token in tokens) < NESTING and (name := self.name(tokens)):
            return name
        outer = self.__dict__.get("parsed")
        self.parsed = Parsed(tokens, "void f() { return ", "; }")
        try:
            if not self.parsed.is_whole:
                return tree.Unreadable(span, "C++ that does not parse")
            return self.expression(self.parsed.node)
        finally:
            self.parsed = outer or self.parsed

    def name(self, tokens: Tokens) -> tree.Expr | None:
        if len(tokens) == 1 and tokens[0].text in _CONSTANTS:
            return tree.Constant(tokens[0].span, _CONSTANTS[tokens[0].text])
        name = lower_name(tokens, self.from_tokens)
        for node in tree.walk(name) if name else ():
            if isinstance(node, tree.Name):
                node.name = self.local(node.name)
        return name

    def type(self, tokens: Tokens) -> tree.Expr:
        return self.name(bare(tokens)) or tree.Unreadable(cover(tokens), f"the type `{spell(tokens)}`")

    def expression(self, node: Node) -> tree.Expr:
        span = self.parsed.span(node)
        if self.depth > NESTING:
            return tree.Unreadable(span, "an expression that is nested too deeply")
        self.depth += 1
        try:
            if node.has_error and node.type != "lambda_expression":
                raise Malformed
            return self._expression(node, span)
        except Malformed:
            return tree.Unreadable(span, "C++ that does not parse")
        finally:
            self.depth -= 1

    def items(self, node: Node) -> list[tree.Expr]:
        return [self.expression(child) for child in node.named_children]

    def construct(self, span: tree.Span, type_tokens: Tokens, arguments: Node | None) -> tree.Expr:
        items = self.items(arguments) if arguments else []
        if arguments and arguments.type == "initializer_list" and _CONTAINER.match(spell(bare(type_tokens))):
            items = [tree.Collection(self.parsed.span(arguments), "list", items)]
        return tree.Call(span, self.type(type_tokens), items)

    def _expression(self, node: Node, span: tree.Span) -> tree.Expr:
        def child(name: str) -> tree.Expr:
            return self.expression(part(node, name))

        tokens = self.parsed.tokens(node)
        match node.type:
            case "number_literal":
                return _number(tokens)
            case "string_literal" | "concatenated_string":
                return tree.Constant(span, "".join(token.string or "" for token in tokens))
            case "parenthesized_expression":
                return self.expression(node.named_children[0])
            case "pointer_expression" if (
                tokens[0].text == "*" and self.local(spell(tokens[1:])) in self.iterators
            ):
                return helper(span, "<item>", child("argument"))
            case "pointer_expression":
                return child("argument")
            case "unary_expression":
                symbol = part(node, "operator").type
                return tree.Unary(span, "not" if symbol == "!" else symbol, child("argument"))
            case "binary_expression":
                return _binary(span, part(node, "operator").type, child("left"), child("right"))
            case "conditional_expression":
                return tree.Conditional(span, child("condition"), child("consequence"), child("alternative"))
            case "call_expression":
                return self._call(node, span)
            case "field_expression":
                return tree.Attribute(span, child("argument"), tokens[-1].text)
            case "subscript_expression" if len(keys := self.items(part(node, "indices"))) == 1:
                return tree.Subscript(span, child("argument"), keys[0])
            case "initializer_list":
                return tree.Collection(span, "list", self.items(node))
            case "cast_expression":
                return tree.Call(span, self.type(self.parsed.tokens(part(node, "type"))), [child("value")])
            case "compound_literal_expression":
                return self.construct(span, self.parsed.tokens(part(node, "type")), part(node, "value"))
            case "new_expression":
                arguments = node.child_by_field_name("arguments")
                return self.construct(span, self.parsed.tokens(part(node, "type")), arguments)
            case "parameter_pack_expansion":
                return tree.Starred(span, child("pattern"))
            case "update_expression" | "assignment_expression":
                return self.side_effect(node)
            case "lambda_expression":
                return self.function_literal(node)
        return self.name(tokens) or tree.Unreadable(span, f"a C++ {node.type.replace('_', ' ')}")

    def _call(self, node: Node, span: tree.Span) -> tree.Expr:
        callee, arguments = part(node, "function"), self.items(part(node, "arguments"))
        tokens = self.parsed.tokens(callee)
        if callee.type == "identifier" and tokens[0].text in CASTS and tokens[1:]:
            return tree.Call(span, self.type(inside(tokens, 1)), arguments)
        if callee.type != "field_expression":
            return tree.Call(span, self.expression(callee), arguments)
        owner = self.expression(part(callee, "argument"))
        method = [token for token in self.parsed.tokens(part(callee, "field")) if token.text != "template"]
        name, where = method[0].text, self.parsed.span(callee)
        if not self.is_extension(name):
            return tree.Call(span, tree.Attribute(where, owner, name), arguments)
        template = self.name(method) if find(method, "<") < len(method) else None
        keywords = (
            [tree.Keyword(where, "template", template.key)] if isinstance(template, tree.Subscript) else []
        )
        return tree.Call(span, tree.Name(where, "." + name), [owner, *arguments], keywords)


def helper(span: tree.Span, name: str, *arguments: tree.Expr) -> tree.Expr:
    return tree.Call(span, tree.Name(span, name), list(arguments))


def _binary(span: tree.Span, symbol: str, left: tree.Expr, right: tree.Expr) -> tree.Expr:
    if symbol in _LOGICAL:
        return tree.Logical(span, _LOGICAL[symbol], _boolean(left), _boolean(right))
    if symbol in _COMPARISONS:
        return tree.Compare(span, [symbol], [left, right])
    return tree.Binary(span, OPERATORS.get(symbol, symbol), left, right)


def _boolean(operand: tree.Expr) -> tree.Expr:
    """The tree's `and` gives one of its operands, where C++ gives true or false."""
    return (
        operand if isinstance(operand, tree.Compare | tree.Logical) else helper(operand.span, "bool", operand)
    )


def _number(tokens: Tokens) -> tree.Expr:
    """The grammar takes a sign for part of the number."""
    *signs, token = tokens
    text = token.text.replace("'", "").lower()
    value: float
    try:
        if re.fullmatch(r"(0x[0-9a-f]+|0b[01]+|[0-9]+)[ul]*", text):
            digits = text.rstrip("ul")
            value = int(digits, 8) if re.fullmatch("0[0-9]+", digits) else int(digits, 0)
        else:
            value = float(text.rstrip("fl"))
    except ValueError:
        return tree.Unreadable(token.span, f"the number `{token.text[:40]}`")
    number = tree.Constant(token.span, value)
    return tree.Unary(cover(tokens), signs[0].text, number) if signs else number
