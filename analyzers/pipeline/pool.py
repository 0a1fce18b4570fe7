"""Runs jobs in worker processes. A worker that dies costs its one job."""

from __future__ import annotations

import json
import os
import site
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import islice
from queue import SimpleQueue

from analyzers.errors import GradvetError
from analyzers.limits import CPU_SECONDS
from analyzers.pipeline.jobs import Job, Reply, Request

START = """
import json, sys
path = json.loads(sys.argv[1])
sys.path[:] = path[-1:]  # A project earlier on the path may have a package of this name.
import analyzers
sys.path[:] = path
from analyzers.pipeline.worker import main
main(sys.argv[2:])
"""
#: All that a worker inherits from the environment: what Python and NumPy need to start.
INHERITED = ("LD_LIBRARY_PATH", "SYSTEMROOT", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "GRADVET_DEBUG")
SINGLE_THREADED = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
#: The last resort, for a worker that waits instead of computing, or a system with no processor limits.
WALL_SECONDS = 15 * CPU_SECONDS
#: Another worker takes about as long to start as this many operators or files take to read.
JOBS_PER_WORKER = 2
MOST_WORKERS = 16
ENDINGS = {-24: "ran out of time", -9: "ran out of time or memory"}
OWN_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def import_path() -> list[str]:
    """This process's, without the current folder, which may be the reviewed code.

    It stays if it is where packages are installed, since the worker's own libraries are there.
    """
    installed = map(os.path.realpath, [*site.getsitepackages(), site.getusersitepackages()])
    unsafe = {os.path.realpath(os.curdir)}.difference(installed)
    folders = [os.path.abspath(one) for one in sys.path if one and os.path.realpath(one) not in unsafe]
    return [*folders, OWN_ROOT]


def usable_cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, MOST_WORKERS)


def start_process(modules: Sequence[str] = ()) -> subprocess.Popen[str]:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-I", "-c", START, json.dumps(import_path()), *modules],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if "GRADVET_DEBUG" in environment else subprocess.PIPE,
        env={**environment, **SINGLE_THREADED},
        cwd=OWN_ROOT,
        text=True,
        errors="replace",
    )


#: Processes that were started before their jobs were known.
_WAITING: list[subprocess.Popen[str]] = []


@contextmanager
def head_start(modules: Sequence[str]) -> Iterator[None]:
    """Lets a worker import these modules while its jobs are chosen."""
    process = start_process(modules)
    _WAITING.append(process)
    try:
        yield
    finally:
        if process in _WAITING:
            _WAITING.remove(process)
            with process:
                process.kill()


class Worker:
    def __init__(self, request: str) -> None:
        self.request = request
        self.process: subprocess.Popen[str] | None = None
        self.early = _WAITING.pop() if _WAITING else None
        #: The file of its last job, which it has already read.
        self.path = ""

    def do(self, job: Job) -> Reply:
        greeting = "" if self.process else self.request + "\n"
        process = self.process = self.process or self.early or start_process()
        self.early = None
        assert process.stdin and process.stdout
        watchdog = threading.Timer(WALL_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        # A new worker's first message says that it has started.
        reply = None if greeting else Reply()
        try:
            process.stdin.write(greeting + json.dumps(asdict(job)) + "\n")
            process.stdin.flush()
            while True:
                message = json.loads(process.stdout.readline())
                reply = Reply.from_json(message)
                if message["is_final"]:
                    return reply
        except (OSError, ValueError):
            ending, last_words = self.stop()
            if reply is None:
                raise GradvetError(f"a worker process could not start: {last_words or ending}") from None
            reply.fail(job, f"the worker that read it {ending}")
            return reply
        finally:
            watchdog.cancel()

    def stop(self) -> tuple[str, str]:
        """Says how it ended and the last line that it printed, for when that was not expected."""
        process, self.process, self.early, printed = self.process or self.early, None, None, ""
        if process is None:
            return "", ""
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            printed = process.communicate(timeout=0.5)[1] or ""
        process.kill()
        code = process.wait()
        return ENDINGS.get(code, f"crashed (status {code})"), printed.strip().rpartition("\n")[2][:300]


def run_jobs(request: Request, jobs: Iterable[Job]) -> Iterator[tuple[Job, Reply, int]]:
    """Yields each job as it ends, with its reply and the number of jobs still to end."""
    pending = deque(jobs)
    greeting = json.dumps(request.to_json())
    finished: SimpleQueue[tuple[Worker, Job, Reply | BaseException]] = SimpleQueue()
    workers: list[Worker] = []
    idle: list[Worker] = []

    def work(worker: Worker, job: Job) -> None:
        try:
            finished.put((worker, job, worker.do(job)))
        except BaseException as error:
            finished.put((worker, job, error))

    try:
        while pending or len(idle) < len(workers):
            heavy = sum(job.kind != "file" for job in islice(pending, JOBS_PER_WORKER * MOST_WORKERS))
            while len(workers) < min(usable_cores(), 1 + heavy // JOBS_PER_WORKER):
                workers.append(Worker(greeting))
                idle.append(workers[-1])
            while pending and idle:
                worker = idle.pop()
                # Working from opposite ends keeps workers from reading the same files.
                job = (
                    pending.popleft()
                    if pending[0].path == worker.path or worker is workers[0]
                    else pending.pop()
                )
                worker.path = job.path
                threading.Thread(target=work, args=(worker, job), daemon=True).start()
            worker, job, reply = finished.get()
            if isinstance(reply, BaseException):
                raise reply
            idle.append(worker)
            if worker is workers[0]:
                pending.extendleft(reversed(reply.jobs))
            else:
                pending.extend(reply.jobs)
            yield job, reply, len(pending) + len(workers) - len(idle)
    finally:
        for worker in workers:
            if worker not in idle and worker.process:
                worker.process.kill()
            else:
                worker.stop()
