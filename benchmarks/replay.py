"""Replays the corpus: recall on real bugs, false alarms on clean commits, and coverage of the census.

python -m benchmarks.replay --clones FOLDER [bugs] [clean] [census] [alarms] [--only TEXT] [--verbose]
"""

import argparse
import re
from collections import Counter, defaultdict
from functools import cache, partial

from analyzers import api
from analyzers.dialects.discovery import operators_in
from analyzers.errors import GradvetError
from analyzers.interpreter.project import Project
from analyzers.options import Options
from analyzers.results import GRADIENT_RULES, VERDICTS
from analyzers.source.opening import open_paths
from analyzers.verify.verifier import verify
from benchmarks.clones import accusations, clone_of, one_line, review_of, share, table


def check(arguments, repo, commit, paths, autograd=False):
    snapshot, paths = open_paths(paths, clone_of(arguments.clones, repo), commit)
    return api.check(snapshot, paths, Options(select=list(GRADIENT_RULES)), autograd=autograd)


def rows(arguments, name):
    return [row for row in table(name) if re.search(arguments.only, "\t".join(row.values()))]


def names(operator, row):
    """Whether `operator` is one of those that the row's free-text `op` column names."""
    words = {word.lower().strip("_") for word in re.findall(r"\w+", row["op"])}
    return bool(operator) and re.sub(r"\(.*|.*\.", "", operator).lower().strip("_") in words


def catches(arguments, row):
    """The finding that catches the row's bug, or None, and the report."""
    report = check(arguments, row["repo"], row["commit"], [row["path"]], "no Function" in row["kind"])
    found, line = accusations(report), int(row["line"])
    for finding in found:
        near = finding.path == row["path"] and finding.line - 3 <= line <= finding.end_line + 3
        if near or names(finding.operator, row):
            return finding, report
    if found and row["fixed_in"]:
        try:
            later = check(arguments, row["repo"], row["fixed_in"], [row["path"]])
        except GradvetError:
            return None, report
        remaining = {(one.rule, one.operator) for one in accusations(later)}
        # Gone because the operator is now right, not because it can no longer be read.
        decided = {one.name for one in later.operators if one.verdict != "unchecked"}
        gone = (one for one in found if (one.rule, one.operator) not in remaining and one.operator in decided)
        return next(gone, None), report
    return None, report


def bugs(arguments, name="bugs"):
    totals, caught = Counter(), Counter()
    for row in rows(arguments, name):
        finding, report = catches(arguments, row)
        for group in (("all", "all"), ("dialect", row["dialect"].split(" ")[0]), ("kind", row["kind"])):
            totals[group] += 1
            caught[group] += finding is not None
        if finding is None:
            own = [one for one in report.operators if names(one.name, row)]
            why = f"{own[0].verdict}: {own[0].reason or ''}" if own else "no operator of that name is found"
            print(f"missed {row['repo']} {row['commit'][:10]} {row['op']}: {why}")
        elif arguments.verbose:
            print(f"caught {row['repo']} {row['op']}: {one_line(finding)}")
    for group in sorted(totals):
        print(f"recall by {group[0]:8}{group[1]:30}{share(caught[group], totals[group])}")


def autograd_bugs(arguments):
    """Each function is checked by name, since it has no hand-written rule."""
    caught, chosen = 0, rows(arguments, "autograd_bugs")
    for row in chosen:
        snapshot, (path,) = open_paths([row["path"]], clone_of(arguments.clones, row["repo"]), row["commit"])
        try:
            report = api.check_named(snapshot, [(path, row["op"])], Options())
            # Another fault in the same function is not the row's.
            rule = "nonfinite-gradient" if row["kind"].startswith("nan") else "lost-gradient"
            said = [one_line(one) for one in accusations(report) if one.rule == rule]
            why = [f"{one.verdict}: {one.reason or ''}" for one in report.operators]
        except GradvetError as error:
            said, why = [], [str(error)]
        caught += bool(said)
        if not said or arguments.verbose:
            print(
                "caught" if said else "missed",
                row["repo"],
                row["op"],
                row["line"],
                *(said or why),
                flush=True,
            )
    print(f"caught: {share(caught, len(chosen))}")


def clean(arguments):
    alarms, chosen = 0, rows(arguments, "clean")
    for row in chosen:
        report = review_of(clone_of(arguments.clones, row["repo"]), row["commit"])
        new = [one for one in accusations(report) if one.status == "new"]
        alarms += any(one.severity == "error" and one.status == "new" for one in report.findings)
        verdicts = ", ".join(f"{one.name} {one.verdict}" for one in report.operators[:6])
        print(f"clean {row['repo']} {row['op']}: {verdicts or 'no operator'}")
        for finding in new:
            print(f"    {one_line(finding)}")
    print(f"clean commits with an error: {share(alarms, len(chosen))}")


