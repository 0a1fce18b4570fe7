"""The cases around the one that works: other options, shapes and subsets of gradients."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Omitted
from analyzers.dialects.operator import Operator
from analyzers.dialects.shapes import BROADCASTS, PLAIN_SHAPES, SPECIAL_SHAPES, Sizes, resolve
from analyzers.inputs.cases import Case, describe
from analyzers.inputs.evidence import Evidence, Support
from analyzers.interpreter.state import Trace
from analyzers.interpreter.values import MISSING, Builtin, Function, Opaque, Partial
from analyzers.runtime.recording import Call
from analyzers.witness.runs import Run

#: How many random combinations of options are tried besides changing one at a time.
COMBINATIONS = 10
OTHER_DTYPES = ("float64", "float32", "float16", "bfloat16")
#: Calls that make sense only on more than one axis, and so suggest a matrix.
MATRIX_CALLS = {"t", "mm", "matmul", "transpose", "dot", "softmax", "log_softmax", "unsqueeze", "linear"}


@dataclass(frozen=True, eq=False)
class Variant:
    case: Case
    support: Support
    #: How it differs from the base, worded to follow "when"; empty for the base.
    condition: str = ""
    #: `option`, `shape`, `subset`, `example`, or `launch` for other sizes and tunings of kernels.
    sort: str = "option"
    #: The parameters that differ.
    changed: tuple[str, ...] = ()
    #: For a subset, the variant in which every input requires a gradient.
    subset_of: Variant | None = None
    #: For the replay of a witnessed call: the run and the call.
    witness: tuple[Run, Call] | None = None


def option_variants(base: Case, evidence: Evidence) -> Iterator[Variant]:
    for name, choices in evidence.choices.items():
        for choice in [] if stays(base.inputs[name]) and name not in evidence.settled else choices:
            spec = carried_over(base.inputs[name], choice.input, name in evidence.settled)
            if choice.support is not Support.FALLBACK and spec is not None:
                case = base.changed({name: spec})
                yield Variant(case, choice.support, worded(name, spec, base), changed=(name,))


def stays(spec: Input) -> bool:
    """An unknown object is the last resort. A function often goes with another, such as its derivative."""
    return isinstance(spec, Fixed) and isinstance(spec.value, Opaque | Function | Builtin | Partial)


def worded(name: str, spec: Input, base: Case) -> str:
    text = describe(spec, base.main)
    if isinstance(spec, Floats) and text.startswith("real(") and "=" not in text and "?" not in text:
        return f"`{name}` has shape {resolve(spec.shape, base.main)}"
    return f"`{name}` is {text}"


def carried_over(found: Input, guessed: Input, settled: bool) -> Input | None:
    """A guess that the search has already corrected is not tried again, but keeps what the search learned."""
    if settled or type(found) is not type(guessed) or isinstance(guessed, Fixed | Omitted):
        return guessed
    if isinstance(found, Floats) and isinstance(guessed, Floats) and (guessed.complex or guessed.layout):
        return replace(found, complex=guessed.complex, layout=guessed.layout)
    return None


def stated_pairs(operator: Operator, base: Case, working: list[Variant]) -> Iterator[Variant]:
    """A flag together with another option. Where the evidence names both values, it names the pair."""
    stated = [
        (one.changed[0], spec, one.condition)
        for one in working
        if one.support is Support.STATED and isinstance(spec := one.case.inputs[one.changed[0]], Fixed)
    ]
    # A framework's table of signatures may list values that were never meant to go together.
    flags = [
        one for one in stated if type(one[1].value) is bool and (not operator.public or "keepdim" in one[0])
    ]
    pairs = ((one, flag) for flag, one in product(flags, stated) if one[0] != flag[0])
    for (name, spec, condition), (flag, setting, also) in islice(pairs, COMBINATIONS):
        case = base.changed({name: spec, flag: setting})
        yield Variant(case, Support.STATED, f"{condition} and {also}", changed=(name, flag))


def combinations(base: Case, working: list[Variant], shapes: list[Variant], count: int) -> Iterator[Variant]:
    """Several changes at once, each of which is fine alone. They do not depend on the seed."""
    by_name: dict[str, list[Variant]] = {}
    for variant in working:
        by_name.setdefault(variant.changed[0], []).append(variant)
    random = np.random.default_rng(0)
    for _ in range(count if by_name and len(by_name) + bool(shapes) > 1 else 0):
        parts = [some[random.integers(len(some))] for some in by_name.values() if random.uniform() < 0.75]
        options = {part.changed[0]: part.case.inputs[part.changed[0]] for part in parts}
        case = base.changed(options)
        if shapes and (len(by_name) == 1 or random.uniform() < 0.5):
            parts.append(shapes[random.integers(len(shapes))])
            case = parts[-1].case.changed(options)
        if len(parts) > 1:
            support = min(Support.LIKELY, *(part.support for part in parts))
            condition = " and ".join(part.condition for part in parts)
            yield Variant(
                case, support, condition, changed=tuple(name for part in parts for name in part.changed)
            )


def shape_variants(operator: Operator, base: Case, evidence: Evidence, special: bool) -> Iterator[Variant]:
    if not any(isinstance(slot.spec.shape, str) for slot in base.slots):
        return
    shapes: list[Sizes] = SPECIAL_SHAPES if special else PLAIN_SHAPES
    if operator.shapes:
        shapes = [] if special else operator.shapes
    elif special and len(base.main) > 3:
        shapes = [(1, *base.main[1:]), (2, *base.main[1:]), (*base.main[:-1], base.main[-1] + 1)]
    if evidence.fixed_layout:
        shapes = [(*shape[:-1], *base.main[-1:]) for shape in shapes if shape]
    for shape in shapes:
        if not evidence.ranks or len(shape) in evidence.ranks:
            support = shape_support(operator, base, evidence, shape, special)
            yield Variant(
                replace(base, main=shape), support, f"`{evidence.primary}` has shape {shape}", "shape"
            )


def side_variants(base: Case, evidence: Evidence) -> Iterator[Variant]:
    """A vector in place of a matrix beside the main array, where the code tests for one."""
    for name, spec in base.inputs.items():
        is_side = isinstance(spec, Floats) and name != evidence.primary and not spec.layout
        if is_side and 1 in evidence.side_ranks.get(name, ()) and len(base.main) == 2:
            assert isinstance(spec, Floats)
            vector = replace(spec, shape="last")
            if len(resolve(spec.shape, base.main)) == 2:
                yield Variant(base.changed({name: vector}), Support.LIKELY, f"`{name}` is a vector", "shape")


def other_readings(base: Case, case: Case) -> Iterator[Case]:
    """`case` with the side arrays' shapes derived in another way that gives the same for a matrix."""
    if len(base.main) == 2 and len(case.main) > 2:
        for one, other in (("rows", "without channel"), ("last", "channel")):
            sides = {
                name: replace(spec, shape=other)
                for name, spec in case.inputs.items()
                if isinstance(spec, Floats | Integers | Mask) and spec.shape == one
            }
            if sides:
                yield case.changed(sides)


