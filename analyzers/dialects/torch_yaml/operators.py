"""One entry of `derivatives.yaml` as an operator."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import yaml

from analyzers.dialects.functors import compiled
from analyzers.dialects.inputs import Fixed, Floats, Input, Integers
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback, Unreadable, Wanted
from analyzers.dialects.torch_yaml.arguments import Shape, is_tensor, layouts, sample, values_for
from analyzers.dialects.torch_yaml.entries import Entry, listing, read_entry
from analyzers.dialects.torch_yaml.framework import ATEN, aten_function
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Function, Scope
from analyzers.runtime.contract import Conventions
from analyzers.syntax import tree
from analyzers.syntax.cpp.outline import YAML_ITEM
from analyzers.syntax.cpp.tokens import Tokens, cover, spell
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.reach import reached
from analyzers.vocabulary.cpp.scopes import scope_of
from analyzers.vocabulary.cpp.sources import Definition, File, spans_of
from analyzers.vocabulary.torch import TORCH
from autograd_core import ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: Where PyTorch keeps the helpers and the list of complex operators, seen from the YAML file.
_HELPERS = ("../../torch/csrc/autograd/FunctionsManual.cpp", "FunctionsManual.cpp")
_GENERATOR = "gen_variable_type.py"
_NAMESPACE = ("torch", "autograd", "generated", "details")
_REDUCTIONS = ("none", "mean", "sum")
#: Operators whose rule is not meant to be the derivative of the forward at every input, and why.
_NO_REFERENCE = {
    "nextafter": "it moves its input by less than differences can see",
    "cholesky|eigh|eigvalsh": "its forward reads one triangle, and its rule is for the whole matrix",
}
_MOST_GUESSES = 12


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    text = project.text(path)
    plain = listing(path, text)
    names = re.findall(r"^- name: (\w+)", text, re.MULTILINE)
    for item in YAML_ITEM.finditer(text):
        span = plain.span(*item.span())
        if not wanted(span.line, span.end_line):
            continue
        try:
            entry = read_entry(text, plain, *item.span())
        except (yaml.YAMLError, RecursionError):
            name = re.match(r"- name: (\w+)", item[0])
            yield Unreadable(
                project, name[1] if name else "?", span, "torch-yaml", "the entry is not valid YAML"
            )
            continue
        if entry:
            yield YamlOperator(
                project, entry.name + entry.overload * (names.count(entry.name) > 1), span, entry
            )


class YamlOperator(Operator):
    dialect = "torch-yaml"
    flavor = TORCH
    conventions = Conventions(sums_broadcast=True)

    def __init__(self, project: Project, name: str, span: Span, entry: Entry) -> None:
        super().__init__(project, name, span)
        self.entry = entry
        self.public = True
        # Higher orders come from the entries of the operators that a formula uses.
        self.higher_order = "none"
        self.formulas: dict[tuple[str, tuple[str, ...]], Function] = {}

    def beside(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.span.path), name))

    @cached_property
    def helpers(self) -> File:
        paths = [path for path in map(self.beside, _HELPERS) if not path.startswith("..")]
        return File.of(self.project, ATEN, next(filter(self.project.snapshot.exists, paths), paths[-1]))

    @cached_property
    def definitions(self) -> list[Definition]:
        formulas = [*self.entry.backward.values(), *self.entry.forward.values()]
        return [each for tokens in formulas for each in reached(self.helpers, tokens, _NAMESPACE)]

    def reach(self) -> list[Span]:
        return [self.span, *spans_of(self.definitions)]

    def prepare(self) -> None:
        entry = self.entry
        if aten_function(entry.name) is MISSING:
            raise Unsupported(f"the forward `{entry.name}` is outside gradvet's vocabulary", self.span)
        for pattern, reason in _NO_REFERENCE.items():
            if re.search(pattern, entry.name):
                raise Unsupported(reason, self.span)
        options = {each.name: values_for(each, entry) for each in entry.arguments if not is_tensor(each)}
        for each in entry.arguments:
            if each.type.startswith("Generator"):
                raise Unsupported("it draws random numbers", self.span)
            if not is_tensor(each) and not options[each.name]:
                raise Unsupported(f"no value is known for `{each.type} {each.name}`", self.span)
        self.choose_inputs(options)
        for mode, formulas in (("vjp", entry.backward), ("jvp", entry.forward)):
            self.formulas |= {(mode, names): self.as_function(tokens) for names, tokens in formulas.items()}
        self.modes = ("vjp", "jvp") if entry.forward else ("vjp",)
        helpers = [each for each in self.definitions if each.kind == "function"]
        self.rules = [
            *(each for each in self.formulas.values() if not _automatic(each)),
            *(Function(each.node, scope_of(each.file, _NAMESPACE), {}) for each in helpers),
        ]
        # A forward-mode formula alone does not make an entry verified.
        given = self.sampled(self.shapes[0], {each.name: each.choices[0] for each in self.parameters})
        outputs, pull = self.vjp(given, frozenset(given))
        pull([each if _is_inexact(each) else None for each in leaves(outputs)])

    def sampled(self, main: Shape, inputs: dict[str, Input]) -> Arguments:
        return {name: sample(kind, main) for name, kind in inputs.items()}

    def accepts(self, main: Shape, inputs: dict[str, Input]) -> bool:
        try:
            return bool(leaves(self.forward(self.sampled(main, inputs))))
        except (Raised, Unsupported):
            return False

    def choose_inputs(self, options: dict[str, list[Any]]) -> None:
        guesses = [
            dict(zip(options, map(Fixed, each), strict=True))
            for each in islice(product(*options.values()), _MOST_GUESSES)
        ]
        valid = (
            (main, tensors, guess)
            for main, tensors in layouts(self.entry)
            for guess in guesses
            if self.accepts(main, {**tensors, **guess})
        )
        if (found := next(valid, None)) is None:
            raise Unsupported("no arguments were found that its forward takes", self.span)
        main, tensors, guess = found
        base: dict[str, Input] = {**tensors, **guess}
        self.shapes = [
            each for each, same in layouts(self.entry) if same == tensors and self.accepts(each, base)
        ]
        for each in self.entry.arguments:
            others = [Fixed(value) for value in options.get(each.name, ()) if Fixed(value) != base[each.name]]
            choices = [
                base[each.name],
                *(kind for kind in others if self.accepts(main, {**base, each.name: kind})),
            ]
            self.parameters.append(
                Parameter(each.name, choices=choices, differentiable=isinstance(choices[0], Floats))
            )
        floats = {name: kind for name, kind in tensors.items() if isinstance(kind, Floats)}
        as_complex = {name: Floats(kind.shape, complex=True) for name, kind in floats.items()}
        # An operator that makes complex numbers is listed as complex, but takes their real parts.
        makes_complex = leaves(self.forward(self.sampled(main, base)))[0].dtype.kind == "c"
        if self.promises_complex() and not makes_complex:
            self.takes_complex = self.accepts(main, {**base, **as_complex})
        if floats.get("other") == Floats() and self.accepts(main, {**base, "other": Floats((1,))}):
            # A binary operator promotes its operands, in shape and in dtype.
            self.broadcasts = True
            if self.accepts(main, {**base, "other": Integers()}):
                self.examples = [{**base, "other": Integers(low=low, high=low + 3)} for low in (1, -3)]

    def promises_complex(self) -> bool:
        key = ("complex operators", self.span.path)
        if key not in self.project.cache:
            listed = re.search(
                r"GRADIENT_IMPLEMENTED_FOR_COMPLEX = \{([^}]*)", self.project.text(self.beside(_GENERATOR))
            )
            self.project.cache[key] = listed and set(re.findall(r"\w+", listed[1]))
        if names := self.project.cache[key]:
            return self.entry.name.rstrip("_") in names
        return any("conj" in spell(tokens) for tokens in self.entry.backward.values())

    def as_function(self, tokens: Tokens) -> Function:
        span = cover(tokens)
        node = tree.Lambda(span, self.name, [], [tree.Return(span, self.helpers.lower(tokens))])
        return Function(node, scope_of(self.helpers, _NAMESPACE), {})

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        own = [(names, each) for (kind, names), each in self.formulas.items() if kind == mode]
        return next((each.node.span for names, each in own if mode == "jvp" or parameter in names), self.span)

    def forward(self, arguments: Arguments) -> Any:
        function, positional, keywords = aten_function(self.entry.name), [], {}
        for each in self.entry.arguments:
            value = arguments[each.name]
            if each.name == "self" and self.entry.is_in_place:
                value = _copy(value)
            if each.name == "reduction" and function.name.startswith("torch.nn.functional"):
                keywords[each.name] = _REDUCTIONS[value]
            elif each.default is MISSING and not each.keyword_only:
                positional.append(value)
            # Python's signature may order the optional arguments otherwise, or lack some.
            elif isinstance(value, Array) or value != each.default:
                keywords[each.name] = value
        outputs = invoke(function, positional, keywords)
        if len(self.entry.outputs) == 1 and not isinstance(outputs, Array):
            raise Unsupported("the vocabulary's forward has other results than the schema", self.span)
        if len(self.entry.outputs) > 1 and len(leaves(outputs)) != len(self.entry.outputs):
            raise Unsupported("the vocabulary's forward has other results than the schema", self.span)
        return tuple(leaves(outputs)) if self.entry.outputs[1:] else outputs

    def compute(self, formula: Function, names: dict[str, Any], count: int) -> list[Any]:
        with compiled():
            value = call(Function(formula.node, Scope(formula.scope, names), {}))
        results = [value] if count == 1 else value
        if not isinstance(results, list | tuple) or len(results) != count:
            raise Unsupported("the result of this formula is not understood", formula.node.span)
        return [None if each == [] else each for each in results]

    def named_outputs(self, outputs: Any) -> dict[str, Any]:
        arrays = leaves(outputs)
        numbered = {f"result{index}": each for index, each in enumerate(arrays)}
        return {"result": arrays[0], **numbered, **dict(zip(self.entry.outputs, arrays, strict=True))}

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        outputs = self.forward(arguments)

        def pull(upstream: Sequence[Array | None]) -> Arguments:
            live = [each for index, each in enumerate(upstream) if index not in self.entry.constant_outputs]
            if any(each is not None for each in upstream[1:]) and len(live) < len(upstream):
                raise Unsupported("a float result is declared to have no gradient", self.span)
            known = {
                **self.named_outputs(outputs),
                **arguments,
                "grad": next(iter(live), None),
                "grads": live,
            }
            known |= {
                f"grad_{name}": each
                for name, each in zip(self.entry.outputs, upstream, strict=True)
                if f"grad_{name}" not in known
            }
            gradients: Arguments = {}
            for names in self.entry.backward:
                mask = [name in needed and _is_inexact(arguments[name]) for name in names]
                if any(mask):
                    results = self.compute(
                        self.formulas["vjp", names], {**known, "grad_input_mask": mask}, len(names)
                    )
                    gradients |= {
                        name: each for name, each, flag in zip(names, results, mask, strict=True) if flag
                    }
            return gradients

        return outputs, pull

    def tangent_parameters(self) -> set[str]:
        return {name for names in self.entry.backward for name in names}

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        entry, outputs = self.entry, self.forward(arguments)
        known = {**self.named_outputs(outputs), **arguments}
        directions = {}
        for name, value in arguments.items():
            if isinstance(value, Array):
                given = tangents.get(name)
                directions[name] = _copy(given) if given else value.like(ops.zeros_like(value.tensor))
                known |= {f"{prefix}{name}_p": value for prefix in ("", "original_")}
                known |= {f"{name}_t": directions[name], f"original_{name}_t": _copy(directions[name])}
        if entry.is_in_place:
            known["self_p"] = outputs
        found: dict[str, Any] = {}
        for names in entry.forward:
            formula = self.formulas["jvp", names]
            if _automatic(formula) == "auto_linear":
                moving = {name: directions[name] for name in self.tangent_parameters() if name in directions}
                results = leaves(self.forward({**arguments, **moving}))
            elif _automatic(formula):
                results = [self.through_backward(known, directions)]
            else:
                results = self.compute(formula, known, len(names))
            found |= zip(entry.outputs if names == ("result",) else names, results, strict=False)
        if any(
            name not in found
            for name, each in zip(entry.outputs, leaves(outputs), strict=True)
            if _is_inexact(each)
        ):
            raise Unsupported("a result has no forward-mode formula", self.span)
        return outputs, tuple(map(found.get, entry.outputs)) if entry.outputs[1:] else found[entry.outputs[0]]

    def through_backward(self, known: dict[str, Any], directions: dict[str, Array]) -> Any:
        """`auto_element_wise`: the conjugate of the backward formula at the conjugate of the tangent."""
        names = next(iter(self.entry.backward))
        tangent = directions[names[0]]
        (value,) = self.compute(
            self.formulas["vjp", names], {**known, "grad": tangent.like(ops.conj(tangent.tensor))}, 1
        )
        return value.like(ops.conj(value.tensor)) if isinstance(value, Array) else value


def _automatic(formula: Function) -> str:
    """`auto_linear` or `auto_element_wise`, if the formula is just that."""
    statement = formula.node.body[0]
    name = tree.dotted(statement.value) if isinstance(statement, tree.Return) and statement.value else None
    return name if name in ("auto_linear", "auto_element_wise") else ""


def _copy(array: Array) -> Array:
    return array.like(array.tensor)


def _is_inexact(value: Any) -> bool:
    return isinstance(value, Array) and value.dtype.kind in "fc"
