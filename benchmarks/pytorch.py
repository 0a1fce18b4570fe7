"""PyTorch's own source: the share decided, the corrections that it later made, and planted faults.

    python -m benchmarks.pytorch decided TREE
    python -m benchmarks.pytorch corrections TREE
    python -m benchmarks.pytorch planted TREE [--count N] [--seed N]

TREE is a git repository of the source: 1.13.1 for `corrections`, and 2.6.0 otherwise. `planted` edits one
token in the formula, helper or kernel of a verified operator. Nothing can confirm such an edit without a
build, so a miss may be an edit that changes no gradient.
"""

import argparse
import random
import re
import statistics
import time
from collections import Counter
from itertools import cycle, islice

from analyzers import api
from analyzers.dialects.discovery import operators_in
from analyzers.interpreter.project import Project
from analyzers.options import Options
from analyzers.results import GRADIENT_RULES, VERDICTS
from analyzers.source.change import Change, FileChange
from analyzers.source.diffing import diff_texts
from analyzers.source.opening import open_paths
from analyzers.source.snapshot import Overlay
from analyzers.verify.verifier import verify
from benchmarks.clones import accusations, one_line, share, table
from tests.support import run_here

FORMULAS = "tools/autograd/derivatives.yaml"
BACKWARDS = ["aten/src/ATen/native/cpu", "aten/src/ATen/native/cuda", "torch/_decomp/decompositions.py"]
OPTIONS = Options(select=list(GRADIENT_RULES))
SWAPS = {"+": "-", "-": "+", "*": "/", "/": "*", "sin": "cos", "cos": "sin", "exp": "log", "sinh": "cosh"}
#: In search of an operator with a token to edit.
MOST_DRAWS = 400


def decided(snapshot, arguments):
    for name, paths in (("formulas", [FORMULAS]), ("backward operators", BACKWARDS)):
        report = api.check(snapshot, paths, OPTIONS)
        counts = Counter(one.verdict for one in report.operators if one.path.startswith(tuple(paths)))
        print(*map(one_line, accusations(report)), sep="\n")
        listed = ", ".join(f"{counts[one]} {one}" for one in VERDICTS)
        print(f"== {name}: {share(counts['verified'] + counts['wrong'], counts.total())}: {listed}")


def corrections(snapshot, arguments):
    rows = table("pytorch_corrections")
    report = api.check_named(snapshot, [(FORMULAS, row["operator"]) for row in rows], OPTIONS)
    for row in rows:
        (result,) = (one for one in report.operators if one.name == row["operator"])
        print(f"{row['operator']}: {row['fault']}\n    {result.verdict}: {result.reason or ''}")
        print(
            *(f"    {one_line(one)}" for one in accusations(report) if one.operator == result.name), sep="\n"
        )


def edits_in(tokens):
    """Arithmetic signs, some functions, and the numbers beside a sign."""
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        follows_operand = before.is_name or before.text in (")", "]") or before.text[0].isdigit()
        is_sign = follows_operand and after.text not in (",", ")", ">", token.text)
        if token.text in SWAPS and (after.text == "(" if token.is_name else is_sign):
            yield token, SWAPS[token.text]
        elif re.fullmatch(r"\d+(\.\d*)?", token.text) and {before.text, after.text} & {*"+-*/"}:
            yield token, str(int(float(token.text)) + 1) + "." * ("." in token.text)


def fault_in(operator, place, draw):
    """The file with one edit, in the formula or in a function that it uses."""
    own = [*operator.entry.backward.values(), *operator.entry.forward.values()]
    pieces = (
        own
        if place == "formulas"
        else [one.header.body for one in operator.definitions if one.kind == "function"]
    )
    text_of = operator.project.text
    edits = [
        (token.span, new)
        for tokens in pieces
        for token, new in edits_in(list(tokens))
        # A macro's own tokens stand where it is used.
        if text_of(token.span.path)
        .split("\n")[token.span.line - 1][token.span.column :]
        .startswith(token.text)
    ]
    if not edits or verify(operator).verdict != "verified":
        return None
    span, new = draw.choice(edits)
    lines = text_of(span.path).split("\n")
    old = lines[span.line - 1]
    lines[span.line - 1] = old[: span.column] + new + old[span.end_column :]
    return span, "\n".join(lines), f"{old.strip()[:150]} at {span.column}: {new}"


def planted(snapshot, arguments):
    draw, project = random.Random(arguments.seed), Project(snapshot)
    kernels = snapshot.search(["cpu_kernel", "gpu_kernel"], [".cpp", ".cu"], BACKWARDS[:2])
    entries = operators_in(project, FORMULAS, lambda *lines: True)
    pools = {
        "formulas": entries,
        "helpers": entries,
        "kernels": [one for path in kernels for one in operators_in(project, path, lambda *lines: True)],
    }
    counts, seconds, seen = {place: Counter() for place in pools}, [], set()
    for place in islice(cycle(pools), arguments.count):
        drawn = (draw.choice(pools[place]) for _ in range(MOST_DRAWS))
        faults = filter(None, (fault_in(one, place, draw) for one in drawn if hasattr(one, "entry")))
        span, text, what = next(one for one in faults if one[0] not in seen)
        seen.add(span)
        file = FileChange(span.path, span.path, diff_texts(project.text(span.path), text))
        start = time.process_time()
        report = api.review(
            Change(snapshot, Overlay({span.path: text}, snapshot), [file]), OPTIONS, runner=run_here
        )
        seconds.append(time.process_time() - start)
        found = [one for one in accusations(report) if one.status == "new"]
        is_placed = any(one.path == span.path and one.line <= span.line <= one.end_line for one in found)
        verdicts = {one.verdict for one in report.operators}
        outcome = (
            "on the line"
            if is_placed
            else "elsewhere"
            if found
            else "unchecked"
            if "unchecked" in verdicts
            else "missed"
        )
        counts[place][outcome] += 1
        if not is_placed:
            print(f"{outcome} {span.path}:{span.line}: {what}", flush=True)
    for place, some in [*counts.items(), ("all", sum(counts.values(), Counter()))]:
        print(f"== {place}: {share(some['on the line'], some.total())} on the edited line: {dict(some)}")
    print(f"median {statistics.median(seconds):.1f} processor seconds, in this process")


def main():
    parts = {one.__name__: one for one in (decided, corrections, planted)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("tree")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts[arguments.part](open_paths([], arguments.tree, "HEAD")[0], arguments)


if __name__ == "__main__":
    main()
