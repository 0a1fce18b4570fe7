"""Reviews real commits that add or remove a gradient rule, and prints the remarks on style and tests.

    python -m benchmarks.remarks --clones FOLDER [--commits N] [--skip N] [--only TEXT]

Whether an author would dismiss a finding takes reading it; this lists what there is to read.
"""

import argparse
import re
from collections import Counter

from analyzers.options import Options
from analyzers.results import GRADIENT_RULES
from benchmarks.clones import clone_of, commits, one_line, review_of

#: Each repository, the files in which a commit counts, and a pattern that a changed line must match.
HISTORIES = [
    ("cai4cai/torchsparsegradutils", "*.py", r"def backward\("),
    ("cornellius-gp/linear_operator", "*.py", r"def backward\("),
    ("deep-spin/entmax", "*.py", r"def backward\("),
    ("jeshraghian/snntorch", "*.py", r"def backward\("),
    ("teddykoker/torchsort", "*.py", r"def backward\("),
    ("Xilinx/brevitas", "*.py", r"def backward\("),
    ("huggingface/pytorch-image-models", "*.py", r"def backward\("),
    ("CoinCheung/pytorch-loss", "*.py", r"def backward\("),
    ("ott-jax/ott", "*.py", r"\.def[vj][jv]p"),
    ("HIPS/autograd", "autograd", r"^def[vj][jv]p\("),
    ("chainer/chainer", "chainer/functions", r"def backward\("),
    ("rsokl/MyGrad", "src/mygrad", r"def backward_var\("),
    ("apache/mxnet", "src/operator/tensor/elemwise_unary_op_*.cc", '"FGradient"'),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clones", required=True, help="a folder of clones named OWNER+NAME")
    parser.add_argument("--commits", type=int, default=10, help="for each repository, back from its HEAD")
    parser.add_argument("--skip", type=int, default=0, help="how many of the newest to pass over")
    parser.add_argument("--only", default="", help="a regular expression that repositories must match")
    arguments = parser.parse_args()
    counts = Counter()
    for repo, paths, pattern in HISTORIES:
        if not re.search(arguments.only, repo):
            continue
        clone = clone_of(arguments.clones, repo)
        for commit in commits(clone, [paths], arguments.skip + arguments.commits, pattern)[arguments.skip :]:
            counts["commits"] += 1
            for finding in review_of(
                clone, commit, Options(ignore=[*GRADIENT_RULES, "unconfirmed-gradient"])
            ).findings:
                if finding.status == "new":
                    counts[finding.rule] += 1
                    print(f"{repo} {commit[:10]} {one_line(finding)}", flush=True)
        print(f"-- {repo}: {counts['commits']} commits so far", flush=True)
    print("== " + ", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
