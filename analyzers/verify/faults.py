"""What verification concludes about one operator."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from analyzers.dialects.operator import VARIADIC, Operator
from analyzers.inputs.cases import Case
from analyzers.interpreter.outcomes import Raised, Stop
from analyzers.interpreter.state import Trace
from analyzers.interpreter.values import MISSING
from analyzers.policy import Facts, Standing, grounds_of, verdict_of
from analyzers.results import SEVERITIES, Grounds, Severity, Status, Verdict
from analyzers.runtime.contract import Breach, Miscount, Offence
from analyzers.syntax.tree import Lambda, Span, Stmt
from analyzers.verify.compare import Outcome
from analyzers.witness.runs import Run
from analyzers.witness.witnesses import Witnesses

if TYPE_CHECKING:
    from analyzers.ranks.conventions import Convention, Shown


@dataclass(eq=False)
class Fault:
    #: One of the gradient rules.
    rule: str
    severity: Severity
    span: Span
    order: int = 1
    mode: str = "vjp"
    #: The probe that shows it; None if it shows in the text alone.
    outcome: Outcome | None = None
    #: For a broken contract: what the rule does.
    breach: Breach | None = None
    #: When it happens, worded to follow "when"; empty if it happens on ordinary inputs.
    condition: str = ""
    #: It was found by trying another shape, which a smaller counterexample must keep.
    needs_shape: bool = False
    #: Why it may be deliberate, if it may.
    doubt: str = ""
    status: Status = "new"
    facts: Facts = field(default_factory=Facts)
    #: Who makes the call that shows it, as in "as `Block.forward` calls it, model.py:88".
    witness: str = ""
    #: When the rule is right after all, worded to follow "when".
    rescue: str = ""
    #: For a fault in a kernel's use of memory: the launch that shows it.
    launch: str = ""
    #: The small edit that mends it, if one was needed for its grounds.
    fix: Any = None
    #: What shows it, if it takes several ranks.
    on_ranks: Shown | None = None

    @property
    def grounds(self) -> Grounds | None:
        return grounds_of(self.facts)

    @property
    def weight(self) -> tuple[bool, int]:
        return self.grounds is not None, -SEVERITIES.index(self.severity)

    def is_at(self, other: Fault) -> bool:
        return (self.rule, self.span, self.order) == (other.rule, other.span, other.order)

    @property
    def key(self) -> str:
        """The same for the same fault after lines move or the seed changes."""
        parameter = self.outcome.parameter if self.outcome and not self.breach and self.order == 1 else None
        parameter = self.on_ranks.label if self.on_ranks else parameter
        verb = self.breach.message.partition(" ")[0] if self.breach else ""
        return ":".join([self.mode, str(self.order), parameter or "", verb])

    @property
    def offence(self) -> Offence | None:
        return self.breach.kind if self.breach else None


def breach_of(stop: Raised | Breach) -> Breach:
    return stop if isinstance(stop, Breach) else Raising(stop)


class Raising(Breach):
    def __init__(self, error: Raised) -> None:
        super().__init__(f"raises {error.message}", error.span, kind=Offence.RAISES)
        self.error = error


class Premise(Enum):
    """What an assumption does to a verdict."""

    #: It leaves out inputs on which the rule failed or was not compared.
    EXCUSE = auto()
    NO_GRADIENT = auto()
    DOMAIN = auto()
    #: It is right only as its callers use it.
    CALLERS = auto()
    BUDGET = auto()
    #: It leaves out what needs other ranks.
    ONE_PROCESS = auto()


@dataclass(eq=False)
class Verification:
    operator: Operator
    verdict: Verdict = "unchecked"
    #: The orders that were compared and agreed.
    orders: list[int] = field(default_factory=list)
    #: Each in the words of the report.
    assumptions: dict[str, Premise] = field(default_factory=dict)
    #: Why it is unchecked or a surrogate.
    reason: str | None = None
    unreached: list[str] = field(default_factory=list)
    #: With grounds or without.
    disagreements: list[Fault] = field(default_factory=list)
    #: How a hint or its behaviour shows that the rule is not meant to be the derivative.
    surrogate: str | None = None
    #: The sentence in which its author says so.
    statement: str | None = None
    #: Probes or callers agreed. That is not enough for `verified` if there is a `gap`, which says why.
    is_compared: bool = False
    gap: str | None = None
    witnesses: Witnesses | None = None
    #: The inputs that the search settled on.
    base: Case | None = None
    #: Every probe, in order.
    outcomes: list[Outcome] = field(default_factory=list)
    #: The parameters that get a gradient, by mode.
    differentiated: dict[str, set[str]] = field(default_factory=dict)
    #: For a distributed operator: the convention that it met, by the key of each scene.
    conventions: dict[str, Convention] = field(default_factory=dict)
    #: What all probes did together.
    trace: Trace = field(default_factory=Trace)
    #: What those did that agreed.
    agreeing: Trace = field(default_factory=Trace)

    @property
    def faults(self) -> list[Fault]:
        return [one for one in self.disagreements if one.grounds]

    @property
    def questions(self) -> list[Fault]:
        return [one for one in self.disagreements if not one.grounds]

    @property
    def runs(self) -> list[Run]:
        return self.witnesses.runs if self.witnesses else []

    @property
    def has_callers(self) -> bool:
        """Whether the project's own code calls it, whether or not that could be followed."""
        return self.witnesses is not None and any(one.is_product for one in self.witnesses.callers)

    @property
    def assumes(self) -> list[str]:
        return list(self.assumptions)

    @property
    def entered(self) -> set[Lambda]:
        return self.trace.entered

    @property
    def executed(self) -> set[Stmt]:
        return set(self.trace.executed)

    def is_never_miscounted(self, stop: Stop | None) -> bool:
        """A backward that leaves out optional arguments is right for callers that leave them out too."""
        if not isinstance(stop, Miscount) or self.witnesses is None or not self.has_callers:
            return False
        inputs = [one for one in self.operator.parameters if one.annotation != VARIADIC]
        is_optional = stop.returned < len(inputs) and inputs[stop.returned].default is not MISSING
        return is_optional and not any(count > stop.returned for count in self.witnesses.argument_counts())

    def assumed(self, premise: Premise) -> list[str]:
        return [words for words, kind in self.assumptions.items() if kind is premise]

    def add(self, fault: Fault) -> None:
        """Keeps one fault for each rule and place: the first of the worst."""
        for index, known in enumerate(self.disagreements):
            if known.is_at(fault):
                self.disagreements[index] = max(known, fault, key=lambda one: one.weight)
                return
        self.disagreements.append(fault)

    def is_settled(self, fault: Fault) -> bool:
        """Whether nothing that this fault turns out to be could take the place of a known one."""
        worst = "warning" if fault.rule == "nonfinite-gradient" else "error"
        return any(one.is_at(fault) and one.severity == worst for one in self.faults)

    def located(self, stop: Stop) -> str:
        span, own = stop.span if stop.span and stop.span.path else self.operator.span, self.operator.span.path
        return f"{stop.message} (line {span.line}{'' if span.path == own else ' of ' + span.path})"

    def conclude(self) -> None:
        """Applies the policy to what is known so far."""
        questions = self.questions
        is_stated = self.statement is not None and (bool(questions) or not self.is_compared)
        earned = self.is_compared and self.gap is None
        standing = Standing(self.is_wrong, bool(self.surrogate) or is_stated, bool(questions), earned)
        self.verdict = verdict_of(standing)
        asked = (
            questions and f"its rule disagrees, but only on invented inputs (line {questions[0].span.line})"
        )
        if questions and questions[0].doubt:
            asked = f"its rule is not the derivative, which may be meant: {questions[0].doubt}"
        reasons = {
            "surrogate": self.surrogate or f'it says "{self.statement}"',
            "unchecked": asked or self.gap,
        }
        self.reason = reasons.get(self.verdict)
        if self.verdict == "surrogate" or (self.verdict == "unchecked" and not self.is_compared):
            self.assumptions.clear()

    def assume(self, assumption: str, premise: Premise = Premise.EXCUSE) -> None:
        self.assumptions.setdefault(assumption, premise)

    @property
    def is_wrong(self) -> bool:
        return any(fault.severity != "note" for fault in self.faults)
