"""What verification concludes about one operator."""

from __future__ import annotations

from dataclasses import dataclass, field

from analyzers.dialects.operator import Operator
from analyzers.results import Severity, Status, Verdict
from analyzers.syntax.tree import Lambda, Span, Stmt
from analyzers.verify.cases import Case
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
    #: For a broken contract: what the rule does, worded to follow "The backward of `op`".
    breach: str = ""
    #: When it happens, worded to follow "when"; empty if it happens on ordinary inputs.
    condition: str = ""
    #: Why it may be deliberate, if it may.
    doubt: str = ""
    status: Status = "new"

    @property
    def key(self) -> str:
        """The same for the same fault after lines move or the seed changes."""
        parameter = self.outcome.parameter if self.outcome and not self.breach and self.order == 1 else None
        return ":".join([self.mode, str(self.order), parameter or "", " ".join(self.breach.split()[:1])])


@dataclass(eq=False)
class Verification:
    operator: Operator
    verdict: Verdict = "unchecked"
    #: The orders that were compared and agreed.
    orders: list[int] = field(default_factory=list)
    assumes: list[str] = field(default_factory=list)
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
    #: What ran.
    entered: set[Lambda] = field(default_factory=set)
    executed: set[Stmt] = field(default_factory=set)

    def add(self, fault: Fault) -> None:
        """Keeps one fault for each rule and place: the first of the worst."""
        for index, known in enumerate(self.faults):
            if (known.rule, known.span, known.order) == (fault.rule, fault.span, fault.order):
                if known.severity != "error" and fault.severity == "error":
                    self.faults[index] = fault
                return
        self.faults.append(fault)

    def assume(self, assumption: str) -> None:
        if assumption not in self.assumes:
            self.assumes.append(assumption)

    @property
    def is_wrong(self) -> bool:
        return any(fault.severity != "note" for fault in self.faults)
