"""Calls a primitive's written rules as autograd's engine would."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from analyzers.dialects.hips.finding import rules_for
from analyzers.dialects.hips.registrations import SAME, Mode, Rule
from analyzers.dialects.hips.spaces import vspace, zeros_like
from analyzers.interpreter.arrays import Array, leaves, map_leaves, tensor_of
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import binary
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Function, Object
from analyzers.runtime.contract import Breach, Conventions, Miscount
from analyzers.runtime.engine import apply_custom
from analyzers.vocabulary.numpy import NUMPY
from autograd_core import is_recording, ops

CONVENTIONS = Conventions(conjugates=False)


class Rules:
    """The rules of one primitive. A later one replaces an earlier one for the same argument."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.table = {(rule.mode, rule.argnum): rule for rule in rules}

    def find(self, mode: Mode, argnum: int) -> Rule | None:
        return self.table.get((mode, argnum)) or self.table.get((mode, None))


@dataclass
class Application:
    """One call of a primitive, with its result."""

    function: Any
    rules: Rules
    args: list[Any]
    kwargs: dict[str, Any]
    ans: Any

    def gradients(self, argnums: Sequence[int], cotangents: Sequence[Array | None]) -> dict[int, Any]:
        """For those of the arguments that have a rule."""
        given = iter(cotangents)
        g = map_leaves(lambda output: next(given) or zeros_like(output), self.ans)
        found: dict[int, Any] = {}
        for argnum in argnums:
            rule = self.rules.find("vjp", argnum)
            if rule and "argnums" in rule.layout:
                results = list(iterate(self._apply(rule, argnums, [g])))
                if len(results) < len(argnums):
                    raise Miscount(len(results), len(argnums), rule.span)
                return {
                    n: _checked(result, self.args[n], rule)
                    for n, result in zip(argnums, results, strict=False)
                }
            if rule:
                found[argnum] = _checked(self._apply(rule, [argnum], [g]), self.args[argnum], rule)
        return found

    def tangent(self, tangents: dict[int, Any]) -> Any:
        parts = []
        for argnum, g in tangents.items():
            rule = self.rules.find("jvp", argnum)
            if rule and "argnums" in rule.layout:
                return _checked(self._apply(rule, list(tangents), list(tangents.values())), self.ans, rule)
            if rule:
                parts.append(_checked(self._apply(rule, [argnum], [g]), self.ans, rule))
        return reduce(_added, parts) if parts else None

    def _apply(self, rule: Rule, argnums: Sequence[int], gs: list[Any]) -> Any:
        argnum, g = argnums[0], gs[0]
        if rule.function == SAME:
            return invoke(self.function, [*self.args[:argnum], g, *self.args[argnum + 1 :]], self.kwargs)
        values = {
            "argnum": argnum,
            "argnums": tuple(argnums),
            "g": g,
            "gs": tuple(gs),
            "ans": self.ans,
            "args": tuple(self.args),
            "kwargs": dict(self.kwargs),
        }
        if "vs" in rule.layout:
            values |= {"vs": vspace(self.args[argnum]), "gvs": vspace(self.ans)}
        received = [values[name] for name in rule.layout if name != "*"]
        if "*" in rule.layout:
            result = invoke(rule.function, [*received, *self.args], self.kwargs)
        else:
            result = invoke(rule.function, received, {})
        return result if {"g", "gs"} & set(rule.layout) else call(result, g)


def _added(a: Any, b: Any) -> Any:
    return tuple(map(_added, a, b)) if isinstance(a, list | tuple) else binary("+", a, b)


def _checked(result: Any, like: Any, rule: Rule) -> Any:
    """A rule's result for a value `like` this one, if the engine of the rule's time could use it."""
    if result is None:
        raise Breach("returns None, which autograd does not take for a zero", rule.span)
    if not isinstance(like, Array):
        return result
    tensor = tensor_of(result)
    if rule.casts:
        return Array(ops.reshape(tensor, like.shape) if tensor.size == like.data.size else tensor, NUMPY)
    if like.dtype.kind == "f" and abs(tensor.data.imag).max(initial=0) > 1e-6 * abs(tensor.data).max(
        initial=0
    ):
        raise Breach("is complex, but should be real", rule.span)
    return result if isinstance(result, Array) else Array(tensor, NUMPY)


class Primitive(Object):
    """A function of the reviewed code under `@primitive`. Its gradient comes from the rules in its file."""

    def __init__(self, function: Function) -> None:
        self.function = function

    @cached_property
    def rules(self) -> Rules:
        node, project = self.function.node, self.function.scope.project
        found = rules_for(project, node.span.path, node.name) if project else []
        near = [one for one in found if one.key[1] is None or one.key[1].holds(node.span)]
        return Rules(rule for one in near if one.form.mode == "vjp" for rule in one.rules())

    def attribute(self, name: str) -> Any:
        return self.function if name == "fun" else find_attribute(self.function, name)

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        def forward() -> Any:
            result = invoke(self.function, arguments, keywords)
            return Array(tensor_of(result), NUMPY) if isinstance(result, float | complex) else result

        traced = [
            n for n, value in enumerate(arguments) if any(x.tensor.requires_grad for x in leaves(value))
        ]
        if run.transparent or not is_recording() or not traced:
            return forward()
        if not all(self.rules.find("vjp", n) and isinstance(arguments[n], Array) for n in traced):
            return forward()

        def pullback(ans: Any) -> Any:
            applied = Application(self, self.rules, arguments, keywords, ans)
            return lambda cotangents: list(applied.gradients(traced, cotangents).values())

        return apply_custom([arguments[n] for n in traced], forward, pullback, CONVENTIONS)
