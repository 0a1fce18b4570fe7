"""Reviews consecutive commits, and prints the findings on functions that have no hand-written rule.

    python -m benchmarks.plain --clones FOLDER [--commits N] [--skip N] [--tests FOLDER] OWNER/NAME ...

Whether an author would dismiss a finding takes reading it; this lists what there is to read.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from statistics import median, quantiles

from analyzers.api import MOST_PLAIN_FUNCTIONS, plain_job
from analyzers.options import Options
from analyzers.pipeline.jobs import Request
from analyzers.pipeline.session import Session
from analyzers.plain.functions import changed_functions
from analyzers.source.diffing import open_change
from analyzers.source.opening import open_repository
from benchmarks.clones import clone_of, commits, one_line


def reports_on(clone, commit):
    """Only the jobs on plain functions, and in this process."""
    change = open_change(open_repository(clone), f"{commit}^", commit, False)
    paths = [file.path for file in change.files if file.path]
    jobs = [plain_job(path, *one) for path in paths for one in changed_functions(change, path)]
    session = Session(Request(Options(), change.head, change))
    return [session.handle(job).report for job in jobs[:MOST_PLAIN_FUNCTIONS]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repos", nargs="+", metavar="OWNER/NAME")
    parser.add_argument("--clones", required=True, help="a folder of clones named OWNER+NAME")
    parser.add_argument("--commits", type=int, default=300, help="for each repository, back from its HEAD")
    parser.add_argument("--skip", type=int, default=0, help="how many of the newest to pass over")
    parser.add_argument("--tests", help="a folder for the findings' tests, to try on the real framework")
    parser.add_argument("--verbose", action="store_true", help="also say why a function is unchecked")
    arguments = parser.parse_args()
    for repo in arguments.repos:
        clone, counts, seconds = clone_of(arguments.clones, repo), Counter(), []
        for commit in commits(clone, ["*.py"], arguments.skip + arguments.commits)[arguments.skip :]:
            counts["commits"] += 1
            start = time.process_time()
            reports = reports_on(clone, commit)
            seconds.append(time.process_time() - start)
            if arguments.verbose and reports:
                print(f"{repo} {commit[:10]}: {len(reports)} functions in {seconds[-1]:.1f} s")
            for report in reports:
                counts.update("mended" if one.mended else one.verdict for one in report.operators)
                for one in (
                    one
                    for one in report.operators
                    if one.mended or (arguments.verbose and one.verdict == "unchecked")
                ):
                    print(
                        f"{repo} {commit[:10]} {one.name}: {'mended' * one.mended} {one.reason or ''}",
                        flush=True,
                    )
                for finding in report.findings:
                    print(f"{repo} {commit[:10]} {finding.grounds} {one_line(finding)}", flush=True)
                    if arguments.tests and "test" in finding.evidence:
                        name = f"{commit[:10]}_{finding.operator}.py"
                        Path(arguments.tests, name).write_text(finding.evidence["test"], encoding="utf-8")
        cost = (
            f"median {median(seconds):.2f}, 90% {quantiles(seconds, n=10)[-1]:.2f}, most {max(seconds):.1f}"
        )
        print(f"== {repo}: {dict(counts)}; processor seconds for a commit: {cost}", flush=True)


if __name__ == "__main__":
    main()
