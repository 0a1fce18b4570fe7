"""A review of a change to one rowwise kernel, against gradcheck on it under Triton's interpreter.

    python -m benchmarks.kernel_speed [--runs N]

Both are whole processes, in processor time. Needs the `frameworks` extra.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import changed_repository, measure, write
from tests.kernels.operators import NORM, edited

GRADCHECK = """
for rows, width in {}:
    x = torch.randn(rows, width, dtype=torch.float64, requires_grad=True)
    weight = torch.randn(width, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Norm.apply, (x, weight, 1e-6))
"""
#: The shape that gradvet starts with, and with it those that it probes for padding and for more rows.
SHAPES = {"gradcheck, one shape": [(3, 4)], "gradcheck, three shapes": [(3, 4), (3, 11), (11, 4)]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    os.environ["TRITON_INTERPRET"] = "1"
    after = edited(NORM, "dy * unit", "unit * dy")
    with tempfile.TemporaryDirectory() as scratch:
        scripts = {f"check{len(some)}.py": after + GRADCHECK.format(some) for some in SHAPES.values()}
        folder = write(Path(scratch) / "scripts", scripts)
        commands = {
            name: [sys.executable, "-I", folder / one] for name, one in zip(SHAPES, scripts, strict=True)
        }
        review = [*changed_repository(Path(scratch) / "review", {"ops.py": after}, NORM), "--format=json"]
        (operator,) = json.loads(measure(review).output)["operators"]
        assert operator["verdict"] == "verified", operator
        commands["review"] = review
        runs = [
            {name: measure(one).processor for name, one in commands.items()} for _ in range(arguments.runs)
        ]
    seconds = {name: statistics.median(run[name] for run in runs) for name in commands}
    for name, time in seconds.items():
        print(f"{name:26}{time:6.2f} s, {time / seconds['review']:.1f} times as long as the review")


if __name__ == "__main__":
    main()
