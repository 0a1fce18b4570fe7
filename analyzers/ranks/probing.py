"""The further scenes of a case whose rule meets a convention."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from analyzers.dialects.inputs import Fixed, Floats, Integers
from analyzers.ranks.bench import Bench, shapes_of
from analyzers.ranks.conventions import Shown
from analyzers.ranks.roles import is_supplied
from analyzers.ranks.scenes import Scene


@dataclass(frozen=True)
class Extra:
    scene: Scene
    #: What is assumed if the rule does not pass it and cannot be held to it.
    assumption: str
    #: Whether a rule that gives a wrong number there is at fault, and whether one that raises is.
    binds_values: bool = True
    binds_errors: bool = False


def extras(bench: Bench, met: Shown, axes: set[str]) -> Iterator[Extra]:
    """`axes` are the parameters that name an axis."""
    scene, forward, case = met.scene, met.forward, met.scene.case

    def when(condition: str, **changes: object) -> Scene:
        return replace(scene, condition=condition, **changes)  # type: ignore[arg-type]

    strided = when("the upstream gradient is not contiguous", upstream_layout="transposed")
    yield Extra(strided, "the upstream gradient is contiguous")
    twice = when("it is called again before the backward", twice=True)
    yield Extra(twice, "each backward comes before the next call")
    if met.backward and met.backward.trace.unwritten:
        yield Extra(when("memory from `empty` is not zero", dirty_memory=True), "`empty` gives zeros")
    others = [slot for slot in case.slots if not isinstance(slot.spec, Floats)]
    names = " and ".join(f"`{slot.label}`" for slot in others)
    if any(isinstance(slot.spec, Integers) for slot in others):
        yield Extra(when(f"{names} points into another rank's shard", integers="wide"), f"{names} is local")
        for label in sorted(one for one in forward.trace.sentinels if one < 0):
            yield Extra(when(f"{names} holds {label}", sentinel=label), f"{names} does not hold {label}")
    if others:
        own = when(f"{names} differs by rank", integers="own")
        yield Extra(own, f"{names} is the same on all ranks", binds_values=False)
    if forward.mesh.axes > 1:
        return
    yield Extra(when("", width=4), "there are fewer than 4 ranks", binds_errors=True)
    if forward.mesh.groups.keys:
        yield from in_subgroup(bench, met, when("its group is not the whole world", copies=2))
    named = [one.value for name, one in case.inputs.items() if name in axes and isinstance(one, Fixed)]
    axis = named[0] if len(named) == 1 and type(named[0]) is int else 0
    if -len(case.main) <= axis < len(case.main):
        ragged = when("the ranks' shards differ in size", ragged=axis)
        uneven = bench.forward(ragged, met.convention.typing)
        # The first rank's input is as it was, so a forward that gives it more takes such shards on purpose.
        adapts = uneven.stop is None and shapes_of(uneven.outputs)[0] != shapes_of(forward.outputs)[0]
        yield Extra(ragged, "the ranks' shards are of one size", adapts, adapts)


def in_subgroup(bench: Bench, met: Shown, scene: Scene) -> Iterator[Extra]:
    """A project's accessor may always give the whole world, unless the forward makes a point of using it."""
    forward = bench.forward(scene, met.convention.typing)
    is_given = any(is_supplied(one, "group") for one in scene.case.inputs.values())
    is_honoured = all(len(members) == scene.width for members in forward.met)
    binds = is_honoured and (is_given or bool(forward.met))
    yield Extra(scene, "its group is the whole world", binds, binds)
