"""Plants single edits in the backwards of the census's verified operators, and lets real PyTorch judge.

    python -m benchmarks.mutations --clones FOLDER [--each N] [--seed N] [--only TEXT] [--verbose]
                                   [--long {tuning,held-out}]

An edit changes the gradient if PyTorch gives another one than for the original, or raises. PyTorch is given
fresh values for every kind of input on which gradvet verified the original, and gradvet's counterexample.
gradvet has the original as its base, but is not told which line changed.

With `--long` it takes operators of 20 lines or more instead, and also edits what their forwards work out
for the backward. It then also measures blame and fixes when gradvet is given the diff.

Unlike gradvet, this runs code from the clones.
"""

import argparse
import json
import math
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter, defaultdict
from statistics import median
from subprocess import PIPE

from analyzers.dialects.discovery import operators_in
from analyzers.dialects.inputs import Fixed, Omitted, Several
from analyzers.inputs.cases import Probe
from analyzers.interpreter.outcomes import Stop
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.options import Options
from analyzers.repair.findings import first_draft, refine
from analyzers.repair.watching import Watch
from analyzers.results import OperatorResult
from analyzers.rules.base import VerdictEvent
from analyzers.source.change import Change, FileChange
from analyzers.source.diffing import diff_texts
from analyzers.source.opening import open_paths
from analyzers.source.snapshot import Overlay
from analyzers.verify.compare import Status
from analyzers.verify.verifier import verify
from benchmarks.clones import clone_of, share, table, with_edits
from benchmarks.mutants import mutants
from bot.findings import fix_of

MOST_CASES = 30
#: An edit that changes the forward's outputs is no fault in a gradient, so another is drawn.
MOST_DRAWS = 12


def verification_of(snapshot, row, base=None):
    line = int(row["line"])
    found = operators_in(Project(snapshot), row["path"], lambda first, last: first - 3 <= line <= last)
    return next((verify(operator, before=base) for operator in found if operator.name == row["op"]), None)


def findings_of(verification, base, change=None):
    operator, span = verification.operator, verification.operator.span
    result = OperatorResult(operator.name, span.path, span.line, operator.dialect, verification.verdict)
    earlier = base.operator.project if change else None
    event = VerdictEvent(
        Options(), change, operator.project, earlier, span.path, operator, base, verification, result
    )
    for fault in verification.faults:
        fault.fix = None
    findings = []
    for fault in verification.faults:
        if fault.severity != "note":
            with isolated(operator.project, math.inf):
                findings.append(first_draft(event, fault))
                refine(findings[-1], event, fault)
    return findings


def encode(operator, probe):
    """The positional arguments as JSON, or None if they cannot be written so."""
    values = iter(probe.values)

    def one(parameter, spec):
        if isinstance(spec, Fixed | Omitted):
            return spec.value if isinstance(spec, Fixed) else parameter.default
        if isinstance(spec, Several):
            return [one(parameter, item) for item in spec.items]
        data = next(values)
        wanted = data.dtype.kind in "fc" and parameter.name not in probe.case.constant
        parts = {"real": data.real.ravel().tolist(), "dtype": data.real.dtype.name, "shape": data.shape}
        imaginary = {"imag": data.imag.ravel().tolist()} if data.dtype.kind == "c" else {}
        return {**parts, **imaginary, "differentiated": wanted and parameter.has_gradient is not False}

    parameters = {parameter.name: parameter for parameter in operator.parameters}
    given = {name: one(parameters[name], spec) for name, spec in probe.case.inputs.items()}
    arguments = [given[parameter.name] for parameter in operator.inputs] + given.get(operator.rest, [])
    try:
        return None if probe.patterns else json.loads(json.dumps(arguments))
    except TypeError:
        return None


def fresh_inputs(verification):
    agreed = [one.problem.probe for one in verification.outcomes if one.status is Status.AGREES]
    cases = {probe.case.key: probe.case for probe in agreed if probe.kind == "generic"}
    return [
        encode(verification.operator, Probe.drawn(case, 4242)) for case in list(cases.values())[:MOST_CASES]
    ]


def modules_of(operator, texts):
    """What the oracle needs to import the operator, with `texts` in the place of some files."""
    project, modules = operator.project, {}
    for span in operator.reach():
        text = texts.get(span.path, project.text(span.path))
        drift = abs(text.count("\n") - project.text(span.path).count("\n"))
        module = {"text": text, "lines": [], "package": span.path.endswith("__init__.py")}
        module = modules.setdefault(project.module(span.path).name, module)
        module["lines"].append((span.line - drift, span.end_line + drift))
    return modules


