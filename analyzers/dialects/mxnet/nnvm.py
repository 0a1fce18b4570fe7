"""Operators registered with `NNVM_REGISTER_OP`, whose gradient is a graph that `FGradient` builds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from analyzers.dialects.functors import compiled, functions_in
from analyzers.dialects.mxnet import graph
from analyzers.dialects.mxnet.framework import CONTEXT
from analyzers.dialects.mxnet.memory import HAND_WRITTEN, WRITE, blank, blob_of, contents
from analyzers.dialects.mxnet.operators import MXNetOperator, own_kernel
from analyzers.dialects.mxnet.parameters import Field
from analyzers.dialects.mxnet.registrations import Registration, find_registration, setting_span
from analyzers.dialects.mxnet.runtime import runtime_definitions, runtime_kernel
from analyzers.dialects.operator import Arguments, Pullback
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Stop, Unsupported
from analyzers.interpreter.values import Function
from analyzers.runtime.contract import Miscount
from analyzers.runtime.engine import FlatPullback, apply_custom
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.numbers import SCALARS, common_shape
from analyzers.vocabulary.cpp.sources import Definition
from autograd_core import ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

GRADIENT = "FGradient"
CPU, GPU = "FCompute<cpu>", "FCompute<gpu>"
NO_GRADIENT = "MakeZeroGradNodes"
MOST_ARRAYS = 3
NEAREST = 4


def count_of(registration: Registration, key: str, settings: dict[str, Any]) -> int:
    """The number of inputs or outputs, which may be a function of the attributes."""
    with compiled():
        count = registration.value(key) if key in registration.settings else 1
        count = count if isinstance(count, int) else call(count, graph.attributes_of(settings))
    if not isinstance(count, int) or not 1 <= count <= MOST_ARRAYS:
        raise Unsupported(HAND_WRITTEN, setting_span(registration, key))
    return count


def is_functor(definition: Definition) -> bool:
    return definition.kind == "struct" and "Map" in definition.members


class NnvmOperator(MXNetOperator):
    def __init__(
        self,
        project: Project,
        registration: Registration,
        fields: Sequence[Field],
        case: str,
        device: str = "cpu",
    ) -> None:
        super().__init__(project, registration, fields, case)
        self.device = device
        #: The definitions of the macros in its registrations.
        self.macros: list[Span] = []
        if device == "gpu":
            self.name, self.has_own_tests = f"{self.name} (GPU)", False
            self.span = self.kernel(registration)[0].span
            self.related = [registration.span]

    @property
    def is_elementwise(self) -> bool:
        """Whether it may be: a generic kernel, an activation, or a result with its inputs' shape."""
        own = self.registration
        return bool(own.wiring(CPU) or self.case or "ElemwiseShape" in own.callee("FInferShape"))

    def kernel(self, registration: Registration) -> tuple[Registration, str]:
        """Where an operator's compute function for this device is set."""
        on_gpu = self.device == "gpu" and find_registration(registration, registration.name, "gpu")
        return (on_gpu, GPU) if on_gpu else (registration, CPU)

    def named_by(self, registration: Registration) -> list[Registration]:
        """The registered operators that a gradient function names."""
        tokens = registration.tokens(GRADIENT)
        names = [
            token.string
            for before, token in pairwise(tokens)
            if token.string and before.text in "({" and token.string not in (*graph.BASIC, "scalar")
        ]
        found = (
            find_registration(registration, name, "cpu")
            for name in dict.fromkeys(names)
            if name.isidentifier()
        )
        return list(filter(None, found))

    @cached_property
    def backwards(self) -> list[Registration]:
        return self.named_by(self.registration)

    def is_borrowed(self, backward: Registration) -> bool:
        """Whether it is another operator's backward, whose second derivative is checked under that name."""
        owner = backward.name.removeprefix("_backward_")
        return (
            CPU in backward.settings
            and owner not in (self.registration.name, backward.name)
            and any(
                each.kind == "registration" and each.names[0] == owner for each in backward.file.declarations
            )
        )

    @cached_property
    def second_rules(self) -> list[Registration]:
        """The backward operators, if each has a gradient function of its own. The devices share those."""
        written = self.device == "cpu" and all(
            GRADIENT in each.settings
            and NO_GRADIENT not in each.callee(GRADIENT)
            and not self.is_borrowed(each)
            for each in self.backwards
        )
        return [each for each in self.backwards if written and each is not self.registration]

    def used_by(self, registration: Registration, key: str) -> list[Definition]:
        owner, key = self.kernel(registration) if key == CPU else (registration, key)
        if (wiring := owner.wiring(key)) and wiring.at_run_time:
            return runtime_definitions(owner, key)
        return owner.reached(owner.tokens(key), self.other_cases)

    def find_definitions(self) -> list[Definition]:
        own, backwards = self.registration, self.backwards
        further = [each for backward in self.second_rules for each in self.named_by(backward)]
        registrations = list(dict.fromkeys([own, *backwards, *further]))
        homes = [self.kernel(each)[0] for each in registrations]
        spans = [setting_span(each, CPU) if self.is_borrowed(each) else each.span for each in homes]
        self.related = [span for span in dict.fromkeys([own.span, *spans]) if span != self.span]
        self.macros = [span for each in homes for span in each.definition.macros]
        if not self.is_elementwise:
            # Enough to say that a change touches code that was not checked.
            return [one for each in registrations for one in each.reached(each.tokens(CPU), limit=NEAREST)]
        kernels = [definition for each in registrations for definition in self.used_by(each, CPU)]
        graphs = [
            definition for each in [own, *self.second_rules] for definition in self.used_by(each, GRADIENT)
        ]
        return list(dict.fromkeys([*kernels, *graphs]))

    def reach(self) -> list[Span]:
        return [*super().reach(), *self.macros]

    def prepare(self) -> None:
        own = self.registration
        if not self.is_elementwise or count_of(own, "set_num_outputs", self.fixed_settings) != 1:
            raise Unsupported(f"{HAND_WRITTEN}: `{own.callee(CPU) or own.name}`", setting_span(own, CPU))
        count, wiring = count_of(own, "set_num_inputs", self.fixed_settings), own.wiring(CPU)
        self.broadcasts = wiring is not None and wiring.broadcasts
        names = [tokens[0].string or "" for tokens in own.settings.get("add_argument", ())][:count]
        if len(set(names) - {"", "scalar", "dtype"}) != count:
            names = ["data"] if count == 1 else ["lhs", "rhs", "third"][:count]
        wirings = [each.wiring(CPU) for each in [own, *self.backwards]]
        self.declare(names, any(each.takes_scalar for each in wirings if each))
        self.higher_order = "written" if self.second_rules else "none"
        with compiled():
            lambdas = [each.value(GRADIENT) for each in [own, *self.second_rules]]
        backward = [definition for each in self.backwards for definition in self.used_by(each, CPU)]
        # A run-time kernel reaches wrappers of the math library, which are no place to look for a fault.
        backward = [each for each in backward if "forward_functions" not in each.file.path]
        self.forwards = functions_in(self.used_by(own, CPU), "Map")
        self.rules = [
            *functions_in(backward, "Map"),
            *(each for each in lambdas if isinstance(each, Function)),
        ]

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        if order > 1 and self.second_rules:
            return setting_span(self.second_rules[0], GRADIENT)
        own = self.registration
        if not self.backwards:
            return setting_span(own, GRADIENT)
        if self.device == "gpu":
            wiring = (kernel := self.kernel(self.backwards[0]))[0].wiring(GPU)
            written = self.used_by(self.backwards[0], CPU) if wiring and wiring.at_run_time else []
            # The CPU shares every functor but those that are compiled at run time.
            return written[0].span if written and wiring and wiring.functors == 1 else setting_span(*kernel)
        # Functors that are named after the forward's are meant for it; with others, the wiring is in doubt.
        stems = [each.name for each in self.used_by(own, CPU) if is_functor(each)]
        functors = [each for each in self.used_by(self.backwards[0], CPU) if is_functor(each)]
        meant = [each for each in functors if "grad" in each.name and each.name.startswith(tuple(stems))]
        if meant:
            return meant[
                min(self.inputs.index(parameter) if parameter in self.inputs else 0, len(meant) - 1)
            ].span
        if own.name.strip("_").removeprefix("npi_") not in self.backwards[0].name:
            return setting_span(own, GRADIENT)
        return setting_span(*self.kernel(self.backwards[0]))

    def compute(
        self, registration: Registration, inputs: list[Array], settings: dict[str, Any]
    ) -> list[Array]:
        owner, key = self.kernel(registration)
        count, wiring = count_of(registration, "set_num_outputs", settings), owner.wiring(key)
        is_generic = wiring is not None
        if not inputs:
            raise Unsupported(HAND_WRITTEN, setting_span(owner, key))
        shape = common_shape(inputs)
        # A kernel of the operator's own is given vectors, for which its handling of shapes is simplest.
        blobs = [blob_of(each if is_generic else each.reshaped((-1,))) for each in inputs]
        outputs = [blank(inputs[0], shape if is_generic else blobs[0].shape) for _ in range(count)]
        try:
            with compiled() if is_generic else own_kernel():
                kernel = (
                    runtime_kernel(owner, key, wiring) if wiring and wiring.at_run_time else owner.value(key)
                )
                call(kernel, graph.attributes_of(settings), CONTEXT, blobs, [WRITE] * count, outputs)
                return [contents(each) if is_generic else contents(each).reshaped(shape) for each in outputs]
        except Stop as stop:
            stop.span = stop.span or setting_span(owner, key)
            raise

    def apply(
        self, near: Registration, name: str, inputs: list[Array], settings: dict[str, Any]
    ) -> list[Array]:
        """One node of a gradient graph. It is differentiated by its own gradient function."""
        registration = find_registration(near, name, "cpu")
        if registration is None:
            raise Unsupported(f"the registration of `{name}` was not found")
        outputs: list[Array] = apply_custom(
            inputs,
            lambda: self.compute(registration, inputs, settings),
            lambda results: self.gradients(registration, graph.Node(inputs, settings, results)),
            self.conventions,
        )
        return outputs

    def gradients(self, registration: Registration, node: graph.Node) -> FlatPullback:
        def pull(upstream: Sequence[Array | None]) -> list[Array]:
            where = setting_span(registration, GRADIENT)
            if GRADIENT not in registration.settings:
                raise Unsupported(f"`{registration.name}` has no gradient", where)
            try:
                with compiled(), graph.building(partial(self.apply, registration)):
                    results = call(
                        registration.value(GRADIENT), node, [graph.entry(each) for each in upstream]
                    )
                    if not isinstance(results, list):
                        raise Unsupported("the result of `FGradient` is not understood")
                    if len(results) != len(node.inputs):
                        raise Miscount(len(results), len(node.inputs))
                    return [Array(graph.entry(each).tensor, SCALARS) for each in results]
            except Stop as stop:
                stop.span = stop.span or where
                raise

        return pull

    def forward(self, arguments: Arguments) -> Any:
        inputs, settings = self.unpack(arguments)
        (output,) = self.compute(self.registration, inputs, settings)
        if not self.takes_remainder:
            return output
        # MXNet gives 0 for a remainder by zero. That is a guard, and no value to have a derivative.
        operands = [*(each.data for each in inputs), settings.get("scalar", 1)]
        return output.like(
            ops.where(reduce(np.logical_or, [each == 0 for each in operands]), np.nan, output.tensor)
        )

    @cached_property
    def takes_remainder(self) -> bool:
        return any(
            token.text == "fmod" for each in self.used_by(self.registration, CPU) for token in each.tokens
        )

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        own, (inputs, settings) = self.registration, self.unpack(arguments)
        outputs = self.apply(own, own.name, inputs, settings)
        pull = self.gradients(own, graph.Node(inputs, settings, outputs))
        return outputs[0], lambda upstream: dict(zip(self.inputs, pull(list(upstream)), strict=True))
