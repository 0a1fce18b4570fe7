"""Checks whole repositories that gradvet was not tuned on, and plants a fault in what it verifies there.

    python -m benchmarks.unseen --clones FOLDER [--plant] [--only TEXT] [--verbose]

It prints each accusation, to be judged by reading or on the real framework. With `--plant`, it makes one edit
in the backward of each verified PyTorch operator, which real PyTorch confirms to change the gradient. That
part, unlike gradvet, runs code from the clones.
"""

import argparse
import random
import re
from collections import Counter
from contextlib import suppress

from analyzers import api
from analyzers.dialects.discovery import operators_in
from analyzers.interpreter.outcomes import Stop
from analyzers.interpreter.project import Project
from analyzers.options import Options
from analyzers.results import GRADIENT_RULES, VERDICTS
from analyzers.source.change import Change, FileChange
from analyzers.source.diffing import diff_texts
from analyzers.source.opening import open_paths
from analyzers.source.snapshot import Overlay
from analyzers.verify.verifier import verify
from benchmarks.clones import accusations, clone_of, one_line, share, table
from benchmarks.mutants import mutants
from benchmarks.mutations import MOST_DRAWS, Benchmark, fresh_inputs

QUESTION = "unconfirmed-gradient"


def verification_of(snapshot, result, **history):
    found = operators_in(Project(snapshot), result.path, lambda first, last: first - 3 <= result.line <= last)
    return next(verify(operator, **history) for operator in found if operator.name == result.name)


def planted(oracle, snapshot, result):
    """The edit, and the verdicts of `check` and of `review`; None if PyTorch cannot confirm any edit."""
    base = verification_of(snapshot, result)
    operator, inputs = base.operator, fresh_inputs(base)
    if not inputs or not inputs[0] or not oracle.ask(operator, inputs[:1], []):
        return None
    span = operator.rules[0].node.span
    old = operator.project.text(span.path)
    edits = list(mutants(old, {span.end_line}))
    for edit in random.Random(f"{result.path} {result.name}").sample(edits, min(len(edits), MOST_DRAWS)):
        if not oracle.ask(operator, inputs, [{span.path: edit.text}])[1]["same"]:
            head = Overlay({span.path: edit.text}, snapshot)
            change = Change(snapshot, head, [FileChange(span.path, span.path, diff_texts(old, edit.text))])
            alone = verification_of(head, result)
            return edit, alone.verdict, verification_of(head, result, before=base, change=change).verdict
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clones", required=True, help="a folder of clones named OWNER+NAME")
    parser.add_argument("--only", default="", help="a regular expression that repositories must match")
    parser.add_argument("--plant", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    oracle = Benchmark(arguments) if arguments.plant else None
    counts, checked, reviewed = Counter(), Counter(), Counter()
    for row in (one for one in table("unseen") if re.search(arguments.only, one["repo"])):
        snapshot, paths = open_paths([], clone_of(arguments.clones, row["repo"]), row["commit"])
        report = api.check(snapshot, paths, Options(select=[*GRADIENT_RULES, QUESTION]))
        # A file that cannot be parsed is listed under its own name, and is no operator.
        results = [one for one in report.operators if one.name != one.path]
        asked = {(one.operator_path, one.operator) for one in report.findings if one.rule == QUESTION}
        counts["repositories"] += bool(results)
        for result in results:
            is_question = result.verdict == "unchecked" and (result.path, result.name) in asked
            counts.update([result.verdict, "operators", *["questions"] * is_question])
            if arguments.verbose:
                print(row["repo"], f"{result.path}::{result.name}", result.verdict, result.reason or "")
        for finding in accusations(report):
            print(f"{row['repo']} {finding.grounds} {one_line(finding)}", flush=True)
        for result in (
            one for one in results if oracle and (one.verdict, one.dialect) == ("verified", "torch")
        ):
            with suppress(Stop):
                if found := planted(oracle, snapshot, result):
                    edit, alone, with_base = found
                    checked[alone], reviewed[with_base] = checked[alone] + 1, reviewed[with_base] + 1
                    if "verified" in (alone, with_base):
                        print(f"missed {row['repo']} {result.path}:{edit.line}: {edit.old} -> {edit.new}")
    listed = ", ".join(f"{counts[one]} {one}" for one in VERDICTS)
    print(f"{counts['operators']} operators in {counts['repositories']} repositories: {listed}")
    print(f"questions among the unchecked: {counts['questions']}")
    print(f"decided: {share(counts['operators'] - counts['unchecked'], counts['operators'])}")
    for command, verdicts in [("check", checked), ("review", reviewed)] if oracle else ():
        print(f"planted faults under {command}, before the search for slips: {dict(verdicts)}")


if __name__ == "__main__":
    main()
