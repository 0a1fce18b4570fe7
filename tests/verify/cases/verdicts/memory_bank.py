import torch


class Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, indexes, bank):
        ctx.bank = bank
        ctx.save_for_backward(x, indexes)
        return x.mm(bank.t())

    @staticmethod
    def backward(ctx, grad):
        x, indexes = ctx.saved_tensors
        dx = grad.mm(ctx.bank)
        # running average of each sample's feature
        for row, i in zip(x, indexes, strict=False):
            ctx.bank[i] = (ctx.bank[i] + row) / 2
        return dx, None, None


class Memory(torch.nn.Module):
    def __init__(self, samples, width):
        super().__init__()
        self.register_buffer("bank", torch.zeros(samples, width))

    def forward(self, x, indexes):
        return Scores.apply(x, indexes, self.bank)
