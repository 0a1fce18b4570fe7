"""A plain function as an operator, and the arguments that it is tried on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module

from analyzers.coverage.blocks import Block
from analyzers.dialects.operator import Arguments, Operator
from analyzers.dialects.sampling import Data
from analyzers.inputs.naming_clues import kind_by_name
from analyzers.interpreter.arrays import DTYPES, Array, leaves, map_leaves
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import Entered, Evaluation
from analyzers.plain.functions import framework_of, is_distributed_loss, name_of
from analyzers.syntax.tree import Span
from analyzers.witness.callers import Caller
from analyzers.witness.entries import Entry, FunctionEntry, MethodEntry
from autograd_core import Tensor


class Subject:
    def __init__(self, project: Project, path: str, block: Block) -> None:
        """May raise `Stop`."""
        self.project, self.path, self.block, self.name = project, path, block, name_of(block)
        self.framework = framework_of(project.text(path)) or "torch"
        self.is_distributed = is_distributed_loss(path, project.text(path), block)
        self.span = Span.of_lines(path, block.line, block.end_line)
        # What the search for callers needs to know of it.
        self.target = Operator(project, self.name, self.span)
        self.target.dialect = self.framework
        vocabulary = import_module(f"analyzers.vocabulary.{self.framework}")
        self.target.flavor = vars(vocabulary)[self.framework.upper()]
        self.target.called_as = [(block.owner or block).name]
        self.entry: Entry
        if block.owner:
            caller = Caller("method", path, block.unit, block.owner.name, block.name)
            self.entry = MethodEntry(project, caller, self.target)
        else:
            self.entry = FunctionEntry(project, Caller("function", path, block.unit, block.name), self.target)
        self.entry.callee, self.entry.is_trained = None, False
        with Entered(Evaluation(project), counts=False):
            self.entry.prepare()


@dataclass(frozen=True, eq=False)
class Sample:
    """One set of arguments."""

    arguments: Arguments
    #: Who makes this call, as in "the example in `f`"; empty if it is invented.
    witness: str = ""
    #: What is unusual about it, worded to follow "when"; empty for nothing.
    condition: str = ""
    #: No call shows what its arguments are like.
    is_invented: bool = False
    is_extreme: bool = False

    @cached_property
    def floats(self) -> list[tuple[str, Array]]:
        """Each float array, with its parameter."""
        return [
            (name, one) for name, value in self.arguments.items() for one in leaves(value) if is_real(one)
        ]

    @cached_property
    def values(self) -> list[Data]:
        return [array.data for _, array in self.floats]

    @property
    def moving(self) -> list[int]:
        """The places of the arrays that get gradients. Labels and masks do not, unless they come first."""
        kinds = [kind_by_name(name) for name, _ in self.floats]
        return [at for at, kind in enumerate(kinds) if not at or kind not in ("index", "mask")]

    @property
    def varied(self) -> list[int]:
        """Those that are tried at special points. Of many invented arrays, most stand for constants."""
        moving = [at for at in self.moving if self.values[at].size]
        return moving[: 1 if self.is_invented and len(moving) > 2 else 3]

    @property
    def masks(self) -> Iterator[Data]:
        return (one.data for one in leaves(self.arguments) if one.dtype.kind == "b")

    def built(self, tensors: Sequence[Tensor]) -> Arguments:
        """Fresh arguments in float32, with one tensor for each float array."""
        supply = iter(tensors)

        def fresh(array: Array) -> Array:
            if not is_real(array):
                return array.like(Tensor(array.data))
            return Array(next(supply), array.flavor, DTYPES["float32"])

        built: Arguments = map_leaves(fresh, self.arguments)
        return built

    def at(self, changes: dict[int, Data], condition: str = "", is_extreme: bool = False) -> Sample:
        tensors = [Tensor(changes.get(at, data)) for at, data in enumerate(self.values)]
        return Sample(self.built(tensors), "", condition, self.is_invented, is_extreme)

    def given(self, options: Arguments) -> Sample:
        return replace(self, arguments={**self.arguments, **options}, witness="")


def is_real(array: Array) -> bool:
    return array.dtype.kind == "f" and not array.sparsity
