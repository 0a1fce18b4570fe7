"""The part of MXNet's C++ API that is known without reading it."""

from __future__ import annotations

from typing import Any

from analyzers.dialects.mxnet import graph, kernels, memory
from analyzers.interpreter.values import MISSING, Builtin, Namespace
from analyzers.syntax.cpp.macros import macro_table
from analyzers.vocabulary.cpp.numbers import DOUBLE, INT, on_numbers
from analyzers.vocabulary.cpp.sources import Framework
from analyzers.vocabulary.cpp.values import Template, Unknown, builtins
from autograd_core import ops

_MACROS = {
    r"\w+_TYPE_SWITCH_EX(flag, T, U, ...)": "{ using T = double; using U = double; __VA_ARGS__ }",
    r"\w+_TYPE_SWITCH(_WITH_\w+)?(flag, T, ...)": "{ using T = double; __VA_ARGS__ }",
    r"\w+_(REQ|NDIM)_SWITCH(value, name, ...)": "{ auto name = value; __VA_ARGS__ }",
    "KERNEL_ASSIGN(out, request, ...)": "out = __VA_ARGS__",
    "Assign|ASSIGN_DISPATCH(out, request, ...)": "gradvet_write(out, __VA_ARGS__);",
    "MXNET_ADD_SPARSE_OP_ALIAS(name)": "",
}

_FUNCTOR = "struct name {{ template <typename DType> static DType Map({}) {{ return DType({}); }} }};"
_UNARY = "NNVM_REGISTER_OP(name).set_num_inputs(1)"
_BINARY = "NNVM_REGISTER_OP(name).set_num_inputs(2)"
#: What the usual macros come to, for a repository that uses them but does not hold them.
_SPARE_MACROS = {
    r"MXNET_UNARY_(MATH|LOGIC)_OP\w*(name, value)": _FUNCTOR.format("DType a", "value"),
    r"MXNET_BINARY_(MATH|LOGIC)_OP\w*(name, value)": _FUNCTOR.format("DType a, DType b", "value"),
    "MXNET_SIMPLE_UNARY_MATH_OP(name)": _FUNCTOR.format("DType a", "math::name(a)"),
    "MXNET_SIMPLE_BINARY_MATH_OP(name)": _FUNCTOR.format("DType a, DType b", "math::name(a, b)"),
    r"MXNET_OPERATOR_REGISTER_(UNARY|(NP_)?BINARY_SCALAR)(name)": _UNARY,
    r"MXNET_OPERATOR_REGISTER_BINARY(_BROADCAST)?(name)": _BINARY,
    r"MXNET_OPERATOR_REGISTER_UNARY_WITH_\w+(name, device, functor)": _UNARY
    + '.set_attr("FCompute<cpu>", UnaryOp::Compute<cpu, functor>)',
    r"MXNET_OPERATOR_REGISTER_BINARY_WITH_SPARSE_CPU\w*(name, functor)": _BINARY
    + '.set_attr("FCompute<cpu>", ElemwiseBinaryOp::Compute<cpu, functor>)',
}

#: Types that are only passed around. Knowing that saves a search of every header.
_PASSIVE = (
    "cpu gpu xpu NodePtr ObjectPtr Node OpContext RunContext OpReqType TBlob Stream Tensor Shape tunable "
    "Operator OperatorProperty Parameter"
)


def _parameters(kind: Any) -> Any:
    """`get<Param>(attrs.parsed)`; the scalar operators once kept a bare `double` there."""
    return Builtin("get", lambda parsed: parsed.values["scalar"] if kind == DOUBLE else parsed)


def _spare_name(name: str) -> Any:
    return graph.SPARE_GENERATOR if name.rpartition("::")[2] == "NodeOpGen" else MISSING


#: These are written as series, whose own derivatives are only roughly right.
SPECIAL_FUNCTIONS = builtins(
    {"psi": on_numbers(ops.digamma), "special_functions::trigamma": on_numbers(lambda x: ops.polygamma(1, x))}
)

MXNET = Framework(
    names={
        **memory.NAMES,
        **kernels.NAMES,
        **graph.NAMES,
        **{name: Unknown(name) for name in _PASSIVE.split()},
        "real_t": DOUBLE,
        "index_t": INT,
        "dim_t": INT,
        "get": Template("get", _parameters),
        "NodeAttrs": Builtin("NodeAttrs", lambda: Namespace()),
        **SPECIAL_FUNCTIONS,
        "mshadow_op::erfinv": memory.functor(on_numbers(ops.erfinv)),
        "erfinv::Map": memory.functor(on_numbers(ops.erfinv)).values["Map"],
        **builtins(
            {
                "math::id": lambda value: float(value) if isinstance(value, int) else value,
                "math::sqr": on_numbers(ops.square),
                "IsNan": on_numbers(ops.isnan),
                "IsInf": on_numbers(ops.isinf),
                "GetEnv": lambda name, default: default,
            }
        ),
    },
    namespaces=frozenset(
        [
            "mxnet",
            "op",
            "nnvm",
            "dmlc",
            "mshadow",
            "expr",
            "mxnet_op",
            "math",
            "half",
            "bfloat",
            "special_functions",
            "cephes",
            "isnan_typed",
            "isinf_typed",
        ]
    ),
    methods={**memory.METHODS, "emplace_back": graph.emplace, "push_back": graph.emplace},
    macros=macro_table(_MACROS),
    spare_macros=macro_table(_SPARE_MACROS),
    spare_name=_spare_name,
    implied_includes=("mshadow_op.h",),
)

#: What a compute function is told about its surroundings.
CONTEXT = Namespace({"is_train": True, **builtins({"get_stream": lambda: Unknown("a stream")})})
