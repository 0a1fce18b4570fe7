"""Just enough algebra to print a derived gradient as a person would write it.

Every formula is a number times powers of factors. Like factors merge, like terms add up, and what the
terms of a sum share is taken out of it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from analyzers.repair.source import ATOM, POWER, PRODUCT, SIGN, SUM


@dataclass(frozen=True)
class Applied:
    """A function or an operator with its arguments; with none, a variable."""

    name: str
    arguments: tuple[Formula, ...] = ()


@dataclass(frozen=True)
class Formula:
    number: float
    #: In the order in which they first appeared.
    powers: tuple[tuple[Applied, float], ...] = ()

    def __mul__(self, other: Formula) -> Formula:
        powers = dict(self.powers)
        for factor, power in other.powers:
            powers[factor] = powers.get(factor, 0) + power
        number = self.number * other.number
        return Formula(number, tuple((f, power) for f, power in powers.items() if power and number))

    def __neg__(self) -> Formula:
        return Formula(-self.number, self.powers)

    def __pow__(self, exponent: float) -> Formula:
        if float(exponent).is_integer() and (self.number or exponent > 0):
            result = Formula(self.number**exponent)
            for factor, power in self.powers:
                # The square of a root is what was under it.
                is_whole = factor.name == "()" and float(power * exponent).is_integer()
                plain = Formula(1, ((factor, power * exponent),))
                result *= factor.arguments[0] ** (power * exponent) if is_whole else plain
            return result
        return Formula(1, ((self.as_factor(), exponent),))

    def __add__(self, other: Formula) -> Formula:
        terms: dict[frozenset[tuple[Applied, float]], Formula] = {}
        for term in (*self.terms(), *other.terms()):
            known = terms.get(frozenset(term.powers), Formula(0, term.powers))
            terms[frozenset(term.powers)] = Formula(known.number + term.number, known.powers)
        left = sorted(
            (one for one in terms.values() if abs(one.number) > 1e-14), key=lambda one: one.number < 0
        )
        if len(left) < 2:
            return left[0] if left else Formula(0)
        shared = [
            (factor, min((dict(one.powers).get(factor, 0) for one in left), key=abs))
            for factor, _ in left[0].powers
        ]
        number = left[0].number if len({abs(one.number) for one in left}) == 1 else 1
        common = Formula(number, tuple(pair for pair in shared if pair[1]))
        return common * applied("+", *(one * common**-1 for one in left))

    def terms(self) -> tuple[Formula, ...]:
        if len(self.powers) == 1 and self.powers[0][1] == 1 and self.powers[0][0].name == "+":
            return tuple(Formula(self.number) * one for one in self.powers[0][0].arguments)
        return (self,)

    def as_factor(self) -> Applied:
        if self.number == 1 and len(self.powers) == 1 and self.powers[0][1] == 1:
            return self.powers[0][0]
        return Applied("()", (self,))


def applied(name: str, *arguments: Formula) -> Formula:
    return Formula(1, ((Applied(name, arguments), 1),))


def choice(test: Formula, then: Formula, otherwise: Formula) -> Formula:
    """A `where`. Within each branch the same test has one answer."""
    if not test.powers:
        return then if test.number else otherwise
    return applied("where", test, given(then, test, 1), given(otherwise, test, 2))


def given(formula: Formula, test: Formula, branch: int) -> Formula:
    result = Formula(formula.number)
    for factor, power in formula.powers:
        parts = [given(one, test, branch) for one in factor.arguments]
        if factor.name == "where" and factor.arguments[0] == test:
            base = parts[branch]
        else:
            base = sum(parts, Formula(0)) if factor.name in ("+", "()") else applied(factor.name, *parts)
        result *= base**power
    return result


#: Text, and how tightly it binds.
Printed = tuple[str, int]
#: The levels of the functions that are written between their arguments.
INFIX = {"@": PRODUCT - 1, "<": 2, "<=": 2, ">": 2, ">=": 2, "==": 2, "!=": 2, "&": 3, "|": 3}


def within(printed: Printed, level: int) -> str:
    return printed[0] if printed[1] >= level else f"({printed[0]})"


@dataclass(frozen=True)
class Printer:
    call: Callable[[str, list[Printed]], str]
    number: Callable[[float], str]
    #: Whether the language has `**`.
    has_power: bool

    def formula(self, formula: Formula) -> Printed:
        number = abs(formula.number)
        divisor = round(1 / number) if 0 < number < 0.5 and formula.powers else 0
        divides = abs(divisor * number - 1) < 1e-12
        above = [self.power(factor, power) for factor, power in formula.powers if power > 0]
        below = [self.power(factor, -power) for factor, power in formula.powers if power < 0]
        if divides:
            below.insert(0, (self.number(divisor), ATOM))
        if not above or not (divides or abs(number - 1) < 1e-12):
            above.insert(0, (self.number(1 if divides else number), ATOM))
        text, level = product(above)
        if below:
            text, level = f"{within((text, level), PRODUCT)} / {within(product(below), SIGN)}", PRODUCT
        if formula.number < 0:
            return "-" + within((text, level), PRODUCT), min(
                max(level, PRODUCT), SIGN
            ) if level >= PRODUCT else SIGN
        return text, level

    def power(self, factor: Applied, power: float) -> Printed:
        base = self.factor(factor)
        if power == 1:
            return base
        if power == 0.5:
            return self.call("sqrt", [base]), ATOM
        if self.has_power:
            return f"{within(base, ATOM)} ** {power:g}", POWER
        return (
            product([base, base])
            if power == 2
            else (self.call("pow", [base, (self.number(power), ATOM)]), ATOM)
        )

    def factor(self, factor: Applied) -> Printed:
        if factor.name == "+":
            first, *rest = factor.arguments
            signed = [(" - ", -one) if one.number < 0 else (" + ", one) for one in rest]
            return self.formula(first)[0] + "".join(
                sign + within(self.formula(one), SUM + 1) for sign, one in signed
            ), SUM
        parts = [self.formula(one) for one in factor.arguments]
        if factor.name in INFIX:
            level = INFIX[factor.name]
            return f" {factor.name} ".join(within(part, SIGN if level > 2 else SUM) for part in parts), level
        if factor.name == "()":
            return parts[0]
        if factor.name == "pow" and self.has_power:
            return f"{within(parts[0], ATOM)} ** {within(parts[1], SIGN)}", POWER
        return (self.call(factor.name, parts) if parts else factor.name), ATOM


def product(parts: list[Printed]) -> Printed:
    return parts[0] if len(parts) == 1 else (" * ".join(within(part, PRODUCT) for part in parts), PRODUCT)
