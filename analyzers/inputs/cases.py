"""A case says what kind of value each argument is; a probe gives the values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Omitted, Several
from analyzers.dialects.operator import Arguments, Operator
from analyzers.dialects.sampling import Data, draw
from analyzers.dialects.shapes import Sizes, resolve
from analyzers.interpreter.arrays import DTYPES, Array, DType, Record, map_leaves
from analyzers.interpreter.launches import Tuning
from analyzers.interpreter.texts import to_literal
from autograd_core import Tensor

#: `generic` points are smooth, so any disagreement counts. `special` ones hold zeros, ties or exact
#: thresholds. `extreme` ones are very large or small, and `single` ones are rounded to float32.
Kind = Literal["generic", "special", "extreme", "single"]
Upstream = Literal["random", "large", "partly zero", "first only", "last only", "uniform"]
#: How an array lies in memory. Along the first axis of an `expanded` one, all elements are one.
Layout = Literal["contiguous", "transposed", "expanded"]


class Feature(Enum):
    """What a probe was made to try, where the policy asks."""

    REPEATED_INDEX = auto()
    SENTINEL = auto()
    STRIDES = auto()
    SECOND_BACKWARD = auto()
    DIRTY_MEMORY = auto()


#: These probes are about how the rule treats memory, and add nothing on its calculus.
MEMORY_FEATURES = (Feature.STRIDES, Feature.SECOND_BACKWARD, Feature.DIRTY_MEMORY)


class Slot(NamedTuple):
    """One array among the arguments."""

    parameter: str
    label: str
    spec: Floats | Integers | Mask


@dataclass(frozen=True, eq=False)
class Case:
    main: Sizes
    inputs: dict[str, Input]
    #: The float parameters that do not require a gradient.
    constant: frozenset[str] = frozenset()
    #: Empty for the project's own.
    device: str = ""
    tuning: Tuning = Tuning.SMALLEST

    def changed(self, changes: Mapping[str, Input]) -> Case:
        return replace(self, inputs={**self.inputs, **changes})

    @cached_property
    def slots(self) -> list[Slot]:
        return [slot for name, spec in self.inputs.items() for slot in slots_of(name, name, spec)]

    @property
    def size(self) -> int:
        """The elements of all its arrays. Raises IndexError if a shape does not apply."""
        return sum(prod(resolve(slot.spec.shape, self.main)) for slot in self.slots)

    def values(self, seed: int) -> list[Data]:
        random = np.random.default_rng([seed, 1])
        return [draw(slot.spec, self.main, random) for slot in self.slots]

    @cached_property
    def first_values(self) -> list[Data]:
        """A search asks for them more than once."""
        return self.values(0)

    @cached_property
    def key(self) -> str:
        """Equal for cases that give the same arguments."""
        return f"{self.describe(identify=True)} {sorted(self.constant)} {self.device} {self.tuning.value}"

    @property
    def is_plain(self) -> bool:
        """Whether it holds nothing that belongs to one revision's code, such as a function."""
        specs = self.inputs.values()
        return all(is_plain(spec.value) for spec in specs if isinstance(spec, Fixed)) and not any(
            spec.record for spec in specs if isinstance(spec, Several)
        )

    @property
    def has_several(self) -> bool:
        """Whether an argument is a tuple or dictionary of others."""
        return any(isinstance(spec, Several) for spec in self.inputs.values())

    def describe(self, identify: bool = False) -> str:
        """In the syntax of a `gradvet: inputs` comment."""
        given = {name: spec for name, spec in self.inputs.items() if not isinstance(spec, Omitted)}
        return ", ".join(f"{name}={describe(spec, self.main, identify)}" for name, spec in given.items())

    def hint(self) -> str:
        return f"# gradvet: inputs {self.describe().replace('<value>', 'None')}"


def is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | complex | str | DType)


def slots_of(parameter: str, label: str, spec: Input) -> Iterator[Slot]:
    if isinstance(spec, Several):
        for index, item in enumerate(spec.items):
            yield from slots_of(parameter, f"{label}[{spec.keys[index] if spec.keys else index!r}]", item)
    elif isinstance(spec, Floats | Integers | Mask):
        yield Slot(parameter, label, spec)


