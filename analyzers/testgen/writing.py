"""Puts a test together from a probe and a framework's templates."""

from __future__ import annotations

import re
from string import Template
from textwrap import indent, wrap

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Omitted, Several
from analyzers.dialects.sampling import Data, domain_of
from analyzers.inputs.cases import MEMORY_FEATURES, Case, Probe
from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.values import MISSING
from analyzers.runtime.contract import Offence
from analyzers.syntax import tree
from analyzers.testgen.calls import CALLS, Argument, Inexpressible, as_tuple, literal
from analyzers.testgen.frameworks import FRAMEWORKS
from analyzers.testgen.smoothness import is_smooth
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.faults import Fault, Verification
from analyzers.verify.problems import FirstOrder, HigherOrder, Problem

WIDTH = 100
MOST_ELEMENTS = 600
#: How many elements of a long sweep are kept.
KEPT = 6
#: Names that the templates use.
TAKEN = (
    "function total gradient upstream outputs np jnp jax torch mx pytest place one step order inputs device "
    "tf mg paddle result written true direction above below"
)
#: Maps any array into a domain, so that finite differences do not leave it.
INTO_DOMAIN = {
    "symmetric": "($x + $np.swapaxes($x, -1, -2).conj()) / 2",
    "positive definite": "($x + $np.swapaxes($x, -1, -2).conj()) / 2",
    "lower triangular": "$np.tril($x)",
    "upper triangular": "$np.triu($x)",
}
DEVICE = """\
# Without a GPU, run it with TRITON_INTERPRET=1.
device = "cuda" if torch.cuda.is_available() else "cpu\""""
GUESSED = "# These inputs are guesses. Correct their shapes, dtypes and device if the operator needs others."
DTYPE_NAMES = {"b": "bool", "i": "int64", "f": "float64", "c": "complex128"}


def test_for(verification: Verification, fault: Fault | None = None, order: int = 1) -> str | None:
    """A test to `order`, or one that holds the fault's counterexample. None if none can be written."""
    outcome = (fault and fault.outcome) or ordinary_outcome(verification, order) or guess(verification)
    if outcome is None or verification.operator.dialect not in FRAMEWORKS:
        return None
    if fault and (fault.offence is Offence.OVERWRITES or outcome.problem.probe.feature in MEMORY_FEATURES):
        return None  # A gradient check does not show it.
    try:
        return Writer(verification, outcome, fault, fault.order if fault else order).test()
    except Inexpressible:
        return None


# It is no test, whatever its name tells pytest.
vars(test_for)["__test__"] = False


def ordinary_outcome(verification: Verification, order: int) -> Outcome | None:
    """The first plain probe. One that shows a fault comes first, so that the test fails on it."""
    shown = [one.outcome for one in verification.faults if one.outcome and one.rule != "nonfinite-gradient"]
    compared = [one for one in verification.outcomes if one.status >= Status.RULE_FAILS]
    compared.sort(key=lambda one: one.problem.probe.case is not verification.base)
    plain = (
        one
        for one in [*shown, *compared]
        if one.problem.probe.kind == "generic" and one.problem.order <= order
    )
    return next(plain, None)


def guess(verification: Verification) -> Outcome | None:
    """Inputs for an operator that gradvet could not run, where only a test can tell."""
    operator = verification.operator
    tried = [one for one in verification.outcomes if one.problem.probe.kind == "generic"]
    if tried or not operator.forwards or not operator.parameters:
        return max(tried, key=lambda one: one.status, default=None)
    inputs: dict[str, Input] = {
        one.name: Floats((3, 4)) if one.default is MISSING else Omitted() for one in operator.parameters
    }
    probe = Probe.drawn(verification.base or Case((3, 4), inputs), 0)
    return Outcome(FirstOrder(operator, probe, operator.modes[0]), Status.FORWARD_FAILS)


def innermost(problem: Problem) -> FirstOrder:
    while isinstance(problem, HigherOrder):
        problem = problem.inner
    assert isinstance(problem, FirstOrder)
    return problem


