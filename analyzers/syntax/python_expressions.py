"""Lowers Python expressions from libcst to the shared tree."""

from __future__ import annotations

import ast
import warnings
from typing import Any, Literal

import libcst as cst

from analyzers.syntax import tree
from analyzers.syntax.positions import Positions
from analyzers.syntax.tree import Span

OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//", "Modulo": "%",
    "Power": "**", "MatrixMultiply": "@", "BitAnd": "&", "BitOr": "|", "BitXor": "^", "LeftShift": "<<",
    "RightShift": ">>", "Plus": "+", "Minus": "-", "BitInvert": "~", "Not": "not", "And": "and", "Or": "or",
    "LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">=", "Equal": "==",
    "NotEqual": "!=", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not",
}  # fmt: skip
KEYWORD_CONSTANTS = {"True": True, "False": False, "None": None}
COLLECTIONS: dict[type, Literal["tuple", "list", "set"]] = {
    cst.Tuple: "tuple",
    cst.List: "list",
    cst.Set: "set",
}
COMPREHENSIONS: dict[type, Literal["list", "set", "generator"]] = {
    cst.ListComp: "list",
    cst.SetComp: "set",
    cst.GeneratorExp: "generator",
}


def literal(text: str) -> Any:
    """The value of one number or string token."""
    with warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(text)
    return value.decode("latin-1") if isinstance(value, bytes) else value


