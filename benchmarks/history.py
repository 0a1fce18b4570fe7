"""Reviews consecutive real commits that touch gradient code, and prints each new error or gradient warning.

    python -m benchmarks.history --clones FOLDER [--commits N] [--only TEXT]

Whether a finding is true takes reading it; this counts crashes and lists what there is to read.
"""

import argparse
import statistics
import time
from collections import Counter

from analyzers.results import GRADIENT_RULES
from benchmarks.clones import clone_of, commits, one_line, review_of

#: Each repository, how many commits to go back from its HEAD, and the files in which a commit counts.
#: A change to a large framework's base files reaches dozens of operators, so those get fewer commits.
HISTORIES = [
    ("HIPS/autograd", 60, ["autograd/numpy/*jps.py", "autograd/numpy/linalg.py", "autograd/scipy"]),
    ("chainer/chainer", 60, ["chainer/functions/activation", "chainer/functions/math"]),
    ("rsokl/MyGrad", 50, ["src/mygrad/math"]),
    ("tinygrad/tinygrad", 50, ["tinygrad/gradient.py"]),
    ("CoinCheung/pytorch-loss", 60, ["*.py"]),
    ("jax-ml/jax", 7, ["jax/_src/scipy/special.py", "jax/_src/nn/functions.py"]),
    ("apache/mxnet", 12, ["src/operator/tensor/elemwise_unary_op_*.cc", "src/operator/mshadow_op.h"]),
    ("pymc-devs/pytensor", 12, ["pytensor/scalar/basic.py", "pytensor/scalar/math.py"]),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clones", required=True, help="a folder of clones named OWNER+NAME")
    parser.add_argument("--commits", type=int, help="for each repository, in place of its own number")
    parser.add_argument("--only", default="", help="only repositories whose name holds this")
    arguments = parser.parse_args()
    totals, seconds = Counter(), []
    for repo, count, paths in HISTORIES:
        if arguments.only not in repo:
            continue
        clone, counts = clone_of(arguments.clones, repo), Counter()
        for commit in commits(clone, paths, arguments.commits or count):
            start = time.perf_counter()
            report = review_of(clone, commit)
            seconds.append(time.perf_counter() - start)
            counts.update(["commits", *(one.verdict for one in report.operators)])
            for operator in report.operators:
                if any(word in (operator.reason or "") for word in ("gradvet failed", "the worker")):
                    counts["crashes"] += 1
                    print(f"crash {repo} {commit[:10]} {operator.name}: {operator.reason}", flush=True)
            for finding in report.findings:
                serious = finding.severity == "error" or (
                    finding.rule in GRADIENT_RULES and finding.severity == "warning"
                )
                if serious and finding.status == "new":
                    counts["findings"] += 1
                    print(f"{repo} {commit[:10]} {one_line(finding)}", flush=True)
        print(f"== {repo}: {summary(counts)}", flush=True)
        totals += counts
    print(f"== all: {summary(totals)}")
    if len(seconds) > 1:
        median, ninetieth = statistics.median(seconds), statistics.quantiles(seconds, n=10)[-1]
        print(f"== seconds: median {median:.1f}, 90th percentile {ninetieth:.1f}, most {max(seconds):.1f}")


def summary(counts):
    names = ("commits", "verified", "wrong", "surrogate", "unchecked", "findings", "crashes")
    return ", ".join(f"{counts[name]} {name}" for name in names)


if __name__ == "__main__":
    main()
