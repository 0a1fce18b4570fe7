"""Runs functions on real ranks: CPU processes that talk through gloo, over loopback."""

import json
import os
import subprocess
import sys

#: PyTorch is imported once, and each rank is a fork of that process.
PREAMBLE = """\
import json, os, sys
from datetime import timedelta
import torch, torch._dynamo, torch.distributed.tensor
import torch.distributed as dist

def fork(function, arguments, count):
    torch.multiprocessing.start_processes(function, arguments, count, start_method="fork")
"""


def run_script(source, folder):
    """What the script prints last, read as JSON."""
    (folder / "driver.py").write_text(PREAMBLE + source)
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "driver.py"],
        cwd=folder,
        env=os.environ | loopback,
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