def describe(spec: Input, main: Sizes, identify: bool = False) -> str:
    if isinstance(spec, Omitted):
        return "its default"
    if isinstance(spec, Fixed):
        if isinstance(array := spec.value, Array) and array.ndim:
            return f"{array.data.tolist() if array.data.size < 9 or identify else '<value>'}"
        text = to_literal(spec.value)
        return f"{text}#{id(spec.value)}" if identify and "<" in text else text
    if isinstance(spec, Several) and spec.keys and spec.record is None:
        pairs = zip(spec.keys, spec.items, strict=True)
        return "{" + ", ".join(f"{key!r}: {describe(item, main, identify)}" for key, item in pairs) + "}"
    if isinstance(spec, Several):
        items = ", ".join(describe(item, main, identify) for item in spec.items)
        return f"({items},)" if len(spec.items) == 1 else f"({items})"
    try:
        parts = [str(size) for size in resolve(spec.shape, main)]
    except IndexError:
        parts = ["?"]
    if identify:
        return f"{replace(spec, shape=())}{parts}{min(main, default=0) if isinstance(spec, Integers) else ''}"
    if isinstance(spec, Mask):
        kind = "mask"
    elif isinstance(spec, Integers):
        kind = "permutation" if spec.distinct else "index"
        parts += [] if spec.high is None else [f"low={spec.low}", f"high={spec.high}"]
    elif isinstance(spec.domain, str):
        kind = "complex" if spec.complex else spec.domain.replace(" ", "_")
    else:
        kind, parts = "real", [*parts, f"low={spec.domain[0]:g}", f"high={spec.domain[1]:g}"]
    return f"{kind}({', '.join(parts)})"


@dataclass(eq=False)
class Probe:
    case: Case
    #: One array for each of the case's slots.
    values: list[Data]
    #: Seeds the upstream gradient and the random draws of the reviewed code.
    seed: int
    kind: Kind = "generic"
    #: How the upstream gradient is drawn, or its values, one array for each float output.
    upstream: Upstream | Sequence[Data] = "random"
    training: bool = True
    #: What is unusual about it, worded to follow "when"; empty for nothing.
    condition: str = ""
    #: The places of the sparse arguments' entries, by slot.
    patterns: dict[int, Data] = field(default_factory=dict)
    feature: Feature | None = None
    #: How the float arguments and the upstream gradient lie in memory when the rule gets them.
    layout: Layout = "contiguous"
    upstream_layout: Layout = "contiguous"

    @classmethod
    def drawn(cls, case: Case, seed: int) -> Probe:
        """Raises IndexError or ValueError if the case has no values."""
        values = list(case.values(seed) if seed else case.first_values)
        sparse = [
            at for at, slot in enumerate(case.slots) if isinstance(slot.spec, Floats) and slot.spec.layout
        ]
        return cls(case, values, seed, patterns={at: values[at] != 0 for at in sparse})

    def arguments(self, operator: Operator, tensors: Sequence[Tensor]) -> Arguments:
        """Fresh arguments, with one tensor for each slot."""
        supply = iter(enumerate(tensors))

        def build(spec: Input) -> Any:
            if isinstance(spec, Fixed):
                return map_leaves(lambda array: array.like(array.tensor), spec.value)
            if isinstance(spec, Several):
                items = tuple(map(build, spec.items))
                if spec.record is not None:
                    return Record(items, spec.keys or (), spec.record)
                return (
                    dict(zip(spec.keys, items, strict=True))
                    if spec.keys
                    else list(items)
                    if spec.is_list
                    else items
                )
            at, tensor = next(supply)
            if not isinstance(spec, Floats):
                return Array(tensor, operator.flavor)
            array = Array(
                tensor, operator.flavor, DTYPES.get("float32" if self.kind == "single" else spec.dtype or "")
            )
            return operator.sparse(array, self.patterns[at], spec.layout) if spec.layout else array

        return {name: build(spec) for name, spec in self.case.inputs.items() if not isinstance(spec, Omitted)}


def laid_out(array: Array, layout: Layout) -> Array:
    """An `expanded` array has a stride of 0 along each axis that its elements do not change along."""
    shape, data = array.shape, array.data
    if layout == "contiguous" or data.size < 2 or array.extra or array.sparsity:
        return array
    if layout == "transposed":
        # A vector has no other order, but can skip every other element.
        return array.placed(tuple(prod(shape[:axis]) * (1 + (len(shape) == 1)) for axis in range(len(shape))))
    kept = [1 if (data == data.take([0], axis)).all() else size for axis, size in enumerate(shape)]
    return array.placed(tuple(prod(kept[axis + 1 :]) * (size > 1) for axis, size in enumerate(kept)))
