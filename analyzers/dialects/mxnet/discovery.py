"""Finds the operators that a file registers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from analyzers.dialects.mxnet.framework import MXNET
from analyzers.dialects.mxnet.legacy import ClassOperator, SimpleOperator, parameter_type
from analyzers.dialects.mxnet.nnvm import CPU, GPU, GRADIENT, NO_GRADIENT, NnvmOperator
from analyzers.dialects.mxnet.parameters import cases_of, fields_named, registered_fields
from analyzers.dialects.mxnet.registrations import Registration, find_registration, registrations
from analyzers.dialects.operator import Operator, Unreadable, Wanted
from analyzers.interpreter.outcomes import Unsupported
from analyzers.syntax.cpp.tokens import find, inside, separate, spell
from analyzers.vocabulary.cpp.sources import File

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    file = File.of(project, MXNET, path)
    for declaration in file.declarations:
        span = file.source.span(declaration.start, declaration.end)
        if declaration.kind != "registration" or declaration.names[0].startswith("_backward"):
            continue
        is_class = file.text.startswith("MXNET_REGISTER_OP_PROPERTY", declaration.start)
        # The registration of a class does not name the code that it runs, so any change in its file counts.
        if not (wanted(1, span.end_line) if is_class else wanted(span.line, span.end_line)):
            continue
        try:
            yield from [
                each for found in registrations(file, declaration) for each in _operators(project, found)
            ]
        except Unsupported as stop:
            yield Unreadable(project, declaration.names[0], span, "mxnet", stop.message)


def _operators(project: Project, registration: Registration) -> Iterator[Operator]:
    if registration.macro == "MXNET_REGISTER_SIMPLE_OP":
        if "set_gradient" in registration.settings:
            yield SimpleOperator(project, registration)
    elif registration.macro == "MXNET_REGISTER_OP_PROPERTY":
        fields = fields_named(registration, parameter_type(registration))
        yield from (ClassOperator(project, registration, fields, case) for case in cases_of(fields) or [""])
    elif _has_gradient(registration):
        is_generic = registration.wiring(CPU) is not None
        fields = [] if is_generic else registered_fields(registration)
        for case in cases_of(fields) or [""]:
            yield (operator := NnvmOperator(project, registration, fields, case))
            if is_generic and _differs_on_gpu(operator):
                yield NnvmOperator(project, registration, fields, case, "gpu")


def _has_gradient(registration: Registration) -> bool:
    """A backward operator is checked as part of its forward, and zeros are how "none" is written."""
    if GRADIENT not in registration.settings or "backward" in registration.name.lower():
        return False
    return NO_GRADIENT not in registration.callee(GRADIENT)


def _differs_on_gpu(operator: NnvmOperator) -> bool:
    """Whether the GPU's kernels can all be read, and are not the CPU's."""
    differs = False
    for on_cpu in [operator.registration, *operator.backwards]:
        on_gpu = find_registration(on_cpu, on_cpu.name, "gpu")
        if on_gpu is None or on_gpu.wiring(GPU) is None:
            return False
        differs |= _meaning(on_cpu, CPU) != _meaning(on_gpu, GPU)
    return differs


def _meaning(registration: Registration, key: str) -> Any:
    wiring, tokens = registration.wiring(key), registration.tokens(key)
    angle = find(tokens, "<")
    if wiring is None or angle == len(tokens):
        return wiring
    functors = separate(inside(tokens, angle))[1 : 1 + wiring.functors]
    return wiring, [
        spell([token for token in each if token.text not in ("op", "mxnet", "::")]) for each in functors
    ]
