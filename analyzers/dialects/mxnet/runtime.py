"""GPU kernels that MXNet compiles at run time. They name their functions, which are C++ inside strings."""

from __future__ import annotations

from functools import lru_cache

from analyzers.dialects.mxnet.framework import SPECIAL_FUNCTIONS
from analyzers.dialects.mxnet.kernels import Kernel, Wiring
from analyzers.dialects.mxnet.registrations import Registration
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Namespace
from analyzers.syntax.cpp.preprocess import embedded_code
from analyzers.syntax.cpp.tokens import Tokens, tokens_of
from analyzers.vocabulary.cpp.numbers import BOOL, DOUBLE
from analyzers.vocabulary.cpp.reach import reached
from analyzers.vocabulary.cpp.scopes import value_in
from analyzers.vocabulary.cpp.sources import Definition, File, Framework
from analyzers.vocabulary.cpp.values import templates

_FOLDER = "common/cuda/rtc"
_FILES = ("backward_functions-inl.h", "forward_functions-inl.h")

RUNTIME = Framework(
    names={
        **SPECIAL_FUNCTIONS,
        "op::special_functions::cephes::psi": SPECIAL_FUNCTIONS["psi"],
        "op::special_functions::trigamma": SPECIAL_FUNCTIONS["special_functions::trigamma"],
        "bool_t": BOOL,
        **templates(
            {
                "mixed_type": lambda *kinds: DOUBLE,
                "has_double has_double_or_integral": lambda *kinds: Namespace({"value": True}),
            }
        ),
    },
    namespaces=frozenset(["util", "type_util", "special_functions", "cephes"]),
    implied_includes=_FILES,
    code_in=embedded_code,
)


def _library(registration: Registration) -> File:
    folders, project = registration.file.path.split("/")[:-1], registration.file.project
    paths = ("/".join([*folders[:end], _FOLDER, _FILES[0]]) for end in range(len(folders), -1, -1))
    path = next(filter(project.snapshot.exists, paths), None)
    if path is None:
        raise Unsupported(f"the functions for its GPU kernel are not under `{_FOLDER}`", registration.span)
    return File.of(project, RUNTIME, path)


def _named(registration: Registration, key: str) -> list[Tokens]:
    strings = [token for token in registration.tokens(key) if token.string and token.string.isidentifier()]
    return [tokens_of(f"op::{token.string}", token.span) for token in strings]


@lru_cache(maxsize=8)
def runtime_kernel(registration: Registration, key: str, wiring: Wiring) -> Kernel:
    functions = [value_in(_library(registration), (), name) for name in _named(registration, key)]
    if len(functions) != wiring.functors:
        raise Unsupported("the functions of its GPU kernel are not understood", registration.span)
    return Kernel(registration.callee(key), wiring, [Namespace({"Map": each}) for each in functions])


def runtime_definitions(registration: Registration, key: str) -> list[Definition]:
    return [each for name in _named(registration, key) for each in reached(_library(registration), name, ())]
