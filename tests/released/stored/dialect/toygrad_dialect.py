"""A dialect for an imaginary framework, written from the released docs/adding-a-dialect.md."""

from analyzers.dialects import hints
from analyzers.dialects.classes import has_rule, subclasses
from analyzers.dialects.contexts import ContextOperator
from analyzers.dialects.operator import Breach, Conventions, Operator, parameters_of
from analyzers.interpreter.arrays import Flavor
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.borrowing import borrow, recast
from analyzers.vocabulary.lifting import lift
from analyzers.vocabulary.numpy import NUMPY, equip, functions
from autograd_core import ops

NODE = "toygrad.Node"

TENSOR = Flavor("toygrad", {}, {"data": lambda tensor: recast(tensor, NUMPY)}, rank=1)
equip(TENSOR, functions(NUMPY))


def checked_log(x):
    if (x.data <= 0).any():
        raise Raised("ValueError", "only positive numbers have a logarithm", deliberate=True)
    return ops.log(x)


def native(*arguments):
    raise Unsupported("native code is out of reach")


LIBRARY = Library(
    {
        NODE: Builtin(NODE, lambda: None),
        f"{NODE}.twice": Builtin("twice", lambda node, x: invoke(DOUBLE, [x], {}), "instance"),
        "toygrad.rule": Builtin("rule", lambda function: function),
    }
)
DOUBLE = Builtin("double", lift(lambda x: 2 * x, TENSOR))
LIBRARY.define("toygrad", borrow(TENSOR, "exp cos sine=sin") | {"log": lift(checked_log, TENSOR), "native": native})


class NodeOperator(ContextOperator):
    dialect = "toygrad"
    flavor = TENSOR
    conventions = Conventions(sums_broadcast=True)


class RuleOperator(Operator):
    """A function `rule(grad, *inputs)` of one input, whose forward is declared in a hint."""

    dialect = "toygrad"
    flavor = TENSOR

    def __init__(self, project, name, span, rule):
        super().__init__(project, name, span)
        self.rule = rule

    def prepare(self):
        self.declared = hints.declared_forward(self.project, [self.span])
        if self.declared is None:
            raise Unsupported(f"its forward is not in the source; {hints.FORWARD_HINT}")
        self.parameters = parameters_of(self.rule, 1)
        self.forwards, self.rules, self.higher_order = [self.declared], [self.rule], "none"

    def forward(self, arguments):
        return invoke(self.declared, list(arguments.values()), {})

    def vjp(self, arguments, needed):
        def pull(cotangents):
            gradient = invoke(self.rule, list(cotangents), arguments)
            if gradient is None:
                raise Breach("returns no gradient")
            return {self.parameters[0].name: gradient}

        return self.forward(arguments), pull


def discover(project, path, wanted):
    for cls in subclasses(project, path, wanted, NODE):
        if has_rule(cls, "backward"):
            yield NodeOperator(project, cls)
    for statement, scope in project.sites(path, r"@toygrad\.rule\b", wanted):
        for name, rule in scope.bound_by(statement).items():
            yield RuleOperator(project, name, statement.span, rule)
