"""The host's part of `torch.nn`. Its classes are source, in `analyzers/preludes`."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.library import Prelude
from analyzers.interpreter.operations import truth
from analyzers.interpreter.values import Builtin
from analyzers.runtime.recording import recorder
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.torch.history import set_requires_grad

LAYERS = """
    Module ModuleList ModuleDict ParameterList ParameterDict Sequential Identity Linear Embedding Conv1d
    Conv2d Conv3d LayerNorm RMSNorm GroupNorm BatchNorm1d BatchNorm2d BatchNorm3d Dropout Flatten
    AdaptiveAvgPool1d AdaptiveAvgPool2d AvgPool1d AvgPool2d BCELoss BCEWithLogitsLoss CrossEntropyLoss ELU
    GELU Hardtanh KLDivLoss L1Loss LeakyReLU LogSoftmax MSELoss MaxPool1d MaxPool2d NLLLoss ReLU ReLU6 SiLU
    Sigmoid Softmax Softplus Tanh GLU HuberLoss SmoothL1Loss
"""
INITIALISERS = """
    constant_ zeros_ ones_ eye_ uniform_ normal_ trunc_normal_ orthogonal_ kaiming_uniform_ kaiming_normal_
    xavier_uniform_ xavier_normal_ calculate_gain _calculate_fan_in_and_fan_out
"""
CHECKPOINTING = "checkpoint detach_variable check_backward_validity get_device_states set_device_states"


def parameter(data: Any, requires_grad: Any = True) -> Array:
    array: Array = known(data).detached()
    array.is_parameter = True
    if truth(requires_grad) and (watching := recorder()) is not None:
        watching.learned.append(array)
    return set_requires_grad(array, requires_grad)


PARAMETER = Builtin(
    "torch.nn.Parameter", parameter, accepts=lambda x: isinstance(x, Array) and x.is_parameter
)
NAMES = {
    **{f"torch.nn.{name}": Prelude("torch_nn", name) for name in LAYERS.split()},
    **{f"torch.nn.init.{name}": Prelude("torch_init", name) for name in INITIALISERS.split()},
    **{f"torch.utils.checkpoint.{name}": Prelude("torch_checkpoint", name) for name in CHECKPOINTING.split()},
    "torch.random.fork_rng": Prelude("torch_checkpoint", "fork_rng"),
    "torch.nn.modules.batchnorm._BatchNorm": Prelude("torch_nn", "_BatchNorm"),
    "torch.nn.Parameter": PARAMETER,
    "torch.nn.parameter.Parameter": PARAMETER,
}
