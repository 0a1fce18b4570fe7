"""`@triton.jit` functions, and their launches.

All programs of a launch run together. Where they branch apart, the launch starts again with each group by
itself. Where they use one element of memory, it is run in other orders too, to see whether that matters.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from analyzers.interpreter import calls
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.containers import iterate, to_index
from analyzers.interpreter.launches import BlockMismatch, Hazard, Tuning
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import Entered, Trace, check_size, run
from analyzers.interpreter.storage import Places
from analyzers.interpreter.values import MISSING, Builtin, Function, Namespace, Object, Opaque, Scope
from analyzers.syntax import tree
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.torch.objects import is_on
from analyzers.vocabulary.triton.blocks import Diverges, NeedsOrder, to_block
from analyzers.vocabulary.triton.control import BUILTINS
from analyzers.vocabulary.triton.dtypes import OF_HOST, plain
from analyzers.vocabulary.triton.memory import LAUNCH, Buffer, Launch
from analyzers.vocabulary.triton.pointers import Pointer, make_tensor_descriptor
from autograd_core import Tensor, is_training, pause
from autograd_core.tensor import Array as Data

#: Keywords of a launch that are for the compiler, unless the kernel has a parameter of that name.
OPTIONS = frozenset(
    """num_warps num_stages num_ctas maxnreg enable_fp_fusion launch_cooperative_grid launch_pdl debug
    ir_override waves_per_eu matrix_instr_nonkdim kpack grf_mode extern_libs warmup stream""".split()  # noqa: SIM905
)
DESCRIPTOR = "triton.tools.tensor_descriptor.TensorDescriptor"


class Kernel(Object):
    types = ("triton.runtime.JITFunction", "triton.runtime.KernelInterface")

    def __init__(self, function: Function) -> None:
        self.source = function
        self.function = replace(function, scope=Scope(function.scope, dict(BUILTINS)))
        self.name, self.parameters = function.node.name, function.node.parameters
        self.names = [one.name for one in self.parameters]
        self.constants = {one.name for one in self.parameters if "constexpr" in one.annotation}

    @property
    def why(self) -> str:
        return f"this use of the kernel `{self.name}` is not understood"

    def attribute(self, name: str) -> Any:
        known = {"fn": self.source, "arg_names": list(self.names), "__name__": self.name}
        return Builtin("kernel.run", self.launch) if name == "run" else known.get(name, MISSING)

    def source_function(self) -> Function:
        return self.source

    def item(self, key: Any) -> Any:
        return Builtin("kernel", lambda *arguments, **keywords: self.launch(*arguments, grid=key, **keywords))

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if LAUNCH.get() is None:
            raise Unsupported(f"the kernel `{self.name}` is called without a grid")
        given = {name: plain(value) for name, value in keywords.items()}
        return calls.invoke(self.function, list(map(plain, arguments)), given)

    def launch(self, /, *arguments: Any, grid: Any, **keywords: Any) -> Opaque:
        if not is_on("cuda"):
            raise Raised("ValueError", "a Triton kernel cannot use a tensor on the CPU", deliberate=True)
        given = {name: one for name, one in keywords.items() if name in self.names or name not in OPTIONS}
        values = {name: plain(one) for name, one in calls.bind(self.source, list(arguments), given).items()}
        is_fitted = not isinstance(grid, tuple | list)
        grid = calls.call(grid, dict(values)) if is_fitted else grid
        x, y, z, *_ = *(max(to_index(size), 0) for size in iterate(grid)), 1, 1, 1
        check_size(x * y * z)
        sizes = {name: value for name, value in values.items() if type(value) is int}
        launch, caller = Launch(self.name, (x, y, z), sizes, is_fitted), run.span
        token, outside = LAUNCH.set(launch), run.as_block
        run.as_block = to_block
        # The framework's engine does not see into a kernel, but the reference does.
        unseen = nullcontext() if run.transparent else pause(train_mode=is_training())
        try:
            with unseen, run.mode(lenient=False, guesses=False):
                Schedule(
                    self, launch, {name: self.passed(launch, name, one) for name, one in values.items()}
                ).run()
                for buffer in launch.buffers.values():
                    buffer.commit()
        except Raised as error:
            # The compiler checks a kernel by rules of its own, which are not Python's.
            error.inferred |= not (error.deliberate or isinstance(error, BlockMismatch))
            raise
        finally:
            LAUNCH.reset(token)
            run.span, run.as_block = caller, outside
        return Opaque("a compiled kernel is not modelled")

    def passed(self, launch: Launch, name: str, value: Any) -> Any:
        """An argument as the kernel sees it."""
        if isinstance(value, Array):
            is_known = value.is_contiguous or (value.is_strided and not value.has_guessed_strides)
            if value.dtype not in OF_HOST or value.sparsity or not is_known:
                raise Unsupported(f"the memory of `{name}` is not modelled for a kernel")
            run.trace.launched().takes_strides |= not value.is_contiguous
            return Pointer(Tensor([value.offset]), launch.buffer_of(value), OF_HOST[value.dtype], name)
        if isinstance(value, Namespace) and DESCRIPTOR in value.types:
            base = self.passed(launch, name, value.values["base"])
            return make_tensor_descriptor(**{**value.values, "base": base})
        if isinstance(value, tuple) and name not in self.constants:
            return tuple(self.passed(launch, name, one) for one in value)
        is_number = isinstance(value, int | float) and name not in self.constants
        return to_block(value) if is_number else plain(value)

    @cached_property
    def steps(self) -> dict[tree.Stmt, set[str]]:
        """For each loop, the constants that decide how often it runs."""
        nodes = list(tree.walk(self.source.node))
        assigned = [one for one in nodes if isinstance(one, tree.Assign | tree.Declare) and one.value]

        def behind(source: tree.Node) -> set[str]:
            names = names_in(source)
            for statement in reversed(assigned) if not names & self.constants & lengths else ():
                if not names.isdisjoint(tree.bound_names(statement)):
                    names |= names_in(statement)
            # One that is given to `arange` is the length of a block, and no size of the problem.
            return names & self.constants & lengths

        ranges = [
            one
            for one in nodes
            if isinstance(one, tree.Call)
            and (tree.dotted(one.function) or "").endswith(("arange", "make_block_ptr"))
        ]
        lengths = names_in(*ranges) or self.constants
        return {loop: behind(loop.source) for loop in nodes if isinstance(loop, tree.For)}


def names_in(*nodes: tree.Node) -> set[str]:
    return {one.name for one in tree.walk(*nodes) if isinstance(one, tree.Name)}


class Schedule:
    """The order in which the programs of one launch run."""

    def __init__(self, kernel: Kernel, launch: Launch, values: dict[str, Any]) -> None:
        self.kernel, self.launch, self.values = kernel, launch, values
        self.every: Places = np.arange(prod(launch.grid))
        self.start = launch.snapshot()
        self.buffers = list(launch.buffers.values())

    def run(self) -> None:
        launch = self.launch
        run.trace.launched().is_idle |= not self.every.size
        if not self.every.size:
            return
        try:
            self.together(self.every, self.values)
        except NeedsOrder:
            # The orders that locks and tickets allow are not known, so no other is tried.
            self.in_turn(self.every)
            return
        contested = {one: marks for one in self.buffers if (marks := one.contested()) is not None}
        if contested and not launch.is_synchronised:
            self.reorder(contested)
        elif run.tuning is Tuning.REHEARSED and not run.transparent:
            self.rehearse()

    def together(self, programs: Places, values: dict[str, Any]) -> None:
        pending = [programs]
        while pending:
            self.launch.programs, before = pending.pop(), self.launch.snapshot()
            try:
                calls.invoke(self.kernel.function, [], dict(values))
            except Diverges as parting:
                self.launch.restore(before)
                pending += [self.launch.programs[parting.ways == way] for way in np.unique(parting.ways)]

    def in_turn(self, programs: Iterable[int]) -> list[Data]:
        self.launch.restore(self.start)
        for program in programs:
            self.together(np.array([program]), self.values)
        return self.memory()

    def memory(self) -> list[Data]:
        return [buffer.flat.data for buffer in self.buffers]

    def reorder(self, contested: dict[Buffer, Data]) -> None:
        """Leaves what the programs give in ascending order. In dirty memory, what varies is NaN."""
        writes = (
            access
            for buffer, marks in contested.items()
            for access in buffer.accesses
            if access.use != "reads" and marks[access.places].any()
        )
        span = next(writes).span
        buffer = next(iter(contested))
        name = next((name for name, one in self.values.items() if getattr(one, "buffer", None) is buffer), "")
        others = [] if run.transparent else [self.memory(), self.in_turn(self.every[::-1])]
        for at, (buffer, data) in enumerate(zip(self.buffers, self.in_turn(self.every), strict=True)):
            varies = np.any([differs(data, other[at]) for other in others], axis=0)
            if varies.any():
                words = f"depends on the order of its programs, which use the same elements of `{name}`"
                launches = run.trace.launched()
                launches.race = launches.race or Hazard(span, words, self.launch.describe())
                if run.dirty_memory and data.dtype.kind == "f":
                    buffer.flat = Tensor(np.where(varies, np.nan, data))

    def rehearse(self) -> None:
        """Runs the loops over blocks that made one pass again, with smaller blocks.

        A launcher often takes a second pass only for tens of thousands of columns. If the result is the
        same, those passes count as having run. If not, the smaller block may be at fault, so nothing does.
        """
        once = {loop for loop in self.kernel.steps if run.trace.loops.get(loop) == 1}
        names = set().union(*map(self.kernel.steps.__getitem__, once))
        sizes = {name: size for name in names if type(size := self.values[name]) is int and size > 1}
        expected, logs = self.memory(), [(one.flat, list(one.accesses)) for one in self.buffers]
        # No row is longer than its storage.
        most = 1 << max((one.flat.size for one in self.buffers), default=0).bit_length()
        passes: dict[tree.Stmt, int] = {}
        while max(sizes.values(), default=0) > 1 and any(passes.get(loop, 1) == 1 for loop in once):
            sizes = {name: min(size // 4, most // 16) or 1 for name, size in sizes.items()}
            if (found := self.passes_with(sizes, expected)) is None:
                break
            passes = found
        run.trace.loops |= {loop: count for loop, count in passes.items() if count > 1}
        for buffer, log in zip(self.buffers, logs, strict=True):
            buffer.flat, buffer.accesses = log

    def passes_with(self, sizes: dict[str, int], expected: list[Data]) -> dict[tree.Stmt, int] | None:
        """None unless the launch leaves the same in memory with these constants."""
        self.launch.restore(self.start)
        apart = replace(run, trace=Trace())
        with suppress(Raised, Unsupported, NeedsOrder), Entered(apart, counts=False) as trace:
            self.together(self.every, {**self.values, **sizes})
            pairs = zip(self.buffers, expected, strict=True)
            if all(one.is_scratch or not differs(one.flat.data, data).any() for one, data in pairs):
                return trace.loops
        return None


def differs(a: Data, b: Data) -> Data:
    """By more than the order of a sum explains."""
    scale = np.abs(a[np.isfinite(a)]).max(initial=0) if a.dtype.kind == "f" else 0
    share = 1e-4 if run.single else 1e-9
    return ~np.isclose(a, b, rtol=0, atol=share * scale, equal_nan=True)


def jit(fn: Any = None, **options: Any) -> Kernel | Builtin:
    if fn is None:
        return Builtin("triton.jit", jit)
    if not isinstance(known(fn), Function):
        raise Unsupported("`triton.jit` of something that is no plain function is not understood")
    return Kernel(fn)
