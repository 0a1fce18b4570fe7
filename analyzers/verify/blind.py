"""The checks that need no reference, for a surrogate or an operator whose forward cannot be read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

import numpy as np

from analyzers.dialects.inputs import Floats
from analyzers.dialects.operator import Operator
from analyzers.dialects.sampling import Data, draw_cotangents
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.naming_clues import kind_by_name
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import Trace, run
from analyzers.policy import Facts
from analyzers.results import Severity
from analyzers.runtime.contract import Breach, Offence, WrongShape
from analyzers.runtime.engine import is_inexact
from analyzers.syntax import tree
from analyzers.verify.contracts import upstream_breach
from analyzers.verify.faults import Fault
from analyzers.verify.intent import classify
from analyzers.verify.problems import FirstOrder
from analyzers.witness.runs import Run
from autograd_core import Tensor, pause


def blind_faults(operator: Operator, case: Case | None) -> Iterator[Fault]:
    breaches = operator.audit()
    if not breaches and case is not None and "vjp" in operator.modes:
        breaches = list(observed(operator, case))[:1]
    for breach in breaches:
        span = breach.span or operator.rule_span("vjp", None, 1)
        severity: Severity = "error" if breach.certain else "warning"
        yield Fault("backward-contract", severity, span, breach=breach, facts=Facts(total=True))


def cut_off(runs: Sequence[Run]) -> Iterator[Fault]:
    """A caller wants a gradient, and one is written, but the outputs are integers and carry none."""
    for witness, call in ((one, call) for one in runs for call in one.calls if one.caller.is_product):
        written = {one.name for one in witness.target.parameters if one.has_gradient}
        wanted = {
            name for name, source in zip(call.holders, call.sources, strict=False) if source.requires_grad
        }
        if (
            call.outputs
            and not any(map(is_inexact, call.outputs))
            and written & wanted
            and witness.gives_floats
        ):
            breach = Breach(
                "never runs, since the outputs are integers and carry no gradient",
                kind=Offence.LOSES_GRADIENT,
            )
            fault = Fault(
                "backward-contract", "warning", witness.target.rule_span("vjp", None, 1), breach=breach
            )
            fault.facts, fault.witness = Facts(witnessed=True), witness.place(call)
            yield fault


def never_given(operator: Operator, given: Set[str], trace: Trace) -> Iterator[Fault]:
    """A gradient is written under a test of `requires_grad` that fails though every input requires one."""
    lost = [one.name for one in operator.parameters if one.has_gradient and one.name not in given]
    for node in tree.walk(*(rule.node for rule in operator.rules[:1])) if lost else ():
        if isinstance(node, tree.If):
            is_refused = node in trace.executed and node.body[0] not in trace.executed
        elif isinstance(node, tree.Conditional):
            is_refused = node.otherwise in trace.taken and node.then not in trace.taken
        else:
            continue
        if is_refused and isinstance(node.test, tree.Attribute) and node.test.name == "requires_grad":
            why = f"`{tree.dotted(node.test)}` is false there even when the input requires one"
            breach = Breach(f"gives `{lost[0]}` no gradient: {why}", kind=Offence.LOSES_GRADIENT)
            yield Fault("backward-contract", "error", node.test.span, breach=breach, facts=Facts(total=True))


def gradients(operator: Operator, case: Case, scale: float = 1) -> dict[str, Data | None]:
    """Runs the rule after a forward in which whatever cannot be read is skipped."""
    problem = FirstOrder(operator, Probe.drawn(case, 0))

    def upstream(outputs: Sequence[Tensor]) -> list[Tensor]:
        if not outputs:
            raise Unsupported("it has no float output")
        run.lenient = False
        return [Tensor(scale * data) for data in draw_cotangents(outputs, "random", 0)]

    with pause(), problem.evaluation(), run.mode(lenient=True):
        found = problem.pulled([Tensor(data) for data in problem.point], upstream)
    return {
        variable.label: None if one is None else one.data
        for variable, one in zip(problem.variables, found, strict=True)
    }


def observed(operator: Operator, case: Case) -> Iterator[Breach]:
    try:
        once, thrice, negated = (gradients(operator, case, scale) for scale in (1, 3, -1))
    except WrongShape as breach:
        # The upstream gradient's shape is a guess. But no shape of it mends a sum down to one number.
        if breach.shapes and breach.shapes[0] == () and len(case.slots) == 1:
            yield breach
        return
    except Breach as breach:
        # How many arguments there are may be a guess too.
        if breach.kind is not Offence.NOT_AN_ARRAY and not case.has_several:
            yield breach
        return
    except (Raised, Unsupported, IndexError, ValueError):
        return
    for label, gradient in once.items():
        others = thrice[label], negated[label]
        if gradient is None or others[0] is None or others[1] is None or not np.isfinite(gradient).all():
            continue
        misuse = upstream_breach(classify(gradient, others[0], others[1]))
        if misuse is not None and np.ptp(gradient.real):
            yield misuse
    floats = {slot.parameter for slot in case.slots if isinstance(slot.spec, Floats)}
    for name in sorted(floats) if len(floats) > 1 else []:
        try:
            alone = gradients(operator, replace(case, constant=frozenset(floats - {name})))
        except (Raised, Unsupported, Breach):
            continue
        if once.get(name) is not None and alone.get(name) is None:
            yield Breach(
                f"gives `{name}` no gradient when it alone requires one", kind=Offence.LOSES_GRADIENT
            )


def unread_options(operator: Operator) -> Iterator[Fault]:
    """Options shape a surrogate, so one that is kept for the rule and never read is a slip."""
    nodes = [
        node for function in [*operator.forwards, *operator.rules] for node in tree.walk(*function.node.body)
    ]
    assignments = [node for node in nodes if isinstance(node, tree.Assign)]
    bound = [name for node in assignments for name in tree.target_names(node.targets[0])]
    uses = Counter(node.name for node in nodes if isinstance(node, tree.Name)) - Counter(bound)
    numbers = {one.name for one in operator.parameters if kind_by_name(one.name) == "number"}
    for node in assignments if operator.rules else []:
        target, name = node.targets[0], tree.dotted(node.value)
        if isinstance(target, tree.Attribute) and name in numbers and uses[name] == 1:
            mentions = [one for one in nodes if isinstance(one, tree.Attribute) and one.name == target.name]
            arguments = [
                argument for one in nodes if isinstance(one, tree.Call) for argument in one.arguments
            ]
            if len(mentions) == 1 and tree.dotted(target.owner) not in map(tree.dotted, arguments):
                breach = Breach(
                    f"never reads `{name}`, which the forward keeps for it, so `{name}` has no effect"
                )
                yield Fault(
                    "backward-contract",
                    "warning",
                    operator.rule_span("vjp", None, 1),
                    breach=breach,
                    facts=Facts(total=True),
                )