class Benchmark:
    def __init__(self, arguments):
        self.arguments = arguments
        self.counts, self.by_kind, self.times = Counter(), defaultdict(Counter), defaultdict(list)
        command = [sys.executable, "-m", "benchmarks.oracle"]
        # TorchScript needs source files, and the oracle has only texts.
        settings = {**os.environ, "PYTORCH_JIT": "0"}
        self.oracle = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=settings)

    def ask(self, operator, inputs, variants, gradcheck=False, test=None):
        request = {
            "module": operator.project.module(operator.span.path).name,
            "name": operator.name,
            "inputs": inputs[:1] + [one for one in inputs[1:] if one],
            "variants": [modules_of(operator, texts) for texts in [{}, *variants]],
            "gradcheck": gradcheck,
            "test": test,
        }
        print(json.dumps(request), file=self.oracle.stdin, flush=True)
        return json.loads(self.oracle.stdout.readline())

    def operator(self, row):
        snapshot, _ = open_paths([row["path"]], clone_of(self.arguments.clones, row["repo"]), row["commit"])
        original = verification_of(snapshot, row)
        if original is None or original.verdict != "verified":
            return
        operator, inputs = original.operator, fresh_inputs(original)
        if not inputs or not inputs[0] or not self.ask(operator, inputs[:1], []):
            self.counts["cannot run"] += 1
            print(f"PyTorch cannot run {row['path']}::{row['op']} on its own")
            return
        self.counts["operators"] += 1
        span = operator.rules[0].node.span
        # The backward, and the helpers in its file that the forward does not use.
        watch = Watch(next(one for one in original.outcomes if one.status is Status.AGREES))
        forwards = {one.node for one in operator.forwards}
        functions = [one.span for one in {*map(watch.outermost, watch.rule)} - forwards]
        functions += [one.span for one in forwards if self.arguments.long]
        ends = {one.end_line for one in [span, *functions] if one.path == span.path}
        by_kind = defaultdict(list)
        for mutant in mutants(operator.project.text(span.path), ends):
            by_kind[mutant.kind].append(mutant)
        # Kinds are drawn evenly, or changed variables would be most of the sample.
        chance = random.Random(f"{self.arguments.seed} {row['path']} {row['op']}")
        for kind in chance.sample(sorted(by_kind), min(self.arguments.each, len(by_kind))):
            for mutant in (chance.choice(by_kind[kind]) for _ in range(MOST_DRAWS)):
                texts = {span.path: mutant.text}
                if not self.arguments.long or self.ask(operator, inputs, [texts])[1]["same outputs"]:
                    self.mutant(row, original, inputs, mutant, texts)
                    break

    def mutant(self, row, base, inputs, mutant, texts):
        operator = base.operator
        snapshot = Overlay(texts, operator.project.snapshot)
        verification = verification_of(snapshot, row, base)
        start = time.process_time()
        findings = findings_of(verification, base)
        spent = time.process_time() - start
        shown = [fault.outcome.problem.probe for fault in verification.faults if fault.outcome]
        inputs = inputs + [encode(operator, probe) for probe in shown]
        original, judged = self.ask(operator, inputs, [texts], gradcheck=not self.arguments.long)
        fixes = [finding for finding in findings if fix_of(finding)]
        facts = {"harmless": True, "reported": bool(findings)}
        if not judged["same"]:
            facts = {"changes": True, "caught": bool(findings), "fixed": bool(fixes)}
            if not self.arguments.long:
                facts["alone"] = bool(findings) and verification_of(snapshot, row).is_wrong
            facts["checkable"] = original["gradcheck"]
            facts["gradcheck"] = original["gradcheck"] and not judged["gradcheck"]
            facts["on its line"] = any(one.line <= mutant.line <= one.end_line for one in findings)
        if findings:
            self.times["with a fix" if fixes else "without one"].append(spent)
        if fixes and not judged["same"]:
            variants = [texts | with_edits(snapshot.read, fix_of(finding)) for finding in fixes]
            replies = self.ask(operator, inputs, variants)
            facts["accepted"] = all(reply["same"] and reply["same outputs"] for reply in replies)
        if facts.get("caught") and (test := findings[0].evidence.get("test")):
            right, wrong = (one["test"] for one in self.ask(operator, inputs[:1], [texts], test=test))
            facts |= {"tested": True, "test passes": right, "test tells": right and not wrong}
        if facts.get("caught") and self.arguments.long:
            facts |= self.in_review(verification, base, inputs, mutant, texts)
        for counts in (self.counts, self.by_kind[mutant.kind]):
            counts.update(name for name, holds in facts.items() if holds)
        self.describe(row, mutant, facts, verification, findings)

    def in_review(self, verification, base, inputs, mutant, texts):
        """The same when gradvet has the diff, as it does in a pull request."""
        old, new = base.operator.project.snapshot, verification.operator.project.snapshot
        files = [FileChange(path, path, diff_texts(old.read(path), text)) for path, text in texts.items()]
        findings = findings_of(verification, base, Change(old, new, files))
        variants = [texts | with_edits(new.read, fix_of(one)) for one in findings if fix_of(one)]
        replies = self.ask(base.operator, inputs, variants) if variants else []
        return {
            "told, on its line": any(one.line <= mutant.line <= one.end_line for one in findings),
            "told, accepted": bool(replies) and all(one["same"] and one["same outputs"] for one in replies),
        }

    def describe(self, row, mutant, facts, verification, findings):
        troubles = {
            "missed": facts.get("caught") is False,
            "false alarm": facts.get("reported"),
            "bad fix": facts.get("accepted") is False,
            "no fix": self.arguments.verbose and facts.get("fixed") is False,
            "test fails": facts.get("test passes") is False,
            "other line": self.arguments.verbose and facts.get("on its line") is False,
            "fine": self.arguments.verbose,
        }
        if label := next((name for name, holds in troubles.items() if holds), None):
            edit = f"`{mutant.old[:70]}` -> `{mutant.new[:70]}`"
            print(f"{label}: {row['path']}:{mutant.line} {row['op']}: {edit}")
            details = [
                line
                for one in findings
                for line in (f"{one.line}: {one.message}", *(edit.text for edit in fix_of(one)))
            ]
            said = f"{verification.verdict}: {verification.reason or '; '.join(verification.assumes)}"
            for line in details or [said]:
                print("    " + line.strip().partition("\n")[0][:200], flush=True)

    def summarise(self):
        counts = self.counts
        for kind, own in sorted(self.by_kind.items()):
            caught, fixed = (share(own[name], own["changes"]) for name in ("caught", "fixed"))
            placed = share(own["on its line"], own["caught"])
            print(f"{kind:19}caught {caught:15}fixed {fixed:15}placed {placed:15}harmless {own['harmless']}")
        print(f"operators: {counts['operators']}, and {counts['cannot run']} that PyTorch cannot run")
        for text, part, whole in [
            ("edits that change the gradient and are caught", "caught", "changes"),
            ("the same, without the original as the base", "alone", "changes"),
            ("the same, by gradcheck on one random input", "gradcheck", "checkable"),
            ("harmless edits that are reported", "reported", "harmless"),
            ("findings on the edited line", "on its line", "caught"),
            ("edits that get a fix", "fixed", "changes"),
            ("fixes that PyTorch accepts", "accepted", "fixed"),
            ("findings with a fix that PyTorch accepts", "accepted", "caught"),
            ("with the diff, findings on the edited line", "told, on its line", "caught"),
            ("with the diff, findings with a fix that PyTorch accepts", "told, accepted", "caught"),
            ("tests to paste that pass on the original", "test passes", "tested"),
            ("those that also fail on the edit", "test tells", "tested"),
        ]:
            if part in counts or part == "reported":
                print(f"{text}: {share(counts[part], counts[whole])}")
        for name, times in sorted(self.times.items()):
            print(
                f"processor seconds for a finding {name}: median {median(times):.2f}, most {max(times):.2f}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clones", required=True, help="a folder of clones named OWNER+NAME")
    parser.add_argument("--each", type=int, default=5, help="mutants of each operator")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a regular expression that rows must match")
    parser.add_argument("--long", choices=["tuning", "held-out"], help="that part of the long operators")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    with benchmark.oracle:
        for row in table("long_operators" if arguments.long else "census"):
            if row["category"] == (arguments.long or "plain") and re.search(
                arguments.only, "\t".join(row.values())
            ):
                try:
                    benchmark.operator(row)
                except Stop as stop:
                    print(f"stopped on {row['path']}::{row['op']}: {stop}")
    benchmark.summarise()


if __name__ == "__main__":
    main()
