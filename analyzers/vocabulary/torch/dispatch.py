"""What PyTorch does around every function: keywords, sparse arguments, dtypes, strides and saved tensors."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import HostFunction, with_signature
from analyzers.vocabulary.torch import (
    creation,
    elementwise,
    in_place,
    operators,
    sampling,
    sparse,
    special,
    tensors,
    views,
)
from analyzers.vocabulary.torch.history import SAVES, SAVES_RESULT, check_usable, enter_graph, saved_by
from analyzers.vocabulary.torch.layouts import following, is_expanded
from analyzers.vocabulary.torch.precision import (
    AUTOCAST,
    LOWERED,
    RAISED,
    UNMIXED,
    autocast,
    require_one_dtype,
)
from analyzers.vocabulary.torch.table import Table, broadcast_shape, modelled


def _names(*tables: Table) -> frozenset[str]:
    return frozenset(name.rpartition(".")[2] for table in tables for names in table for name in names.split())


#: NumPy's keywords, which PyTorch accepts for its own.
KEYWORD_ALIASES = {"axis": "dim", "keepdims": "keepdim"}
POINTWISE = (_names(elementwise.TABLE, special.TABLE) - {"equal", "allclose"}).union(
    operators.POINTWISE,
    [
        "relu",
        "relu6",
        "threshold",
        "hardtanh",
        "leaky_relu",
        "elu",
        "celu",
        "selu",
        "silu",
        "mish",
        "softplus",
    ],
)
#: Their results are contiguous, or they see to the strides themselves. Those of all others are a guess.
LAID_OUT = _names(
    creation.TABLE, in_place.TABLE, sampling.TABLE, tensors.TABLE, views.TABLE, views.ATTRIBUTES
).union(
    [
        "__getitem__",
        "addmm",
        "baddbmm",
        "bmm",
        "cumprod",
        "cumsum",
        "gather",
        "index_select",
        "log_softmax",
        "masked_fill",
        "mean",
        "mm",
        "one_hot",
        "repeat",
        "softmax",
        "sum",
        "tril",
        "triu",
    ]
)
#: These are contiguous if their operands are.
KEEP_CONTIGUOUS = frozenset(
    [
        "__matmul__",
        "amax",
        "amin",
        "cat",
        "concat",
        "diag_embed",
        "flip",
        "index_add",
        "linear",
        "logsumexp",
        "matmul",
        "max",
        "min",
        "outer",
        "pad",
        "prod",
        "roll",
        "scatter",
        "scatter_add",
        "stack",
        "std",
        "var",
    ]
)
#: Their first result has the dtype of their first argument, though they take or give indices.
SELECTING = frozenset(
    [
        "amax",
        "amin",
        "cummax",
        "cummin",
        "diff",
        "gather",
        "index_add",
        "index_copy",
        "index_fill",
        "index_put",
        "index_select",
        "kthvalue",
        "masked_fill",
        "masked_scatter",
        "masked_select",
        "median",
        "msort",
        "repeat_interleave",
        "scatter",
        "scatter_add",
        "scatter_reduce",
        "sort",
        "take",
        "take_along_dim",
        "topk",
    ]
)


def _computed(name: str, function: HostFunction, arguments: Any, keywords: Any, operands: list[Array]) -> Any:
    if name in UNMIXED:
        require_one_dtype(operands)
    try:
        result = function(*arguments, **keywords)
    except ValueError:
        if name in POINTWISE:
            broadcast_shape(*(operand.shape for operand in operands))
        raise
    if operands and operands[0].dtype.kind == "i" and (name in SELECTING or _is_extremum(name, operands)):
        values = result[0] if isinstance(result, tuple) else result
        values.become(values.cast(operands[0].dtype))
    return result


def _is_extremum(name: str, operands: list[Array]) -> bool:
    return name in ("max", "min") and len(operands) == 1


def _laid_out(name: str, result: Any, operands: list[Array]) -> Any:
    if name in POINTWISE and isinstance(result, Array):
        return result if result is operands[0] else following(result, operands)
    if name in ("matmul", "__matmul__") and all(operand.ndim <= 2 for operand in operands):
        return result
    if name not in KEEP_CONTIGUOUS or not all(operand.is_plain for operand in operands):
        for array in leaves(result):
            if array.ndim > 1 and not any(array is operand for operand in operands):
                array.has_guessed_strides = True
    return result


def _is_recorded(result: Any) -> bool:
    return isinstance(result, Array) and result.tensor.requires_grad and not run.transparent


def _record(name: str, result: Array, operands: list[Array]) -> None:
    for operand in operands:
        check_usable(operand)
    if name in SAVES:
        saved = [operands[at] for at in SAVES[name](operands)] + [result] * (name in SAVES_RESULT)
        result.rebind(saved_by(name, saved).after(result.tensor))


def adapted(name: str, function: HostFunction) -> HostFunction:
    is_cast = name in LOWERED or name in RAISED or name == "einsum"
    needs_layout = name in POINTWISE or name not in LAID_OUT

    def call(*arguments: Any, out: Any = None, **keywords: Any) -> Any:
        if keywords:
            keywords = {KEYWORD_ALIASES.get(keyword, keyword): value for keyword, value in keywords.items()}
        if is_cast and out is None and AUTOCAST.get():
            modelled(name != "einsum", "`einsum` under autocast")
            arguments, keywords = autocast(name, (arguments, keywords))
        operands = [one for one in arguments if type(one) is Array]
        if keywords or len(operands) != len(arguments):
            operands = leaves((arguments, keywords) if keywords else arguments)
        for operand in operands:
            if operand.sealed_at is not None:
                enter_graph(operand)
            if operand.sparsity:
                result = sparse.apply_to_sparse(name, function, *arguments, **keywords)
                break
        else:
            result = _computed(name, function, arguments, keywords, operands)
            if needs_layout and operands:
                result = _laid_out(name, result, operands)
            if _is_recorded(result) and operands and result is not operands[0]:
                _record(name, result, operands)
        return result if out is None else in_place.write_out(out, result)

    return with_signature(call, function)


def writing(name: str, function: HostFunction) -> HostFunction:
    """The variant of the function `name` that writes its result over its first argument."""
    saving = SAVES.get(name)

    def variant(input: Array, *arguments: Any, **keywords: Any) -> Array:
        operands = [input, *leaves((arguments, keywords))]
        result, saved = _computed(name, function, (input, *arguments), keywords, operands), None
        if saving and _is_recorded(result):
            # What it overwrites, it copies first.
            saved = saved_by(name, [operands[at] for at in saving(operands) if at])
            result.rebind(saved.after(result.tensor))
        modelled(name in POINTWISE or not is_expanded(input), "this write to an expanded tensor")
        in_place.write(input, result, operands[1:] if name in POINTWISE else ())
        if saved and name in SAVES_RESULT:
            saved.versions.append((input, input.version))
        return input

    return with_signature(variant, function)
