"""`torch.library` operators. Registrations are found by name, wherever in the project they are."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from analyzers.dialects.operator import Operator, Unreadable
from analyzers.dialects.torch.calling import Rules
from analyzers.dialects.torch.context import Context
from analyzers.dialects.torch.function import FUNCTION, TorchOperator, invocation_of
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.evaluation import evaluate_or_opaque
from analyzers.interpreter.library import lookup
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import OutOfReach, Unsupported
from analyzers.interpreter.scopes import LazyScope
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Class, Module, Namespace, Object
from analyzers.runtime.contract import Breach, Offence
from analyzers.syntax import tree
from analyzers.vocabulary.wrappers import identity, unwrapped

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

REGISTERS = re.compile(r"\b(custom_op|triton_op|impl|register_kernel|register_autograd)\b")
#: The devices and dispatch keys whose kernels may serve as the forward.
PORTABLE = re.compile(r"cpu|default|composite|^$", re.IGNORECASE)
SEARCHED_FILES = 8


def context_class() -> Class:
    context = Class(tree.ClassBody(tree.Span.of_lines("", 0, 0), "context", [], []), [], {})
    context.lineage = [context, lookup(FUNCTION)]
    return context


@dataclass(eq=False)
class CustomOp(Object):
    project: Project
    #: `namespace::name`.
    name: str
    rules: Rules = field(default_factory=lambda: Rules(None, registered=True))
    spans: list[tree.Span] = field(default_factory=list)
    searched: bool = False

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    def attribute(self, name: str) -> Any:
        if name in ("default", "_opoverload"):
            return self
        if name == "register_autograd":
            return Builtin(name, self.register_autograd)
        if name == "register_kernel":
            return Builtin(name, self.register_kernel)
        return IGNORED if name.startswith("register_") else MISSING

    def register_autograd(self, backward: Any, *, setup_context: Any = None, lib: Any = None) -> None:
        self.rules.backward, self.rules.setup = backward, setup_context

    def register_kernel(self, devices: Any = None, fn: Any = None, /, **options: Any) -> Any:
        fn = fn or options.get("func")
        if fn is None:
            return Builtin("register_kernel", lambda function: self.register_kernel(devices, function))
        names = devices if isinstance(devices, list | tuple) else [devices or ""]
        keys = " ".join(str(name) for name in names)
        computes = not re.search(r"meta|fake|autograd$", keys, re.IGNORECASE)
        if computes and (self.rules.forward is None or PORTABLE.search(keys)):
            self.rules.forward = fn
        return fn

    def complete(self, path: str) -> None:
        """Runs the registrations that name it, in `path` first."""
        if self.searched:
            return
        self.searched = True
        self.register_from(path)
        if self.rules.forward is None:
            for other in self.project.snapshot.search([self.short_name], [".py"], words=True)[
                :SEARCHED_FILES
            ]:
                self.register_from(other)

    def register_from(self, path: str) -> None:
        pattern = rf"(?s)^(?=.*\b{re.escape(self.short_name)}\b)(?=.*{REGISTERS.pattern})"
        for statement, scope in self.project.sites(path, pattern, lambda line, end_line: True):
            if any(REGISTERS.search(called_name(node)) for node in registration_calls(statement)):
                scope.bound_by(statement)
                self.spans.append(statement.span)

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if run.span is not None:
            self.complete(run.span.path)
        if self.rules.forward is None:
            raise OutOfReach(self.name)
        if self.rules.backward is None:
            return invoke(self.rules.forward, arguments, keywords)
        if self.rules.refusal:
            raise Breach(self.rules.refusal, kind=Offence.DECLARATION)
        return invocation_of(self.rules, Context(context_class()), arguments, keywords).apply()


def named(op: Any) -> CustomOp:
    if isinstance(op, CustomOp):
        return op
    if run.project is None or not isinstance(op, str):
        raise Unsupported("the name of this operator is not understood")
    known: dict[str, CustomOp] = run.project.registries.setdefault("torch.ops", {})
    return known.setdefault(op.removesuffix(".default"), CustomOp(run.project, op.removesuffix(".default")))


def custom_op(name: str, fn: Any = None, /, *, device_types: Any = None, **options: Any) -> Any:
    if fn is None:
        return Builtin(
            "custom_op", lambda function: custom_op(name, function, device_types=device_types, **options)
        )
    op = named(name)
    op.register_kernel(device_types, fn)
    op.rules.forbids_aliases = "schema" not in options
    op.rules.refusal = refusal(fn, options)
    return op


def refusal(fn: Any, options: dict[str, Any]) -> str:
    """Why `custom_op` or its `register_autograd` raises on import, if it does."""
    mutated, function = options.get("mutates_args", ()), unwrapped(fn)
    if isinstance(mutated, str | tuple | list | set | dict) and truth(mutated):
        return "cannot be registered: `register_autograd` refuses an operator with `mutates_args`"
    if "mutates_args" not in options:
        return "cannot be registered: `custom_op` needs `mutates_args`"
    for parameter in function.node.parameters if function and options.get("schema") is None else ():
        if not parameter.annotation or parameter.kind in ("*", "**"):
            return f"cannot be registered: `custom_op` cannot tell the type of `{parameter.name}`"
        if parameter.kind == "keyword" and re.search(r"\bTensor\b", parameter.annotation):
            return f"cannot be registered: the tensor `{parameter.name}` is keyword-only"
    return ""


def library(namespace: str, *arguments: Any, **options: Any) -> Namespace:
    def impl(name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        implement(
            name if not isinstance(name, str) or "::" in name else f"{namespace}::{name}", dispatch_key, fn
        )

    return Namespace({"ns": namespace, "define": IGNORED, "impl": Builtin("impl", impl)})


def implement(op: Any, *arguments: Any, **options: Any) -> Any:
    if isinstance(op, Namespace):
        op, arguments = f"{op.values['ns']}::{arguments[0]}", arguments[1:]
    devices = arguments[0] if arguments else options.get("types") or options.get("device_types")
    return named(op).register_kernel(devices, *arguments[1:], func=options.get("func"))


@dataclass(eq=False)
class Operators(Object):
    """`torch.ops`, or one namespace in it."""

    namespace: str | None = None

    def attribute(self, name: str) -> Any:
        if self.namespace is not None:
            return named(f"{self.namespace}::{name}")
        return Module(f"torch.ops.{name}") if name in ("aten", "_c10d_functional") else Operators(name)


def called_name(node: tree.Call) -> str:
    function = node.function
    return function.name if isinstance(function, tree.Name | tree.Attribute) else ""


def registration_calls(statement: tree.Stmt) -> list[tree.Call]:
    if isinstance(statement, tree.Define):
        return [node for node in statement.decorators if isinstance(node, tree.Call)]
    value = statement.value if isinstance(statement, tree.Evaluate | tree.Assign) else None
    while isinstance(value, tree.Call) and isinstance(value.function, tree.Call):
        value = value.function
    return [value] if isinstance(value, tree.Call) else []


def registered_operator(project: Project, statement: tree.Stmt, scope: LazyScope) -> Operator | None:
    """The operator that this statement gives a backward, if it does."""
    node = statement.value if isinstance(statement, tree.Evaluate) else None
    if not isinstance(node, tree.Call):
        return None
    text = tree.source_of(node.function.span, project.text(node.span.path))
    if isinstance(node.function, tree.Attribute) and node.function.name != "register_autograd":
        return None
    function = evaluate_or_opaque(node.function, scope)
    if (
        isinstance(function, Builtin)
        and function.name == "torch.library.register_autograd"
        and node.arguments
    ):
        op = evaluate_or_opaque(node.arguments[0], scope)
    elif isinstance(node.function, tree.Attribute):
        op = evaluate_or_opaque(node.function.owner, scope)
    else:
        return None
    if not isinstance(op, str | CustomOp):
        name = text.removesuffix(".register_autograd").rpartition(".")[2]
        return Unreadable(
            project, name, node.span, "torch", "the operator that it registers is not understood"
        )
    op = named(op)
    scope.bound_by(statement)
    op.complete(node.span.path)
    forward = unwrapped(op.rules.forward)
    if forward is None or op.rules.backward is None:
        missing = (
            "forward is not Python in this repository" if forward is None else "backward is not understood"
        )
        return Unreadable(project, op.short_name, node.span, "torch", f"its {missing}")
    own = forward.node.span if forward.node.span.path == node.span.path else node.span
    operator = TorchOperator(project, op.short_name, own, scope)
    operator.written, operator.cls = op.rules, context_class()
    operator.related = [node.span, forward.node.span, *op.spans]
    operator.called_as = list(dict.fromkeys([forward.node.name, op.short_name]))
    return operator


#: A registration that does not bear on gradients; as a decorator it leaves its function alone.
IGNORED = Builtin("registration", lambda *arguments, **options: Builtin("decorator", identity))
