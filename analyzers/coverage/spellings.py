"""The names by which Python tests know an operator."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analyzers.dialects.operator import Operator


def in_python(name: str, declaration: str) -> set[str]:
    return set(re.findall(r"\w+", name.partition("(")[0])[-1:])


def in_jax(name: str, declaration: str) -> set[str]:
    """The primitive `sin_p` is named `sin`."""
    return {one + suffix for one in in_python(name, declaration) for suffix in ("", "_p")}


def in_mxnet(name: str, declaration: str) -> set[str]:
    """A case such as `Activation(tanh)` is known by the case's name."""
    names = {re.findall(r"\w+", name)[-1], *re.findall(r'add_alias\("(\w+)"\)', declaration)}
    public = r"^_?(?:np[ix]?|contrib|linalg|sparse|image|random)_|^_|_scalar$"
    return names | {re.sub(public, "", one) for one in names}


def in_paddle(name: str, declaration: str) -> set[str]:
    stem = re.sub(r"^Cuda|(?:Double|Triple)?Grad.*|Functor.*|\(.*", "", name)
    return in_lower_case(stem)


def in_tables(name: str, declaration: str) -> set[str]:
    """TensorFlow's `LogSoftmax` and tinygrad's `SIN` are called as `log_softmax` and `sin`."""
    return {one for own in in_python(name, declaration) for one in (own, *in_lower_case(own))}


def in_lower_case(name: str) -> set[str]:
    return {name.lower(), re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()}


def in_derivatives_yaml(name: str, declaration: str) -> set[str]:
    stem = re.split(r"[.(]", name)[0]
    return {stem, re.sub(r"^_*(?:special_|linalg_|fft_|native_)?|_(?:backward|forward).*|_$", "", stem)}


SPELLINGS: dict[str, Callable[[str, str], set[str]]] = {
    "jax": in_jax,
    "mxnet": in_mxnet,
    "paddle": in_paddle,
    "tensorflow": in_tables,
    "tinygrad": in_tables,
    "torch-yaml": in_derivatives_yaml,
}


def spellings_of(operator: Operator) -> frozenset[str]:
    span = operator.span
    declaration = "\n".join(operator.project.text(span.path).split("\n")[span.line - 1 : span.end_line])
    names = SPELLINGS.get(operator.dialect, in_python)(operator.name, declaration)
    called = {spelling.removesuffix(".apply").rpartition(".")[2] for spelling in operator.called_as}
    return frozenset(filter(None, names | called))
