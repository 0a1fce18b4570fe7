"""A primitive with its forward-mode rule and its transpose, as an operator."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from analyzers.dialects import signatures
from analyzers.dialects.hints import declared_forward
from analyzers.dialects.inputs import Fixed
from analyzers.dialects.jax.custom import CustomFunction, named_parameters, pair, without_zeros
from analyzers.dialects.jax.functions import source_behind
from analyzers.dialects.jax.promises import SIGNATURES, Signature, implied
from analyzers.dialects.jax.registrations import Registration
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback, parameters_of
from analyzers.dialects.returns import return_span
from analyzers.dialects.signatures.calls import Call, Promise
from analyzers.interpreter.arrays import Array, Record, leaves, map_leaves
from analyzers.interpreter.calls import bind, invoke
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Function, Partial
from analyzers.runtime.contract import FORWARD_HINT, Breach
from analyzers.syntax import tree
from analyzers.vocabulary.jax import JAX, avals
from analyzers.vocabulary.jax.eras import era_of
from analyzers.vocabulary.jax.flavor import array, zeros_like
from analyzers.vocabulary.jax.linalg import symmetrize
from analyzers.vocabulary.jax.primitives import PRIVATE_PRIMITIVES, LaxPrimitive, Primitive
from analyzers.vocabulary.jax.transforms import CONVENTIONS
from analyzers.vocabulary.lifting import known

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

LINEAR = ("deflinear", "deflinear2")
BILINEAR = ("defbilinear", "defbilinear_broadcasting")


def linear_jvp(primitive: Primitive, primals: Any, tangents: Any, **params: Any) -> tuple[Any, Any]:
    filled = map(avals.instantiate, primals, tangents)
    return primitive.bind(*primals, **params), primitive.bind(*filled, **params)


def only_raises(rule: Any) -> bool:
    source = source_behind(rule)
    body = (
        [one for one in source.node.body if not isinstance(one, tree.Evaluate | tree.Delete)]
        if source
        else []
    )
    return len(body) == 1 and isinstance(body[0], tree.Raise)


class PrimitiveOperator(Operator):
    dialect = "jax"
    flavor = JAX
    conventions = CONVENTIONS
    primitive: Primitive
    signature: Signature

    def __init__(self, project: Project, registrations: list[Registration]) -> None:
        first = registrations[0]
        name = first.name.removesuffix(".primitive").rpartition(".")[2].removesuffix("_p")
        super().__init__(project, name, first.statement.span)
        self.registrations = registrations
        self.related = [one.statement.span for one in registrations[1:]]
        self.higher_order = "composed"
        #: For each mode, the form of the registration that counts and its rules.
        self.written: dict[str, tuple[str, list[Any]]] = {}
        #: The names of the parameters that this revision binds the primitive with.
        self.keywords: set[str] = set()

    def prepare(self) -> None:
        self.primitive = self.find_primitive()
        self.read_rules()
        if not self.written:
            raise Unsupported("its rules only raise", self.span)
        self.modes = tuple(mode for mode in ("jvp", "vjp") if mode in self.written)
        text = self.project.text(self.span.path)
        self.keywords = self.bound_keywords() | {
            one.name for rule in self.rules for one in rule.node.parameters
        }
        if isinstance(self.primitive, LaxPrimitive):
            self.take_signature(text)
        else:
            self.read_signature()
        form, rules = self.written.get("jvp", ("", []))
        for parameter, rule in zip(
            self.parameters, rules if form in ("defjvp", "defjvp2") else (), strict=False
        ):
            parameter.differentiable &= rule is not None and not only_raises(rule)
        # Before `_unbroadcast`, a forward-mode rule broadcast the tangents that were later transposed.
        is_early = self.public and bool(self.elementwise) and "_unbroadcast" not in text
        self.conventions = replace(CONVENTIONS, sums_broadcast=is_early, broadcasts_results=is_early)

    def bound_keywords(self) -> set[str]:
        binds = re.compile(rf"\b{re.escape(self.registrations[0].name)}\.bind\((.*)")
        units = self.project.module(self.span.path).units
        calls = [call for unit in units if ".bind(" in unit.code for call in binds.findall(unit.code)]
        return set(re.findall(r"(\w+)=(?!=)", " ".join(calls)))

    def find_primitive(self) -> Primitive:
        first = self.registrations[0]
        declared = declared_forward(self.project, [self.span, *self.related])
        try:
            found = evaluate(first.target, first.scope)
        except (Raised, Unsupported):
            found = None
        if isinstance(found, CustomFunction):
            found = Primitive(self.name, found.inner)
        if declared is not None:
            if not isinstance(found, Primitive) or isinstance(found, LaxPrimitive):
                found = Primitive(self.name)
            found.forward = declared
        if isinstance(found, Primitive) and found.forward is None:
            found.forward = self.lowered_function()
        own = PRIVATE_PRIMITIVES.get(self.name) if "jax/_src/" in self.span.path and not declared else None
        if own and isinstance(found, Primitive):
            found.forward, found = Builtin(self.name, own.bind), own  # Its rules bind the source's primitive.
        is_described = not isinstance(found, LaxPrimitive) or found.name in SIGNATURES
        if not isinstance(found, Primitive) or found.forward is None or not is_described:
            raise Unsupported(f"the forward of this primitive is not known; {FORWARD_HINT}", self.span)
        return found

    def lowered_function(self) -> Any:
        """The `f` of `register_lowering(primitive, lower_fun(f))`: the forward in JAX's own terms."""
        first = self.registrations[0]
        pattern = rf"register_lowering\(\s*{re.escape(first.name)},\s*(?:\w+\.)*lower_fun\(\s*(\w+)\s*[,)]"
        found = re.search(pattern, self.project.text(self.span.path))
        function = first.scope.find(found[1]) if found else None
        return function if isinstance(function, Function) else None

    def read_rules(self) -> None:
        for one in self.registrations:
            rules = [evaluate(rule, one.scope) for rule in one.rules]
            both = one.form in LINEAR + BILINEAR
            if one.form != "primitive_transposes":
                self.written["jvp"] = (one.form, [] if both else rules)
            if both or one.form == "primitive_transposes":
                self.written["vjp"] = (one.form, rules)
        self.written = {
            mode: (form, rules)
            for mode, (form, rules) in self.written.items()
            if not rules or not all(map(only_raises, rules))
        }
        sources = (source_behind(rule) for _, rules in self.written.values() for rule in rules)
        self.rules = [source for source in sources if source]
        self.prose = "\n".join(tree.docstring(rule.node.body) for rule in self.rules)

    def take_signature(self, text: str) -> None:
        self.signature = signature = SIGNATURES[self.primitive.name]
        if not re.search(signature.since, text):
            raise Unsupported("this early form of the primitive is not modelled", self.span)

        def exists(call: Call) -> bool:
            values = [one.value for one in call.options.values() if isinstance(one, Fixed)]
            records = [one for one in values if isinstance(one, Record)]
            # Dimension numbers began with three fields.
            fields = [
                f".{name}"
                for one in records
                for name, part in [*zip(one.names, one, strict=True)][3:]
                if part
            ]
            options = call.options.keys() - signature.calls[0].options.keys()
            return options <= self.keywords and all(name in text for name in fields)

        calls = [signature.calls[0], *filter(exists, signature.calls[1:])]
        calls += [call for marker, more in signature.later.items() if marker in text for call in more]
        options = dict.fromkeys(name for call in calls for name in call.options)
        parameters = [Parameter(name.lstrip("*")) for name in signature.operands]
        parameters += [Parameter(name, None, differentiable=False) for name in options]
        signatures.apply(self, Promise(calls, signature.elementwise), parameters)

    def read_signature(self) -> None:
        """The operands are the forward's parameters, less those that `bind` is given by keyword."""
        forward = source_behind(self.primitive.forward)
        if forward is None or any(one.kind == "*" for one in forward.node.parameters):
            raise Unsupported(f"the parameters of its forward cannot be read; {FORWARD_HINT}", self.span)
        self.forwards = [forward]
        bound = self.bound_keywords()
        operands = [one for one in named_parameters(self.primitive.forward) if one.name not in bound]
        fixed = self.primitive.forward.keywords if isinstance(self.primitive.forward, Partial) else {}
        keyword_only = {one.name for one in forward.node.parameters if one.kind == "keyword"}
        options = [one for one in parameters_of(forward) if one.name in {*bound, *keyword_only} - {*fixed}]
        self.parameters = [*operands, *(replace(one, differentiable=False) for one in options)]
        self.signature = Signature([one.name for one in operands], [], linear=None)

    def spread(self, values: Arguments, absent: Arguments | None = None) -> list[tuple[str, Any]]:
        """The name and value of each operand. Those not in `values` are None, counted as in `absent`."""
        found = []
        for spelled in self.signature.operands:
            name = spelled.lstrip("*")
            count = len((absent or values)[name]) if spelled != name else 1
            given = (
                [None] * count if name not in values else values[name] if spelled != name else [values[name]]
            )
            found += [(name, value) for value in given]
        return found

    def operands(self, values: Arguments, absent: Arguments | None = None) -> list[Any]:
        found = [value for _, value in self.spread(values, absent)]
        if self.public:
            found = [value if value is None else array(value) for value in found]
        if self.signature.symmetric:
            found = map_leaves(lambda x: x.like(symmetrize(x.tensor)), found)
        return found

    def params(self, arguments: Arguments) -> dict[str, Any]:
        options = self.parameters[len(self.signature.operands) :]
        if not self.public:
            return {one.name: arguments.get(one.name, one.default) for one in options}
        usual = implied(self.operands(arguments)) | self.signature.defaults
        kept = {name: value for name, value in usual.items() if name in self.keywords}
        return kept | {one.name: arguments[one.name] for one in options if one.name in arguments}

    def ask(self, rule: Any, positional: list[Any], params: dict[str, Any]) -> Any:
        """Calls a rule with the parameters that it names."""
        source = source_behind(rule)
        if source is not None and not any(one.kind == "**" for one in source.node.parameters):
            names = {one.name for one in source.node.parameters}
            params = {name: value for name, value in params.items() if name in names}
        if source is not None:
            try:
                earlier = rule if isinstance(rule, Partial) else Partial(rule, ())
                bind(source, [*earlier.arguments, *positional], earlier.keywords | params)
            except Raised as error:
                raise Unsupported(f"the parameters of its rule are not understood: {error.message}") from None
        return invoke(rule, positional, params)

    def forward(self, arguments: Arguments) -> Any:
        defaults = self.signature.defaults
        return self.primitive.bind(*self.operands(arguments), **defaults | self.params(arguments))

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        (form, rules), params = self.written["jvp"], self.params(arguments)
        operands, given = self.operands(arguments), self.operands(tangents, arguments)
        if form == "primitive_jvps":
            zero = avals.zero_for if era_of(self.project).shaped_zeros else lambda x: avals.SHAPELESS_ZERO
            filled = tuple(t or zero(x) for x, t in zip(operands, given, strict=True))
            outputs, pushed = pair(
                self.ask(rules[0], [tuple(operands), filled], params), rules[0], "its tangent"
            )
            return self.listed(outputs), without_zeros(self.listed(pushed))
        outputs, params_in_full = self.forward(arguments), self.signature.defaults | params
        if form in LINEAR:
            filled = tuple(t or avals.SHAPELESS_ZERO for t in given)
            return linear_jvp(self.primitive, operands, filled, **params_in_full)
        total = None
        for place, tangent in enumerate(given):
            if tangent is None:
                continue
            if form in BILINEAR:
                term = self.primitive.bind(
                    *operands[:place], tangent, *operands[place + 1 :], **params_in_full
                )
            elif form == "defjvp_zero":
                # Unlike a missing rule, this one claims that the derivative is zero.
                term = binary("*", tangent, zeros_like(outputs))
            elif place < len(rules) and rules[place] is not None:
                result = [outputs] if form == "defjvp2" else []
                term = without_zeros(self.ask(rules[place], [tangent, *result, *operands], params))
            else:
                continue
            total = term if total is None else total if term is None else binary("+", total, term)
        return outputs, total

    def listed(self, value: Any) -> Any:
        is_several = self.primitive.multiple_results and not isinstance(value, avals.Zero | Array)
        return list(iterate(value)) if is_several else value

    def linear_groups(self, arguments: Arguments, needed: frozenset[str]) -> list[set[str]]:
        """The sets of operands that one call of the transpose rule solves for."""
        form = self.written["vjp"][0]
        floats = [
            name for name, value in self.spread(arguments) if any(x.dtype.kind in "fc" for x in leaves(value))
        ]
        if form in BILINEAR:
            return [{name} for name in floats if name in needed]
        if form in LINEAR:
            return [set(floats) & needed]
        if self.signature.linear is not None:
            groups = [set(group.split()) for group in self.signature.linear] or [set(floats)]
            return [group for group in groups if group & needed]
        alone = [{name} for name in floats if self.is_linear(arguments, {name})]
        groups = [set(floats)] if not alone and self.is_linear(arguments, set(floats)) else alone
        return [group for group in groups if group & needed]

    def is_linear(self, arguments: Arguments, names: set[str]) -> bool:
        scaled = {name: binary("*", arguments[name], -1.5) for name in names}
        results = zip(leaves(self.forward(arguments)), leaves(self.forward(arguments | scaled)), strict=True)
        return all(np.allclose(-1.5 * one.data, other.data, rtol=1e-9, atol=0) for one, other in results)

    def undefined(self, operand: Any) -> Any:
        kinds = {"none": None, "sentinel": avals.SHAPELESS_UNDEFINED}
        return kinds.get(era_of(self.project).undefined, avals.Undefined(avals.aval_of(operand)))

    def transposed(self, cotangent: Any, arguments: Arguments, group: set[str]) -> list[Any]:
        """One cotangent or None for each operand."""
        (form, rules), params = self.written["vjp"], self.params(arguments)
        names = [name for name, _ in self.spread(arguments)]
        operands = self.operands(arguments)
        given = [self.undefined(x) if name in group else x for name, x in zip(names, operands, strict=True)]
        if form in BILINEAR:
            place = names.index(next(iter(group)))
            # Until 2023 such a rule was given only the other operand.
            required = [one.name for one in named_parameters(rules[place]) if one.default is MISSING]
            takes_both = len(set(required) - params.keys()) >= 3
            result = self.ask(
                rules[place], [cotangent, *(given if takes_both else [given[1 - place]])], params
            )
            return [without_zeros(result)] * 2
        result = known(self.ask(rules[0], [cotangent, *([] if form == "deflinear" else given)], params))
        results = [None] * len(names) if isinstance(result, avals.Zero) else list(iterate(result))
        if len(results) != len(names):
            message = f"returns {len(results)} cotangent(s) for {len(names)} operand(s)"
            raise Breach(message, return_span(rules[0]))
        return [without_zeros(one) for one in results]

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        outputs = self.forward(arguments)
        names = [name for name, _ in self.spread(arguments)]

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            filled = [g or avals.zero_for(y) for y, g in zip(leaves(outputs), cotangents, strict=True)]
            gradients: Arguments = {}
            for group in self.linear_groups(arguments, needed):
                results = self.transposed(
                    filled[0] if isinstance(outputs, Array) else filled, arguments, group
                )
                for name in group:
                    own = tuple(one for other, one in zip(names, results, strict=True) if other == name)
                    gradients[name] = own if f"*{name}" in self.signature.operands else own[0]
            return gradients

        return outputs, pull

    def rule_span(self, mode: str, parameter: str | None, order: int) -> tree.Span:
        rules = self.written[mode][1]
        by_name = dict(zip(self.signature.operands, rules, strict=False))
        source = source_behind(by_name.get(parameter or "", rules[0])) if rules else None
        return source.node.span if source else self.span
