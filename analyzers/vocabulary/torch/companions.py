"""The few functions of other libraries that PyTorch operators commonly call."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.library import Library
from analyzers.vocabulary.lifting import known, to_int
from analyzers.vocabulary.torch.backwards import softmax_backward
from analyzers.vocabulary.torch.table import on_tensors


def _softmax_backward_data(
    parent: Any, grad_output: Any, output: Any, dim: Any = None, self: Any = None
) -> Any:
    """The library reads the dimension from `parent`, and ignores the argument."""
    return on_tensors(softmax_backward)(grad_output, output, get_attribute(parent, "dim"))


def _dwt_coeff_len(data_len: Any, filter_len: Any, mode: Any) -> int:
    overlap = 1 if known(mode) in ("periodization", "per") else to_int(filter_len) - 1
    return (to_int(data_len) + overlap) // 2


LIBRARY = Library()
LIBRARY.define("transformers.pytorch_utils", {"softmax_backward_data": _softmax_backward_data})
LIBRARY.define("pywt", {"dwt_coeff_len": _dwt_coeff_len})
