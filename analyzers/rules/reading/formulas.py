"""Reads formulas as people write them in comments, such as `2x/(1 + x^2)^3/2` or `sech^2(x)`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

from autograd_core import Tensor, as_tensor, ops

Curve = Callable[[Tensor], Tensor]

ON_THE_CORE = (
    "sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh sech exp exp2 expm1 log log2 "
    "log10 log1p sqrt cbrt square reciprocal abs erf erfc erfinv sigmoid expit softplus logit negative"
)
#: Functions of one argument that mean the same in every library. No step function is among them, since a
#: derivative that is written for one is a surrogate.
FUNCTIONS: dict[str, Curve] = {name: vars(ops)[name] for name in ON_THE_CORE.split()}
FUNCTIONS |= {f"a{name[3:]}": curve for name, curve in FUNCTIONS.items() if name.startswith("arc")}
FUNCTIONS |= {
    "ln": ops.log,
    "sec": lambda x: 1 / ops.cos(x),
    "csc": lambda x: 1 / ops.sin(x),
    "cot": lambda x: 1 / ops.tan(x),
    "csch": lambda x: 1 / ops.sinh(x),
    "coth": lambda x: 1 / ops.tanh(x),
    "rsqrt": lambda x: 1 / ops.sqrt(x),
    "rcbrt": lambda x: 1 / ops.cbrt(x),
    "relu": lambda x: ops.maximum(x, 0.0),
    "softsign": lambda x: x / (1 + ops.abs(x)),
}
CONSTANTS = {"pi": math.pi, "e": math.e}

TOKEN = re.compile(r"\s*(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+|[^\W\d]\w*'*|\*\*|[-+*/^()\[\]{}])", re.ASCII)
SPELLINGS = str.maketrans(
    {"²": "^2", "³": "^3", "\u2212": "-", "·": "*", "\u00d7": "*", "\u2032": "'", "\u2033": "''", "π": " pi "}
    | {"\u03c3": "sigmoid"}
)
LIBRARY_PREFIX = re.compile(r"\b(?:np|jnp|torch|math|nd|F)\.|std::")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
LONGEST = 200
DEEPEST = 25


class NotAFormula(ValueError):
    """The text is prose, or uses a notation or a name whose meaning is not known."""


class Reading(NamedTuple):
    """One way to settle what the notation leaves open."""

    #: `x^1/2` is the square root, not half of x.
    fractional_exponents: bool
    #: `1/2x` is 1/(2x).
    tight_products: bool


READINGS = [Reading(*choices) for choices in product((True, False), repeat=2)]


def value_of(
    text: str,
    symbol: Callable[[str], Tensor],
    functions: Mapping[str, Curve] = FUNCTIONS,
    reading: Reading = READINGS[0],
) -> Tensor:
    """`symbol` gives the value of a name, or raises `NotAFormula` as this does."""
    parser = Parser(tokens_of(text), symbol, functions, reading)
    value = parser.sum(0)
    if parser.peek():
        raise NotAFormula(text)
    return value


def tokens_of(text: str) -> list[str]:
    text = LIBRARY_PREFIX.sub("", text.translate(SPELLINGS)).strip()
    tokens, position = [], 0
    while position < len(text):
        match = TOKEN.match(text, position)
        if match is None or len(text) > LONGEST:
            raise NotAFormula(text)
        tokens.append("^" if match[1] == "**" else match[1])
        position = match.end()
    return tokens


def is_number(token: str) -> bool:
    return token[:1].isdigit() or token[:1] == "."


class Parser:
    """Recursive descent that computes as it goes."""

    def __init__(
        self,
        tokens: list[str],
        symbol: Callable[[str], Tensor],
        functions: Mapping[str, Curve],
        reading: Reading,
    ) -> None:
        self.tokens, self.symbol, self.functions, self.reading = tokens, symbol, functions, reading
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        at = self.position + ahead
        return self.tokens[at] if at < len(self.tokens) else ""

    def take(self) -> str:
        self.position += 1
        return self.peek(-1)

    def is_juxtaposed(self) -> bool:
        return self.peek() in CLOSERS or self.peek()[:1].isalpha()

    def sum(self, depth: int) -> Tensor:
        value = self.product(depth)
        while self.peek() in ("+", "-"):
            value = value + self.product(depth) if self.take() == "+" else value - self.product(depth)
        return value

    def product(self, depth: int) -> Tensor:
        value = self.factor(depth)
        while self.peek() in ("*", "/") or self.is_juxtaposed():
            divides = not self.is_juxtaposed() and self.take() == "/"
            value = value / self.factor(depth) if divides else value * self.factor(depth)
        return value

    def factor(self, depth: int) -> Tensor:
        value = self.power(depth)
        while self.reading.tight_products and self.is_juxtaposed():
            value = value * self.power(depth)
        return value

    def power(self, depth: int) -> Tensor:
        if depth > DEEPEST:
            raise NotAFormula("it is nested too deeply")
        if self.peek() in ("+", "-"):
            return -self.power(depth + 1) if self.take() == "-" else self.power(depth + 1)
        base = self.atom(depth)
        return base ** self.exponent(depth) if self.peek() == "^" else base

    def exponent(self, depth: int) -> Tensor:
        self.take()
        signed = self.peek() == "-"
        # In `x^3/2` and `e^-x/2`, the 2 may or may not be in the exponent.
        is_fraction = self.peek(signed + 1) == "/" and is_number(self.peek(signed + 2))
        value = self.factor(depth + 1) if self.is_loose_product(signed) else self.power(depth + 1)
        if is_fraction and self.reading.fractional_exponents:
            self.take()
            return value / self.atom(depth)
        return value

    def is_loose_product(self, signed: bool) -> bool:
        """As in `e^-2x`."""
        return self.peek(-2) == "e" and is_number(self.peek(signed)) and self.peek(signed + 1)[:1].isalpha()

    def atom(self, depth: int) -> Tensor:
        token = self.take()
        if token in CLOSERS:
            value = self.sum(depth + 1)
            if self.take() != CLOSERS[token]:
                raise NotAFormula("a bracket is not closed")
            return value
        if is_number(token):
            return as_tensor(float(token))
        if token in self.functions and (self.peek() in CLOSERS or self.peek() == "^"):
            return self.applied(self.functions[token], depth)
        if token in CONSTANTS:
            return as_tensor(CONSTANTS[token])
        # `g(x)` with an unknown `g` is not a product.
        if not token[:1].isalpha() or (self.peek() in CLOSERS and token != "x"):
            raise NotAFormula(token)
        return self.symbol(token)

    def applied(self, function: Curve, depth: int) -> Tensor:
        if self.peek() != "^":
            return function(self.atom(depth + 1))
        # `sec^2(x)` is a square, but `sin^-1(x)` may be an inverse.
        self.take()
        exponent = self.take()
        if not exponent.isdigit() or self.peek() not in CLOSERS:
            raise NotAFormula(exponent)
        return function(self.atom(depth + 1)) ** float(exponent)
