"""A test that runs a distributed operator on gloo, with one CPU process for each rank."""

from __future__ import annotations

from keyword import iskeyword

from analyzers.dialects.inputs import Fixed, Floats, Omitted, Several
from analyzers.dialects.operator import Operator
from analyzers.dialects.sampling import Data
from analyzers.interpreter.arrays import DType
from analyzers.ranks.conventions import Shown
from analyzers.ranks.roles import Supplied
from analyzers.runtime.contract import Offence

TEMPLATE = """\
from datetime import timedelta

import torch
import torch.distributed as dist

from {module} import {name}

RANKS, WIDTH = {ranks}, {width}


def draw(shape, *key):
    generator = torch.Generator().manual_seed(hash(key))
    return torch.randn(shape, dtype=torch.float64, generator=generator)


def on_rank(rank, store):
    dist.init_process_group("gloo", store, timedelta(seconds=20), RANKS, rank)
    torch.set_default_dtype(torch.float64)
    teams = [list(range(first, first + WIDTH)) for first in range(0, RANKS, WIDTH)]
    members, group = teams[rank // WIDTH], [dist.new_group(team) for team in teams][rank // WIDTH]
{setup}    # The rank whose values each input holds. One that is replicated counts once.
    owners, shapes = [{owners}], {shapes}
    inputs = [draw(shape, 0, at, owners[at]) for at, shape in enumerate(shapes)]

    def call(inputs):
        x = [one.clone() for one in inputs]
        result = {name}.apply({arguments})
        results = result if isinstance(result, tuple) else [result]
        return [one for one in results if torch.is_tensor(one) and one.requires_grad]

    inputs = [one.requires_grad_() for one in inputs]
    outputs = call(inputs)
    sharers = [{sharers}]
    upstream = [draw(one.shape, 1, at, sharers[at][0]) for at, one in enumerate(outputs)]
{again}    given = [{given} for g in upstream]
    gradient = torch.autograd.grad(outputs, inputs[{at}], given)[0]

    def loss(step):
        moved = [one + step if at == {at} else one for at, one in enumerate(inputs)]
        terms = zip(call(moved), upstream, sharers)
        total = sum((y.detach() * g).sum() / len(ranks) for y, g, ranks in terms)
        dist.all_reduce(total)
        return total

    for owner in {movers}:
        direction = draw(shapes[{at}], 2, owner) * (owners[{at}] == owner)
        slope = {factor} * (loss(1e-6 * direction) - loss(-1e-6 * direction)) / 2e-6
        if owners[{at}] == owner:
            torch.testing.assert_close((gradient * direction).sum(), slope, rtol=1e-4, atol=1e-6)


def test_{test}_on_{ranks}_ranks(tmp_path):
    torch.multiprocessing.spawn(on_rank, (f"file://{{tmp_path}}/store",), RANKS)
"""
AGAIN = """\
    kept = [one.detach().clone() for one in outputs]
    call([-one for one in inputs])
    torch.testing.assert_close([one.detach() for one in outputs], kept)
"""


def test_on_gloo(operator: Operator, shown: Shown) -> str | None:
    """None where the call cannot be written down."""
    scene, mesh, typing = shown.scene, shown.forward.mesh, shown.convention.typing
    module, floats = operator.project.modules.name_of(operator.span.path), scene.floats
    names = [*module.split("."), operator.name]
    is_named = all(one.isidentifier() and not iskeyword(one) for one in names) and not operator.span.column
    is_usual = mesh.axes == 1 and scene.ragged is None and scene.integers != "own" and not scene.dirty_memory
    # Whether a result is read too early is a race, which no test shows reliably.
    is_race = getattr(shown.stop, "kind", None) is Offence.UNWRITTEN
    is_usual &= not (is_race or scene.first_only or scene.zeros[1])
    if not (is_named and is_usual and floats and len(shown.forward.given) == mesh.size):
        return None
    values = dict(zip((slot.label for slot in scene.case.slots), shown.forward.values[0], strict=True))
    labels = [slot.label for slot in floats]
    arguments = [argument(operator, shown, one.name, labels, values) for one in operator.parameters]
    if None in arguments:
        return None
    label = shown.label or labels[0]
    count = len(shown.forward.results[0]) if shown.backward else 0
    is_shared = [bool(shown.forward.shared_by(place) & typing.outputs) for place in range(count)]
    setup = "".join(
        f"    # Set up what `{name}` reads here.\n" for name in mesh.groups.accessors if name.isidentifier()
    )
    return TEMPLATE.format(
        module=module,
        name=operator.name,
        test=operator.name.lower().strip("_"),
        ranks=mesh.size,
        width=mesh.width,
        setup=setup,
        owners=", ".join("members[0]" if typing.of(one) else "rank" for one in labels),
        shapes=[values[one].shape for one in labels],
        arguments=", ".join(map(str, arguments)),
        sharers=", ".join("members" if one else "[rank]" for one in is_shared),
        again=AGAIN * scene.twice,
        given="g.clone()" if scene.upstream_layout == "contiguous" else "torch.stack([g, g], -1)[..., 0]",
        at=labels.index(label),
        movers=f"range(0, RANKS, {'WIDTH' if typing.of(label) else 1})",
        factor=repr(shown.convention.factor(label, shown.forward)),
    )


def argument(
    operator: Operator, shown: Shown, name: str, labels: list[str], values: dict[str, Data]
) -> str | None:
    spec = shown.scene.case.inputs[name]
    if isinstance(spec, Floats):
        return f"x[{labels.index(name)}]" if spec.domain == "real" else None
    if isinstance(spec, Several):
        return None
    if not isinstance(spec, Fixed | Omitted):
        return f"torch.tensor({values[name].tolist()})"
    default = next(one.default for one in operator.parameters if one.name == name)
    value = spec.value if isinstance(spec, Fixed) else default
    if isinstance(value, Supplied):
        if value.role.startswith(("group", "holder")):
            return "group" if value.role == "group" else None
        return f"{[given[name] for _, given in sorted(shown.forward.given.items())]}[rank]"
    if isinstance(value, DType):
        return f"torch.{value.name}"
    return repr(value) if type(value) in (bool, int, float, str, type(None)) else None
