"""Checks what comments claim about derivatives, such as `f''(x) = -sin(x)`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from analyzers.rules.reading.comments import Comment
from analyzers.rules.reading.curves import (
    POINTS,
    Curve,
    Mismatch,
    at_points,
    derivative,
    mismatch,
    true_derivative,
)
from analyzers.rules.reading.formulas import FUNCTIONS, READINGS, SPELLINGS, NotAFormula, Reading, value_of
from analyzers.rules.reading.retouching import retouched
from autograd_core import NotDifferentiableError, Tensor, as_tensor

EQUALS = re.compile(r"(?<![<>!=~+*/-])==?(?![=>~])")
APPLIED = re.compile(r"(?<![\w.')])(\w+)('{0,3})\(([a-z])\)$")
PRIMED = re.compile(r"(?<![\w.'])([a-z])('{1,3})$")
LEIBNIZ = re.compile(r"(?<![\w/])d(?:\^?([23]))?([a-z])(?:\(([a-z])\))? ?/ ?d([a-z])(?:\^?([23]))?$")
OPERATOR = re.compile(r"(?<![\w/])d(?:\^?([23]))? ?/ ?d([a-z])(?:\^?([23]))?\s*(\S.*)$")
OF_FORMULA = re.compile(r"(?<![\w/])d ?(\(.*\)|\w+\([a-z]\)) ?/ ?d([a-z])$")
#: What may stand before a claim: a label, or words that only lead into it.
LEAD_IN = re.compile(
    r"(?:.*:|.*\b(?:so|since|then|thus|hence|and|that|is|because|gives|have|use|uses),?)?\s*", re.I
)
#: These words limit a claim, or say that it is not meant exactly.
HEDGES = re.compile(
    r"\b(?:if|when|where(?:as)?|for|else|otherwise|unless|not|instead|large|small|limit|at|near|case|pretend\w*"
    r"|treat\w*|assum\w+|old|was|wrong|bug)\b|[<>~≈≤≥]|approx",
    re.IGNORECASE,
)
#: Stands in for a parameter such as `alpha`. At 1 it would hide a missing factor.
PARAMETER = 1.37
MOST_EVALUATIONS = 3000


class Claim(NamedTuple):
    comment: Comment
    #: A function's name, or the formula that is differentiated.
    subject: str
    variable: str
    order: int
    #: As written, and what it is said to equal.
    head: str
    formulas: list[str]


class Refutation(NamedTuple):
    claim: Claim
    formula: str
    mismatch: Mismatch
    #: What it is not the derivative of; empty for the code's own forward.
    function: str
    #: Each wrong formula of the claim with a right one; empty unless all of them have one.
    corrections: list[tuple[str, str]]


def sides_of(comment: Comment) -> Iterator[list[str]]:
    """The sides of each equation in a comment."""
    text = comment.text.translate(SPELLINGS).replace("`", "")
    for sentence in re.split(
        r";|=>|,? (?:so|thus|hence) |, |\.(?: |$)", re.sub(r"(?<!\w)(?<=[^:])->", "=>", text)
    ):
        if len(sides := [side.strip() for side in EQUALS.split(sentence)]) > 1:
            yield sides


def claim_in(comment: Comment, sides: list[str]) -> Claim | None:
    for place, side in enumerate(sides[:-1]):
        if (found := APPLIED.search(side)) and found[2]:
            subject, variable, order = found[1], found[3], len(found[2])
        elif found := PRIMED.search(side):
            subject, variable, order = found[1], "x", len(found[2])
        elif (found := LEIBNIZ.search(side)) and found[1] == found[5]:
            subject, variable, order = found[2], found[4], int(found[1] or 1)
        elif (found := OPERATOR.search(side)) and found[1] == found[3]:
            subject, variable, order = found[4], found[2], int(found[1] or 1)
        elif found := OF_FORMULA.search(side):
            subject, variable, order = found[1], found[2], 1
        else:
            continue
        if LEAD_IN.fullmatch(side[: found.start()]):
            return Claim(comment, subject, variable, order, found[0], sides[place + 1 :])
    return None


@dataclass
class Notation:
    """What the comments above a claim have defined."""

    #: A name, with its variable (empty if none is written) and the formulas that it is said to equal.
    defined: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    #: The operator's forward, for `f` and `y` where the comments define neither.
    forward: Curve | None = None
    reading: Reading = READINGS[0]
    #: Names that a definition leaves free.
    parameters: dict[str, float] = field(default_factory=dict)
    evaluations: int = 0

    def learn(self, sides: list[str]) -> None:
        first = re.search(
            r"(?:^|:|\b(?i:let|with|where|computes?|is|for|of))\s*(\w+(?:\([a-z]\))?)$", sides[0]
        )
        if first is None:
            return
        names = [re.fullmatch(r"(\w+)(?:\(([a-z])\))?", side) for side in [first[1], *sides[1:-1]]]
        formulas = [side for side in sides[1:] if not re.fullmatch(r"y|f\([a-z]\)", side)] or sides[-1:]
        for name in names:
            if name and (name is names[0] or name[1] in ("f", "y")) and not name[1].isdigit():
                self.defined[name[1]] = name[2] or "", formulas

    def resolve(self, name: str) -> str:
        """`f` and `y` stand for each other."""
        other = {"f": "y", "y": "f"}.get(name, name)
        return other if name not in self.defined and other in self.defined else name

    def curve(self, name: str, variable: str, open_names: tuple[str, ...] = ()) -> Curve:
        name = self.resolve(name)
        if name in self.defined and name not in open_names and len(open_names) < 4:
            own, formulas = self.defined[name]
            return self.formula(formulas[0], own or variable, (*open_names, name))
        if name in FUNCTIONS and name not in self.defined:
            return FUNCTIONS[name]
        if name in ("f", "y") and self.forward and name not in self.defined:
            return self.forward
        raise NotAFormula(name)

    def formula(self, text: str, variable: str, open_names: tuple[str, ...] = ()) -> Curve:
        def function(name: str) -> Curve:
            stem = name.rstrip("'")
            return lambda x: derivative(self.curve(stem, variable, open_names), len(name) - len(stem))(x)

        def evaluate(x: Tensor) -> Tensor:
            def symbol(name: str) -> Tensor:
                if name == variable:
                    return x
                if name.rstrip("'") in (*self.defined, "y"):
                    return function(name)(x)
                if open_names and re.fullmatch(r"[abckn]|alpha|beta|gamma|scale|slope", name):
                    self.parameters.setdefault(name, PARAMETER + len(self.parameters) / 3)
                if name not in self.parameters:
                    raise NotAFormula(name)
                return as_tensor(self.parameters[name])

            self.evaluations += 1
            if self.evaluations > MOST_EVALUATIONS:
                raise NotAFormula("its definitions are too tangled")
            names = {
                *(name for name, (own, _) in self.defined.items() if own),
                "f",
                *re.findall(r"(\w+)'", text),
            }
            functions = {
                name + "'" * order: function(name + "'" * order) for name in names for order in range(4)
            }
            return value_of(text, symbol, FUNCTIONS | functions, self.reading)

        return evaluate

    def subject_of(self, claim: Claim) -> Curve:
        if claim.subject.isidentifier():
            return self.curve(claim.subject, claim.variable)
        return self.formula(claim.subject, claim.variable, ("",))

    def refute(self, claim: Claim) -> Refutation | None:
        """The last of the claim's formulas that is wrong however it is read."""
        for formula in reversed(claim.formulas):
            if found := self.mismatch(claim, formula):
                _, definitions = self.defined.get(self.resolve(claim.subject), ("", [claim.subject]))
                is_forward = claim.subject in ("f", "y") and self.resolve(claim.subject) not in self.defined
                return Refutation(
                    claim, formula, found, "" if is_forward else definitions[0], self.corrections(claim)
                )
        return None

    def corrections(self, claim: Claim) -> list[tuple[str, str]]:
        # Looking for them must not use up what the next claims may evaluate.
        spent, pairs = self.evaluations, []
        for formula in claim.formulas:
            if found := self.mismatch(claim, formula):
                right = (one for one in retouched(formula, found.correction) if self.holds(claim, one))
                pairs.append((formula, next(right, "")))
        self.evaluations = spent
        return pairs if all(new for _, new in pairs) else []

    def holds(self, claim: Claim, formula: str) -> bool:
        """Whether in some reading it is right wherever the derivative exists."""
        for self.reading in READINGS:
            with suppress(NotAFormula, NotDifferentiableError):
                true = true_derivative(self.subject_of(claim), claim.order)
                claimed, usable = at_points(self.formula(formula, claim.variable)), np.isfinite(true)
                if usable.sum() > 2 and np.allclose(claimed[usable], true[usable], rtol=1e-3, atol=0):
                    return True
        return False

    def mismatch(self, claim: Claim, formula: str) -> Mismatch | None:
        found = []
        for self.reading in READINGS:
            try:
                subject = self.subject_of(claim)
                if not derivative(subject, 0)(Tensor(POINTS)).requires_grad:
                    return None  # It does not depend on the variable, so something else is meant.
                true = true_derivative(subject, claim.order)
                found.append(mismatch(at_points(self.formula(formula, claim.variable)), true))
            except (NotAFormula, NotDifferentiableError):
                return None
            if found[-1] is None:
                return None
        return found[0]


def refutations(
    comments: list[Comment], lines: set[int] | None, forward: Curve | None = None
) -> Iterator[Refutation]:
    """The wrong claims on `lines`, among the comments of one definition."""
    notation = Notation(forward=forward)
    for before, comment, after in zip([None, *comments], comments, [*comments[1:], None], strict=False):
        beside = [one.text for one in (before, after) if one and abs(one.line - comment.line) == 1]
        # A formula may run on to the next line, or hang on a condition in a line beside it.
        runs_on = (
            after is not None
            and after.line == comment.line + 1
            and re.match(r"[-+*/(]|\d+ *[*/]", after.text)
        )
        is_hedged = any(
            HEDGES.search(text.replace("->", "").replace("=>", "")) for text in [comment.text, *beside]
        )
        for sides in sides_of(comment):
            claim = claim_in(comment, sides)
            if claim is None:
                notation.learn([*sides[:-1], "?"] if runs_on else sides)
            elif not (is_hedged or runs_on) and (lines is None or comment.line in lines):
                yield from filter(None, [notation.refute(claim)])
