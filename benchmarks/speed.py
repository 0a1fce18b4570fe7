"""Whole-process times, as ratios to a script that imports torch and runs gradcheck and gradgradcheck.

    python -m benchmarks.speed [--clones FOLDER] [--runs N] [--scaling]

Needs the `frameworks` extra. With clones of apache/mxnet and jax-ml/jax it times real changes too.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.clones import clone_of

OPERATOR = """

class Swish{0}(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * torch.sigmoid(x)

    @staticmethod
    def backward(ctx, grad_output):
        (x,) = ctx.saved_tensors
        gate = torch.sigmoid(x)
        return grad_output * gate * (1 + x * (1 - gate))
"""
MODULE = "import torch\n" + OPERATOR.format("")
BASELINE = """
x = torch.randn(3, 4, dtype=torch.float64, requires_grad=True)
assert torch.autograd.gradcheck(Swish.apply, x) and torch.autograd.gradgradcheck(Swish.apply, x)
"""
YARDSTICK = [sys.executable, "-I", "-c", MODULE + BASELINE]
GRADVET = [sys.executable, "-I", str(Path(__file__).parents[1] / "gradvet/__main__.py")]
#: The change that the design keeps in mind: second derivatives for `arcsinh` and `arccosh`.
MXNET_CHANGE = "66f16560c0"
#: How much longer ten times the work may take.
MOST_GROWTH = 12


def git(folder, *arguments, **options):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    command = ["git", *identity, "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout.strip()


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def changed_repository(folder, after, before=MODULE):
    git(write(folder, {"ops.py": before, "notes.py": "WIDTH = 1\n"}), "init", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "--message=base")
    return [*GRADVET, "review", "--repo", write(folder, after)]


def one_line_in_lax(folder, clones):
    """A commit that rewrites one rule of `lax.py`, in a repository that borrows the clone's objects."""
    clone = clone_of(clones, "jax-ml/jax")
    commit = git(clone, "rev-parse", "HEAD")
    git(folder.parent, "init", "--bare", folder)
    objects = Path(git(clone, "rev-parse", "--absolute-git-dir")) / "objects"
    (folder / "objects/info/alternates").write_text(str(objects))
    path = "jax/_src/lax/lax.py"
    before = git(folder, "show", f"{commit}:{path}") + "\n"
    after = before.replace("mul(g, cosh(x))", "mul(cosh(x), g)")
    assert after != before
    git(folder, "read-tree", commit)
    blob = git(folder, "hash-object", "-w", "--stdin", input=after)
    git(folder, "update-index", "--cacheinfo", f"100644,{blob},{path}")
    head = git(folder, "commit-tree", git(folder, "write-tree", "--missing-ok"), "-p", commit, "-m", "head")
    return [*GRADVET, "review", "--repo", folder, "--base", commit, "--head", head]


class Cost(NamedTuple):
    wall: float
    #: Of all its processes. A busy machine does not inflate it.
    processor: float
    #: The peak of its largest process.
    mib: float
    output: bytes


def measure(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def compare(commands, runs):
    """Medians over interleaved runs, after one that warms the caches."""
    samples = {name: [] for name in commands}
    for _ in range(runs + 1):
        for name, command in commands.items():
            samples[name].append(measure([*command, "--format=json"] if command[:3] == GRADVET else command))
    return {
        name: Cost(*(statistics.median(one[at] for one in some[1:]) for at in range(3)), some[0].output)
        for name, some in samples.items()
    }


def many(folder, files, operators):
    text = "import torch\n" + "".join(OPERATOR.format(index) for index in range(operators))
    return [*GRADVET, "check", write(folder, {f"ops{index}.py": text for index in range(files)})]


def many_changes(folder, count, has_operator):
    """A review of one file in which every function changes. The operator, if any, uses the last of them."""
    before = "".join(f"def scale{index}(x):\n    return 1 * x\n\n\n" for index in range(count))
    before += MODULE.replace("return grad_output", f"return scale{count - 1}(grad_output)") * has_operator
    return changed_repository(folder, {"ops.py": before.replace("1 * x", "x * 1")}, before)


def scaling(root):
    families = {
        "operators": ((20, 200), lambda folder, count: many(folder, 1, count)),
        "files": ((20, 200), lambda folder, count: many(folder, count, 1)),
        "changed functions": ((1000, 10_000), partial(many_changes, has_operator=False)),
        "changed functions, one in use": ((1000, 10_000), partial(many_changes, has_operator=True)),
    }
    for index, (what, (sizes, build)) in enumerate(families.items()):
        commands = [build(root / f"{index}-{size}", size) for size in sizes]
        small, large = (min(measure(command).processor for _ in range(2)) for command in commands)
        times = f"{small:.2f} s to {large:.2f} s, {large / small:.1f} times as long"
        print(f"{sizes[0]} to {sizes[1]} {what}: {times}")
        assert large <= MOST_GROWTH * small


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clones", help="a folder of clones named OWNER+NAME; missing ones are made")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scaling", action="store_true", help="time ten times the work instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        if arguments.scaling:
            scaling(root)
            return
        rewritten = MODULE.replace("grad_output * gate *", "gate * grad_output *")
        commands = {
            "torch script": YARDSTICK,
            "import NumPy and libcst": [sys.executable, "-I", "-c", "import numpy, libcst"],
            "one operator": changed_repository(root / "one", {"ops.py": rewritten}),
            "no gradient code": changed_repository(root / "none", {"notes.py": "WIDTH = 2\n"}),
        }
        if arguments.clones:
            mxnet = ["--repo", clone_of(arguments.clones, "apache/mxnet"), "--head", MXNET_CHANGE]
            commands["one line of lax.py"] = one_line_in_lax(root / "lax", arguments.clones)
            commands["MXNet PR 15530"] = [*GRADVET, "review", *mxnet, "--base", MXNET_CHANGE + "^"]
        results = compare(commands, arguments.runs)
        base = results["torch script"]
        for name, cost in results.items():
            wall = f"{cost.wall:6.2f} s {base.wall / cost.wall:5.1f} times as fast"
            processor = f"{cost.processor:5.2f} processor s ({base.processor / cost.processor:4.1f})"
            count = f", {len(json.loads(cost.output)['operators'])} operators" if cost.output else ""
            print(f"{name:26}{wall}, {processor}, {cost.mib:4.0f} MiB{count}")


if __name__ == "__main__":
    main()
