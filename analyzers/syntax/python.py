"""Lowers one top-level Python statement from libcst to the shared tree."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, Literal

import libcst as cst

from analyzers.limits import NESTING
from analyzers.syntax import tree
from analyzers.syntax.deferring import without_long_bodies
from analyzers.syntax.outline import STRING_OR_COMMENT, blank
from analyzers.syntax.positions import Positions
from analyzers.syntax.python_expressions import OPERATORS, Expressions
from analyzers.syntax.tree import Span


class ParseError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


@lru_cache(maxsize=4096)
def lower(path: str, line: int, text: str) -> list[tree.Stmt]:
    """The statements in `text`, which starts on `line` of `path`."""
    check_nesting(text, line)
    skeleton, deferred = without_long_bodies(text)
    statements = lower_all(path, line, skeleton)
    for node in list(tree.walk(*statements)) if deferred else ():
        if isinstance(node, tree.Lambda) and (code := deferred.get(node.span.end_line - line + 1)):
            node.defer(partial(lower_function, node.span, code))
    return statements


def lower_function(span: Span, code: str) -> tree.Lambda:
    """`code` is the function that stands at `span`, as it is indented there."""
    try:
        found = lower_all(span.path, span.line - bool(span.column), "if 1:\n" * bool(span.column) + code)
    except ParseError as error:
        return tree.Lambda(span, "", [], [tree.Evaluate(span, tree.Unreadable(span, error.message))])
    return next(node for node in tree.walk(*found) if isinstance(node, tree.Lambda) and node.span == span)


@lru_cache(maxsize=64)
def parsed(text: str) -> tuple[cst.Module, Positions]:
    """The base has most of the head's text, on other lines."""
    module = cst.parse_module(text + "\n")
    return module, Positions(module)


def lower_all(path: str, line: int, text: str) -> list[tree.Stmt]:
    try:
        module, positions = parsed(text)
        return Statements(module, positions, path, line).block(module)
    except cst.ParserSyntaxError as error:
        raise ParseError("it does not parse", line + error_line(error, text) - 1) from None
    except (cst.CSTValidationError, cst.CSTLogicError, SyntaxError, ValueError):
        raise ParseError("it does not parse", line) from None
    except RecursionError:
        raise ParseError("it is nested too deeply", line) from None


def error_line(error: cst.ParserSyntaxError, text: str) -> int:
    """The host's parser knows the line better, where it has the same complaint."""
    return min(host_error_line(text) or error.raw_line, text.count("\n") + 1)


def host_error_line(text: str) -> int | None:
    """Where the host's own parser gives up. It is quick, but rejects syntax newer than itself."""
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        return error.lineno or 1
    except (ValueError, RecursionError, MemoryError):
        return 1
    return None


def check_nesting(text: str, line: int) -> None:
    """libcst's native parser overflows its stack on deep brackets."""
    depth = 0
    for bracket in re.findall(r"[][(){}]", STRING_OR_COMMENT.sub(blank, text)):
        depth += 1 if bracket in "([{" else -1
        if depth > NESTING:
            raise ParseError(f"it is nested more than {NESTING} deep", line)


