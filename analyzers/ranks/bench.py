"""Runs a scene on all ranks: with the written rule, and for the derivative of the whole world."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Input, Several
from analyzers.dialects.operator import Arguments, Operator, Pullback
from analyzers.dialects.sampling import Data, draw_cotangents
from analyzers.inputs.cases import Case, Probe, laid_out, slots_of
from analyzers.interpreter.arrays import DTYPES, WIDEST, Array, leaves
from analyzers.interpreter.outcomes import OutOfTime, Stop, Unsupported
from analyzers.interpreter.ranks import Rank, Ranks, this_rank
from analyzers.interpreter.state import Trace, evaluating, run
from analyzers.limits import WITNESS_STEPS
from analyzers.ranks.mesh import Groups, Mesh, MoreGroups
from analyzers.ranks.roles import is_supplied
from analyzers.ranks.scenes import Scene, Shared
from analyzers.runtime.contract import Breach, Offence
from analyzers.runtime.engine import fit, gradients_of
from analyzers.vocabulary.torch.distributed.exchange import Transfer
from autograd_core import NotDifferentiableError, Tensor, pause, record

STEP = 1e-6
#: By rank, then by output or by the label of an input.
Outputs = list[list[Data]]
Gradients = list[dict[str, Data]]


@dataclass(frozen=True)
class Typing:
    """Which tensors are one variable along which axes. The others are each rank's own."""

    inputs: tuple[tuple[str, Shared], ...] = ()
    #: The axes along which outputs that are equal count once, and get one upstream gradient.
    outputs: Shared = frozenset()

    def of(self, label: str) -> Shared:
        return dict(self.inputs).get(label, frozenset())


@dataclass(eq=False)
class Play:
    """One run on all ranks."""

    mesh: Mesh
    stop: Stop | None = None
    trace: Trace = field(default_factory=Trace)
    steps: int = 0
    #: The code asked about the ranks, or met them.
    is_distributed: bool = False
    #: The groups that its collectives ran on.
    met: set[tuple[int, ...]] = field(default_factory=set)
    has_messages: bool = False
    given: dict[int, Arguments] = field(default_factory=dict)
    values: dict[int, list[Data]] = field(default_factory=dict)
    variables: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    results: dict[int, list[Tensor]] = field(default_factory=dict)
    gradients: dict[int, dict[str, Data]] = field(default_factory=dict)
    #: Begun by the forward or the rule, and left for other code to wait for.
    handed_on: list[Transfer] = field(default_factory=list)
    #: Still writing to a gradient when the rule returned, with its handle gone.
    dropped: list[Transfer] = field(default_factory=list)

    @property
    def outputs(self) -> Outputs:
        return [[one.data for one in self.results[rank]] for rank in range(self.mesh.size)]

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(one.data).all() for some in self.results.values() for one in some)

    @property
    def gathers(self) -> bool:
        """Whether a rank ends with more numbers than it was given."""
        return sum(one.size for one in self.outputs[0]) > sum(one.size for one in self.values[0])

    def shared_by(self, place: int) -> Shared:
        """The axes along which an output is equal."""
        outputs = self.outputs
        is_even = len({len(some) for some in outputs}) == 1
        return self.equal_along([some[place] for some in outputs]) if is_even else frozenset()

    def equal_along(self, by_rank: Sequence[Data | None]) -> Shared:
        held = {rank: one for rank, one in enumerate(by_rank) if one is not None}
        return frozenset(
            axis
            for axis in range(self.mesh.axes if held else 0)
            if all(
                other in held and is_same(one, held[other])
                for rank, one in held.items()
                for other in self.mesh.along(rank, frozenset([axis]))
                if other != rank
            )
        )


def is_same(left: Data, right: Data) -> bool:
    return left.shape == right.shape and bool(np.allclose(left, right, rtol=1e-9, atol=1e-12))


