"""Reads the graph of one evaluation: where a gradient was spoilt, and whether the code guards that point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from analyzers.interpreter.state import GUARD
from analyzers.plain.engine import GUARDS, Outcome, Step, inputs_of, name_of, spelling
from analyzers.syntax import tree
from analyzers.vocabulary.torch.history import Node, Saved
from autograd_core import Tensor

#: The functions whose slope can be infinite or overflow, and which the vocabulary differentiates as the
#: framework does even there. A fused function such as `softmax` may be more careful than its model.
SINGULAR = """
    / ** div divide true_divide reciprocal pow power float_power sqrt rsqrt cbrt exp exp2 expm1 log log2 log10
    log1p acos asin arccos arcsin acosh arccosh atanh arctanh sinh cosh
"""
#: PyTorch's own versions of these give zero.
SINGULAR_IN = {"torch": "hypot", "jax": "norm std arctan2 atan2"}
#: These are never singular, but multiply a zero gradient by an infinite value.
PRODUCTS = "* mul multiply square"


@dataclass(eq=False)
class Cause:
    """The expression that first makes an infinite slope or value."""

    site: tree.Node
    #: Its result is dropped at the elements where it does so.
    is_dropped: bool
    is_guarded: bool


def is_singular(outcome: Outcome, tensor: Tensor) -> bool:
    return spelling(outcome.site(tensor)) in f"{SINGULAR} {SINGULAR_IN[outcome.subject.framework]}".split()


def cause_of(outcome: Outcome, step: Step) -> Cause | None:
    """None if it lies inside a library's function."""
    first = origin = step.output
    if not is_singular(outcome, first) and spelling(outcome.site(first)) not in PRODUCTS.split():
        return None
    while spoilt := [x for x in inputs_of(origin) if x.origin and not np.isfinite(x.data).all()]:
        origin = spoilt[0]
    origin = origin if is_singular(outcome, origin) else first
    site = outcome.site(origin)
    if site is None or not is_singular(outcome, origin):
        return None
    is_dropped = step.is_dropped and not step.upstream.all()
    return Cause(
        site, is_dropped, is_dropped or follows_guard(outcome, origin) or meets_epsilon(outcome, origin)
    )


def behind(tensor: Tensor) -> Tensor:
    """Past the nodes that only keep the engine's books."""
    while tensor.origin and isinstance(tensor.origin[0], Node):
        tensor = tensor.origin[1][0]
    return tensor


def follows_guard(outcome: Outcome, tensor: Tensor) -> bool:
    """Whether its operand is clamped to the very value at which it is singular."""
    for operand in map(behind, inputs_of(tensor)):
        if spelling(outcome.site(operand)) in GUARDS.split():
            bounds = [x.data for x in inputs_of(operand) if not x.requires_grad and x.data.dtype.kind != "b"]
            if any(
                np.isin(operand.data, bound).any() for bound in bounds if np.isin(bound, (-1, 0, 1)).all()
            ):
                return True
    return False


def meets_epsilon(outcome: Outcome, tensor: Tensor) -> bool:
    """Whether it is zero, and an epsilon is added to it, as to a norm."""
    for total in (one for one in outcome.history if name_of(one) == "add" and not tensor.data.all()):
        terms = [behind(x) for x in inputs_of(total)]
        if any(x is tensor for x in terms) and any(x.size == 1 and 0 < x.data.flat[0] < GUARD for x in terms):
            return True
    return False


def kink_in(outcome: Outcome) -> tree.Node | None:
    """The first selection that the code makes at a tie."""
    for tensor in outcome.history:
        site = outcome.site(tensor)
        is_tied = any(x.requires_grad and not x.data.all() for x in inputs_of(tensor))
        if is_tied and spelling(site) in [*GUARDS.split(), "abs", "sign"]:
            return site
    return None


def overwrite_in(outcome: Outcome) -> tree.Span | None:
    """The statement that changed a tensor which the backward needs."""
    nodes = [one.origin[0] for one in outcome.history if one.origin]
    saved = (pair for node in nodes if isinstance(node, Saved) for pair in node.versions)
    return next((array.storage.written_at for array, version in saved if array.version != version), None)
