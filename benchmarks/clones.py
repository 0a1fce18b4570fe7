"""The corpus tables, and read-only access to the repositories that they point into."""

import csv
import subprocess
from pathlib import Path

from analyzers.results import GRADIENT_RULES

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


def accusations(report):
    """The errors and warnings of the four gradient rules."""
    return [one for one in report.findings if one.rule in GRADIENT_RULES and one.severity != "note"]


def share(part, whole):
    return f"{part}/{whole} ({100 * part / whole:.0f}%)" if whole else "0/0"
