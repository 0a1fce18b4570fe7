"""Reviews the latest gradient commits of active repositories, each as a whole process beside the yardstick.

    python -m benchmarks.live --clones FOLDER [--part tuned|held-out] [--only TEXT] [--every N] [--save FILE]
    python -m benchmarks.live --clones FOLDER --pick > benchmarks/corpus/live.tsv

It prints each accusation and question, to be judged by reading or on the real framework, and ranks the
reasons for `unchecked`. `--pick` lists the repositories' newest commits. Needs the `frameworks` extra.
"""

import argparse
import ast
import json
import re
import statistics
import subprocess
from collections import Counter

from analyzers.results import GRADIENT_RULES, VERDICTS
from benchmarks.clones import clone_of, share, table
from benchmarks.speed import GRADVET, YARDSTICK, git, measure

COMMITS = 20
#: What makes a file gradient code, and then a statement in it. Neither asks gradvet.
RULE = r"autograd\.Function\)|\(Function\)|custom_(vjp|jvp)|\.def(vjp|jvp)|register_autograd|primitive_jvps"
PART_OF_RULE = re.compile(rf"{RULE}|@triton\.jit|^def \w*(backward|bwd|jvp|vjp|transpose)", re.MULTILINE)
NOT_SHIPPED = re.compile(r"(^|/)(tests?|benchmarks?|examples?|docs?)/|(^|/)test_|_test\.py$")
QUESTION = "unconfirmed-gradient"


def changes_a_rule(clone, commit, path):
    diff = git(clone, "diff", "-U0", commit + "^", commit, "--", path)
    if "\n+++ /dev/null" in diff:
        return False
    text = git(clone, "show", f"{commit}:{path}")
    hunks = [
        (int(first), int(count or 1)) for first, count in re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", diff)
    ]
    try:
        statements = ast.parse(text).body
    except SyntaxError:
        return False
    lines = text.split("\n")
    for one in statements:
        start = min(node.lineno for node in [one, *getattr(one, "decorator_list", [])])
        is_changed = any(first <= one.end_lineno and start < first + count for first, count in hunks)
        if is_changed and PART_OF_RULE.search("\n".join(lines[start - 1 : one.end_lineno])):
            return True
    return False


def newest(clone):
    listed = git(clone, "grep", "-lE", RULE, "HEAD", "--", "*.py").split("\n")
    paths = [one.removeprefix("HEAD:") for one in listed if not NOT_SHIPPED.search(one.removeprefix("HEAD:"))]
    log = git(clone, "log", "--no-merges", "--min-parents=1", "--format=%x00%H", "--name-only", "--", *paths)
    found = []
    for commit, *changed in (entry.split() for entry in log.split("\0")[1:]):
        if len(found) < COMMITS and any(changes_a_rule(clone, commit, path) for path in changed):
            found.append(commit[:12])
    return found


def review(clones, row):
    sides = ["--base", row["commit"] + "^", "--head", row["commit"]]
    cost = measure([*GRADVET, "review", "--repo", clone_of(clones, row["repo"]), *sides, "--format=json"])
    return {**row, **cost._asdict(), "output": json.loads(cost.output)}


def operators_of(run):
    """Those with a hand-written rule. A file or a declaration that could not be read counts as one."""
    return [one for one in run["output"]["operators"] if one["dialect"] != "plain"]


def said(run, rules):
    new = [one for one in run["output"]["findings"] if one["status"] == "new" and one["rule"] in rules]
    return [one for one in new if one["severity"] != "note" or one["rule"] == QUESTION]


def summary(name, runs, yardstick):
    verdicts = Counter(one["verdict"] for run in runs for one in operators_of(run))
    total = verdicts.total()
    print(f"== {name}: {len(runs)} commits, " + ", ".join(f"{verdicts[one]} {one}" for one in VERDICTS))
    print(f"   decided {share(total - verdicts['unchecked'], total)}", end="; ")
    counts = [sum(len(said(run, rules)) for run in runs) for rules in (GRADIENT_RULES, [QUESTION])]
    print("{} accusations, {} questions; at most {:.0f} MiB".format(*counts, max(run["mib"] for run in runs)))
    for clock in ("wall", "processor") if len(runs) > 1 else ():
        base = statistics.median(getattr(one, clock) for one in yardstick)
        deciles = statistics.quantiles([run[clock] for run in runs], n=10, method="inclusive")
        times = (f"{deciles[at]:.1f} s ({base / deciles[at]:.2f}x)" for at in (4, 8))
        print("   {}: median {}, ninth decile {}; the yardstick takes {:.1f} s".format(clock, *times, base))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clones", required=True, help="a folder of clones named OWNER+NAME")
    parser.add_argument("--part", choices=("tuned", "held-out"))
    parser.add_argument("--only", default="", help="a regular expression that `REPO COMMIT` must match")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth commit")
    parser.add_argument("--save", help="a file that gets each report and its cost, one on a line")
    parser.add_argument("--pick", action="store_true")
    arguments = parser.parse_args()
    histories = {}
    for row in table("live"):
        if arguments.part in (None, row["part"]) and re.search(
            arguments.only, "{repo} {commit}".format(**row)
        ):
            histories.setdefault((row["repo"], row["part"]), []).append(row)
    if arguments.pick:
        print("repo\tpart\tcommit")
        for repo, part in histories:
            print(*(f"{repo}\t{part}\t{one}" for one in newest(clone_of(arguments.clones, repo))), sep="\n")
        return
    runs, yardstick = [], []
    for (repo, _), rows in histories.items():
        yardstick.append(measure(YARDSTICK))
        for row in rows[:: arguments.every]:
            try:
                runs.append(run := review(arguments.clones, row))
            except subprocess.CalledProcessError:
                print(f"{repo} {row['commit']} could not be reviewed", flush=True)
                continue
            for one in said(run, (*GRADIENT_RULES, QUESTION)):
                headline = one["message"].split("\n")[0]
                print(
                    f"{repo} {row['commit']} {one['path']}:{one['line']} {one['rule']}: {headline}",
                    flush=True,
                )
            if arguments.save:
                with open(arguments.save, "a", encoding="utf-8") as file:
                    print(json.dumps(run), file=file)
        summary(repo, [run for run in runs if run["repo"] == repo], yardstick)
    unchecked = [one for run in runs for one in operators_of(run) if one["verdict"] == "unchecked"]
    reasons = Counter(re.sub(r"\d+", "N", one["reason"] or "")[:100] for one in unchecked)
    print(*(f"{count:5} {reason}" for reason, count in reasons.most_common(20)), sep="\n")
    for part in dict.fromkeys(run["part"] for run in runs):
        summary(part, [run for run in runs if run["part"] == part], yardstick)
    summary("all", runs, yardstick)


if __name__ == "__main__":
    main()
