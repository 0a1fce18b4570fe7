"""Simulated ranks: many runs of one function, each on a greenlet until it has to wait for another.

Each has its own modes, generator and module state, as a process would.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from analyzers.interpreter.outcomes import OutOfReach, Stop, Unsupported
from analyzers.interpreter.state import Entered, Trace, run
from analyzers.interpreter.world import Changes
from analyzers.syntax.tree import Span

Result = TypeVar("Result")
CURRENT: ContextVar[Rank | None] = ContextVar("rank", default=None)


class NoRanks(OutOfReach):
    def __init__(self) -> None:
        Unsupported.__init__(self, "it needs a process group, and none is simulated here")


class Mismatch(Stop):
    """The ranks disagree, so a real run would hang or fail. The message is a whole clause."""

    def __init__(self, message: str, span: Span | None, is_collective: bool = True) -> None:
        super().__init__(message, span)
        #: The other end of a point-to-point message may lie in code that was not run.
        self.is_collective = is_collective


class Abandoned(Stop):
    """Unwinds a rank after another one has stopped."""


@dataclass(eq=False)
class Post:
    """One rank's part in a meeting."""

    #: What the members must agree on, as the report words it.
    call: str
    span: Span | None
    contents: Any


@dataclass(eq=False)
class Meeting:
    members: tuple[int, ...]
    is_collective: bool
    posts: dict[int, Post]

    @property
    def is_complete(self) -> bool:
        return len(self.posts) == len(self.members)


class Rank:
    def __init__(self, ranks: Ranks, index: int) -> None:
        from greenlet import getcurrent

        self.ranks, self.index = ranks, index
        self.evaluation = replace(run, steps=0, trace=Trace(), generator=None)
        #: How often it asked about the ranks or met them.
        self.asks = 0
        #: What it has begun and not waited for, oldest first. The vocabulary fills and empties this.
        self.pending: list[Any] = []
        self.awaited: Meeting | None = None
        self._scheduler = getcurrent()
        self._thread: Any = None
        self._fields = vars(self.evaluation)
        self._changes: Changes = []
        self._joined: Counter[Hashable] = Counter()

    def join(
        self, channel: Hashable, members: tuple[int, ...], post: Post, is_collective: bool = True
    ) -> Meeting:
        """Takes part in the next meeting on a channel, without waiting for the others."""
        meetings, turn = self.ranks.channels[channel], self._joined[channel]
        self._joined[channel] += 1
        if turn == len(meetings):
            meetings.append(Meeting(members, is_collective, {}))
        meeting = meetings[turn]
        for other, known in meeting.posts.items():
            if is_collective and known.call != post.call:
                message = f"rank {other} calls {known.call} where rank {self.index} calls {post.call}"
                raise Mismatch(message, post.span or known.span)
        meeting.posts[self.index] = post
        return meeting

    def wait_for(self, meeting: Meeting) -> None:
        from greenlet import getcurrent

        while not meeting.is_complete:
            if self.ranks.is_over:
                raise Abandoned("another rank has stopped")
            # It may be inside a generator, whose greenlet is then the one to resume.
            self.awaited, self._thread = meeting, getcurrent()
            self._scheduler.switch()
        self.awaited = None

    def start(self, body: Callable[[], None]) -> None:
        from greenlet import greenlet

        self._thread = greenlet(body)
        self._thread.gr_context = copy_context()
        self._thread.gr_context.run(CURRENT.set, self)
        self.resume()

    def resume(self) -> None:
        world = run.project.world if run.project else None
        if world:
            world.redo(self._changes)
        outer, run.__dict__, self.awaited = run.__dict__, self._fields, None
        try:
            self._thread.switch()
        finally:
            self._fields, run.__dict__ = run.__dict__, outer
            self._changes = world.restore() if world else []


class Ranks:
    def __init__(self, size: int) -> None:
        self.size = size
        self.members: list[Rank] = []
        self.channels: dict[Hashable, list[Meeting]] = defaultdict(list)
        self.is_over = False

    def run(self, body: Callable[[Rank], Result]) -> list[Result]:
        """What `body` gives on each rank. Each starts as the current evaluation stands, and adds to it."""
        self.members = [Rank(self, index) for index in range(self.size)]
        results: dict[int, Result] = {}
        try:
            for rank in self.members:
                rank.start(lambda rank=rank: results.update({rank.index: body(rank)}))  # type: ignore[misc]
            while ready := [one for one in self.members if one.awaited and one.awaited.is_complete]:
                ready[0].resume()
            self.check_complete()
        finally:
            self.is_over = True
            for rank in self.members:
                if rank.awaited:
                    with suppress(Stop):
                        rank.resume()
                with Entered(rank.evaluation):
                    pass
        return [results[index] for index in range(self.size)]

    def check_complete(self) -> None:
        awaited = [rank.awaited for rank in self.members if rank.awaited]
        for meeting in [*awaited, *(one for some in self.channels.values() for one in some)]:
            if meeting.is_complete:
                continue
            index, post = next(iter(meeting.posts.items()))
            absent = self.members[next(one for one in meeting.members if one not in meeting.posts)]
            instead = absent.awaited.posts[absent.index].call if absent.awaited else None
            does = f"waits in {instead}" if instead else "never does"
            verb = "calls" if meeting.is_collective else "needs an answer to"
            message = f"rank {index} {verb} {post.call}, but rank {absent.index} {does}"
            raise Mismatch(message, post.span, all(one.is_collective for one in [meeting, *awaited]))


def simulated_rank() -> Rank | None:
    """A module's own statements run once for all ranks, before any process group exists."""
    rank = CURRENT.get()
    if rank is None or (run.project is not None and run.project.world.is_defining):
        return None
    return rank


def this_rank() -> Rank:
    if (rank := simulated_rank()) is None:
        raise NoRanks()
    rank.asks += 1
    return rank
