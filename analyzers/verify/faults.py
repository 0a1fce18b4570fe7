"""What verification concludes about one operator."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import Trace
from analyzers.results import Severity, Status, Verdict
from analyzers.runtime.contract import Breach, Offence
from analyzers.syntax.tree import Lambda, Span, Stmt
from analyzers.verify.compare import Outcome


@dataclass(eq=False)
class Fault:
    #: One of the four gradient rules.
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

    @property
    def key(self) -> str:
        """The same for the same fault after lines move or the seed changes."""
        parameter = self.outcome.parameter if self.outcome and not self.breach and self.order == 1 else None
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
    faults: list[Fault] = field(default_factory=list)
    #: The inputs that the search settled on.
    base: Case | None = None
    #: Every probe, in order.
    outcomes: list[Outcome] = field(default_factory=list)
    #: The parameters that get a gradient, by mode.
    differentiated: dict[str, set[str]] = field(default_factory=dict)
    #: What all probes did together.
    trace: Trace = field(default_factory=Trace)

    @property
    def assumes(self) -> list[str]:
        return list(self.assumptions)

    @property
    def entered(self) -> set[Lambda]:
        return self.trace.entered

    @property
    def executed(self) -> set[Stmt]:
        return set(self.trace.executed)

    def assumed(self, premise: Premise) -> list[str]:
        return [words for words, kind in self.assumptions.items() if kind is premise]

    def add(self, fault: Fault) -> None:
        """Keeps one fault for each rule and place: the first of the worst."""
        for index, known in enumerate(self.faults):
            if (known.rule, known.span, known.order) == (fault.rule, fault.span, fault.order):
                if known.severity != "error" and fault.severity == "error":
                    self.faults[index] = fault
                return
        self.faults.append(fault)

    def assume(self, assumption: str, premise: Premise = Premise.EXCUSE) -> None:
        self.assumptions.setdefault(assumption, premise)

    @property
    def is_wrong(self) -> bool:
        return any(fault.severity != "note" for fault in self.faults)