class Bench:
    def __init__(self, operator: Operator, seed: int) -> None:
        self.operator, self.seed = operator, seed
        self.steps = 0
        self._groups: dict[str, Groups] = {}
        self._plays: dict[object, Play] = {}

    def groups(self, case: Case) -> Groups:
        return self._groups.setdefault(case.key, Groups())

    def play(self, scene: Scene, body: Callable[[Play, Rank], None]) -> Play:
        groups, project = self.groups(scene.case), self.operator.project
        play = Play(Mesh(groups, scene.width, max(len(groups.keys), 1), scene.copies))
        ranks, modes = Ranks(play.mesh.size), (False, scene.dirty_memory, scene.case.device)
        with evaluating(project, self.seed, WITNESS_STEPS, *modes) as play.trace:
            run.intercept, run.of_unset = play.mesh.intercept, play.mesh.of_unset
            try:
                ranks.run(lambda rank: body(play, rank))
            except OutOfTime:
                raise
            except Stop as stop:
                play.stop = stop.bare()
            except NotDifferentiableError:
                play.stop = Unsupported("the core cannot differentiate its forward")
            play.steps = run.steps
        self.steps += play.steps
        play.is_distributed = any(rank.asks for rank in ranks.members)
        play.met = {one.members for some in ranks.channels.values() for one in some if one.is_collective}
        play.has_messages = any(not one.is_collective for some in ranks.channels.values() for one in some)
        return play

    def arguments(self, scene: Scene, play: Play, tensors: Sequence[Tensor]) -> Arguments:
        given = Probe(scene.case, [], self.seed).arguments(self.operator, tensors)
        for array in leaves(given):
            # Buffers are often made in the default dtype, and a collective takes only one.
            array.dtype = DTYPES["float32"] if array.dtype == WIDEST["f"] else array.dtype
        # That gradvet hands it a group does not make the code distributed.
        asks = (rank := this_rank()).asks - 1  # Less this very question.
        given = {name: play.mesh.argument(name, one, scene.main(rank.index)) for name, one in given.items()}
        rank.asks, play.given[rank.index] = asks, given
        return given

    def drawn(self, scene: Scene, typing: Typing, play: Play, rank: int, seed: int) -> list[Tensor]:
        try:
            values = scene.values(play.mesh, dict(typing.inputs), rank, seed)
        except (IndexError, ValueError):
            raise Unsupported("its arguments cannot be drawn in this shape") from None
        if any(one.dtype.kind == "c" for one in values):
            raise Unsupported("complex arguments are not modelled on several ranks")
        return [Tensor(one, requires_grad=one.dtype.kind == "f") for one in values]

    def reference(self, rank: Rank, arguments: Arguments) -> list[Array]:
        with run.mode(transparent=True):
            outputs = leaves(self.operator.forward(arguments))
            settle(rank)
        return outputs

    def forward(self, scene: Scene, typing: Typing) -> Play:
        """The outputs, with a history that leads through the collectives to every rank's inputs."""

        def body(play: Play, rank: Rank) -> None:
            tensors = self.drawn(scene, typing, play, rank.index, self.seed)
            play.values[rank.index] = [one.data for one in tensors]
            labelled = zip(scene.case.slots, tensors, strict=True)
            play.variables[rank.index] = {slot.label: one for slot, one in labelled if one.requires_grad}
            with record():
                outputs = self.reference(rank, self.arguments(scene, play, tensors))
            play.results[rank.index] = [one.tensor for one in outputs]

        return self.settled(scene, ("forward", typing.inputs), lambda: self.play(scene, body))

    def settled(self, scene: Scene, key: object, make: Callable[[], Play]) -> Play:
        """Runs once for each size of the mesh, which grows whenever the code asks for a further group."""
        while True:
            full = scene, key, max(len(self.groups(scene.case).keys), 1)
            if full not in self._plays:
                self._plays[full] = make()
            if not isinstance(self._plays[full].stop, MoreGroups):
                return self._plays[full]

    def upstream(self, scene: Scene, typing: Typing) -> tuple[Outputs, Outputs]:
        """What each rank's rule is given, and the same with an output that several share counted once."""
        forward = self.forward(scene, typing)
        given: Outputs = [[] for _ in forward.results]
        counted: Outputs = [[] for _ in forward.results]
        for rank, results in forward.results.items():
            for place, output in enumerate(results):
                axes = forward.shared_by(place) & typing.outputs if typing.outputs else frozenset()
                sharers = forward.mesh.along(rank, axes)
                owner = 0 if scene.same_upstream else sharers[0]
                (data,) = draw_cotangents([output], "random", (self.seed * 64 + place) * 64 + owner)
                data = np.asarray(data * scene.upstream_scale * (place == 0 or not scene.first_only))
                given[rank].append(data)
                counted[rank].append(np.asarray(data / len(sharers)))
        return given, counted

    def backward(self, scene: Scene, typing: Typing) -> Play:
        """The written gradients."""

        def make() -> Play:
            if (forward := self.forward(scene, typing)).stop:
                return forward
            upstream = self.upstream(scene, typing)[0]
            return self.play(
                scene, lambda play, rank: self.pull(scene, typing, play, rank, upstream[rank.index])
            )

        return self.settled(scene, ("backward", typing), make)

    def pull(self, scene: Scene, typing: Typing, play: Play, rank: Rank, upstream: list[Data]) -> None:
        operator, case = self.operator, scene.case
        needed = frozenset(slot.parameter for slot in scene.floats) - case.constant
        calls: list[tuple[list[Tensor], Any, Pullback]] = []
        with pause(train_mode=True):
            for seed in range(self.seed, self.seed + 1 + scene.twice):
                tensors = [one.detach() for one in self.drawn(scene, typing, play, rank.index, seed)]
                earlier = [(one, one.data.copy()) for _, outputs, _ in calls for one in leaves(outputs)]
                calls.append((tensors, *operator.vjp(self.arguments(scene, play, tensors), needed)))
                play.handed_on += settle(rank)
                if not all(is_same(array.data, data) for array, data in earlier):
                    message = "returns memory that its next call overwrites"
                    raise Breach(message, operator.forwards[0].node.span, kind=Offence.OVERWRITES)
            for tensors, outputs, pull in reversed(calls):
                arrays = leaves(outputs)
                if tensors is not calls[0][0]:
                    pull([one.like(Tensor(np.ones_like(one.data))) for one in arrays])
                    settle(rank)
                    continue
                if [one.shape for one in arrays] != [one.shape for one in upstream]:
                    raise Unsupported("its outputs depend on whether gradients are needed")
                pairs = zip(arrays, upstream, strict=True)
                found = pull([laid_out(one.like(Tensor(g)), scene.upstream_layout) for one, g in pairs])
            play.dropped += dropped(rank, leaves(found))
            play.handed_on += (begun := settle(rank))
            flat = [one for name, spec in case.inputs.items() for one in by_slot(name, spec, found.get(name))]
            flat = with_deferred(flat, tensors, begun)
            play.gradients[rank.index] = {
                slot.label: fit(gradient.tensor, like, operator.conventions).data
                for slot, like, gradient in zip(case.slots, tensors, flat, strict=True)
                if gradient is not None and slot.parameter in needed and like.data.dtype.kind == "f"
            }

    def truth(self, scene: Scene, typing: Typing) -> Gradients:
        """Each rank holds the whole gradient of a variable that it shares."""
        forward = self.forward(scene, typing)
        parts = slopes(forward, dict(enumerate(self.upstream(scene, typing)[1])))
        return [
            {
                label: np.asarray(
                    sum(parts[one][label] for one in forward.mesh.along(rank, typing.of(label)))
                )
                for label in some
            }
            for rank, some in enumerate(parts)
        ]

    def is_confirmed(self, scene: Scene, typing: Typing) -> bool:
        """Whether differences from both sides, along one direction, give what the core does."""
        middle, counted = self.forward(scene, typing), self.upstream(scene, typing)[1]
        parts = slopes(middle, dict(enumerate(counted)))
        for step in (STEP, -STEP):
            moved = self.forward(replace(scene, nudge=step), typing)
            if moved.stop or shapes_of(moved.outputs) != shapes_of(middle.outputs):
                return False
            rows = zip(counted, moved.outputs, middle.outputs, strict=True)
            change = sum(np.sum(g * (y - x)) for row in rows for g, y, x in zip(*row, strict=True))
            terms = [
                slope * (moved.variables[rank][label].data - middle.variables[rank][label].data)
                for rank, some in enumerate(parts)
                for label, slope in some.items()
            ]
            if not abs(change - sum(map(np.sum, terms))) <= 1e-4 * sum(np.abs(one).sum() for one in terms):
                return False
        return True

    def for_one_process(self, case: Case) -> Case | None:
        """The case without its groups, if the forward and the rule also work where there are none."""
        scene, operator = Scene(case), self.operator
        supplied = {name for name, one in case.inputs.items() if is_supplied(one)}
        case = replace(case.changed(dict.fromkeys(supplied, Fixed(None))), main=scene.main(0))
        probe = Probe.drawn(case, self.seed)
        with suppress(Stop), evaluating(operator.project), pause(train_mode=True):
            given = probe.arguments(operator, [Tensor(one) for one in probe.values])
            outputs, pull = operator.vjp(given, frozenset(slot.parameter for slot in scene.floats))
            pull([one.like(Tensor(np.ones_like(one.data))) for one in leaves(outputs)])
            return case
        return None


