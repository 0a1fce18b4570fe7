"""Times the Action under act: with no gradient code, on a first installation, and from the cache.

    bash .ci/act .venv -m benchmarks.cold_start

The wheels and the cache are on the local disk, so no download counts.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

from tests.bot import operators
from tests.bot.act import ROOT, Act
from tests.bot.hub import NUMBER, Hub
from tests.bot.server import Server
from tests.source.repos import Repo

RUNS = {
    "no gradient code": {"notes.py": "WIDTH = 2\n"},
    "first installation": {"slopes.py": operators.WRONG},
    "from the cache": {"notes.py": "WIDTH = 3\n"},
}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        hub = Hub(Repo(Path(scratch, "o", "r"), operators.PROJECT))
        server = Server(hub)
        act = Act(server, Path(scratch))
        for name, files in RUNS.items():
            hub.push(files)
            event = {"number": NUMBER, "pull_request": hub.pull(), "action": "synchronize"}
            shutil.rmtree(Path(scratch, ".cache"), ignore_errors=True)  # A hosted runner keeps nothing.
            start, spent = time.perf_counter(), sum(os.times()[2:4])
            act((ROOT / "examples/workflows/gradvet.yml").read_text(), "pull_request", event)
            wall, processor = time.perf_counter() - start, sum(os.times()[2:4]) - spent
            print(f"{name:20}{wall:6.1f} s, {processor:.1f} processor s")
        server.close()


if __name__ == "__main__":
    main()
