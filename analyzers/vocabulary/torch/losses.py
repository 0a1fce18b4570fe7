"""Loss functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Cause
from analyzers.vocabulary.lifting import HostFunction, to_int, with_signature
from analyzers.vocabulary.torch.activations import below
from analyzers.vocabulary.torch.elementwise import clamp
from analyzers.vocabulary.torch.indexing import checked_indices
from analyzers.vocabulary.torch.table import Table, choose, computed, kind_of, require
from autograd_core import Tensor, ops

_REDUCTIONS = {"none": ops.identity, "sum": ops.sum, "mean": ops.mean, "elementwise_mean": ops.mean}


def _reduced(losses: Tensor, reduction: Any) -> Tensor:
    result: Tensor = choose("reduction", reduction, _REDUCTIONS)(losses)
    return result


def _weighted(losses: Tensor, weight: Any) -> Tensor:
    return losses if weight is None else losses * weight


def mse_loss(input: Tensor, target: Tensor, *, reduction: Any = "mean") -> Tensor:
    return _reduced(ops.square(input - target), reduction)


def huber_loss(input: Tensor, target: Tensor, reduction: Any = "mean", delta: Any = 1.0) -> Tensor:
    gap = input - target
    near = below(ops.abs(gap), delta)
    return _reduced(ops.where(near, ops.square(gap) / 2, delta * (ops.abs(gap) - delta / 2)), reduction)


def smooth_l1_loss(input: Tensor, target: Tensor, *, reduction: Any = "mean", beta: Any = 1.0) -> Tensor:
    if beta == 0:
        return _reduced(ops.abs(input - target), reduction)
    return ops.divide(huber_loss(input, target, reduction, beta), beta)


def _same_shape(input: Tensor, target: Tensor) -> None:
    require(input.shape == target.shape, f"the target has shape {target.shape}, but the input {input.shape}")


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Any = None, *, reduction: Any = "mean"
) -> Tensor:
    _same_shape(input, target)
    is_valid = all(((x.data >= 0) & (x.data <= 1)).all() for x in (input, target))
    require(
        is_valid,
        "all elements of the input and the target should be between 0 and 1",
        Cause.NOT_A_PROBABILITY,
    )
    hit, miss = (ops.log(ops.maximum(chance, np.exp(-100.0))) for chance in (input, 1 - input))
    return _reduced(_weighted(-target * hit - (1 - target) * miss, weight), reduction)


def _binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Any = None, *, reduction: Any = "mean", pos_weight: Any = None
) -> Tensor:
    _same_shape(input, target)
    losses = _weighted(target * ops.softplus(-input), pos_weight) + (1 - target) * ops.softplus(input)
    return _reduced(_weighted(losses, weight), reduction)


def _kl_div(input: Tensor, target: Tensor, *, reduction: Any = "mean", log_target: Any = False) -> Tensor:
    losses = ops.exp(target) * (target - input) if log_target else ops.xlogy(target, target) - target * input
    if reduction == "batchmean":
        return ops.sum(losses) / (len(input) if input.ndim else 1)
    return _reduced(losses, reduction)


def _classes_last(input: Tensor) -> Tensor:
    return ops.moveaxis(input, min(input.ndim - 1, 1), -1)


def _label_loss(
    scores: Tensor, target: Tensor, weight: Any, ignore_index: Any, reduction: Any, smoothing: Any
) -> Tensor:
    """`scores` are log probabilities with the classes last."""
    if scores.ndim == 1 and target.shape == (1,):
        target = target[0]
    require(target.shape == scores.shape[:-1], f"the target should have shape {scores.shape[:-1]}")
    classes, counted = scores.shape[-1], target != to_int(ignore_index)
    labels = checked_indices(ops.where(counted, target, 0), classes)
    losses = -ops.take_along_axis(_weighted(scores, weight), labels[..., None])[..., 0]
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * ops.mean(_weighted(scores, weight), -1)
    losses = ops.where(counted, losses, 0.0)
    if reduction == "mean":
        return ops.sum(losses) / ops.sum(counted if weight is None else counted * weight[Tensor(labels)])
    return _reduced(losses, reduction)


def _nll_loss(
    input: Tensor, target: Tensor, weight: Any = None, *, ignore_index: Any = -100, reduction: Any = "mean"
) -> Tensor:
    return _label_loss(_classes_last(input), target, weight, ignore_index, reduction, 0.0)


def _cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Any = None,
    *,
    ignore_index: Any = -100,
    reduction: Any = "mean",
    label_smoothing: Any = 0.0,
) -> Tensor:
    scores = ops.log_softmax(_classes_last(input), -1)
    if target.shape != input.shape or kind_of(target) != "f":
        return _label_loss(scores, target, weight, ignore_index, reduction, label_smoothing)
    chances = _classes_last(target) * (1 - label_smoothing) + label_smoothing / scores.shape[-1]
    return _reduced(-ops.sum(_weighted(scores, weight) * chances, -1), reduction)


def soft_margin_loss(input: Tensor, target: Tensor, *, reduction: Any = "mean") -> Tensor:
    return _reduced(ops.softplus(-target * input), reduction)


def _with_old_options(loss: HostFunction) -> HostFunction:
    """`size_average` and `reduce` came before `reduction`."""

    def apply(*arguments: Any, size_average: Any = None, reduce: Any = None, **keywords: Any) -> Any:
        if size_average is not None or reduce is not None:
            summary = "mean" if size_average is None or size_average else "sum"
            keywords["reduction"] = summary if reduce is None or reduce else "none"
        return loss(*arguments, **keywords)

    return with_signature(apply, loss)


_LOSSES: Table = {
    "F.mse_loss": mse_loss,
    "F.l1_loss": lambda input, target, *, reduction="mean": _reduced(ops.abs(input - target), reduction),
    "F.smooth_l1_loss": smooth_l1_loss,
    "F.huber_loss": huber_loss,
    "F.binary_cross_entropy": binary_cross_entropy,
    "F.binary_cross_entropy_with_logits": _binary_cross_entropy_with_logits,
    "F.kl_div": _kl_div,
    "F.nll_loss": _nll_loss,
    "F.cross_entropy": _cross_entropy,
    "F.soft_margin_loss": soft_margin_loss,
    "F.margin_ranking_loss": lambda input1, input2, target, margin=0, *, reduction="mean": _reduced(
        clamp(margin - target * (input1 - input2), 0.0), reduction
    ),
}

TABLE = computed({names: _with_old_options(loss) for names, loss in _LOSSES.items()})
