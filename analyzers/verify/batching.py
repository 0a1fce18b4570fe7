"""Compares an operator's own `vmap` rule with a loop over the batch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from analyzers.dialects.inputs import Floats
from analyzers.dialects.sampling import Data
from analyzers.inputs.cases import Probe
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.policy import Facts
from analyzers.runtime.contract import Breach
from analyzers.verify.faults import Fault
from analyzers.verify.intent import close
from analyzers.verify.problems import FirstOrder
from analyzers.verify.trials import Trials
from autograd_core import Tensor, pause

#: No axis of a usual probe has this size.
BATCH = 7


def batching_faults(trials: Trials) -> Iterator[Fault]:
    """A rule that raises only declines such a batch. One that gives other values does so in silence."""
    operator, case = trials.operator, trials.base
    names = [name for name, spec in case.inputs.items() if isinstance(spec, Floats) and not spec.layout]
    if operator.batching_rule is None or not names or trials.agreed[0].outcome.trace.draws:
        return
    patterns = [dict.fromkeys(names, 0), *({name: 0} for name in names), {names[0]: -1}]
    for axes in patterns:
        with suppress(Raised, Unsupported, Breach):
            if not is_like_a_loop(trials, axes):
                which = " and ".join(f"`{name}`" for name in axes)
                place = "last" if -1 in axes.values() else "first"
                words = f"has a `vmap` rule that is wrong for a batch on the {place} axis of {which}"
                span, breach = operator.batching_rule.node.span, Breach(words)
                yield Fault("backward-contract", "error", span, breach=breach, facts=Facts(total=True))
                return


def is_like_a_loop(trials: Trials, axes: dict[str, int]) -> bool:
    operator, case = trials.operator, trials.base
    probes = [Probe.drawn(case, seed) for seed in range(BATCH)]

    def row(probe: Probe) -> list[Tensor]:
        values = zip(case.slots, probe.values, probes[0].values, strict=True)
        return [Tensor(own if slot.parameter in axes else shared) for slot, own, shared in values]

    rows = [row(probe) for probe in probes]
    whole = [
        Tensor(np.stack([one.data for one in column], axes[slot.parameter]))
        if slot.parameter in axes
        else column[0]
        for slot, column in zip(case.slots, zip(*rows, strict=True), strict=True)
    ]
    places = {
        slot.parameter: axes[slot.parameter] % tensor.ndim
        for slot, tensor in zip(case.slots, whole, strict=True)
        if slot.parameter in axes
    }
    with pause(), FirstOrder(operator, probes[0]).evaluation():
        looped = [leaves(operator.forward(probes[0].arguments(operator, one))) for one in rows]
        outputs, out_axes = operator.batched(probes[0].arguments(operator, whole), places, BATCH)
    given = leaves(outputs)
    out_axes = list(out_axes) if isinstance(out_axes, tuple | list) else [out_axes] * len(given)
    if not len(given) == len(out_axes) == len(looped[0]):
        raise Unsupported("its outputs are nested")
    wanted = (np.stack([one.data for one in column]) for column in zip(*looped, strict=True))
    return all(map(close, map(batch_first, (one.data for one in given), out_axes), wanted))


def batch_first(data: Data, axis: int | None) -> Data:
    if axis is None:
        return np.stack([data] * BATCH)
    return np.moveaxis(data, axis, 0) if -data.ndim <= axis < data.ndim else data
