"""Single edits to the source of a rule. They share nothing with the edits that gradvet searches."""

import ast
import copy
from typing import NamedTuple

OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.MatMult: ast.Mult}
COMPARISONS = {ast.Gt: ast.Lt, ast.Lt: ast.Gt, ast.GtE: ast.LtE, ast.LtE: ast.GtE, ast.Eq: ast.NotEq}
PAIRS = "sin:cos tanh:sigmoid exp:log sum:mean mul:div add:sub sqrt:square max:min zeros_like:ones_like gt:lt"
FUNCTIONS = {a: b for pair in PAIRS.split() for a, b in (pair.split(":"), pair.split(":")[::-1])}
DROPPED_CALLS = ("t", "transpose", "conj", "sum", "unsqueeze", "squeeze", "abs", "sqrt", "view", "clone")


class Mutant(NamedTuple):
    kind: str
    line: int
    old: str
    new: str
    #: The whole file.
    text: str


def changed(node, **parts):
    node = copy.copy(node)
    vars(node).update(parts)
    return node


def arithmetic_edits(node):
    if type(node.op) in OPERATORS:
        yield "operator", changed(node, op=OPERATORS[type(node.op)]())
    if isinstance(node, ast.AugAssign):
        return
    yield "sign", ast.UnaryOp(ast.USub(), node)
    yield "factor", ast.BinOp(ast.Constant(2), ast.Mult(), node)
    yield from (("dropped operand", side) for side in (node.left, node.right))
    yield "swapped operands", changed(node, left=node.right, right=node.left)
    if isinstance(node.op, ast.Sub):
        yield "rewritten", ast.BinOp(ast.UnaryOp(ast.USub(), node.right), ast.Add(), node.left)
    elif isinstance(node.op, ast.Div):
        yield "rewritten", ast.BinOp(node.left, ast.Mult(), ast.BinOp(ast.Constant(1), ast.Div(), node.right))


def call_edits(node):
    name = node.func.attr
    if stem := FUNCTIONS.get(name.rstrip("_")):
        yield "function", changed(node, func=changed(node.func, attr=stem + "_" * name.endswith("_")))
    if name in DROPPED_CALLS and ast.unparse(node.func.value) != "torch":
        yield "dropped call", node.func.value


def edits(node, names):
    if isinstance(node, ast.BinOp | ast.AugAssign):
        yield from arithmetic_edits(node)
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        yield "sign", node.operand
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield from (
            ("constant", ast.Constant(value)) for value in {node.value + 1, node.value * 2} - {node.value}
        )
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in COMPARISONS:
        yield "comparison", changed(node, ops=[COMPARISONS[type(node.ops[0])](), *node.ops[1:]])
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        yield from call_edits(node)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in names:
        earlier = [name for name, line in names.items() if line < node.lineno and name != node.id]
        yield from (("variable", ast.Name(name)) for name in earlier[-3:])
    elif isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple) and len(node.value.elts) > 1:
        first, second, *rest = items = node.value.elts
        yield "swapped results", ast.Return(ast.Tuple([second, first, *rest]))
        yield "dropped result", ast.Return(ast.Tuple(items[:-1]))
    if isinstance(node, ast.AugAssign) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        yield "dropped statement", ast.Pass()


def mutants(text, lines):
    """Every edit to the functions that end on one of `lines`."""
    data = text.encode()
    starts = [0]
    for line in data.split(b"\n"):
        starts.append(starts[-1] + len(line) + 1)
    for function in ast.walk(ast.parse(text)):
        if not isinstance(function, ast.FunctionDef) or function.end_lineno not in lines:
            continue
        names = {one.arg: 0 for one in function.args.args if one.arg not in ("ctx", "self", "cls")}
        stores = [one for one in ast.walk(function) if isinstance(getattr(one, "ctx", None), ast.Store)]
        for one in sorted(stores, key=lambda one: one.lineno):
            if isinstance(one, ast.Name):
                names.setdefault(one.id, one.lineno)
        for node in (one for statement in function.body for one in ast.walk(statement)):
            for kind, new in edits(node, names):
                start, end = (
                    starts[node.lineno - 1] + node.col_offset,
                    starts[node.end_lineno - 1] + node.end_col_offset,
                )
                yield mutant(kind, node, new, data[:start].decode(), data[end:].decode())


def mutant(kind, node, new, before, after):
    """Has parentheses only where they change how the line is read."""
    code = ast.unparse(new)
    if isinstance(new, ast.BinOp | ast.UnaryOp | ast.Compare | ast.IfExp):
        loose = before.rstrip().endswith(("=", "(", ",", "[", "return")) and after.lstrip(" ")[:1] in "\n,)]#"
        code = code if loose else f"({code})"
    return Mutant(kind, node.lineno, ast.unparse(node), code, before + code + after)
