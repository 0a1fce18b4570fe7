"""`gradvet demo`: makes a repository with a faulty change, and reviews it."""

from __future__ import annotations

import argparse
import os
import shlex
import tempfile
from pathlib import Path

from analyzers import api
from analyzers.errors import GradvetError
from analyzers.source.diffing import open_change
from analyzers.source.git import complaint, run_git
from analyzers.source.opening import open_repository
from bot.console import say
from bot.reports import print_report
from bot.settings import Settings

_BEFORE = '''\
import torch


class Softsign(torch.autograd.Function):
    """x / (1 + |x|)"""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x / (1 + x.abs())

    @staticmethod
    def backward(ctx, grad_output):
        (x,) = ctx.saved_tensors
        return grad_output / (1 + x.abs()) / (1 + x.abs())
'''

_AFTER = (
    _BEFORE.replace("/ (1 + x.abs()) / (1 + x.abs())", "/ (1 + x.abs()) ** 2")
    + '''

class Gaussian(torch.autograd.Function):
    """exp(-x^2 / 2), saving only the input."""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.exp(-0.5 * x * x)

    @staticmethod
    def backward(ctx, grad_output):
        (x,) = ctx.saved_tensors
        return grad_output * x * torch.exp(-0.5 * x * x)
'''
)

_TESTS = """\
import torch

from activations import Softsign


def test_softsign():
    x = torch.linspace(-2, 2, 8, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Softsign.apply, (x,))
    assert torch.autograd.gradgradcheck(Softsign.apply, (x,))
"""


def run(arguments: argparse.Namespace) -> int:
    if arguments.keep:
        os.makedirs(arguments.keep, exist_ok=True)
        if os.listdir(arguments.keep):
            raise GradvetError(f"{arguments.keep} is not empty; name a new folder")
        _demonstrate(Path(arguments.keep), arguments)
        afterword = f"Try: cd {shlex.quote(arguments.keep)} && gradvet review --fix"
    else:
        with tempfile.TemporaryDirectory(prefix="gradvet-demo-") as folder:
            _demonstrate(Path(folder), arguments)
        afterword = "`gradvet demo --keep DIR` leaves this repository for you to try."
    if arguments.format == "text":
        say(afterword)
    return 0


def _demonstrate(folder: Path, arguments: argparse.Namespace) -> None:
    _git(folder, "init", "--template=", "--initial-branch=main")
    _commit(folder, "Add Softsign", {"activations.py": _BEFORE, "test_activations.py": _TESTS})
    _git(folder, "checkout", "-b", "gaussian")
    _commit(folder, "Add Gaussian, and tidy Softsign", {"activations.py": _AFTER})
    if arguments.format == "text":
        say("Reviewing a branch that tidies Softsign and adds Gaussian. PyTorch is not needed.")
        say("")
    change = open_change(open_repository(str(folder)), "main", "gaussian")
    print_report(
        arguments.format, api.review(change, Settings().overridden(arguments).options()), change.head
    )


def _commit(folder: Path, message: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    _git(folder, "add", "--force", *files)
    _git(folder, "-c", "user.name=gradvet", "-c", "user.email=demo@example.invalid", "commit", "-m", message)


def _git(folder: Path, *arguments: str) -> None:
    # The user's hooks and signing keys have no business here.
    result = run_git(
        *arguments, cwd=str(folder), env={"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    )
    if result.returncode:
        raise GradvetError(f"cannot make the demo's repository: {complaint(result)}")
