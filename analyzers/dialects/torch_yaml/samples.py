"""Runs an OpInfo's `sample_inputs` function, and gives its calls as an entry's arguments."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Several
from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.dialects.torch_yaml.entries import Entry
from analyzers.dialects.torch_yaml.modules import Modules, statement_at
from analyzers.dialects.torch_yaml.opinfo import OpInfo
from analyzers.interpreter.arrays import DTYPES, Array, DType, leaves
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.state import isolated, run
from analyzers.interpreter.values import MISSING, Builtin, Namespace
from analyzers.limits import WITNESS_STEPS
from analyzers.syntax import tree
from analyzers.vocabulary.cpp.values import builtins
from analyzers.vocabulary.lifting import to_shape, variadic
from analyzers.vocabulary.torch import TORCH
from autograd_core import Tensor

#: How many samples are looked at, and the most elements that one may have.
_MOST_READ, _MOST_ELEMENTS = 120, 400
_REDUCTIONS = {"none": 0, "mean": 1, "sum": 2}
_METADATA = ("output_process_fn_grad", "broadcasts_input", "name")


class _Sampler:
    def __init__(self) -> None:
        #: The domain of each array that was drawn, by its values.
        self.drawn: dict[bytes, Any] = {}

    def make_tensor(
        self, *shape: Any, dtype: DType, low: Any = None, high: Any = None, **layout: Any
    ) -> Array:
        sizes, is_free = to_shape(variadic(shape)), low is None and high is None
        low, high = -9 if low is None else low, 9 if high is None else high
        values = run.random().uniform(low, high, sizes)
        if dtype.kind != "f":
            return Array(
                Tensor(values > 0 if dtype.kind == "b" else np.floor(values).astype(int)), TORCH, dtype
            )
        self.drawn[np.sort(values, None).tobytes()] = "real" if is_free else (float(low), float(high))
        return Array(Tensor(values), TORCH, dtype)

    def spec(self, value: Any, is_differentiated: bool) -> Input | None:
        """None for values with a structure that probes could not keep."""
        if not is_differentiated or not any(each.dtype.kind in "fc" for each in leaves(value)):
            return Fixed(value)
        if isinstance(value, Array):
            domain = self.drawn.get(np.sort(value.data, None).tobytes())
            return Floats(value.shape, domain) if domain and not value.sparsity else None
        items = [self.spec(each, True) for each in value]
        return None if None in items else Several(tuple(filter(None, items)), is_list=True)


def _sample_input(input: Any, *rest: Any, args: Any = None, kwargs: Any = None, **named: Any) -> Namespace:
    named = {name: value for name, value in named.items() if name not in _METADATA}
    sample = Namespace({"input": input, "args": args or rest, "kwargs": kwargs or named})
    sample.values["with_metadata"] = Builtin("with_metadata", lambda **metadata: sample)
    return sample


def samples_of(checkout: Checkout, info: OpInfo, entry: Entry) -> list[dict[str, Input]]:
    """Those that fit the entry's schema. What was made before the function stopped still counts."""
    sampler = _Sampler()
    found: list[dict[str, Input] | None] = []
    with isolated(checkout.project, WITNESS_STEPS):
        try:
            found.extend(_fitted(sampler, each, entry) for each in _run(checkout, info, sampler))
        except OutOfTime:
            raise
        except Stop:
            pass
    return [each for each in found if each]


def _run(checkout: Checkout, info: OpInfo, sampler: _Sampler) -> Any:
    if "sample_inputs_func" not in info.places:
        return []
    known = builtins({"make_tensor": sampler.make_tensor, "SampleInput": _sample_input})
    scope = Modules(checkout, known, lambda name: MISSING).file(info.path)
    if (name := info.value("sample_inputs_func")).isidentifier():
        function = scope.find(name)
    else:
        statement = statement_at(info.path, info.text, *info.places["sample_inputs_func"])
        function = evaluate(statement.value, scope) if isinstance(statement, tree.Evaluate) else None
    op_info = Namespace(
        {"name": info.name, "variant_test_name": info.value("variant_test_name").strip("'\"")}
    )
    # With `requires_grad`, it leaves out the samples on which the gradient is known to be inexact.
    return islice(iterate(call(function, op_info, "cpu", DTYPES["float64"], True)), _MOST_READ)


def _fitted(sampler: _Sampler, sample: Any, entry: Entry) -> dict[str, Input] | None:
    parts = sample.values if isinstance(sample, Namespace) else {}
    if not isinstance(parts.get("args"), tuple | list) or not isinstance(parts.get("kwargs"), dict):
        return None
    keywords = {
        name: _REDUCTIONS.get(value, value) if name == "reduction" and isinstance(value, str) else value
        for name, value in parts["kwargs"].items()
    }
    named = entry.schema.bind([parts["input"], *parts["args"]], keywords)
    if named is None or sum(each.data.size for each in leaves(named)) > _MOST_ELEMENTS:
        return None
    specs = {name: sampler.spec(value, name in entry.differentiated) for name, value in named.items()}
    return None if None in specs.values() else {name: spec for name, spec in specs.items() if spec}
