"""`torch.nn`, as source that gradvet interprets and never imports. Hooks are left out."""

import torch
import torch.nn.functional as F
from torch.nn import Parameter


class Module:
    training = True

    def __init__(self, *args, **kwargs):
        pass

    def __call__(self, *args, **kwargs):
        return self.forward(*args, **kwargs)

    def register_buffer(self, name, tensor, persistent=True):
        setattr(self, name, tensor)

    def register_parameter(self, name, param):
        setattr(self, name, param)

    def add_module(self, name, module):
        setattr(self, name, module)

    def named_children(self):
        return iter([(name, one) for name, one in self.__dict__.items() if isinstance(one, Module)])

    @property
    def _modules(self):
        return dict(self.named_children())

    @property
    def _parameters(self):
        return dict(self._tensors(False, True))

    def children(self):
        return iter([child for _, child in self.named_children()])

    def named_modules(self, prefix=""):
        found = [(prefix, self)]
        for name, child in self.named_children():
            found += list(child.named_modules(f"{prefix}.{name}" if prefix else name))
        return iter(found)

    def modules(self):
        return iter([module for _, module in self.named_modules()])

    def _tensors(self, recurse, learned):
        found = []
        for prefix, module in self.named_modules() if recurse else [("", self)]:
            for name, one in module.__dict__.items():
                if isinstance(one, torch.Tensor) and isinstance(one, Parameter) == learned:
                    found.append((f"{prefix}.{name}" if prefix else name, one))
        return found

    def named_parameters(self, prefix="", recurse=True):
        return iter(self._tensors(recurse, True))

    def parameters(self, recurse=True):
        return iter([one for _, one in self._tensors(recurse, True)])

    def buffers(self, recurse=True):
        return iter([one for _, one in self._tensors(recurse, False)])

    def apply(self, fn):
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode=True):
        for module in self.modules():
            module.training = mode
        return self

    def eval(self):
        return self.train(False)

    def to(self, *args, **kwargs):
        for one in [*self.parameters(), *self.buffers()]:
            if one.is_floating_point():
                one.data = one.data.to(*args, **kwargs)
        return self

    def type(self, dtype):
        return self.to(dtype)

    def double(self):
        return self.to(torch.float64)

    def float(self):
        return self.to(torch.float32)

    def half(self):
        return self.to(torch.float16)

    def bfloat16(self):
        return self.to(torch.bfloat16)

    def cuda(self, device=None):
        return self

    def cpu(self):
        return self

    def requires_grad_(self, requires_grad=True):
        for one in self.parameters():
            one.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none=True):
        for one in self.parameters():
            one.grad = None


class ModuleList(Module):
    def __init__(self, modules=None):
        self._count = 0
        self.extend(modules or ())

    def append(self, module):
        setattr(self, str(self._count), module)
        self._count += 1
        return self

    def extend(self, modules):
        for module in modules:
            self.append(module)
        return self

    def __len__(self):
        return self._count

    def __iter__(self):
        return iter([getattr(self, str(place)) for place in range(self._count)])

    def __getitem__(self, key):
        return ModuleList(list(self)[key]) if isinstance(key, slice) else list(self)[key]


class ParameterList(ModuleList):
    pass


class Sequential(ModuleList):
    def __init__(self, *modules):
        is_named = len(modules) == 1 and isinstance(modules[0], dict)
        super().__init__(list(modules[0].values()) if is_named else modules)

    def add_module(self, name, module):
        self.append(module)

    def __getitem__(self, key):
        return Sequential(*list(self)[key]) if isinstance(key, slice) else list(self)[key]

    def forward(self, input):
        for module in self:
            input = module(input)
        return input


