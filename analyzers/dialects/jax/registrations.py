"""The statements that give rules to a function or a primitive, recognised by their form."""

from __future__ import annotations

from dataclasses import dataclass

from analyzers.interpreter.scopes import LazyScope
from analyzers.syntax import tree

METHODS = ("defjvp", "defjvps", "defvjp", "def_bwd", "def_jvp")
#: Functions of `ad`, and the place of the primitive among their arguments.
FUNCTIONS = {
    **dict.fromkeys(("defjvp", "defjvp2", "defjvp_zero", "deflinear", "deflinear2", "defbilinear"), 0),
    "defbilinear_broadcasting": 1,
}
TABLES = ("primitive_jvps", "primitive_transposes")
PATTERN = r"\bdef(jvp|vjp|linear|bilinear|_bwd|_jvp)\w*\b|\bprimitive_(jvps|transposes)\["


@dataclass(frozen=True)
class Registration:
    #: `method` for `f.defjvp(...)` and its like; otherwise a key of `FUNCTIONS` or one of `TABLES`.
    form: str
    target: tree.Expr
    rules: list[tree.Expr]
    statement: tree.Stmt
    scope: LazyScope

    @property
    def name(self) -> str:
        return tree.dotted(self.target) or ""


def last_name(node: tree.Expr) -> str:
    return (tree.dotted(node) or "").rpartition(".")[2]


def registration_in(statement: tree.Stmt, scope: LazyScope) -> Registration | None:
    if isinstance(statement, tree.Assign) and isinstance(slot := statement.targets[0], tree.Subscript):
        form = last_name(slot.owner)
        return Registration(form, slot.key, [statement.value], statement, scope) if form in TABLES else None
    candidates = statement.decorators if isinstance(statement, tree.Define) else []
    if isinstance(statement, tree.Evaluate | tree.Assign) and isinstance(statement.value, tree.Call):
        candidates = [statement.value]
    for node in candidates:
        callee, arguments = (node.function, node.arguments) if isinstance(node, tree.Call) else (node, [])
        if last_name(callee) == "partial" and arguments:
            callee, arguments = arguments[0], arguments[1:]
        form = last_name(callee)
        owner = callee.owner if isinstance(callee, tree.Attribute) else None
        if owner is not None and last_name(owner) not in ("ad", "jax", "api"):
            if form in METHODS:
                return Registration("method", owner, [], statement, scope)
        elif len(arguments) > (place := FUNCTIONS.get(form, len(arguments))):
            target = arguments[place]
            # Beside `custom_transforms` there was a public `defjvp`, whose rules also got the output.
            is_public = form == "defjvp" and (last_name(owner) != "ad" if owner else not is_primitive(target))
            return Registration(
                "defjvp2" if is_public else form, target, arguments[place + 1 :], statement, scope
            )
    return None


def is_primitive(node: tree.Expr) -> bool:
    return last_name(node).endswith("_p")


def decorated_with(statement: tree.Stmt, name: str) -> str | None:
    """The name that a statement binds to the result of the decorator called `name`, however it is applied."""
    if isinstance(statement, tree.Define):
        calls = [one.function if isinstance(one, tree.Call) else one for one in statement.decorators]
        return statement.value.name if name in map(last_name, calls) else None
    if isinstance(statement, tree.Assign) and isinstance(statement.value, tree.Call):
        return (
            next(iter(tree.bound_names(statement)), None)
            if last_name(statement.value.function) == name
            else None
        )
    return None
