"""Chainer's node classes as operators.

A node is seldom free to take any arguments: a `*Grad` node is handed `x` together with `y = f(x)`, or the
state of its forward node. So each node is reached the way that real code reaches it: from the public
function that applies it, and through the `backward` of each node before it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from analyzers.dialects.chainer.nodes import (
    CONVENTIONS,
    FUNCTION,
    NODE,
    Reached,
    awaiting,
    check_types,
    gradients,
    run_node,
)
from analyzers.dialects.chainer.promises import PROMISES
from analyzers.dialects.classes import (
    ClassOperator,
    Signature,
    descends,
    item_names,
    method,
    required,
    stand_in,
)
from analyzers.dialects.inputs import Floats, Input, Integers
from analyzers.dialects.operator import Arguments, Parameter, Pullback
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import isolated, run
from analyzers.interpreter.values import Class, Function, Instance
from analyzers.runtime.engine import fit, is_inexact, pull_back, with_gradient, without_unused
from analyzers.syntax import tree
from analyzers.vocabulary.borrowing import recast
from analyzers.vocabulary.chainer import as_variable
from analyzers.vocabulary.numpy import NUMPY
from autograd_core import Tensor, is_recording, ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

FORWARDS = ("forward", "forward_cpu")
RULES = ("backward", "backward_cpu", "backward_accumulate")
#: The parameters that hold the upstream gradient of each node on the way.
UPSTREAM = ("gy", "ggy")


@dataclass
class Route:
    #: Each node is applied by the `backward` of the one before it.
    nodes: list[Class]
    #: The public function that applies the first node. Without one, that is built from its class.
    entry: Function | None = None


def users(project: Project, cls: Class) -> list[Any]:
    """The functions and classes of its file that build this class, also through a helper function."""
    module = project.module(cls.node.span.path)
    found: dict[str, Any] = {}
    names = [cls.name]
    for name in names:
        for unit in module.units:
            own = next(iter(unit.defines), "")
            if own not in (*names, *found) and re.search(rf"(?<![\w.]){name}\(", unit.code):
                bound = [
                    module.bound_by(one).get(own)
                    for one in module.lower(unit)
                    if isinstance(one, tree.Define)
                ]
                found[own] = bound[0] if bound else None
                names += [own] * (isinstance(found[own], Function) and own not in PROMISES)
    return list(found.values())


def routes(project: Project, nodes: list[Class], public: bool) -> Iterator[Route]:
    """The ways to the last of these nodes, best first."""
    builders = users(project, nodes[0])
    entries = [one for one in builders if isinstance(one, Function) and not one.node.name.startswith("_")]
    parents = [
        one for one in builders if isinstance(one, Class) and descends(one, [NODE]) and one not in nodes
    ]
    yield from (Route(nodes, entry) for entry in entries if public and entry.node.name in PROMISES)
    if entries or not parents:
        yield Route(nodes)
    for parent in parents if len(nodes) <= len(UPSTREAM) else []:
        yield from routes(project, [parent, *nodes], public)


def spread(values: Array, outputs: Sequence[Array]) -> list[Array | None]:
    """A cotangent for each output, filled from `values` over and over if their shapes differ."""
    if [output.shape for output in outputs] == [values.shape]:
        return [values]
    flat, start = ops.ravel(values.tensor), 0
    cotangents: list[Array | None] = []
    for output in outputs:
        places = (start + np.arange(output.data.size)) % max(flat.size, 1)
        cotangents.append(
            values.like(ops.reshape(flat[places], output.shape)) if is_inexact(output) else None
        )
        start += output.data.size
    return cotangents


def typed_inputs(project: Project, cls: Class) -> list[Parameter]:
    """The inputs that `forward` unpacks or `check_type_forward` counts, with the kinds that it demands."""
    names = item_names(required(cls, *FORWARDS), 1)
    check = method(cls, "check_type_forward")
    text = tree.source_of(check.node.span, project.text(check.node.span.path)) if check else ""
    if listed := re.search(r"argname\(\s*\w+,\s*[(\[]([^)\]]*)", text):
        names = re.findall(r"\w+", listed[1])
    elif counted := re.search(r"size\(\) == (\d)\b", text):
        names = [*names, *(f"x{place}" for place in range(len(names), int(counted[1])))]
    parameters = [Parameter(name) for name in names or ["x"]]
    aliases = item_names(check, 1) if check else []
    for place, parameter in enumerate(parameters):
        spelled = "|".join([*aliases[place : place + 1], rf"\w+\[{place}\]"])
        if re.search(rf"\b({spelled})\.dtype(\.kind)? == (.i.|\w+\.int)", text):
            parameter.choices = [Integers("first"), Integers("same", high=2), Integers("without channel")]
    return parameters


class ChainerOperator(ClassOperator):
    dialect = "chainer"
    flavor = NUMPY
    conventions = CONVENTIONS
    route: Route
    signature: Signature

    def prepare(self) -> None:
        if method(self.cls, *FORWARDS) is None and method(self.cls, "forward_gpu"):
            raise Unsupported("it is written only for the GPU", self.span)
        forward = required(self.cls, *FORWARDS)
        self.rules = [required(self.cls, *RULES)]
        self.public = self.package == "chainer"
        failure = Unsupported("no call that reaches it is known", self.span)
        for route in routes(self.project, [self.cls], self.public):
            self.route = route
            try:
                self.follow()
                break
            except Unsupported as error:
                failure = error
        else:
            raise failure
        # A constructor's signature promises nothing: only the public function is documented.
        self.public &= self.route.entry is not None or self.start.options is None
        self.forwards = list(dict.fromkeys([forward, *self.forwards]))
        self.related = [node.node.span for node in self.route.nodes[:-1]]
        # The rule of a `*Grad` node is already a second derivative.
        once = self.cls.inherits(FUNCTION) or len(self.route.nodes) > 1
        self.higher_order = "none" if once else "composed"

    def follow(self) -> None:
        """Takes its parameters from the start of the route."""
        first, entry = self.route.nodes[0], self.route.entry
        self.start = ClassOperator(self.project, first)
        self.upstream = UPSTREAM[: len(self.route.nodes) - 1]
        upstream = [Parameter(name, choices=[Floats()]) for name in self.upstream]
        if entry is None:
            self.start.parameters = typed_inputs(self.project, first)
            self.inputs = [*self.start.parameters]
            self.start.take_options()
            self.parameters = [*self.start.parameters, *upstream]
            checks = filter(None, [method(first, "check_type_forward")])
            self.forwards = [required(first, *FORWARDS), *self.start.forwards, *checks]
            self.broadcasts = "expect_broadcast_shapes" in tree.source_of(
                first.node.span, self.project.text(first.node.span.path)
            )
            return
        promise = PROMISES[entry.node.name]
        self.signature = Signature(entry)
        examples = self.signature.examples(promise.calls)
        self.parameters = [*self.signature.parameters, *upstream]
        for parameter in self.parameters:
            parameter.differentiable = all(parameter.name not in call.options for call in promise.calls)
        self.promise(self.reaching(examples))
        self.forwards = [entry]

    def reaching(self, examples: list[dict[str, Input]]) -> list[dict[str, Input]]:
        """The examples that lead to this node, each with upstream gradients of the right shape."""
        kept, failure = [], Unsupported("no documented call reaches it", self.span)
        for example in examples:
            arguments = {name: stand_in(value) for name, value in example.items()}
            arguments |= {name: stand_in(Floats()) for name in self.upstream}
            try:
                with isolated(self.project):
                    reached, shapes = self.arrive(self.as_variables(arguments))
                    check_types(reached.node, reached.inputs)
            except Unsupported as error:
                failure = error
            except Raised:
                continue
            else:
                kept.append(example | {name: Floats(shape) for name, shape in shapes.items()})
        if not kept:
            raise failure
        return kept

    def as_variables(self, arguments: Arguments) -> Arguments:
        arrays = {one.name for one in self.parameters if one.differentiable}
        return {
            name: map_leaves(lambda x: as_variable(x) if is_inexact(x) else x, value)
            if name in arrays
            else value
            for name, value in arguments.items()
        }

    def arrive(self, arguments: Arguments) -> tuple[Reached, dict[str, tuple[int, ...]]]:
        """This node with its inputs, and the shape that each upstream gradient on the way should have."""
        first, *later = self.route.nodes
        if self.route.entry is None:
            node = self.start.instantiate(arguments)
            reached = Reached(node, [as_variable(arguments[one.name]) for one in self.inputs])
        else:
            reached = until(first, invoke, self.route.entry, *self.signature.split(arguments))
        shapes = {}
        for name, cls in zip(self.upstream, later, strict=True):
            outputs = run_node(reached.node, reached.inputs)
            total = (sum(math.prod(output.shape) for output in outputs),)
            shapes[name] = outputs[0].shape if len(outputs) == 1 else total
            wanted = [place for place, x in enumerate(reached.inputs) if is_inexact(x)]
            reached = until(cls, gradients, reached.node, wanted, spread(arguments[name], outputs))
        return reached, shapes

    def forward(self, arguments: Arguments) -> Any:
        reached, _ = self.arrive(self.as_variables(arguments))
        return [recast(output, NUMPY) for output in run_node(reached.node, reached.inputs)]

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        for x in leaves([arguments.get(name) for name in needed]):
            if is_inexact(x) and not x.tensor.requires_grad and not run.single:
                x.rebind(Tensor(x.data, requires_grad=True))
        # What comes before this node is not under test, so the core differentiates it.
        with with_gradient(), run.mode(transparent=True):
            variables = self.as_variables(arguments)
            reached, _ = self.arrive(variables)
        sources = [
            x for name in variables if name in needed for x in leaves(variables[name]) if is_inexact(x)
        ]
        node, inputs = reached.node, reached.inputs
        wanted = [place for place, x in enumerate(inputs) if x in sources or x.tensor.requires_grad]
        outputs = run_node(node, inputs)

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            found = carry_back(node, wanted, cotangents, sources)
            reached = {
                name for name in needed & variables.keys() if any(x in found for x in leaves(variables[name]))
            }
            return {name: map_leaves(found.get, variables[name]) for name in reached}

        return [recast(output, NUMPY) for output in outputs], pull


def until(cls: Class, function: Callable[..., Any], *arguments: Any) -> Reached:
    try:
        with awaiting(cls):
            function(*arguments)
    except Reached as reached:
        return reached
    raise Raised("ValueError", f"these arguments do not lead to `{cls.name}`", deliberate=True)


def carry_back(
    node: Instance, wanted: list[int], cotangents: Sequence[Array | None], sources: list[Array]
) -> dict[Array, Array | None]:
    """The node's written gradients, as gradients of the `sources` that its inputs were computed from."""
    if not wanted:
        return {}
    used = without_unused(cotangents)
    written = gradients(node, wanted, used if any(used) else cotangents)
    inputs = [node.attributes["inputs"][place] for place in wanted]
    results = [written[place] for place in wanted]
    if all(x in sources for x in inputs) and len(set(inputs)) == len(inputs):
        return {x: result and recast(result, NUMPY) for x, result in zip(inputs, results, strict=True)}
    pairs = [
        (x.tensor, fit(result.tensor, x.tensor, CONVENTIONS))
        for x, result in zip(inputs, results, strict=True)
        if result is not None
    ]
    found = pull_back(pairs, [source.tensor for source in sources], create_graph=is_recording())
    return {x: Array(one, NUMPY, x.dtype) for x, one in zip(sources, found, strict=True) if one is not None}