class ModuleDict(Module):
    def __init__(self, modules=None):
        self._names = []
        for name, module in dict(modules or {}).items():
            self[name] = module

    def __setitem__(self, name, module):
        self._names += [name] * (name not in self._names)
        setattr(self, name, module)

    def __getitem__(self, name):
        return getattr(self, name)

    def __contains__(self, name):
        return name in self._names

    def __iter__(self):
        return iter(self._names)

    def keys(self):
        return list(self._names)

    def values(self):
        return [self[name] for name in self._names]

    def items(self):
        return [(name, self[name]) for name in self._names]


class ParameterDict(ModuleDict):
    pass


def _drawn(shape, fan_in, dtype):
    return Parameter((2 * torch.rand(shape, dtype=dtype) - 1) / max(fan_in, 1) ** 0.5)


class Identity(Module):
    def forward(self, input):
        return input


class Linear(Module):
    def __init__(self, in_features, out_features, bias=True, device=None, dtype=None):
        self.in_features, self.out_features = in_features, out_features
        self.weight = _drawn((out_features, in_features), in_features, dtype)
        self.bias = _drawn((out_features,), in_features, dtype) if bias else None

    def forward(self, input):
        return F.linear(input, self.weight, self.bias)


class Embedding(Module):
    def __init__(self, num_embeddings, embedding_dim, padding_idx=None, device=None, dtype=None):
        self.num_embeddings, self.embedding_dim, self.padding_idx = num_embeddings, embedding_dim, padding_idx
        self.weight = Parameter(torch.randn(num_embeddings, embedding_dim, dtype=dtype))

    def forward(self, input):
        return F.embedding(input, self.weight, self.padding_idx)