class Statements(Expressions):
    def block(self, suite: cst.BaseSuite | cst.Module | cst.Else | cst.Finally | None) -> list[tree.Stmt]:
        if suite is None:
            return []
        if isinstance(suite, cst.Else | cst.Finally):
            return self.block(suite.body)
        return [lowered for node in suite.body for lowered in self.statement(node)]

    def statement(self, node: cst.CSTNode) -> Sequence[tree.Stmt]:
        span = self.span(node)
        match node:
            case cst.SimpleStatementLine():
                return [lowered for small in node.body for lowered in self.statement(small)]
            case cst.Expr():
                return [tree.Evaluate(span, self.expression(node.value))]
            case cst.Assign():
                targets = [self.expression(target.target) for target in node.targets]
                return [tree.Assign(span, targets, self.expression(node.value))]
            case cst.AnnAssign(target=cst.Name(value=name)):
                return [tree.Declare(span, name, self.annotation(node.annotation), self.optional(node.value))]
            case cst.AnnAssign(value=cst.BaseExpression() as value):
                return [tree.Assign(span, [self.expression(node.target)], self.expression(value))]
            case cst.AugAssign():
                operator = OPERATORS[type(node.operator).__name__.removesuffix("Assign")]
                return [
                    tree.Update(span, operator, self.expression(node.target), self.expression(node.value))
                ]
            case cst.Return():
                return [tree.Return(span, self.optional(node.value))]
            case cst.If():
                rest = node.orelse
                otherwise = list(self.statement(rest)) if isinstance(rest, cst.If) else self.block(rest)
                return [tree.If(span, self.expression(node.test), self.block(node.body), otherwise)]
            case cst.While():
                body, otherwise = self.block(node.body), self.block(node.orelse)
                return [tree.While(span, self.expression(node.test), body, otherwise)]
            case cst.For():
                target, source = self.expression(node.target), self.expression(node.iter)
                return [tree.For(span, target, source, self.block(node.body), self.block(node.orelse))]
            case cst.With():
                body = self.block(node.body)
                for item in reversed(node.items):
                    alias = self.expression(item.asname.name) if item.asname else None
                    body = [tree.With(span, self.expression(item.item), alias, body)]
                return body
            case cst.Try():
                handlers = [self.handler(handler) for handler in node.handlers]
                otherwise, final = self.block(node.orelse), self.block(node.finalbody)
                return [tree.Try(span, self.block(node.body), handlers, otherwise, final)]
            case cst.FunctionDef() | cst.ClassDef():
                return [self.definition(node, span)]
            case cst.Import() | cst.ImportFrom():
                return self.imports(node, span)
            case cst.Match():
                return self.match(node, span)
            case cst.Raise():
                return [
                    tree.Raise(
                        span, self.optional(node.exc), self.optional(node.cause.item if node.cause else None)
                    )
                ]
            case cst.Assert():
                return [tree.Assert(span, self.expression(node.test), self.optional(node.msg))]
            case cst.Del():
                return [tree.Delete(span, self.expression(node.target))]
            case cst.Break():
                return [tree.Jump(span, "break")]
            case cst.Continue():
                return [tree.Jump(span, "continue")]
            case cst.Global() | cst.Nonlocal():
                return [tree.Outer(span, [item.name.value for item in node.names])]
            case cst.Pass() | cst.AnnAssign() | cst.TypeAlias():
                return []
        return [tree.Evaluate(span, tree.Unreadable(span, f"a `{type(node).__name__}` statement"))]

    def handler(self, node: cst.ExceptHandler) -> tree.Handler:
        name = self.text(node.name.name) if node.name else None
        return tree.Handler(self.span(node), self.optional(node.type), name, self.block(node.body))

    def definition(self, node: cst.FunctionDef | cst.ClassDef, span: Span) -> tree.Define:
        value: tree.Lambda | tree.ClassBody
        if isinstance(node, cst.ClassDef):
            bases = [self.expression(base.value) for base in node.bases]
            keywords = [
                tree.Keyword(
                    self.span(one), one.keyword.value if one.keyword else None, self.expression(one.value)
                )
                for one in node.keywords
            ]
            value = tree.ClassBody(span, node.name.value, bases, self.block(node.body), keywords)
        else:
            outer, self.yields = self.yields, False
            value = tree.Lambda(span, node.name.value, self.parameters(node.params), self.block(node.body))
            value.is_generator, self.yields = self.yields, outer
        if node.decorators:
            span = span._replace(line=self.span(node.decorators[0]).line)
        return tree.Define(span, value, [self.expression(item.decorator) for item in node.decorators])

    def imports(self, node: cst.Import | cst.ImportFrom, span: Span) -> list[tree.Stmt]:
        if isinstance(node, cst.Import):
            # `import a.b` binds `a`; its attribute `b` is found when it is used.
            tops = [(alias, alias.evaluated_name.partition(".")[0]) for alias in node.names]
            return [
                tree.Import(span, alias.evaluated_alias or top, alias.evaluated_name if alias.asname else top)
                for alias, top in tops
            ]
        module, level = self.text(node.module) if node.module else "", len(node.relative)
        if isinstance(node.names, cst.ImportStar):
            return [tree.Import(span, "*", module, "*", level)]
        return [
            tree.Import(
                span, alias.evaluated_alias or alias.evaluated_name, module, alias.evaluated_name, level
            )
            for alias in node.names
        ]

    def match(self, node: cst.Match, span: Span) -> list[tree.Stmt]:
        subject = tree.Name(self.span(node.subject), "<subject>")
        chain: list[tree.Stmt] = []
        for case in reversed(node.cases):
            test = self.pattern(case.pattern, subject)
            if case.guard:
                test = tree.Logical(test.span, "and", test, self.expression(case.guard))
            chain = [tree.If(self.span(case), test, self.block(case.body), chain)]
        return [tree.Assign(span, [subject], self.expression(node.subject)), *chain]

    def pattern(self, node: cst.MatchPattern, subject: tree.Expr) -> tree.Expr:
        """A test that is true when the pattern matches, and binds its names."""
        span = self.span(node)

        def builtin(name: str, *arguments: tree.Expr) -> tree.Expr:
            return tree.Call(span, tree.Name(span, name), list(arguments))

        def join(operator: Literal["and", "or"], tests: list[tree.Expr]) -> tree.Expr:
            first, *rest = tests
            return tree.Logical(span, operator, first, join(operator, rest)) if rest else first

        def constant(value: Any) -> tree.Expr:
            return tree.Constant(span, value)

        match node:
            case cst.MatchValue() | cst.MatchSingleton():
                operator = "==" if isinstance(node, cst.MatchValue) else "is"
                return tree.Compare(span, [operator], [subject, self.expression(node.value)])
            case cst.MatchOr():
                return join("or", [self.pattern(item.pattern, subject) for item in node.patterns])
            case cst.MatchAs():
                tests = [self.pattern(node.pattern, subject) if node.pattern else constant(True)]
                if node.name:
                    bind = tree.Bind(span, tree.Name(span, node.name.value), subject)
                    tests.append(tree.Collection(span, "tuple", [bind]))
                return join("and", tests)
            case cst.MatchClass(patterns=()):
                tests = [builtin("isinstance", subject, self.expression(node.cls))]
                for item in node.kwds:
                    tests.append(self.pattern(item.pattern, tree.Attribute(span, subject, item.key.value)))
                return join("and", tests)
            case cst.MatchList() | cst.MatchTuple():
                items = [item.value for item in node.patterns if isinstance(item, cst.MatchSequenceElement)]
                if len(items) == len(node.patterns):
                    kinds = tree.Collection(
                        span, "tuple", [tree.Name(span, "tuple"), tree.Name(span, "list")]
                    )
                    tests = [builtin("isinstance", subject, kinds)]
                    tests.append(tree.Compare(span, ["=="], [builtin("len", subject), constant(len(items))]))
                    for index, inner in enumerate(items):
                        tests.append(self.pattern(inner, tree.Subscript(span, subject, constant(index))))
                    return join("and", tests)
        return tree.Unreadable(span, "this kind of `case` pattern")
