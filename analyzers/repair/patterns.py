"""Names the way in which a derivative is wrong, from the random probes that show it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.inputs.cases import Feature, describe
from analyzers.repair.counterexample import number_text, options_of
from analyzers.repair.resizing import resized
from analyzers.repair.shrinking import examine_like, upstream_of
from analyzers.runtime.contract import WrongShape
from analyzers.verify.compare import ABSOLUTE, RELATIVE, Outcome, Status
from analyzers.verify.faults import Fault, Verification


@dataclass(frozen=True)
class Pattern:
    name: str
    #: Worded to follow "Gradient of `op`".
    predicate: str
    #: The true derivative over the written one, if that is one number.
    correction: float | None = None


UNKNOWN = Pattern("value", "is wrong")
FORMS = {
    "primal": Pattern("primal", "returns an output that differs from the forward's"),
    "tie": Pattern("tie", "is shared wrongly among tied elements"),
    "kink": Pattern("kink", "is not between the slopes on the two sides of a kink"),
}


def agree(written: Data, true: Data) -> Data:
    return np.asarray(np.isclose(written, true, rtol=RELATIVE, atol=ABSOLUTE * 1e-2))


def same(written: Data | None, true: Data) -> bool:
    return written is not None and written.shape == true.shape and bool(agree(written, true).all())


def peers(verification: Verification, outcome: Outcome) -> list[Outcome]:
    """The probes of the same rule and order."""
    kind = outcome.problem.mode, outcome.problem.order
    return [one for one in verification.outcomes if (one.problem.mode, one.problem.order) == kind]


def repeats(verification: Verification, outcome: Outcome) -> list[Outcome]:
    """This probe, and the other smooth ones with the same options."""
    case = outcome.problem.probe.case
    return [
        one
        for one in dict.fromkeys([outcome, *peers(verification, outcome)])
        if one.status > Status.UNCLEAR
        and (one is outcome or (one.problem.probe.kind == "generic" and not one.by_differences))
        and one.problem.probe.case.inputs is case.inputs
        and one.problem.probe.case.constant == case.constant
    ]


def pooled(outcomes: list[Outcome], variable: int) -> tuple[Data, Data]:
    """The written and the true gradients of one variable, each as one vector."""
    pairs = [(one.written[variable], one.reference[variable]) for one in outcomes]
    written = [np.zeros_like(true) if given is None else given for given, true in pairs]
    return np.concatenate([*map(np.ravel, written)]), np.concatenate([true.ravel() for _, true in pairs])


def pattern_of(verification: Verification, fault: Fault) -> Pattern:
    outcome = fault.outcome
    if fault.breach:
        return breach_pattern(verification, fault)
    if outcome is None or outcome.status is not Status.WRONG:
        return UNKNOWN
    if outcome.problem.probe.feature is Feature.STRIDES:
        return UNKNOWN  # The elements are right, but taken from other places.
    if outcome.form in FORMS:
        return FORMS[outcome.form]
    given, wanted = outcome.written[outcome.variable], outcome.reference[outcome.variable]
    if given is None:
        return Pattern("missing", "is missing")
    if outcome.by_differences or outcome.problem.probe.kind != "generic":
        return UNKNOWN
    wrong = [one for one in repeats(verification, outcome) if one.status is Status.WRONG]
    written, true = pooled(wrong if wanted.size < 3 else [outcome], outcome.variable)
    if not written.any():
        return Pattern("zero", "is zero where it should not be")
    if same(written, -true):
        return Pattern("sign", "has the wrong sign", -1.0)
    for other, variable in enumerate(outcome.problem.variables):
        if same(given, outcome.reference[other]) and same(outcome.written[other], wanted):
            return Pattern("swapped", f"is swapped with the one for `{variable.label}`")
    if same(written, np.conj(true)):
        return Pattern("conjugate", "is the conjugate of the true one")
    if wanted.ndim > 1 and same(given, np.swapaxes(wanted, -1, -2)):
        return Pattern("transposed", "is transposed")
    if np.count_nonzero(true) > 1 and (ratio := ratio_of(written, true)):
        return Pattern("factor", f"is off by a factor of {factor_text(ratio)}", 1 / ratio)
    if np.unique(wanted).size > 3 and same(np.sort(given, axis=None), np.sort(wanted, axis=None)):
        return Pattern("permuted", "has the right values in the wrong places")
    return upstream_pattern(verification, outcome) or UNKNOWN


def ratio_of(written: Data, true: Data) -> float | None:
    """The written gradient over the true one, if that is one number."""
    ratio = float((np.vdot(true, written) / np.vdot(true, true)).real) if true.any() else 0.0
    return ratio if ratio and same(written, ratio * true) else None


def generalised(verification: Verification, fault: Fault, pattern: Pattern) -> Pattern:
    """A factor of 1/3 may be one over the batch size, so it is named only if other sizes show it too."""
    outcome = fault.outcome
    if outcome is None or pattern.name != "factor" or not pattern.correction:
        return pattern
    for _, other in resized(verification, outcome):
        if other.status is Status.WRONG and other.variable == outcome.variable:
            written, true = pooled([other], outcome.variable)
            if not same(written * pattern.correction, true):
                factor = factor_text(1 / pattern.correction)
                varying = f"is off by a factor that changes with the sizes or options ({factor} in one case)"
                return replace(pattern, predicate=varying) if ratio_of(written, true) else UNKNOWN
    return pattern


def factor_text(ratio: float) -> str:
    fraction = Fraction(ratio).limit_denominator(12)
    return str(fraction) if abs(fraction - ratio) < 1e-4 * abs(ratio) else number_text(ratio)


def upstream_pattern(verification: Verification, outcome: Outcome) -> Pattern | None:
    """An upstream gradient of ones also hides mixed-up elements. Other constants tell which it is."""

    def is_right_for(number: float) -> bool:
        upstream = [np.full_like(one, number) for one in upstream_of(outcome)]
        other = examine_like(verification, outcome, replace(outcome.problem.probe, upstream=upstream))
        # The gradient of a softmax's sum is zero, however wrong its factor.
        return other.status is Status.AGREES and np.abs(other.reference[outcome.variable]).max() > ABSOLUTE

    if not is_right_for(1):
        return None
    others = [is_right_for(number) for number in (0.6, 1.7, -1)]
    if all(others):
        return Pattern("uneven", "is wrong when the upstream gradient's elements differ")
    return None if any(others) else Pattern("upstream", "is only right when the upstream gradient is 1")


def breach_pattern(verification: Verification, fault: Fault) -> Pattern:
    outcome = fault.outcome
    if outcome and outcome.status is Status.WRONG and (pattern := upstream_pattern(verification, outcome)):
        return pattern
    if isinstance(fault.breach, WrongShape) and fault.breach.shapes:
        given, wanted = fault.breach.shapes
        sizes = zip(reversed(given), reversed(wanted), strict=False)
        if len(given) >= len(wanted) and all(size in (1, wide) for wide, size in sizes):
            return Pattern("broadcast", "is not summed over the axes that the input was broadcast along")
    return Pattern("contract", "")


def wrong_side(verification: Verification, outcome: Outcome) -> str:
    """For an elementwise operator, the sign of an input that tells wrong elements from right ones."""
    every = repeats(verification, outcome)
    if not verification.operator.elementwise or outcome.form != "value" or outcome.by_differences:
        return ""
    written, true = pooled(every, outcome.variable)
    wrong = ~agree(written, true)
    for place, variable in enumerate(outcome.problem.variables):
        values = np.concatenate([one.problem.point[place].real.ravel() for one in every])
        for word, side in (("negative", values < 0), ("positive", values > 0)):
            comparable = values.shape == wrong.shape and (~side).sum() > 3 and side.any()
            if comparable and not wrong[~side].any() and wrong[side].mean() > 0.8:
                return f"`{variable.label}` is {word}"
    return ""


def right_options(verification: Verification, outcome: Outcome) -> str:
    """The values of an option with which every probe agreed, worded to follow "only right when"."""
    compared = [one for one in peers(verification, outcome) if one.status in (Status.WRONG, Status.AGREES)]
    base, options = verification.base, options_of(outcome)
    unusual = [
        name for name in options if base and describe(base.inputs[name], ()) != describe(options[name], ())
    ]
    # Where it takes two options together to go wrong, no value of either is right by itself.
    for name, failing in options.items() if len(unusual) == 1 else ():
        agreed: dict[str, bool] = {}
        for one in compared:
            value = describe(one.problem.probe.case.inputs[name], one.problem.probe.case.main)
            agreed[value] = agreed.get(value, True) and one.status is Status.AGREES
        # A rule that raises is not right either, though that probe is not among the compared ones.
        agreed[describe(failing, ())] = False
        usual = describe(base.inputs[name], base.main) if base else ""
        if agreed.get(usual) and usual not in (describe(failing, ()), "its default"):
            values = [value for value, right in agreed.items() if right and value != "its default"]
            return f"`{name}` is {' or '.join(values)}"
    return ""