class Writer:
    def __init__(self, verification: Verification, outcome: Outcome, fault: Fault | None, order: int) -> None:
        self.operator, self.outcome, self.fault, self.order = verification.operator, outcome, fault, order
        self.is_surrogate = verification.verdict == "surrogate"
        self.framework = FRAMEWORKS[self.operator.dialect]
        self.problem = innermost(outcome.problem)
        self.probe = self.problem.probe
        self.source = "\n".join(
            tree.source_of(one.node.span, self.operator.project.text(one.node.span.path))
            for one in self.operator.forwards
        )
        #: Kernels work in float32, on a GPU, and often in place.
        self.has_kernels = outcome.trace.launches is not None
        self.kept = self.kept_elements()
        self.slots = iter(range(len(self.probe.values)))
        #: The test's lines that make arrays, the names of all of them, and of those differentiated, by slot.
        self.lines: list[str] = [DEVICE] * self.has_kernels + [GUESSED] * (outcome.status < Status.RULE_FAILS)
        self.names = {
            *TAKEN.split(),
            *re.findall(r"\w+", " ".join([self.operator.name, *self.operator.called_as])),
        }
        self.inputs: dict[int, str] = {}
        self.differentiated = set().union(*verification.differentiated.values()) or self.problem.needed
        if fault and fault.outcome and outcome.status >= Status.WRONG:
            self.differentiated = {*self.differentiated, outcome.parameter or ""}

    def kept_elements(self) -> Data | None:
        """The part of a long sweep that is written: a spread of it, or the element that shows the fault."""
        shapes = {value.shape for value in [*self.probe.values, *self.outcome.outputs]}
        shape = shapes.pop()
        if shapes or len(shape) != 1 or shape[0] <= 2 * KEPT or not self.operator.elementwise:
            return None
        return np.array(self.outcome.element or np.linspace(0, shape[0] - 1, KEPT).astype(int))

    def array(self, data: Data, exact: bool = True, dtype: str | None = None, tracked: bool = False) -> str:
        if data.size > MOST_ELEMENTS or not data.size:
            raise Inexpressible
        kind = data.dtype.kind
        if kind in "fc" and not exact and np.abs(data).min() > 1e-2:
            data = np.round(data, 4)
        single = kind == "f" and self.probe.kind == "single"
        dtype = "float32" if self.has_kernels and kind == "f" else dtype
        dtype = dtype or ("float32" if single else DTYPE_NAMES.get(kind, "int64"))
        return Template(self.framework.array).substitute(
            values=literal(data.tolist()),
            dtype=dtype,
            more=", device=device" * self.has_kernels + self.framework.tracked * tracked,
        )

    def part(self, data: Data) -> Data:
        return np.asarray(data if self.kept is None else data[self.kept])

    def variable(self, name: str, spec: Input) -> str:
        """Adds the line that makes the next slot's array, and gives the argument."""
        at = next(self.slots)
        floats = spec if isinstance(spec, Floats) else None
        if floats and floats.layout:
            raise Inexpressible
        name = re.sub(r"\W", "_", name)
        while name in self.names:
            name += "_"
        self.names.add(name)
        tracked = at in self.problem.places and self.probe.case.slots[at].parameter in self.differentiated
        structured = floats is not None and domain_of(floats).project is not None
        exact = structured or self.probe.kind != "generic" or self.is_pinned
        array = self.array(self.part(self.probe.values[at]), exact, floats.dtype if floats else None, tracked)
        self.lines.append(f"{name} = {array}")
        if not tracked:
            return name
        self.inputs[at] = name
        if floats and structured:
            if floats.domain not in INTO_DOMAIN:
                raise Inexpressible
            return Template(INTO_DOMAIN[str(floats.domain)]).substitute(x=name, np=self.framework.arrays)
        # PyTorch does not let an operator write to a leaf.
        writes = self.operator.dialect == "torch" and re.search(
            r"mark_dirty|\w_\(|[-+*/\]] ?= |out=", self.source
        )
        return f"{name}.clone()" if writes or self.has_kernels else name

    def argument(self, name: str, spec: Input) -> str:
        if isinstance(spec, Several):
            if spec.record is not None:
                raise Inexpressible
            items = [self.argument(f"{name}_{place}", item) for place, item in enumerate(spec.items)]
            if spec.keys:
                return (
                    "{"
                    + ", ".join(f"{key!r}: {item}" for key, item in zip(spec.keys, items, strict=True))
                    + "}"
                )
            return as_tuple(items)
        if not isinstance(spec, Fixed):
            return self.variable(name, spec)
        if isinstance(spec.value, DType):
            return f"{self.framework.arrays}.{spec.value.name}"
        return self.array(spec.value.data) if isinstance(spec.value, Array) else literal(spec.value)

    @property
    def is_pinned(self) -> bool:
        """Whether the test states a gradient's value, besides or instead of taking differences."""
        outcome = self.outcome
        is_real = all(data.dtype.kind == "f" for data in [*outcome.problem.point, *outcome.outputs])
        is_reverse = outcome.problem.mode == "vjp" or self.operator.dialect == "jax"
        if not (self.framework.gradient and is_real and is_reverse and outcome.problem.order == 1):
            return False
        if self.fault and self.fault.outcome:
            return outcome.status is Status.NOT_FINITE or (
                outcome.status is Status.WRONG and outcome.form == "value"
            )
        return self.is_surrogate and any(one is not None for one in outcome.written)

    def test(self) -> str:
        arguments = [
            Argument(name, self.argument(name, spec), not isinstance(spec, Fixed))
            for name, spec in self.probe.case.inputs.items()
            if not isinstance(spec, Omitted)
        ]
        call = CALLS[self.operator.dialect](self.operator, arguments)
        if not self.inputs:
            raise Inexpressible
        sections = ["\n".join([*self.framework.set_up, *self.lines]), self.function(call.text)]
        if self.is_pinned:
            sections += self.pinned()
        is_rough = self.is_surrogate or self.probe.kind != "generic" or self.is_nonfinite or self.has_kernels
        if not (self.is_pinned and is_rough):
            sections.append(self.check())
        body = "\n\n".join(sections)
        imports = [one for one in self.framework.imports if "check_grads" not in one or "check_grads" in body]
        imports += ["import pytest"] * ("pytest." in body)
        imports.sort(key=lambda line: (line.startswith("from"), line))
        stem = re.sub(r"\W+|(?<=[a-z0-9])(?=[A-Z])", "_", self.operator.name).strip("_").lower()
        head = f"def test_{stem}_{'gradient' if self.order == 1 else 'second_derivative'}():"
        groups = "\n\n".join("\n".join(group) for group in (imports, call.imports) if group)
        return f"{groups}\n\n\n{head}\n{indent(wrapped(body), '    ')}\n"

    @property
    def is_nonfinite(self) -> bool:
        return self.fault is not None and self.outcome.status is Status.NOT_FINITE

    @property
    def has_several_outputs(self) -> bool:
        returns = [node for one in self.operator.forwards[:1] for node in tree.walk(*one.node.body)]
        inner = {node for one in returns if isinstance(one, tree.Lambda) for node in tree.walk(one)}
        returns = [node for node in returns if node not in inner]
        packs = any(
            isinstance(node, tree.Return) and isinstance(node.value, tree.Collection) for node in returns
        )
        packs &= self.operator.dialect != "tensorflow"  # It returns its rule beside its output.
        # A PyTorch backward takes one gradient for each output, also for one that is no tensor.
        taken = [
            one.name
            for rule in self.operator.rules[:1]
            for one in rule.node.parameters
            if one.kind == "plain"
        ]
        packs |= (
            self.operator.dialect == "torch"
            and "vjp" in self.operator.modes
            and len(taken) > 2 + ("cls" in taken)
        )
        return packs or (self.outcome.problem.order == 1 and len(self.outcome.outputs) > 1)

    def function(self, call: str) -> str:
        lines = [f"def function({', '.join(self.inputs.values())}):"]
        if re.search(r"rand|dropout|bernoulli|normal_|uniform_", self.source):
            lines += [f"    {self.framework.set_up[-1]}"] if self.framework.set_up else []
        if not self.has_several_outputs:
            is_scalar = self.outcome.problem.order == 1 and [one.size for one in self.outcome.outputs] == [1]
            if is_scalar and self.operator.dialect == "torch" and not self.is_pinned:
                lines.append("    # An upstream gradient of 1 would hide a backward that ignores it.")
                call = f"-2.5 * {call}"
        elif self.operator.dialect == "torch":
            call = f"tuple(one for one in {call} if torch.is_tensor(one) and one.requires_grad)"
        elif self.operator.dialect == "jax":
            call = f'[one for one in jax.tree.leaves({call}) if jnp.result_type(one).kind in "fc"]'
        return "\n".join([*lines, f"    return {call}"])

    def pinned(self) -> list[str]:
        outcome, inputs = self.outcome, ", ".join(self.inputs.values())
        upstream = [self.array(self.part(one)) for one in outcome.cotangents]
        if self.has_several_outputs:
            given, total = (
                as_tuple(upstream),
                f"sum((y * g).sum() for y, g in zip(function({inputs}), upstream))",
            )
        else:
            given, total = upstream[0], f"(function({inputs}) * upstream).sum()"
        index = (
            outcome.variable
            if self.fault
            else next(at for at, one in enumerate(outcome.written) if one is not None)
        )
        slot = self.problem.places[index]
        if slot not in self.inputs:
            raise Inexpressible
        names = {"inputs": inputs, "input": self.inputs[slot], "place": list(self.inputs).index(slot)}
        lines = [Template(self.framework.gradient).substitute(names)]
        if self.is_nonfinite:
            lines.append(f"assert {self.framework.arrays}.isfinite(gradient).all()")
        elif self.fault:
            element = ", ".join(map(str, outcome.element if self.kept is None else [0])) or "()"
            tolerance = "rel=1e-3, abs=1e-5" if self.has_kernels else "rel=1e-4, abs=1e-9"
            true = f"pytest.approx({outcome.expected:.6g}, {tolerance})"
            lines.append(f"assert float(gradient[{element}]) == {true}")
        else:
            values = [float(f"{one:.6g}") for one in self.part(np.asarray(outcome.written[index])).ravel()]
            lines.append(
                "# The gradient is deliberately not the derivative, so these are its present values."
            )
            lines.append(
                f"assert gradient.flatten().tolist() == pytest.approx({literal(values)}, rel=1e-4, abs=1e-9)"
            )
        return [f"upstream = {given}", f"def total({inputs}):\n    return {total}", "\n".join(lines)]

    def check(self) -> str:
        hidden = self.is_nonfinite and self.probe.upstream != "random"
        if self.order not in self.framework.checks or self.is_surrogate or hidden:
            raise Inexpressible
        if self.fault and not is_smooth(self.outcome):
            raise Inexpressible
        if "$shapes" in self.framework.checks[self.order] and not self.outcome.outputs:
            raise Inexpressible
        if self.has_several_outputs and self.framework.needs_one_output:
            raise Inexpressible
        modes, names = self.operator.modes, list(self.inputs.values())
        is_single = re.search(r"\.float\(\)|float32", self.source) or "float32" in " ".join(self.lines)
        tolerance = ", eps=1e-3, atol=1e-2, rtol=1e-2" if is_single else ""
        options = ", check_forward_ad=True" * ("jvp" in modes) + ", check_backward_ad=False" * (
            "vjp" not in modes
        )
        # JAX makes reverse mode out of a forward-mode rule.
        spelt = ["fwd"] * ("jvp" in modes) + ["rev"] * ("vjp" in modes or self.operator.dialect == "jax")
        outputs = (
            self.outcome.outputs
            if self.outcome.problem.order == 1
            else self.outcome.problem.point[len(self.problem.point) :]
        )
        return Template(self.framework.checks[self.order]).substitute(
            inputs=", ".join(names),
            tuple=as_tuple(names),
            places=literal(tuple(range(len(names)))),
            order=self.order,
            lower=self.order - 1,
            list=f"[{', '.join(names)}]",
            modes=literal(spelt).replace("'", '"'),
            options=tolerance + options,
            tolerance=tolerance,
            shapes=literal([self.part(one).shape for one in outputs]),
        )


def wrapped(body: str) -> str:
    """Breaks the long lines of numbers: after each row, and within a row that is too long."""
    lines = []
    for line in body.split("\n"):
        if len(line) > WIDTH and re.match(r"\w+ = \(?[\w.]+\(\[|assert gradient\.flatten", line):
            for place, row in enumerate(re.split(r"(?<=\],) ", line)):
                lines += wrap(
                    row,
                    WIDTH,
                    initial_indent="    " * bool(place),
                    subsequent_indent="    ",
                    break_long_words=False,
                    break_on_hyphens=False,
                )
        else:
            lines.append(line)
    return "\n".join(lines)
