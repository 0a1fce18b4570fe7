"""Runs one case in the interpreter and on the real framework, and compares the two."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from autograd_core import NotDifferentiableError, Tensor, grad, ops, record
from tests.conformance import oracle
from tests.conformance.inputs import INPUTS, named_in
from tests.support import snapshot_of

#: Holds a virtual environment for each framework. `.ci/conformance` makes them.
HOMES = Path(os.environ.get("GRADVET_FRAMEWORKS", Path(__file__).parents[2] / ".venv" / "frameworks"))
STEP = 1e-6


class Real:
    """The process in which a framework runs."""

    def __init__(self, name):
        self.command = [HOMES / name / "bin" / "python", "-I", oracle.__file__, name]
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        greeting = self.process.stdout.readline()
        assert greeting, "the framework does not import"
        self.package = Path(json.loads(greeting)).parent

    def stop(self):
        self.process.communicate()

    def run(self, source, values, varied=()):
        encoded = {name: oracle.encode(value) for name, value in values.items()}
        print(json.dumps({"source": source, "values": encoded, "varied": varied}), file=self.process.stdin)
        self.process.stdin.flush()
        if reply := self.process.stdout.readline():
            return json.loads(reply)
        self.stop()
        hung = self.process.returncode == -signal.SIGALRM
        self.start()
        assert not hung, "the framework hangs"
        return {"raises": "abort", "message": "the process ended"}


class Comparison:
    """A case is an expression on `INPUTS`. Lines before its last one are statements."""

    def __init__(self, table, real, case):
        self.table, self.real, self.case = table, real, case
        self.why = ""
        self.values = {name: INPUTS[name] for name in sorted(named_in(case))}
        *statements, result = case.split("\n")
        body = "".join(f"    {line}\n" for line in [*statements, f"return {result}"])
        self.source = f"{table.header}\ndef case({', '.join(self.values)}):\n{body}"
        self.varied = [
            name for name, x in self.values.items() if x.dtype.kind == "f" and np.isfinite(x).all()
        ]
        self.theirs = real.run(self.source, self.values, self.varied)
        if "raises" in self.theirs and statements:  # Some frameworks refuse to record a write.
            self.varied, self.theirs = [], real.run(self.source, self.values)

    def project(self):
        files = {f"{self.real.package.name}/{name}": self.real.package / name for name in self.table.reads}
        sources = {"ops.py": self.source} | {name: at.read_text() for name, at in files.items()}
        return Project(snapshot_of(sources))

    def interpret(self, function):
        self.inputs = {name: Tensor(x, requires_grad=name in self.varied) for name, x in self.values.items()}
        arrays = {name: self.table.array(x) for name, x in self.inputs.items()}
        return oracle.flatten(invoke(function, [], arrays))

    def outcome(self):
        """`agrees`, `raises` if both do, or `refused`. Any other end is a failed assertion."""
        project = self.project()
        with isolated(project), record(train_mode=False):
            try:
                ours = self.interpret(project.module("ops.py").find("case"))
            except Unsupported as error:
                self.why = str(error)
                return "refused"
            except Raised as error:
                self.why = f"{error} / {self.theirs.get('message')}"
                assert "raises" in self.theirs, f"only gradvet raises: {error}"
                return "raises"
            assert "raises" not in self.theirs, f"only the framework raises: {self.theirs}"
            self.compare_values(ours)
            self.compare_gradients(ours)
        return "agrees"

    def compare_values(self, ours):
        assert len(ours) == len(self.theirs["leaves"]), f"{ours} for {self.theirs['leaves']}"
        self.tolerance = self.table.tolerance
        for one, other in zip(ours, self.theirs["leaves"], strict=True):
            if not isinstance(other, dict):
                assert one == other, f"{one} for {other}"
                continue
            found, expected = np.asarray(one.data if isinstance(one, Array) else one), oracle.decode(other)
            forms = [(x.shape, x.dtype.kind.replace("u", "i")) for x in (found, expected)]
            assert forms[0] == forms[1], f"shape and kind {forms[0]} for {forms[1]}"
            if expected.dtype.name in ("float16", "float32", "complex64"):
                self.tolerance = max(self.tolerance, 100 * np.finfo(expected.dtype).eps)
            same = np.isclose(found, expected, self.tolerance, self.tolerance * 1e-2, equal_nan=True)
            where = np.flatnonzero(~same).tolist()
            assert same.all(), f"at {where}: {found[~same].tolist()} for {expected[~same].tolist()}"

    def compare_gradients(self, ours):
        """Each element equals the framework's gradient. Failing that, the framework's values decide: where
        they have a kink or a pole, the gradient is a convention that no verdict rests on.
        """
        self.upstream = {
            at: oracle.weights(oracle.decode(other), at)
            for at, other in enumerate(self.theirs["leaves"])
            if self.theirs["own"][at] and other["dtype"].startswith("float")
        }
        if not (self.upstream and self.varied):
            return
        total = sum(ops.sum(ours[at].tensor * weights) for at, weights in self.upstream.items())
        inputs = [self.inputs[name] for name in self.varied]
        try:
            gradients = (
                grad(total, inputs, allow_unused=True) if total.requires_grad else [None] * len(inputs)
            )
        except NotDifferentiableError:
            return  # A refusal.
        for place, (name, gradient) in enumerate(zip(self.varied, gradients, strict=True)):
            found = np.zeros(self.values[name].shape) + (0 if gradient is None else gradient.data)
            theirs = self.theirs["gradients"]
            expected = np.zeros_like(found) + (oracle.decode(theirs[place]) if theirs else np.nan)
            same = np.isclose(found, expected, 100 * self.tolerance, self.tolerance, equal_nan=bool(theirs))
            for index in map(tuple, np.argwhere(~same)):
                self.judge(name, index, found[index], expected[index])

    def judge(self, name, index, found, expected):
        step = STEP if self.tolerance < 1e-5 else 1e-3
        slopes = [self.slope(name, index, size) for size in (-step, step)]
        if not np.isfinite(slopes).all():
            return
        if not np.allclose(
            slopes, [self.slope(name, index, size * step) for size in (-10, 10)], 0.1, 1e3 * step
        ):
            return  # A jump, or an infinite slope.
        slack = 1e3 * step * (1 + np.abs(slopes).max())
        is_slope = min(slopes) - slack <= found <= max(slopes) + slack
        has_kink = abs(slopes[0] - slopes[1]) > slack
        is_excused = has_kink or not np.isfinite(expected) or self.case in self.table.wrong_gradients
        assert is_slope and is_excused, (
            f"gradient for {name}{list(map(int, index))} is {found} for {expected}; the slopes are {slopes}"
        )

    def slope(self, name, index, step):
        """From the framework's values. It is NaN if the element reaches an output that is not finite."""
        x = self.values[name].copy()
        x[index] += step
        reply, total = self.real.run(self.source, self.values | {name: x}), 0.0
        if "raises" in reply:
            return np.nan
        is_moved = False
        for at, weights in self.upstream.items():
            before, after = (oracle.decode(one["leaves"][at]) for one in (self.theirs, reply))
            if before.shape != after.shape:
                return np.nan
            moved = ~np.isclose(before, after, 0, 0, equal_nan=True)
            total += np.sum((after[moved] - before[moved]) * weights[moved])
            is_moved |= moved.any() or np.isfinite(before).all()
        return total / step if is_moved else np.nan
