"""Operators of the tests' own, and what is done with a finding's fix."""

from textwrap import dedent, indent

from analyzers.results import GRADIENT_RULES
from bot.findings import fix_of
from tests.support import check_source, snapshot_of


def torch_operator(parameters, forward, backward, name="Op", helpers=""):
    forward, backward = (indent(dedent(body).strip(), " " * 8) for body in (forward, backward))
    return (
        f"import torch\n{dedent(helpers)}\nclass {name}(torch.autograd.Function):\n"
        f"    @staticmethod\n    def forward(ctx, {parameters}):\n{forward}\n\n"
        f"    @staticmethod\n    def backward(ctx, grad):\n{backward}\n"
    )


def unary(forward, backward, **more):
    saving = f"ctx.save_for_backward(x)\nreturn {forward}"
    return torch_operator("x", saving, f"(x,) = ctx.saved_tensors\n{backward}", **more)


def accusations(report):
    return [one for one in report.findings if one.rule in GRADIENT_RULES and one.severity != "note"]


def finding_on(sources, **options):
    (finding,) = accusations(check_source(sources, select=list(GRADIENT_RULES), **options))
    return finding


def texts_of(sources):
    snapshot = snapshot_of(sources)
    return {path: snapshot.read(path) for path in snapshot.files()}


def lines_of(sources, finding):
    return "\n".join(texts_of(sources)[finding.path].split("\n")[finding.line - 1 : finding.end_line])


def applied(sources, finding):
    texts = texts_of(sources)
    assert fix_of(finding), finding.message
    for edit in reversed(fix_of(finding)):
        lines = texts[edit.path].split("\n")
        texts[edit.path] = "\n".join([*lines[: edit.line - 1], edit.text, *lines[edit.end_line :]])
    return texts
