"""What all of MXNet's ways to declare an operator share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from analyzers.dialects.functors import FunctorOperator, compiled
from analyzers.dialects.inputs import Fixed, Floats
from analyzers.dialects.mxnet.memory import HAND_WRITTEN
from analyzers.dialects.mxnet.parameters import CASE_FIELD, SCALARS, Field, scalar_parameter
from analyzers.dialects.mxnet.registrations import Registration
from analyzers.dialects.operator import Arguments, Parameter
from analyzers.interpreter.arrays import DTYPES, Array
from analyzers.interpreter.outcomes import Unsupported
from analyzers.runtime.contract import Conventions
from analyzers.syntax.cpp.tokens import spell
from analyzers.vocabulary.cpp.reach import without_cases
from analyzers.vocabulary.cpp.sources import Definition
from autograd_core import Tensor

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project


@contextmanager
def own_kernel() -> Iterator[None]:
    """Around an operator's own compute code, which is read only as far as it goes element by element."""
    try:
        with compiled():
            yield
    except Unsupported as stop:
        message = stop.message if HAND_WRITTEN in stop.message else f"{HAND_WRITTEN}, and {stop.message}"
        raise Unsupported(message, stop.span) from None


class MXNetOperator(FunctorOperator):
    dialect = "mxnet"
    # The generic backward kernels reduce over broadcast axes themselves.
    conventions = Conventions(sums_broadcast=True)

    def __init__(
        self, project: Project, registration: Registration, fields: Sequence[Field] = (), case: str = ""
    ) -> None:
        super().__init__(
            project, f"{registration.name}({case})" if case else registration.name, registration.span
        )
        self.registration = registration
        self.fields = fields
        self.case = case
        self.prose = registration.prose
        self.inputs: list[str] = []

    @cached_property
    def other_cases(self) -> frozenset[str]:
        cases = next((each.cases for each in self.fields if each.name == CASE_FIELD and self.case), {})
        return frozenset(value[-1].text for value in cases.values()) - {
            cases[self.case][-1].text if cases else ""
        }

    @cached_property
    def fixed_settings(self) -> dict[str, Any]:
        return {
            each.name: each.evaluate(each.cases[self.case])
            if each.name == CASE_FIELD and self.case
            else each.default
            for each in self.fields
        }

    def declare(self, inputs: Sequence[str], takes_scalar: bool) -> None:
        """Sets the parameters: the arrays, then the attributes that the code reads."""
        self.inputs = list(inputs)
        self.parameters = [Parameter(name, choices=[Floats()]) for name in inputs]
        if takes_scalar:
            self.parameters.append(scalar_parameter("scalar", list(SCALARS)))
        code = [each for each in self.definitions if all(each is not field.struct for field in self.fields)]
        read = {token.text for each in code for token in without_cases(each.tokens, self.other_cases)}
        for each in self.fields:
            if each.name in read and each.name != "scalar" and (parameter := each.as_parameter()):
                self.parameters.append(parameter)
        if any(map(_depends_on_precision, code)):
            choices = [Fixed("float64"), Fixed("float32")]
            self.parameters.append(Parameter("dtype", choices=list(choices), differentiable=False))
        self.public = not self.is_marker()

    def is_marker(self) -> bool:
        """Whether the forward is the identity or a step function, whose gradient may be meant to differ."""
        options = {
            each.name: each.choices[0].value for each in self.parameters if isinstance(each.choices[0], Fixed)
        }
        points = np.array([0.31, 1.73, -0.62, 2.44])
        here, nearby = (
            self.forward(
                {
                    **options,
                    **{name: Array(Tensor(x * (1 + k)), self.flavor) for k, name in enumerate(self.inputs)},
                }
            ).data
            for x in (points, points + 1e-3)
        )
        return bool(np.array_equal(here, nearby) or (np.array_equal(here, points) and not self.inputs[1:]))

    def unpack(self, arguments: Arguments) -> tuple[list[Array], dict[str, Any]]:
        """The input arrays, and the attributes."""
        dtype = DTYPES[arguments.get("dtype", "float64")]
        settings = {name: value for name, value in arguments.items() if name not in (*self.inputs, "dtype")}
        return [arguments[name].cast(dtype) for name in self.inputs], {**self.fixed_settings, **settings}


def _depends_on_precision(definition: Definition) -> bool:
    """Whether a functor has code of its own for `float` or for `double`."""
    return re.search(r"\bMap(<\w+>)?\((const )?(float|double)\b", spell(definition.tokens)) is not None
