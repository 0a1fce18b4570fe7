"""What a caller may tell a review."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from analyzers.results import Severity

#: Called with the jobs done, the jobs known so far, and the name of the one just finished.
Progress = Callable[[int, int, str], None]


@dataclass(frozen=True)
class Options:
    seed: int = 0
    #: More probes, and third order.
    deep: bool = False
    #: The rules to run; empty means all of them.
    select: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    severity: dict[str, Severity] = field(default_factory=dict)
    #: Glob patterns of paths to leave out.
    exclude: list[str] = field(default_factory=list)
    #: `x_grad`, `grad_x` or `dx`; None learns it from the surrounding code.
    naming: str | None = None
    #: Whether a review checks the changed functions that have no hand-written rule.
    autograd: bool = True

    def runs(self, rule: str) -> bool:
        return rule not in self.ignore and (not self.select or rule in self.select)


@dataclass(frozen=True)
class PullRequest:
    """The prose around a change."""

    title: str
    body: str
    #: Whether the pull request with this number is `open`, `closed` or `merged`; None if it is not
    #: one, or nobody can tell.
    state_of: Callable[[int], str | None] = lambda number: None
