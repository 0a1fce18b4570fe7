import torch


class Divide(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, denom):
        ctx.save_for_backward(denom)
        return x / denom

    @staticmethod
    def backward(ctx, g):
        (denom,) = ctx.saved_tensors
        return g * denom, None
