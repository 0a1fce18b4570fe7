"""Runs the tests that an operator's name leads to, and keeps what their records show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from analyzers.coverage.blocks import Block
from analyzers.coverage.suite import Suite
from analyzers.events import OperatorEvent, VerdictEvent
from analyzers.interpreter.state import Trace
from analyzers.source.kinds import checks_gradients, is_test_file
from analyzers.syntax import tree
from analyzers.witness.callers import MAIN, Caller
from analyzers.witness.entries import Entry, ScriptEntry
from analyzers.witness.rehearsals import Rehearsal, Stage, prepared
from analyzers.witness.tests import TestEntry
from analyzers.witness.witnesses import Witnesses

#: No rule asks for more.
HIGHEST_ORDER = 2
MOST_TESTS = 8


def caller_of(path: str, test: Block, owner: Block | None = None) -> Caller:
    """`owner` is the class in `path` that inherits the test."""
    if owner := owner or test.owner:
        return Caller("test", path, owner.unit, owner.name, test.name)
    return Caller("test", path, test.unit, test.name) if test.is_test else Caller("script", path, test.unit)


class Tally:
    def __init__(self, event: OperatorEvent, suite: Suite) -> None:
        self.operator, self.suite = event.operator, suite
        known = event.verification.witnesses if isinstance(event, VerdictEvent) else None
        self.witnesses = known or Witnesses(event.operator)
        #: The highest order to which a test was seen to differentiate the operator.
        self.order = 0
        #: The tests that were seen to.
        self.tests: list[tree.Span] = []
        #: Some test may do more than was seen.
        self.is_in_doubt = False
        self._is_named = False
        self._tried: set[tuple[str, str, str]] = set()

    @property
    def is_whole(self) -> bool:
        """Whether no test goes beyond `order`. A table or helper may serve tests that no name leads to."""
        is_lost = self._is_named and not self._tried
        return self.order == HIGHEST_ORDER or not (self.is_in_doubt or is_lost)

    @property
    def is_settled(self) -> bool:
        return self.order == HIGHEST_ORDER or (self.is_in_doubt and len(self._tried) >= MOST_TESTS)

    def add(self, path: str, blocks: list[Block]) -> None:
        """These blocks of one file use the operator."""
        tests = [(one, is_promising(one[1])) for block in blocks for one in self.tests_in(path, block)]
        for (caller, test), is_likely in sorted(tests, key=lambda one: not one[1]):
            if self.order == HIGHEST_ORDER or identity(caller) in self._tried:
                continue
            # Once in doubt, all that a test can add is a higher order.
            if len(self._tried) >= MOST_TESTS or (self.is_in_doubt and not is_likely):
                self.is_in_doubt = True
                continue
            self._tried.add(identity(caller))
            order, is_complete = (
                self.watch(caller) if self.witnesses.can_be_watched else self.rehearse(caller)
            )
            self.order = min(max(self.order, order), HIGHEST_ORDER)
            self.is_in_doubt |= not is_complete
            if order:
                self.tests.append(tree.Span.of_lines(path, test.line, test.end_line))

    def tests_in(self, path: str, block: Block) -> Iterator[tuple[Caller, Block]]:
        if block.is_test or (MAIN.match(block.code) and (is_test_file(path) or is_promising(block))):
            yield caller_of(path, block), block
        elif is_test_file(path):
            self._is_named = True
            # A statement that is no definition runs on import, and a library's base class may bring tests.
            self.is_in_doubt |= not block.names or bool(block.bases and self.brings_tests(path, block))
            for _, ancestor in self.suite.lineage(path, block):
                tests = [one for one in ancestor.methods if one.is_test and not one.is_skipped]
                yield from ((caller_of(path, one, block), one) for one in tests)

    def brings_tests(self, path: str, owner: Block) -> bool:
        return any("Test" in base for base in self.suite.unread_bases(path, owner))

    def watch(self, caller: Caller) -> tuple[int, bool]:
        """The order that the test reaches, and whether all of it ran."""
        runs = [one for one in self.witnesses.runs if identity(one.caller) == identity(caller)]
        runs = runs or list(self.witnesses.runs_of(caller))
        is_complete = (
            bool(runs)
            and len(runs) == len(runs[0].entry.settings)
            and not any(one.stop for one in runs)
            and ran_whole(runs[-1].entry, [one.trace for one in runs])
        )
        return max((one.order for one in runs), default=0), is_complete

    def rehearse(self, caller: Caller) -> tuple[int, bool]:
        """Calls of a compiled operator cannot be watched, so each pass of a test that names it counts."""
        entry = prepared(self.operator.project, caller) if caller.kind == "test" else None
        if entry is None:
            return 0, False
        runs = [Rehearsal(entry, setting, Stage(enough=HIGHEST_ORDER)).start() for setting in entry.settings]
        is_complete = all(one.is_complete for one in runs) and ran_whole(entry, [one.trace for one in runs])
        return max(one.order for one in runs), is_complete


def identity(caller: Caller) -> tuple[str, str, str]:
    return caller.path, caller.owner, caller.member


def is_promising(test: Block) -> bool:
    return checks_gradients(test.code)


def ran_whole(entry: Entry, traces: Sequence[Trace]) -> bool:
    """Whether nothing was skipped or guessed, and no statement waits for another machine or row."""
    if any(one.skips or one.guessed for one in traces) or (isinstance(entry, TestEntry) and entry.is_sampled):
        return False
    body = entry.body if isinstance(entry, ScriptEntry) else entry.forwards[0].node.body
    executed = {one.span for trace in traces for one in trace.executed}
    return all(
        one.span in executed for one in tree.walk(*body) if isinstance(one, tree.Stmt) and tree.computes(one)
    )