class Expressions:
    """A span leaves out the parentheses around its expression."""

    def __init__(self, module: cst.Module, positions: Positions, path: str, line: int) -> None:
        self.module = module
        self.path = path
        self.offset = line - 1
        self.positions = positions
        #: Whether the function being lowered has a `yield` so far.
        self.yields = False

    def span(self, node: cst.CSTNode) -> Span:
        line, column, end_line, end_column = self.positions.of(node)
        return Span(self.path, line + self.offset, column, end_line + self.offset, end_column)

    def text(self, node: cst.CSTNode) -> str:
        return self.module.code_for_node(node)

    def annotation(self, node: cst.Annotation | None) -> str:
        return self.text(node.annotation) if node else ""

    def optional(self, node: cst.BaseExpression | None) -> tree.Expr | None:
        return None if node is None else self.expression(node)

    def expression(self, node: cst.CSTNode) -> tree.Expr:
        span, lower = self.span(node), self.expression
        match node:
            case cst.Name(value=name):
                if name in KEYWORD_CONSTANTS:
                    return tree.Constant(span, KEYWORD_CONSTANTS[name])
                return tree.Name(span, name)
            case cst.Attribute():
                return tree.Attribute(span, lower(node.value), node.attr.value)
            case cst.Call():
                return self.call(node, span)
            case cst.Integer() | cst.Float() | cst.Imaginary() | cst.SimpleString():
                return tree.Constant(span, literal(node.value))
            case cst.BinaryOperation():
                return tree.Binary(span, self.operator(node), lower(node.left), lower(node.right))
            case cst.UnaryOperation():
                return tree.Unary(span, self.operator(node), lower(node.expression))
            case cst.BooleanOperation():
                return tree.Logical(span, self.operator(node), lower(node.left), lower(node.right))
            case cst.Comparison():
                operators = [self.operator(target) for target in node.comparisons]
                operands = [node.left, *(target.comparator for target in node.comparisons)]
                return tree.Compare(span, operators, [lower(operand) for operand in operands])
            case cst.Tuple() | cst.List() | cst.Set():
                return tree.Collection(span, COLLECTIONS[type(node)], [lower(item) for item in node.elements])
            case cst.Element():
                return lower(node.value)
            case cst.Index():
                return tree.Starred(span, lower(node.value)) if node.star else lower(node.value)
            case cst.StarredElement():
                return tree.Starred(span, lower(node.value))
            case cst.Subscript():
                return tree.Subscript(span, lower(node.value), self.key(node))
            case cst.Slice():
                return tree.Slice(
                    span, *(self.optional(part) for part in (node.lower, node.upper, node.step))
                )
            case cst.IfExp():
                return tree.Conditional(span, lower(node.test), lower(node.body), lower(node.orelse))
            case cst.Lambda():
                body = lower(node.body)
                return tree.Lambda(
                    span, "<lambda>", self.parameters(node.params), [tree.Return(body.span, body)]
                )
            case cst.Dict():
                return tree.Dictionary(span, [self.pair(item) for item in node.elements])
            case cst.ListComp() | cst.SetComp() | cst.GeneratorExp():
                kind = COMPREHENSIONS[type(node)]
                return tree.Comprehension(span, kind, lower(node.elt), self.clauses(node.for_in))
            case cst.DictComp():
                pair = tree.Pair(span, lower(node.key), lower(node.value))
                return tree.Comprehension(span, "dict", pair, self.clauses(node.for_in))
            case cst.NamedExpr():
                return tree.Bind(span, lower(node.target), lower(node.value))
            case cst.Ellipsis():
                return tree.Constant(span, ...)
            case cst.ConcatenatedString():
                return tree.Template(span, [lower(node.left), lower(node.right)])
            case cst.FormattedString():
                return tree.Template(span, [self.part(part, node, span) for part in node.parts])
            case cst.Yield():
                self.yields = True
                if isinstance(node.value, cst.From):
                    return tree.Yield(span, lower(node.value.item), each=True)
                return tree.Yield(span, self.optional(node.value))
        return tree.Unreadable(span, f"a `{type(node).__name__}` expression")

    def operator(self, node: Any) -> str:
        return OPERATORS[type(node.operator).__name__]

    def call(self, node: cst.Call, span: Span) -> tree.Call:
        call = tree.Call(span, self.expression(node.func), [])
        for argument in node.args:
            value = self.expression(argument.value)
            if argument.keyword or argument.star == "**":
                name = argument.keyword.value if argument.keyword else None
                call.keywords.append(tree.Keyword(self.span(argument), name, value))
            else:
                call.arguments.append(tree.Starred(self.span(argument), value) if argument.star else value)
        return call

    def key(self, node: cst.Subscript) -> tree.Expr:
        items = [self.expression(element.slice) for element in node.slice]
        first, last = items[0].span, items[-1].span
        if not isinstance(node.slice[0].comma, cst.Comma) and not isinstance(items[0], tree.Starred):
            return items[0]
        return tree.Collection(
            first._replace(end_line=last.end_line, end_column=last.end_column), "tuple", items
        )

    def pair(self, node: cst.BaseDictElement) -> tree.Pair:
        key = self.expression(node.key) if isinstance(node, cst.DictElement) else None
        return tree.Pair(self.span(node), key, self.expression(node.value))

    def part(self, node: cst.BaseFormattedStringContent, whole: cst.FormattedString, span: Span) -> tree.Expr:
        if not isinstance(node, cst.FormattedStringExpression):
            text = self.text(node).replace("{{", "{").replace("}}", "}")
            if "\\" in text and "r" not in whole.prefix:
                # The space keeps a last backslash or quote from the closing quotes.
                text = literal(f"{whole.quote}{text} {whole.quote}")[:-1]
            return tree.Constant(span, text)
        value = self.expression(node.expression)
        if not (node.conversion or node.format_spec or node.equal):
            return value
        spec = tree.Template(span, [self.part(part, whole, span) for part in node.format_spec or ()])
        conversion = node.conversion or ("r" if node.equal and not node.format_spec else None)
        label = self.text(node.expression) + self.text(node.equal) if node.equal else ""
        return tree.Template(
            span, [tree.Constant(span, label), tree.Formatted(span, value, conversion, spec)]
        )

    def clauses(self, node: cst.CompFor | None) -> list[tree.Clause]:
        clauses = []
        while node is not None:
            conditions = [self.expression(condition.test) for condition in node.ifs]
            target, source = self.expression(node.target), self.expression(node.iter)
            clauses.append(tree.Clause(self.span(node), target, source, conditions))
            node = node.inner_for_in
        return clauses

    def parameters(self, node: cst.Parameters) -> list[tree.Parameter]:
        groups: list[tuple[Literal["plain", "keyword", "*", "**"], list[Any]]] = [
            ("plain", [*node.posonly_params, *node.params]),
            ("*", [node.star_arg]),
            ("keyword", list(node.kwonly_params)),
            ("**", [node.star_kwarg]),
        ]
        return [
            tree.Parameter(
                self.span(item.name),
                item.name.value,
                self.optional(item.default),
                self.annotation(item.annotation),
                kind,
            )
            for kind, items in groups
            for item in items
            if isinstance(item, cst.Param)
        ]
