"""The statements that register rules, each read as rules with one way of being called."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from analyzers.interpreter.containers import iterate, to_index
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.scopes import BlockScope
from analyzers.interpreter.values import Builtin, Scope
from analyzers.syntax import tree
from analyzers.vocabulary.lifting import known

Mode = Literal["vjp", "jvp"]
#: Stands for the rule of an argument in which the primitive is linear: the primitive itself.
SAME = "same"


@dataclass(frozen=True)
class Form:
    mode: Mode
    #: What a rule receives, in order. `*` is the call's own arguments. A rule that does not receive `g`
    #: returns a function of it. Empty if the statement only says that the primitive is linear.
    layout: str
    #: Whether it gives one rule `each` for the arguments in turn, one for those `listed`, or one for `all`.
    covers: Literal["each", "listed", "all"]
    #: The engine of its time reshaped a gradient to fit, and dropped an unwanted imaginary part.
    casts: bool = False


#: Called with the primitive first.
FUNCTIONS = {
    "defvjp": Form("vjp", "ans *", "each"),
    "defvjps": Form("vjp", "argnum ans *", "listed"),
    "defvjp_argnum": Form("vjp", "argnum ans args kwargs", "all"),
    "defvjp_argnums": Form("vjp", "argnums ans args kwargs", "all"),
    "defjvp": Form("jvp", "g ans *", "each"),
    "defjvps": Form("jvp", "argnum g ans *", "listed"),
    "defjvp_argnum": Form("jvp", "argnum g ans args kwargs", "all"),
    "defjvp_argnums": Form("jvp", "argnums gs ans args kwargs", "all"),
    "def_linear": Form("jvp", "", "all"),
    "def_multilinear": Form("jvp", "", "all"),
    "def_linear_wrt_arg": Form("jvp", "", "listed"),
    "def_linear_wrt_args": Form("jvp", "", "listed"),
}
METHODS = {
    "defvjp": Form("vjp", "g ans vs gvs *", "each"),
    "defvjps": Form("vjp", "argnum g ans vs gvs *", "listed"),
    "defgrad": Form("vjp", "ans *", "each", casts=True),
    "defgrads": Form("vjp", "argnum ans *", "listed", casts=True),
}
ATTRIBUTES = {
    "vjp": Form("vjp", "argnum g ans vs gvs args kwargs", "all"),
    "gradmaker": Form("vjp", "argnum ans args kwargs", "all", casts=True),
}
MARKER = re.compile(r"def(vjp|jvp|grad|_linear|_multilinear)|\.(vjp|gradmaker)\s*=")
#: The first versions of the functions passed both vector spaces, as the methods did.
WITH_SPACES = re.compile(r"(?:lambda |\()(?:argnum, *)?(g, *)?ans, *g?vs, *g?vs\b")


@dataclass(frozen=True)
class Rule:
    mode: Mode
    function: Any
    layout: tuple[str, ...]
    #: The position of its argument, or None if it serves all.
    argnum: int | None
    span: tree.Span
    casts: bool


@dataclass(frozen=True)
class Made:
    """What a registration came to in one pass of a loop, or one call of a helper."""

    function: Any
    name: str
    rules: list[Rule]
    #: The loop or the call.
    origin: tree.Span


@dataclass
class Registration:
    statement: tree.Stmt
    scope: Scope
    target: tree.Expr
    form: Form
    arguments: list[tree.Expr]
    keywords: list[tree.Keyword]
    made: Made | None = None

    @property
    def spans(self) -> list[tree.Span]:
        return [self.statement.span, self.made.origin] if self.made else [self.statement.span]

    @property
    def name(self) -> str:
        """The primitive's own name, also through a wrapper such as `func(Box.__getitem__)`."""
        if self.made:
            return self.made.name
        spelled = [name for node in tree.walk(self.target) if (name := tree.dotted(node))]
        # Autograd keeps a primitive under this prefix when the public name goes to a wrapper.
        return max(spelled, key=len, default="primitive").rpartition(".")[2].removeprefix("_primitive_")

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for the statements that are about one primitive."""
        place = self.scope.owner.span if isinstance(self.scope, BlockScope) else None
        return self.made.name if self.made else tree.dotted(self.target) or self.target.span, place

    def function(self) -> Any:
        return self.made.function if self.made else evaluate(self.target, self.scope)

    def values(self) -> Iterator[tuple[Any, tree.Span]]:
        for node in self.arguments:
            if isinstance(node, tree.Starred):
                yield from ((item, node.span) for item in iterate(evaluate(node.value, self.scope)))
            else:
                yield evaluate(node, self.scope), node.span

    def rules(self) -> list[Rule]:
        """A rule that is None is left out: that argument is constant by design."""
        if self.made:
            return self.made.rules
        form, given = self.form, list(self.values())
        options = {keyword.name: evaluate(keyword.value, self.scope) for keyword in self.keywords}
        if not form.layout:
            given.insert(0, (SAME, self.statement.span))
        if not given or options.keys() - {"argnum", "argnums"}:
            raise Unsupported("this way of registering a rule is not understood", self.statement.span)
        listed = options.get("argnums", options.get("argnum"))
        if len(given) == 2 and (form.covers == "listed" or isinstance(given[1][0], int)):
            listed = given.pop()[0]
        argnums: list[int | None] = [*range(len(given))]
        if form.covers == "all":
            argnums = [None]
        elif isinstance(listed, int):
            argnums = [listed]
        elif listed is not None:
            argnums = [to_index(argnum) for argnum in iterate(listed)]
        return [
            Rule(form.mode, known(function), tuple(form.layout.split()), argnum, span, form.casts)
            for argnum, (function, span) in zip(
                argnums, given * len(argnums) if form.covers == "listed" else given, strict=False
            )
            if function is not None
        ]


def read(statement: tree.Stmt, scope: Scope, text: str) -> Registration | None:
    if isinstance(statement, tree.Assign) and isinstance(place := statement.targets[0], tree.Attribute):
        if place.name not in ATTRIBUTES or tree.dotted(place.owner) == "self":
            return None
        return Registration(statement, scope, place.owner, ATTRIBUTES[place.name], [statement.value], [])
    if not isinstance(statement, tree.Evaluate) or not isinstance(call := statement.value, tree.Call):
        return None
    callee = call.function
    if not MARKER.search(tree.dotted(callee) or "") or not call.arguments:
        return None
    with suppress(Raised, Unsupported):
        function = evaluate(callee, scope)
        if isinstance(function, Builtin) and function.name.startswith("autograd."):
            form = _of_its_time(FUNCTIONS[function.name.rpartition(".")[2]], text)
            return Registration(statement, scope, call.arguments[0], form, call.arguments[1:], call.keywords)
    # JAX has methods of the same names.
    if isinstance(callee, tree.Attribute) and callee.name in METHODS and "custom_vjp" not in text:
        if tree.dotted(callee.owner) == "self":
            return None
        return Registration(
            statement, scope, callee.owner, METHODS[callee.name], call.arguments, call.keywords
        )
    return None


def _of_its_time(form: Form, text: str) -> Form:
    if "gvs" not in text or not (spaces := WITH_SPACES.search(text)):
        return form
    received = "g ans vs gvs" if spaces[1] and form.mode == "vjp" else "ans vs gvs"
    return Form(form.mode, form.layout.replace("ans", received), form.covers)
