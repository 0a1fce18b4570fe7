import torch


class Dot(torch.autograd.Function):
    @staticmethod
    def forward(a, b):
        return (a * b).sum(-1)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, g):
        a, b = ctx.saved_tensors
        return g.unsqueeze(-1) * b, g.unsqueeze(-1) * a

    @staticmethod
    def vmap(info, in_dims, a, b):
        a, b = [
            t.movedim(axis, 0) if axis is not None else t.expand(info.batch_size, *t.shape)
            for t, axis in zip((a, b), in_dims, strict=False)
        ]
        return Dot.apply(a, b), 0


def batch_loss(rows, w):
    return torch.vmap(Dot.apply, in_dims=(0, None))(rows, w).sum()