def machine_variants(operator: Operator, base: Case, seen: Trace) -> Iterator[Variant]:
    """A branch on the device or the dtype is an option that the code names."""
    if seen.reads_device and (base.device or operator.project.device) == "cpu":
        yield Variant(replace(base, device="cuda"), Support.LIKELY, "it runs on a GPU")
    elif seen.reads_device and not base.device:
        yield Variant(replace(base, device="cpu"), Support.LIKELY, "it runs on the CPU")
    arrays = {
        name: spec for name, spec in base.inputs.items() if isinstance(spec, Floats) and not spec.complex
    }
    for dtype in OTHER_DTYPES if seen.reads_dtype and not operator.public else ():
        case = base.changed({name: replace(spec, dtype=dtype) for name, spec in arrays.items()})
        yield Variant(case, Support.LIKELY, f"the inputs are {dtype}")


def longer_runs(base: Case, options: dict[str, object]) -> Iterator[Variant]:
    """For a loop that ran once: more steps, or smaller chunks."""
    for name, value in options.items():
        for other in (value + 2, 2) if type(value) is int and value > 0 else ():
            case = base.changed({name: Fixed(other)})
            yield Variant(case, Support.POSSIBLE, f"`{name}` is {other}", changed=(name,))


def empty_variants(base: Case, evidence: Evidence) -> Iterator[Variant]:
    """A batch with nothing in it, as an expert that no token was routed to gets."""
    if len(base.main) > 1 and any(isinstance(slot.spec.shape, str) for slot in base.slots):
        case = replace(base, main=(0, *base.main[1:]))
        yield Variant(case, Support.POSSIBLE, f"`{evidence.primary}` has shape {case.main}", "shape")


def shape_support(operator: Operator, base: Case, evidence: Evidence, shape: Sizes, special: bool) -> Support:
    rank = len(shape)
    if operator.shapes or (operator.public and (shape or operator.elementwise)):
        return Support.STATED
    if evidence.is_tied:
        return Support.POSSIBLE
    suggests_matrix = bool(evidence.axes or evidence.called & MATRIX_CALLS) and not evidence.fixed_layout
    if suggests_matrix and rank == 2 and len(base.main) < 2 and not special:
        return Support.STATED
    if rank == len(base.main) or rank in evidence.ranks_tested or evidence.axes or rank == 2 > len(base.main):
        return Support.LIKELY
    return Support.POSSIBLE


def signature_variants(operator: Operator, base: Case) -> Iterator[Variant]:
    """What a public signature promises."""
    defaults = {one.name: Omitted() for one in operator.parameters if one.default is not MISSING}
    for example in operator.examples:
        case = base.changed({**defaults, **example})
        yield Variant(case, Support.STATED, f"called with {case.describe()}", "example")
    arrays = {name: spec for name, spec in base.inputs.items() if isinstance(spec, Floats)}
    if operator.broadcasts and len(arrays) > 1:
        for name, spec in arrays.items():
            for relation in BROADCASTS:
                case = base.changed({name: replace(spec, shape=relation)})
                yield Variant(case, Support.STATED, f"`{name}` is broadcast against the others", "example")
    if operator.takes_complex:
        groups = [list(arrays), *([name] for name in arrays if len(arrays) > 1)]
        for names in groups:
            free = {
                name: "real"
                if arrays[name].domain in ("positive", "unit", "signed unit", "above one")
                else arrays[name].domain
                for name in names
            }
            case = base.changed(
                {name: replace(arrays[name], complex=True, domain=free[name]) for name in names}
            )
            yield Variant(
                case, Support.STATED, f"{' and '.join(f'`{name}`' for name in names)} is complex", "example"
            )


def subset_variants(whole: Variant, differentiated: set[str]) -> Iterator[Variant]:
    """Only one of the inputs requires a gradient."""
    base = whole.case
    floats = {slot.parameter for slot in base.slots if isinstance(slot.spec, Floats)} - base.constant
    for name in sorted(floats & differentiated) if len(floats) > 1 else []:
        case = replace(base, constant=base.constant | floats - {name})
        yield Variant(case, Support.STATED, f"only `{name}` requires a gradient", "subset", subset_of=whole)
