"""Reviews MXNet's pull request 15530, applies the edits of its inline comments, and reviews it again.

python -m benchmarks.causes --clones FOLDER
"""

import argparse

from analyzers import api
from analyzers.options import Options
from analyzers.results import fix_of
from analyzers.source.change import Change, FileChange
from analyzers.source.diffing import diff_texts, open_change
from analyzers.source.opening import open_repository
from analyzers.source.snapshot import Overlay
from benchmarks.clones import clone_of, one_line, with_edits
from bot.causes import causes_of
from bot.findings import by_fingerprint
from bot.github.anchors import Diff
from tests.support import run_here

COMMIT = "66f16560c0"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clones", required=True, help="a folder of clones named OWNER+NAME")
    repository = open_repository(clone_of(parser.parse_args().clones, "apache/mxnet"))
    change = open_change(repository, COMMIT + "^", COMMIT, False)
    findings, edits = api.review(change, Options()).findings, []
    for cause in causes_of(by_fingerprint(findings), change.head).values():
        if anchor := Diff(None, change).anchor(cause.finding):
            print(anchor, *(one.rule for one in cause.members.values()))
            edits += fix_of(cause.finding)
    head = Overlay(with_edits(change.head.read, edits), change.head)
    paths = [file.path for file in change.files]
    files = [FileChange(path, path, diff_texts(change.base.read(path), head.read(path))) for path in paths]
    left = api.review(Change(change.base, head, files), Options(), runner=run_here).findings
    print(*map(one_line, left), f"{len(findings)} findings before the edits, and {len(left)} after", sep="\n")


if __name__ == "__main__":
    main()