def census_results(arguments, name):
    """Yields each row with its operator's result (None if it is not found) and accusations."""
    groups = defaultdict(list)
    for row in rows(arguments, name):
        groups[row["repo"], row["commit"]].append(row)
    for (repo, commit), group in groups.items():
        report = check(arguments, repo, commit, sorted({row["path"] for row in group}))
        for row in group:
            place = row["path"], row["op"]
            alike = [one for one in report.operators if (one.path, one.name) == place]
            result = min(alike, key=lambda one: abs(one.line - int(row["line"])), default=None)
            yield (
                row,
                result,
                [one for one in accusations(report) if (one.operator_path, one.operator) == place],
            )


def census(arguments, name="census"):
    counts = defaultdict(Counter)
    for row, result, found in census_results(arguments, name):
        verdict = result.verdict if result else "not found"
        row.setdefault("category", row.get("tier"))
        counts[row["category"]][verdict] += 1
        usual = {"plain": "verified", "surrogate": "surrogate"}.get(row["category"], "unchecked")
        usual = "verified" if "tier" in row else usual
        if verdict != usual or arguments.verbose:
            detail = result and (result.reason or "; ".join(result.assumes))
            print(f"{row['category']} {row['repo']} {row['path']}::{row['op']}: {verdict}: {detail}")
            for finding in found:
                print(f"    {one_line(finding)}")
    for category, verdicts in sorted(counts.items()):
        listed = ", ".join(f"{verdicts[one]} {one}" for one in (*VERDICTS, "not found") if verdicts[one])
        decided = share(verdicts["verified"] + verdicts["wrong"], verdicts.total())
        print(f"census {category:18}verified or wrong: {decided:14}{listed}")


def alarms(arguments):
    met, chosen = 0, rows(arguments, "alarms")
    report_on = cache(lambda repo, commit, path: check(arguments, repo, commit, [path]))
    for row in chosen:
        report = report_on(row["repo"], row["commit"], row["path"])
        results = [one for one in report.operators if one.name == row["op"]]
        is_accused = any(one.verdict == "wrong" for one in results)
        is_met = bool(results) and row["expect"] in ("either", "accused" if is_accused else "spared")
        met += is_met
        if not is_met or arguments.verbose:
            said = "; ".join(f"{one.verdict}: {one.reason or ', '.join(one.assumes)}" for one in results)
            print("met" if is_met else "UNMET", *map(row.get, ["expect", "repo", "path", "op"]), said)
    print(f"alarms as expected: {share(met, len(chosen))}")


def verdict_of(project, row, seed):
    line = int(row["line"])
    found = operators_in(project, row["path"], lambda first, last: first <= line <= last)
    return next((verify(one, seed).verdict for one in found if one.name == row["op"]), "unchecked")


def seeds(arguments):
    """In this process, so that each file is read once. The search for inputs does not use the seed, so an
    operator for which it fails is left out."""
    same = total = 0
    for row in rows(arguments, "census"):
        project = Project(open_paths([], clone_of(arguments.clones, row["repo"]), row["commit"])[0])
        if row["category"] not in ("plain", "surrogate") or verdict_of(project, row, 0) == "unchecked":
            continue
        seen = Counter(verdict_of(project, row, seed) for seed in range(arguments.seeds))
        same, total = same + (len(seen) == 1), total + 1
        if len(seen) > 1 or arguments.verbose:
            print(f"{row['path']}::{row['op']}: {dict(seen)}", flush=True)
    print(f"same verdict on {arguments.seeds} seeds: {share(same, total)}")


def main():
    parts = {"bugs": bugs, "clean": clean, "census": census, "alarms": alarms, "seeds": seeds}
    parts["collective_bugs"] = partial(bugs, name="collective_bugs")
    parts["autograd_bugs"] = autograd_bugs
    parts["triton_bugs"] = partial(bugs, name="triton_bugs")
    parts["triton_census"] = partial(census, name="triton_census")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), help="default: the first four")
    parser.add_argument(
        "--clones", required=True, help="a folder of clones named OWNER+NAME; missing ones are made"
    )
    parser.add_argument("--only", default="", help="a regular expression that rows must match")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"{unknown.pop()} is not one of {', '.join(parts)}")
    for part in arguments.parts or ["bugs", "clean", "census", "alarms"]:
        parts[part](arguments)


if __name__ == "__main__":
    main()
