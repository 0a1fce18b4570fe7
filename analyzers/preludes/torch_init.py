"""`torch.nn.init`, as source that gradvet interprets. Only the kind of values matters, not their spread."""

import torch


def _filled(tensor, values):
    with torch.no_grad():
        return tensor.copy_(values)


def constant_(tensor, val):
    return _filled(tensor, torch.full_like(tensor, val))


def zeros_(tensor):
    return constant_(tensor, 0)


def ones_(tensor):
    return constant_(tensor, 1)


def eye_(tensor):
    return _filled(tensor, torch.eye(*tensor.shape))


def uniform_(tensor, a=0.0, b=1.0):
    return _filled(tensor, a + (b - a) * torch.rand(tensor.shape))


def normal_(tensor, mean=0.0, std=1.0):
    return _filled(tensor, mean + std * torch.randn(tensor.shape))


def trunc_normal_(tensor, mean=0.0, std=1.0, a=-2.0, b=2.0):
    return _filled(tensor, (mean + std * torch.randn(tensor.shape)).clamp(a, b))


def orthogonal_(tensor, gain=1):
    flat = torch.randn(tensor.shape).flatten(1)
    is_wide = flat.shape[0] < flat.shape[1]
    basis = torch.linalg.qr(flat.t() if is_wide else flat)[0]
    return _filled(tensor, gain * (basis.t() if is_wide else basis).reshape(tensor.shape))


def _calculate_fan_in_and_fan_out(tensor):
    return tensor[0].numel(), tensor[:, 0].numel()


def calculate_gain(nonlinearity, param=None):
    return 1.0


def kaiming_uniform_(tensor, *options, **named):
    return _filled(tensor, (2 * torch.rand(tensor.shape) - 1) / tensor[0].numel() ** 0.5)


kaiming_normal_ = xavier_uniform_ = xavier_normal_ = kaiming_uniform_
