"""The conventions that correct distributed code follows, and the search for one that a rule meets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import combinations, islice, product

import numpy as np

from analyzers.dialects.sampling import Data, draw_cotangents
from analyzers.interpreter.outcomes import OutOfTime, Raised, Stop, Unsupported
from analyzers.interpreter.ranks import Mismatch
from analyzers.ranks.bench import Bench, Gradients, Outputs, Play, Typing, slopes
from analyzers.ranks.scenes import Scene, Shared
from analyzers.runtime.contract import Breach

#: As lenient as the comparison on one process.
RELATIVE, ABSOLUTE = 2e-3, 1e-4
#: The powers of the number of ranks by which all gradients may be scaled, for a later mean or sum.
POWERS = (0, 1, -1)
MOST_TYPINGS = 140


@dataclass(frozen=True)
class Convention:
    typing: Typing = field(default_factory=Typing)
    power: int = 0
    #: The shared inputs whose gradient it has averaged over the ranks already, as for a parameter.
    averaged: frozenset[str] = frozenset()

    @property
    def is_exact(self) -> bool:
        """Whether it is the derivative whatever the ranks hold and compute."""
        return not (self.power or self.typing.outputs or any(axes for _, axes in self.typing.inputs))

    def factor(self, label: str, play: Play) -> float:
        return float(play.mesh.width**play.mesh.axes) ** (self.power - (label in self.averaged))

    def describe(self) -> str:
        """Worded to follow "assumes"."""
        names = [f"`{label}`" for label, axes in self.typing.inputs if axes]
        inputs = f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'} replicated"
        parts = [
            inputs if names else "each rank has its own inputs",
            "all ranks compute one loss from the same output"
            if self.typing.outputs
            else "their losses add up",
        ]
        if not self.typing.outputs and names:
            parts[1] = "the ranks' losses add up"
        if self.power:
            parts.append(
                f"gradients are {'multiplied' if self.power > 0 else 'divided'} by the number of ranks"
            )
        parts += [f"the gradient of `{label}` is averaged" for label in sorted(self.averaged)]
        return f"{', '.join(parts[:-1])}, and {parts[-1]}"


class Result(Enum):
    #: The forward does not take these inputs, or its outputs are not shared as the convention says.
    NO_CASE = auto()
    UNREADABLE = auto()
    FAILS = auto()
    DIFFERS = auto()
    AGREES = auto()


@dataclass(eq=False)
class Shown:
    """What one scene shows about one convention."""

    scene: Scene
    convention: Convention
    result: Result
    forward: Play
    backward: Play | None = None
    stop: Stop | None = None
    upstream: Outputs = field(default_factory=list)
    #: What the convention asks for, of the inputs that the rule gives a gradient.
    wanted: Gradients = field(default_factory=list)
    #: The first input whose gradient differs.
    label: str | None = None
    #: What gradvet had to make up for it, in words.
    invented: list[str] = field(default_factory=list)
    #: The scene is one of a caller, and not of the operator alone.
    is_of_a_caller: bool = False

    @property
    def labels(self) -> list[str]:
        return list(self.wanted[0]) if self.wanted else []

    def written(self, rank: int, label: str) -> Data:
        assert self.backward is not None
        return self.backward.gradients[rank].get(label, np.zeros_like(self.wanted[rank][label]))

    def pooled(self, label: str) -> tuple[Data, Data]:
        """The written and the wanted gradient over all ranks."""
        written = [self.written(rank, label).ravel() for rank in range(len(self.wanted))]
        return np.concatenate(written), np.concatenate([some[label].ravel() for some in self.wanted])

    def ratio(self, label: str) -> float | None:
        """The written gradient over the wanted one, if that is one number."""
        written, wanted = self.pooled(label)
        ratio = float(written @ wanted / (wanted @ wanted)) if wanted.any() else np.nan
        return ratio if agree(written, ratio * wanted).all() else None

    @property
    def symptoms(self) -> list[str]:
        """Equal for the same fault at two revisions."""
        pairs = [pair for pair in map(self.pooled, self.labels) if not agree(*pair).all()]
        errors = [
            f"{np.abs(written - wanted).sum():.3g} {np.abs(written).sum():.3g}" for written, wanted in pairs
        ]
        return [f"{self.result.name} {self.scene.condition} {type(self.stop).__name__}", *errors]

    @property
    def distance(self) -> tuple[float, ...]:
        """How badly the convention explains the rule. A constant factor is a near miss."""
        ratios = {label: self.ratio(label) for label in self.labels}
        scale = sum(abs(np.log(abs(ratio))) for ratio in ratios.values() if ratio)
        misfits = [map(np.nan_to_num, self.pooled(label)) for label, ratio in ratios.items() if not ratio]
        share = sum(float(np.mean(~one)) for pair in misfits if (one := agree(*pair)).size)
        return self.result is not Result.FAILS, len(misfits), round(scale, 6), round(share, 1)


def agree(written: Data, wanted: Data) -> Data:
    floor = ABSOLUTE * np.abs(wanted).max(initial=0) + 1e-9
    return np.asarray(np.abs(written - wanted) <= RELATIVE * np.abs(wanted) + floor)


def examine(bench: Bench, scene: Scene, convention: Convention) -> Shown:
    typing = convention.typing
    forward = bench.forward(scene, typing)
    shown = Shown(scene, convention, Result.NO_CASE, forward, stop=forward.stop)
    if forward.stop or not forward.is_finite or not any(forward.results.values()):
        shown.result = Result.UNREADABLE if isinstance(forward.stop, Unsupported) else Result.NO_CASE
        return shown
    shared = [forward.shared_by(place) for place in range(len(forward.results[0])) if typing.outputs]
    if not typing.outputs <= frozenset().union(*shared):
        return shown
    shown.upstream = bench.upstream(scene, typing)[0]
    backward = shown.backward = bench.backward(scene, typing)
    if backward.mesh.axes != forward.mesh.axes:
        return examine(bench, scene, convention)  # Only the rule asks for one of the groups.
    try:
        if backward.stop:
            raise backward.stop
        truth = bench.truth(scene, typing)
    except OutOfTime:
        raise
    except Stop as stop:
        is_known = isinstance(stop, Breach | Mismatch) or (isinstance(stop, Raised) and stop.accuses)
        shown.result, shown.stop = Result.FAILS if is_known else Result.UNREADABLE, stop
        return shown
    labels = [label for label in truth[0] if any(label in some for some in backward.gradients.values())]
    shown.wanted = [{one: some[one] * convention.factor(one, forward) for one in labels} for some in truth]
    if all(np.isfinite(one).all() for some in shown.wanted for one in some.values()):
        shown.label = next((label for label in labels if not agree(*shown.pooled(label)).all()), None)
        shown.result = Result.DIFFERS if shown.label else Result.AGREES
    return shown


def subsets(count: int) -> list[Shared]:
    return [frozenset(some) for size in range(count + 1) for some in combinations(range(count), size)]


def crossed_axes(forward: Play) -> Shared:
    """Those along which one rank's input changes another's output."""
    places, found = forward.mesh.places, set()
    for rank, results in forward.results.items():
        parts = slopes(forward, {rank: draw_cotangents(results, "random", 0)})
        for other, some in enumerate(parts):
            if any(one.any() for one in some.values()):
                found |= {
                    at for at in range(forward.mesh.axes) if places[rank][at + 1] != places[other][at + 1]
                }
    return frozenset(found)


class Search:
    """Tries the conventions on some scenes of one case, those that assume least first."""

    def __init__(self, bench: Bench, scenes: Sequence[Scene]) -> None:
        self.bench, self.scenes = bench, scenes
        #: For each convention that applies and is not met: how many scenes agreed, and the one that did not.
        self.misses: list[tuple[int, Shown]] = []
        #: A convention could not be tried, so the rule may meet one after all.
        self.obstacle: Stop | None = None

    def typings(self, loose: bool) -> Iterator[Typing]:
        """Unless `loose`, something differs along each axis: an input, if the ranks exchange them."""
        scene = self.scenes[0]
        own = self.bench.forward(scene, Typing())
        crossed = frozenset() if own.stop or not own.is_finite else crossed_axes(own)
        labels, choices = [slot.label for slot in scene.floats], subsets(own.mesh.axes)
        likely = self.likely_typings(labels, choices) if own.mesh.axes > 1 or len(labels) > 4 else []
        every = product(choices, repeat=len(labels) + 1)
        if is_endless := len(choices) ** (len(labels) + 1) > MOST_TYPINGS:
            self.obstacle = Unsupported("it has too many inputs and groups to try every convention")
        rest = [] if is_endless else sorted(every, key=lambda one: sum(map(len, one)))
        for *inputs, outputs in dict.fromkeys([*islice(likely, MOST_TYPINGS), *rest]):
            everywhere = frozenset(range(own.mesh.axes)).intersection(*inputs)
            if bool(everywhere & (crossed | outputs)) == loose:
                yield Typing(tuple(one for one in zip(labels, inputs, strict=True) if one[1]), outputs)

    def likely_typings(self, labels: list[str], choices: list[Shared]) -> Iterator[tuple[Shared, ...]]:
        """An input is shared where the rule makes its gradient equal, and perhaps where the output is."""
        scene = self.scenes[0]
        if self.bench.forward(scene, Typing()).stop or (play := self.bench.backward(scene, Typing())).stop:
            return
        ranks = range(play.mesh.size)
        equal = [play.equal_along([play.gradients[rank].get(one) for rank in ranks]) for one in labels]
        for count in range(len(labels) + 1):
            for outputs, more in product(choices, combinations(range(len(labels)), count)):
                yield *(axes | outputs if at in more else axes for at, axes in enumerate(equal)), outputs

    def find(self, loose: bool = False) -> list[Shown] | None:
        """What each scene shows about the first convention that is met."""
        for typing in self.typings(loose):
            shared = [label for label, _ in typing.inputs]
            for power in POWERS[: 1 if loose else None]:
                first = examine(self.bench, self.scenes[0], Convention(typing, power))
                ratios = {one: first.ratio(one) for one in shared if one in first.labels}
                size = first.forward.mesh.width**first.forward.mesh.axes
                averaged = frozenset(
                    one for one, ratio in ratios.items() if ratio and np.isclose(ratio * size, 1)
                )
                if found := self.meets(Convention(typing, power, averaged)):
                    return found
                if first.result is not Result.DIFFERS and first.result is not Result.AGREES:
                    break
        return None

    def meets(self, convention: Convention) -> list[Shown] | None:
        """The first scene must agree. The others must too, if the forward takes them."""
        agreed: list[Shown] = []
        for scene in self.scenes:
            shown = examine(self.bench, scene, convention)
            if shown.result is Result.AGREES:
                agreed.append(shown)
            elif shown.result in (Result.DIFFERS, Result.FAILS):
                self.misses.append((len(agreed), shown))
                return None
            elif not agreed:
                self.obstacle = shown.stop if shown.result is Result.UNREADABLE else self.obstacle
                return None
        return agreed

    @property
    def nearest(self) -> Shown | None:
        return min(self.misses, key=lambda miss: (-miss[0], miss[1].distance), default=(0, None))[1]