class _Convolution(Module):
    def __init__(
        self, in_channels, out_channels, kernel_size, stride=1, padding=0, dilation=1, groups=1, bias=True,
        padding_mode="zeros", device=None, dtype=None,
    ):  # fmt: skip
        def each(value):
            return (value,) * self._rank if isinstance(value, int) else value

        assert padding_mode == "zeros"
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.padding = each(kernel_size), each(stride), each(padding)
        self.dilation, self.padding_mode = each(dilation), padding_mode
        self.weight = _drawn((out_channels, in_channels // groups, *self.kernel_size), 3 * in_channels, dtype)
        self.bias = _drawn((out_channels,), 3 * in_channels, dtype) if bias else None

    def forward(self, input):
        convolve = (F.conv1d, F.conv2d, F.conv3d)[self._rank - 1]
        return convolve(input, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)


class Conv1d(_Convolution):
    _rank = 1


class Conv2d(_Convolution):
    _rank = 2


class Conv3d(_Convolution):
    _rank = 3


class _Normalisation(Module):
    def _scale(self, shape, affine, bias, dtype):
        self.weight = Parameter(torch.ones(shape, dtype=dtype)) if affine else None
        self.bias = Parameter(torch.zeros(shape, dtype=dtype)) if affine and bias else None


class LayerNorm(_Normalisation):
    def __init__(
        self, normalized_shape, eps=1e-5, elementwise_affine=True, bias=True, device=None, dtype=None
    ):
        is_one = isinstance(normalized_shape, int)
        self.normalized_shape = (normalized_shape,) if is_one else tuple(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self._scale(self.normalized_shape, elementwise_affine, bias, dtype)

    def forward(self, input):
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(LayerNorm):
    def __init__(self, normalized_shape, eps=None, elementwise_affine=True, device=None, dtype=None):
        super().__init__(normalized_shape, eps, elementwise_affine, False, device, dtype)

    def forward(self, input):
        return F.rms_norm(input, self.normalized_shape, self.weight, self.eps)


class GroupNorm(_Normalisation):
    def __init__(self, num_groups, num_channels, eps=1e-5, affine=True, device=None, dtype=None):
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        self._scale((num_channels,), affine, True, dtype)

    def forward(self, input):
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class _BatchNorm(_Normalisation):
    _ranks = (2, 3, 4, 5)

    def __init__(
        self,
        num_features,
        eps=1e-5,
        momentum=0.1,
        affine=True,
        track_running_stats=True,
        device=None,
        dtype=None,
    ):
        self.num_features, self.eps, self.momentum, self.affine = num_features, eps, momentum, affine
        self.track_running_stats = track_running_stats
        self._scale((num_features,), affine, True, dtype)
        self.running_mean = torch.zeros(num_features, dtype=dtype) if track_running_stats else None
        self.running_var = torch.ones(num_features, dtype=dtype) if track_running_stats else None
        self.num_batches_tracked = torch.tensor(0)

    def _check_input_dim(self, input):
        if input.dim() not in self._ranks:
            raise ValueError("the input has another rank than the layer takes")

    def forward(self, input):
        statistics = self.running_mean, self.running_var
        training = self.training or not self.track_running_stats
        return F.batch_norm(input, *statistics, self.weight, self.bias, training, self.momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    _ranks = (5,)


class Dropout(Module):
    def __init__(self, p=0.5, inplace=False):
        self.p = p

    def forward(self, input):
        return F.dropout(input, self.p, self.training)


class Flatten(Module):
    def __init__(self, start_dim=1, end_dim=-1):
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input):
        return input.flatten(self.start_dim, self.end_dim)


def _layer_of(function, **defaults):
    """A layer with no state, whose options are those of its function in the same order.

    The first of them, with their `defaults`, are attributes too, which subclasses read.
    """

    class Layer(Module):
        def __init__(self, *options, **named):
            self._options, self._named = options, named
            for name, value in {**defaults, **dict(zip(defaults, options, strict=False)), **named}.items():
                setattr(self, name, value)

        def forward(self, *inputs):
            return function(*inputs, *self._options, **self._named)

    return Layer


_REDUCED = {"size_average": None, "reduce": None, "reduction": "mean"}
_LABELLED = {"weight": None, "size_average": None, "ignore_index": -100, **_REDUCED}

AdaptiveAvgPool1d = _layer_of(F.adaptive_avg_pool1d)
AdaptiveAvgPool2d = _layer_of(F.adaptive_avg_pool2d)
AvgPool1d = _layer_of(F.avg_pool1d)
AvgPool2d = _layer_of(F.avg_pool2d)
BCELoss = _layer_of(F.binary_cross_entropy)
BCEWithLogitsLoss = _layer_of(F.binary_cross_entropy_with_logits)
CrossEntropyLoss = _layer_of(F.cross_entropy, **_LABELLED, label_smoothing=0.0)
ELU = _layer_of(F.elu, alpha=1.0)
GELU = _layer_of(F.gelu, approximate="none")
GLU = _layer_of(F.glu, dim=-1)
Hardtanh = _layer_of(F.hardtanh, min_val=-1.0, max_val=1.0)
HuberLoss = _layer_of(F.huber_loss, reduction="mean", delta=1.0)
KLDivLoss = _layer_of(F.kl_div, **_REDUCED, log_target=False)
L1Loss = _layer_of(F.l1_loss, **_REDUCED)
LeakyReLU = _layer_of(F.leaky_relu, negative_slope=0.01)
LogSoftmax = _layer_of(F.log_softmax, dim=None)
MSELoss = _layer_of(F.mse_loss, **_REDUCED)
MaxPool1d = _layer_of(F.max_pool1d)
MaxPool2d = _layer_of(F.max_pool2d)
NLLLoss = _layer_of(F.nll_loss, **_LABELLED)
ReLU = _layer_of(F.relu)
ReLU6 = _layer_of(F.relu6)
SiLU = _layer_of(F.silu)
Sigmoid = _layer_of(torch.sigmoid)
SmoothL1Loss = _layer_of(F.smooth_l1_loss, **_REDUCED, beta=1.0)
Softmax = _layer_of(F.softmax, dim=None)
Softplus = _layer_of(F.softplus, beta=1.0, threshold=20.0)
Tanh = _layer_of(torch.tanh)
