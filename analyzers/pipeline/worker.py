"""The worker process: it puts limits on itself, then answers jobs until its input ends."""

from __future__ import annotations

import gc
import json
import math
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from typing import Any

from analyzers import limits

#: The interpreter uses several host frames for each of the reviewed code's.
HOST_FRAMES = 6000
#: After this many more seconds the kernel ends a job that is stuck in native code.
GRACE_SECONDS = 3
#: Such a job leaves enough behind to be worth a full collection.
LONG_JOB_SECONDS = 1


def limit_memory() -> None:
    with suppress(ImportError, OSError, ValueError):
        import resource

        with open("/proc/self/statm") as statistics:
            used = int(statistics.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(
            resource.RLIMIT_AS, (used + limits.MEMORY, resource.getrlimit(resource.RLIMIT_AS)[1])
        )


def forbid_core_dumps() -> None:
    with suppress(ImportError, OSError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def set_clock(seconds: float = limits.CPU_SECONDS) -> None:
    """Processor time, not wall time, so that a busy machine gives the same verdicts."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds, 0.2)
        hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
        soft = math.ceil(time.process_time() + limits.CPU_SECONDS + GRACE_SECONDS)
        resource.setrlimit(resource.RLIMIT_CPU, (soft, hard))


def main(modules: Sequence[str] = ()) -> None:
    """`modules` are those that its jobs are expected to need."""
    # Imports make no garbage, and looking for it among their objects is a tenth of the start-up time.
    gc.disable()
    from analyzers.interpreter.outcomes import OutOfTime
    from analyzers.interpreter.state import run
    from analyzers.pipeline.clock import Clock
    from analyzers.pipeline.jobs import Job, Reply, Request
    from analyzers.pipeline.session import Session

    for name in modules:
        import_module(name)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()

    clock = Clock(set_clock)

    def out_of_time(number: int, frame: Any) -> None:
        if clock.is_running:
            raise OutOfTime(f"it takes more than {limits.CPU_SECONDS} seconds", run.span)

    if hasattr(signal, "SIGPROF"):
        signal.signal(signal.SIGPROF, out_of_time)
    sys.setrecursionlimit(HOST_FRAMES)
    forbid_core_dumps()
    limit_memory()
    # Whatever a library prints must not be taken for a reply.
    replies, sys.stdout = sys.stdout, sys.stderr

    def send(reply: Reply, is_final: bool = False) -> None:
        # One write, so that the alarm cannot leave half a line.
        replies.write(json.dumps({**asdict(reply), "is_final": is_final}, default=str) + "\n")
        replies.flush()

    session = Session(Request.from_json(json.loads(sys.stdin.readline())), clock, send)
    if "GRADVET_DEBUG" not in os.environ:
        # The pipe is read only if a worker fails to start, and would fill up.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    send(Reply())  # It has started.
    while line := sys.stdin.readline():
        set_clock()
        start = time.process_time()
        reply = session.handle(Job(**json.loads(line)))
        set_clock(0)
        send(reply, True)
        if time.process_time() - start > LONG_JOB_SECONDS:
            gc.collect()
    os._exit(0)  # Tearing down the interpreter would take longer than most reviews.
