"""The model of Python's objects agrees with the host's Python, or refuses."""

from textwrap import dedent

import pytest

from analyzers.interpreter import failures
from analyzers.interpreter.arrays import tensor_of
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import evaluating, isolated
from analyzers.interpreter.values import Builtin
from autograd_core import is_recording, set_recording
from tests.interpreter.programs import PRELUDE, PROGRAMS
from tests.support import check_source, snapshot_of
from tests.torch_dialect.sources import function


def interpret(program, *arguments, times=1):
    project, results = Project(snapshot_of(PRELUDE + dedent(program))), []
    with isolated(project):
        for _ in range(times):
            with evaluating(project):
                results.append(call(project.module("ops.py").find("main"), *arguments))
    return results[0] if times == 1 else results


def raised_by(expression):
    with pytest.raises(Raised) as caught:
        interpret(f"import torch, numpy as np\ndef main():\n    x = torch.ones(2, 3)\n    {expression}")
    return caught.value


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_the_host(name):
    namespace = {}
    exec(PRELUDE + dedent(PROGRAMS[name]), namespace)
    assert interpret(PROGRAMS[name]) == namespace["main"]()


@pytest.mark.parametrize(
    "program",
    [
        "import lib\nclass A(lib.Base): pass\ndef main(): return getattr(A(), 'training', 0)",
        "import lib\nclass A(metaclass=lib.Meta): x = 1\ndef main(): return A.x + 1",
        "class M(type):\n  def __new__(*given): return 1\nclass A(metaclass=M): pass\ndef main(): return A()",
        "class A(float): pass\ndef main(): return A(1)",
        "class A(enum.Flag): X = 1\ndef main(): return A.X.value + 1",
        "class A:\n  def __eq__(self, other): return True\ndef main(): return {A(): 1}",
        "numbers = iter([1, 2])\ndef main(): return next(numbers)",
        "def main(): ValueError.x = 1",
        "import lib\ndef main():\n  try: raise lib.Error()\n  except ValueError: pass",
        "def main(): return math.sqrt(1, 2)",
    ],
)
def test_refuses_what_it_does_not_model(program):
    with pytest.raises(Unsupported):
        tensor_of(interpret(program))  # What is unknown may flow on, until an array is needed.


def test_each_evaluation_starts_with_the_same_objects():
    program = """
        class Log(list): pass
        LOG = Log()
        @functools.cache
        def note(): LOG.append(1)
        def main():
            before = len(LOG)
            note(), note()
            return before, len(LOG)
    """
    assert interpret(program, times=2) == [(0, 1), (0, 1)]


def test_a_generator_shares_its_modes_and_a_dropped_one_changes_none():
    program = """
        import torch
        def quiet():
            with torch.no_grad():
                yield
        def main(start, probe):
            start()
            with contextlib.contextmanager(quiet)():
                inside = probe()
            after, left = probe(), quiet()
            next(left)
            return inside, after, left
    """
    inside, after, left = interpret(
        program, Builtin("start", lambda: set_recording(True)), Builtin("probe", is_recording)
    )
    del left
    assert (inside, after, is_recording()) == (False, True, False)


def test_the_authors_message_is_kept():
    error = raised_by("raise ValueError(f'need {x.ndim + 1} axes')")
    assert (error.message, error.deliberate) == ("ValueError: need 3 axes", True)


@pytest.mark.parametrize(
    "expression",
    [
        "x + x.T", "x @ x", "torch.mul(x, x.T)", "x.matmul(x)", "x.reshape(4)", "x.view(-1, 4)",
        "x.expand(3, 3)", "x[2]", "x[0, 0, 0]", "x[0] = x", "torch.cat([x, x.T])",
        "torch.einsum('ij,ij->i', x, x.T)", "x.sum(2)",
        "np.dot(np.ones(2), np.ones(3))", "np.ones(2).reshape(3)", "x.shape[2]", "1 / (x.ndim - 2)",
        "torch.tensordot(x, x, 1)", "x.transpose(0, 2)", "np.transpose(np.ones((2, 3)), (0,))",
        "try: x[2]\n    except IndexError as error: raise error",
    ],
)  # fmt: skip
def test_operands_that_do_not_fit_surely_raise(expression):
    assert raised_by(expression).accuses


def test_an_error_inside_a_vocabulary_accuses_nobody_and_cannot_be_caught():
    with pytest.raises(Raised) as caught:
        interpret("def main(gap): return outcome(gap)", Builtin("gap", lambda: [][0]))
    assert caught.value.inferred and not caught.value.accuses


def test_a_bug_of_ours_escapes_in_tests_and_is_unsupported_otherwise(monkeypatch):
    def broken(count: "int"):
        return count.missing

    with pytest.raises(Unsupported):
        call(Builtin("broken", broken), "of another kind")
    with pytest.raises(failures.Defect):
        call(Builtin("broken", broken), 1)
    monkeypatch.setattr(failures, "strict", False)
    with pytest.raises(Unsupported, match="gradvet failed"):
        call(Builtin("broken", broken), 1)


@pytest.mark.parametrize(("slope", "verdict"), [("cos", "verified"), ("sin", "wrong")])
def test_a_rule_that_goes_through_a_setter(slope, verdict):
    holder = f"""
        class Holder:
            slope = property(lambda self: self.kept, lambda self, x: setattr(self, "kept", x.{slope}()))
    """
    source = function("x", "ctx.h = Holder(); ctx.h.slope = x; return x.sin()", "return g * ctx.h.slope")
    (operator,) = check_source(dedent(source) + dedent(holder)).operators
    assert operator.verdict == verdict
