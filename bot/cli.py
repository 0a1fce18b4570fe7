"""The `gradvet` command. Each subcommand's module is imported only when it runs, to keep start-up short."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from analyzers.errors import GradvetError
from bot import __version__
from bot.console import say
from bot.reports import FORMATS
from bot.settings import FAIL_LEVELS

COULD_NOT_RUN = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    # A closed stream is None. The exit status still tells the result.
    sys.stdout, sys.stderr = (stream or io.StringIO() for stream in (sys.stdout, sys.stderr))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        parser = build_parser()
        arguments = parser.parse_args(argv)
        if arguments.command is None:
            parser.print_help()
            return COULD_NOT_RUN
        status: int = import_module(f"bot.commands.{arguments.command}").run(arguments)
        return status
    except GradvetError as error:
        say(f"gradvet: {error}")
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        say(f"gradvet: {error.filename}: {error.strerror}" if error.filename else f"gradvet: {error}")
    except Exception as error:
        if os.environ.get("GRADVET_DEBUG"):
            raise
        say(f"gradvet: internal error ({type(error).__name__}: {error}); GRADVET_DEBUG=1 shows where")
    return COULD_NOT_RUN


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise GradvetError(f"{message} (see `{self.prog} --help`)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gradvet", description="Reviews gradient rules without running them.")
    parser.add_argument("--version", action="version", version=f"gradvet {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    review = command("review", "review the operators that a change touches")
    review.add_argument("--base", metavar="REF", help="default: the default branch; with --staged, HEAD")
    head = review.add_mutually_exclusive_group()
    head.add_argument("--head", metavar="REF", help="default: the working tree, new files included")
    head.add_argument("--staged", action="store_true", help="review what is staged for the next commit")
    review.add_argument(
        "files", nargs="*", metavar="FILE", help="with --staged, the files that pre-commit passes"
    )
    _add_adoption(review)
    _add_local(review)

    check = command("check", "check every operator with code in PATH")
    check.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders or FILE::NAME; default: this folder"
    )
    check.add_argument(
        "--autograd", action="store_true", help="add the functions that have no hand-written rule"
    )
    check.add_argument("--write-baseline", metavar="FILE", help="record today's findings in FILE and exit 0")
    _add_adoption(check)

    explain = command("explain", "show one operator in depth")
    explain.add_argument("target", metavar="PATH::OPERATOR")
    explain.add_argument("--test", action="store_true", help="print only a test that is ready to paste")
    explain.add_argument("--plot", metavar="FILE", help="draw the written and the true derivative into FILE")
    explain.add_argument("--train", action="store_true", help="fit with each gradient and show both losses")
    for reader in (check, explain):
        reader.add_argument("--rev", metavar="REF", help="read this revision, not the files on disk")
        _add_local(reader)

    pull = command("pr", "review a pull request on GitHub")
    pull.add_argument("target", metavar="OWNER/REPO#N", help="or the pull request's URL")
    pull.add_argument("--post", action="store_true", help="post the review as well as printing it")

    action = command("action", "the GitHub Action's entry; reads the runner's GITHUB_* variables")
    action.add_argument("--trigger-label", metavar="NAME", help="the label that starts a review")
    action.add_argument("--pull-request", metavar="N", help="the pull request of a workflow_dispatch run")
    action.add_argument("--status-name", metavar="NAME", default="gradvet", help="the commit status's name")
    action.add_argument("--dry-run", action="store_true", help="review, but write nothing to GitHub")
    # How action.yml splits a run into two steps, with the installation between them.
    action.add_argument("--before-install", action="store_true", help=argparse.SUPPRESS)
    action.add_argument("--scratch", help=argparse.SUPPRESS)

    rules = command("rules", "list the rules, or describe one")
    rules.add_argument("name", nargs="?", metavar="NAME")
    rules.add_argument("--format", choices=("text", "json", "markdown"), default="text")

    init = command("init", "write a least-privilege GitHub workflow")
    init.add_argument("--repo", metavar="DIR", help="default: the repository around this folder")
    init.add_argument("--uses", metavar="OWNER/REPO@COMMIT", help="where your copy of the Action lives")
    init.add_argument("--forks", action="store_true", help="add a workflow that comments on forks' changes")
    init.add_argument("--force", action="store_true", help="overwrite workflows that exist")

    demo = command("demo", "review a small faulty change, made on the spot")
    demo.add_argument("--keep", metavar="DIR", help="make the repository in DIR and leave it there")

    for reviewer in (review, check, explain, pull, action, demo):
        _add_common(reviewer)
    return parser


def _add_adoption(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", metavar="FILE", help="findings recorded in FILE do not fail the run")
    parser.add_argument("--fix", action="store_true", help="apply the checked fixes to the files on disk")


def _add_local(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", metavar="DIR", help="start from DIR, not from this folder")
    parser.add_argument("--config", metavar="FILE", help="read settings from FILE, not from the repository")
    parser.add_argument(
        "--api", action="store_const", dest="format", const="api", default="text", help=argparse.SUPPRESS
    )


def _add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text")
    parser.add_argument("--fail-on", choices=FAIL_LEVELS, help="the least severity that exits 1 (error)")
    parser.add_argument(
        "--fail-on-unchecked", action="store_true", default=None, help="exit 1 if an operator is unchecked"
    )
    parser.add_argument("--seed", type=_seed, metavar="N", help="the seed of the probes (0)")
    parser.add_argument("--deep", action="store_true", default=None, help="more probes, and third order")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)
