"""The corpus tables, and read-only access to the repositories that they point into."""

import csv
import subprocess
from pathlib import Path

from analyzers import api
from analyzers.options import Options
from analyzers.results import GRADIENT_RULES
from analyzers.source.diffing import open_change
from analyzers.source.opening import open_repository

CORPUS = Path(__file__).parent / "corpus"


def table(name):
    with open(CORPUS / f"{name}.tsv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def clone_of(folder, repo):
    """The clone named OWNER+NAME in `folder`. A missing one is cloned bare, so nothing is checked out."""
    path = Path(folder) / repo.replace("/", "+")
    if not path.exists():
        subprocess.run(["git", "clone", "--bare", f"https://github.com/{repo}.git", path], check=True)
    return str(path)


def commits(clone, paths, count, pattern=""):
    """The newest commits that touch `paths`, and there a line that matches `pattern`."""
    command = ["git", "-C", clone, "log", "--no-merges", "--min-parents=1", "--format=%H", f"-{count}"]
    command += [f"-G{pattern}"] * bool(pattern)
    return subprocess.run(
        [*command, "HEAD", "--", *paths], check=True, capture_output=True, text=True
    ).stdout.split()


def review_of(clone, commit, options=None):
    return api.review(open_change(open_repository(clone), commit + "^", commit, False), options or Options())


def with_edits(read, edits):
    """The new text of each file that is edited."""
    texts = {}
    for edit in sorted(edits, key=lambda edit: -edit.line):
        lines = texts.get(edit.path, read(edit.path)).split("\n")
        texts[edit.path] = "\n".join([*lines[: edit.line - 1], edit.text, *lines[edit.end_line :]])
    return texts


def one_line(finding):
    message = " ".join(finding.message.split())
    return f"{finding.path}:{finding.line} {finding.severity} {finding.rule}: {message}"


def accusations(report):
    """The errors and warnings of the gradient rules."""
    return [one for one in report.findings if one.rule in GRADIENT_RULES and one.severity != "note"]


def share(part, whole):
    return f"{part}/{whole} ({100 * part / whole:.0f}%)" if whole else "0/0"