def shapes_of(outputs: Outputs) -> list[list[tuple[int, ...]]]:
    return [[one.shape for one in some] for some in outputs]


def slopes(forward: Play, upstream: dict[int, list[Data]]) -> Gradients:
    """For each rank's own copy of each input, given the upstream gradients of some ranks."""
    pairs = [
        (output, Tensor(g))
        for rank, some in upstream.items()
        for output, g in zip(forward.results[rank], some, strict=True)
    ]
    variables = [forward.variables[rank] for rank in range(forward.mesh.size)]
    try:
        found = iter(gradients_of(pairs, [one for some in variables for one in some.values()], False))
    except NotDifferentiableError:
        raise Unsupported("the core cannot differentiate its forward") from None
    return [
        {label: np.zeros_like(x.data) if (g := next(found)) is None else g.data for label, x in some.items()}
        for some in variables
    ]


def by_slot(name: str, spec: Input, gradient: Any) -> Iterator[Array | None]:
    if isinstance(spec, Several):
        for item, part in zip(spec.items, gradient or [None] * len(spec.items), strict=False):
            yield from by_slot(name, item, part)
    else:
        yield from (gradient for _ in slots_of(name, name, spec))


def settle(rank: Rank) -> list[Transfer]:
    """Waits for what this rank has begun, as the code that gets its results would."""
    begun: list[Transfer] = list(rank.pending)
    for transfer in begun:
        transfer.finish()
    return [one for one in begun if one.receipts]


def with_deferred(gradients: list[Array | None], inputs: list[Tensor], begun: list[Transfer]) -> list[Any]:
    """A rule may give zeros and leave the gradient in a collective for a hook to collect. Its shape tells."""
    empty = [at for at, one in enumerate(gradients) if one is not None and not one.data.any()]
    buffers = [one.buffer for transfer in begun for one in transfer.receipts]
    found = list(gradients)
    for at in empty:
        fitting = [one for one in buffers if one.shape == inputs[at].shape]
        if len(fitting) == [inputs[one].shape for one in empty].count(inputs[at].shape) == 1:
            found[at] = fitting[0]
    return found


def dropped(rank: Rank, gradients: list[Array]) -> list[Transfer]:
    writing = [
        transfer
        for transfer in rank.pending
        if any(one.buffer.storage is array.storage for one in transfer.receipts for array in gradients)
    ]
    if any(transfer.handle() for transfer in writing):
        gc.collect()  # A handle may be held by nothing but a cycle of finished calls.
    return [transfer for transfer in writing if transfer.handle() is None]
