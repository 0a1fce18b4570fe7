"""`torch.distributed.nn`, as source that gradvet interprets and never imports."""

import torch
import torch.distributed as dist

SUM = dist.ReduceOp.SUM


class Linear(torch.autograd.Function):
    """A collective, given as a function of tensors and the one that PyTorch takes for its transpose."""

    @staticmethod
    def forward(ctx, there, back, *tensors):
        ctx.there, ctx.back = there, back
        return there(*[one.contiguous() for one in tensors])

    @staticmethod
    def backward(ctx, *gradients):
        found = Linear.apply(ctx.back, ctx.there, *gradients)
        return (None, None, *found) if isinstance(found, tuple) else (None, None, found)


def on_copy(collective, **options):
    def perform(tensor):
        copy = tensor.clone()
        collective(copy, **options)
        return copy

    return perform


def all_reduce(tensor, op=SUM, group=None):
    both = on_copy(dist.all_reduce, op=op, group=group)
    return Linear.apply(both, both, tensor)


def broadcast(tensor, src, group=None):
    def back(gradient):
        total = on_copy(dist.reduce, dst=src, group=group)(gradient)
        return total if dist.get_rank(group) == src else torch.zeros_like(total)

    return Linear.apply(on_copy(dist.broadcast, src=src, group=group), back, tensor)


def reduce(tensor, dst, op=SUM, group=None):
    there = on_copy(dist.reduce, dst=dst, op=op, group=group)
    return Linear.apply(there, on_copy(dist.broadcast, src=dst, group=group), tensor)


def gathering(group):
    def perform(tensor):
        parts = [torch.zeros_like(tensor) for _ in range(dist.get_world_size(group))]
        dist.all_gather(parts, tensor, group)
        return tuple(parts)

    return perform


def scattering(group, op=SUM, output=None):
    def perform(*parts):
        total = torch.zeros_like(parts[0]) if output is None else output
        dist.reduce_scatter(total, list(parts), op, group)
        return total

    return perform


def all_gather(tensor, group=None):
    return Linear.apply(gathering(group), scattering(group), tensor)


def reduce_scatter(output, input_list, op=SUM, group=None):
    return Linear.apply(scattering(group, op, output), gathering(group), *input_list)


def filling(collective, output, *options):
    def perform(tensor):
        collective(output, tensor, *options)
        return output

    return perform


def _all_gather_base(output_tensor, input_tensor, group=None):
    back = filling(dist.reduce_scatter_tensor, input_tensor.new_zeros(input_tensor.shape), SUM, group)
    return Linear.apply(filling(dist.all_gather_into_tensor, output_tensor, group), back, input_tensor)


def all_to_all(output_tensor_list, input_tensor_list, group=None):
    def into(buffers):
        def perform(*parts):
            dist.all_to_all(buffers, list(parts), group)
            return tuple(buffers)

        return perform

    returned = [one.new_zeros(one.shape) for one in input_tensor_list]
    return Linear.apply(into(output_tensor_list), into(returned), *input_tensor_list)


def all_to_all_single(output, input, output_split_sizes=None, input_split_sizes=None, group=None):
    there = filling(dist.all_to_all_single, output, output_split_sizes, input_split_sizes, group)
    returned = input.new_zeros(input.shape)
    back = filling(dist.all_to_all_single, returned, input_split_sizes, output_split_sizes, group)
    return Linear.apply(there, back, input)
