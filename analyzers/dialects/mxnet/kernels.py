"""MXNet's generic compute functions, which apply the functors in their template arguments."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from analyzers.dialects.mxnet.memory import HAND_WRITTEN, launch, mapped, write
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Namespace, Object, Opaque
from analyzers.runtime.contract import Breach
from analyzers.vocabulary.cpp.entities import Struct
from analyzers.vocabulary.cpp.values import Template

#: From the functors, the inputs and the scalar attribute, to the outputs.
Formula = Callable[[list[Any], list[Array], Any], list[Any]]


@dataclass(frozen=True)
class Wiring:
    inputs: int
    #: The functors that matter. Any more are for mixed dtypes.
    functors: int
    formula: Formula
    takes_scalar: bool = False
    broadcasts: bool = False
    at_run_time: bool = False


def _on(*positions: int) -> Formula:
    return lambda functors, inputs, scalar: [
        mapped(each, [inputs[i] for i in positions]) for each in functors
    ]


def _with_scalar(functors: list[Any], inputs: list[Array], scalar: Any) -> list[Any]:
    return [mapped(functors[0], [inputs[0], scalar])]


def _scalar_backward(functors: list[Any], inputs: list[Array], scalar: Any) -> list[Any]:
    return [binary("*", inputs[0], mapped(functors[0], [inputs[1], scalar]))]


def _binary_backward(functors: list[Any], inputs: list[Array], scalar: Any) -> list[Any]:
    return [binary("*", inputs[0], mapped(each, inputs[1:3])) for each in functors]


def _launched(functors: list[Any], inputs: list[Array], scalar: Any) -> list[Any]:
    result = inputs[0].like(inputs[0].tensor)
    result.storage.label = inputs[0].storage.label
    launch(functors[0], None, result.data.size, result, *inputs)
    return [result]


_BY_NAMES = {
    "UnaryOp::Compute UnaryOp::ComputeMixedType UnaryOp::ComputeLogic UnaryCompute": Wiring(1, 1, _on(0)),
    "UnaryOp::IdentityCompute IdentityCompute": Wiring(1, 0, lambda functors, inputs, scalar: inputs[:1]),
    "ElemwiseBinaryOp::Compute ElemwiseBinaryOp::ComputeWithHalf2 ElemwiseBinaryOp::ComputeWithBool "
    "BinaryCompute BinaryComputeWithHalf2": Wiring(2, 1, _on(0, 1)),
    "ElemwiseBinaryOp::MixedUnaryBackwardUseInCompute": Wiring(2, 1, _on(0, 1)),
    "ElemwiseBinaryOp::MixedUnaryBackwardUseInOutCompute": Wiring(3, 1, _on(0, 2)),
    "UnaryOp::KernelCompute UnaryLaunch": Wiring(1, 1, _launched),
    "BinaryLaunch": Wiring(2, 1, _launched),
    "BinaryScalarOp::Compute BinaryScalarCompute": Wiring(1, 1, _with_scalar, takes_scalar=True),
    "BinaryScalarOp::Backward BinaryScalarBackward": Wiring(2, 1, _scalar_backward, takes_scalar=True),
    "ElemwiseBinaryOp::BackwardUseNone ElemwiseBinaryOp::BackwardUseNoneWithHalf2 BinaryBackwardUseNone "
    "BinaryBackwardUseNoneWithHalf2 BinaryBroadcastBackwardUseNone": Wiring(1, 2, _on(0)),
    "ElemwiseBinaryOp::BackwardUseIn ElemwiseBinaryOp::BackwardUseInWithHalf2 BinaryBackwardUseIn "
    "BinaryBackwardUseInWithHalf2": Wiring(3, 2, _binary_backward),
    "BinaryBroadcastCompute BinaryBroadcastComputeWithBool NumpyBinaryBroadcastCompute "
    "NumpyBinaryBroadcastComputeWithBool NumpyBinaryMixedFloatingCompute": Wiring(
        2, 1, _on(0, 1), broadcasts=True
    ),
    "BinaryBroadcastBackwardUseIn NumpyBinaryBackwardUseIn": Wiring(3, 2, _binary_backward, broadcasts=True),
}
WIRINGS = {name: wiring for names, wiring in _BY_NAMES.items() for name in names.split()}

#: Kernels that are compiled at run time, and the ones above that they work like.
_LIKE = {
    "UnaryRTCCompute": "UnaryOp::Compute",
    "UnaryBwdInOutRTCCompute": "ElemwiseBinaryOp::MixedUnaryBackwardUseInOutCompute",
    "ElemwiseBinaryRTCCompute": "ElemwiseBinaryOp::Compute",
    "ElemwiseBinaryRTCBwdUseNone": "ElemwiseBinaryOp::BackwardUseNone",
    "ElemwiseBinaryRTCBwdUseIn": "ElemwiseBinaryOp::BackwardUseIn",
    "BinaryScalarRTCCompute": "BinaryScalarOp::Compute",
    "BinaryScalarRTCBackward": "BinaryScalarOp::Backward",
    "BinaryBroadcastRTCCompute": "BinaryBroadcastCompute",
    "BinaryBroadcastRTCBackwardUseNone": "BinaryBroadcastBackwardUseNone",
    "BinaryBroadcastRTCBackwardUseIn": "BinaryBroadcastBackwardUseIn",
}
WIRINGS |= {name: replace(WIRINGS[like], at_run_time=True) for name, like in _LIKE.items()}


@dataclass(eq=False)
class Kernel(Object):
    """A generic compute function with its template arguments."""

    name: str
    wiring: Wiring
    functors: list[Any]

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if len(arguments) != 5 or not isinstance(arguments[2], list) or not isinstance(arguments[4], list):
            raise Unsupported(HAND_WRITTEN)
        attributes, _, inputs, _, outputs = arguments
        wiring = self.wiring
        if len(inputs) < wiring.inputs:
            raise Breach(f"gives `{self.name}` {len(inputs)} of the {wiring.inputs} inputs that it reads")
        if not wiring.broadcasts and len({blob.shape for blob in (*inputs, *outputs)}) > 1:
            if len({blob.data.size for blob in inputs[: wiring.inputs]}) > 1:
                raise Breach(f"gives inputs of different sizes to `{self.name}`, which does not broadcast")
            inputs = [blob.reshaped((-1,)) for blob in inputs]
            outputs = [blob.reshaped((-1,)) for blob in outputs]
        scalar = scalar_of(attributes) if wiring.takes_scalar else None
        for output, result in zip(outputs, wiring.formula(self.functors, inputs, scalar), strict=False):
            write(output, result)


def scalar_of(attributes: Any) -> float:
    parsed = attributes.attribute("parsed") if isinstance(attributes, Namespace) else None
    scalar = parsed.values.get("scalar") if isinstance(parsed, Namespace) else None
    if not isinstance(scalar, int | float):
        raise Unsupported("the `scalar` attribute of a node is not known")
    return float(scalar)


def _template(name: str, wiring: Wiring) -> Template:
    def instantiate(device: Any, *functors: Any) -> Kernel:
        for each in functors[: wiring.functors]:
            if not isinstance(each, Struct | Namespace):
                raise Unsupported(each.why if isinstance(each, Opaque) else HAND_WRITTEN)
        if len(functors) < wiring.functors:
            raise TypeError
        return Kernel(name, wiring, list(functors[: wiring.functors]))

    return Template(name, instantiate)


NAMES = {name: _template(name, wiring) for name, wiring in WIRINGS.items() if not wiring.at_run_time}
