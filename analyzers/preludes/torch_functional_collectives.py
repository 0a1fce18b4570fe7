"""The functional collectives, as source. Their results wait for themselves, so they are plain tensors."""

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as differentiable


def wait_tensor(tensor):
    return tensor


def all_reduce(self, reduceOp, group, tag=""):
    return differentiable.all_reduce(self, getattr(dist.ReduceOp, reduceOp.upper()), group)


def all_gather_single(self, gather_dim, group, tag=""):
    return torch.cat(differentiable.all_gather(self, group), gather_dim)


def reduce_scatter_single(self, reduceOp, scatter_dim, group, tag=""):
    size = dist.get_world_size(group)
    assert self.size(scatter_dim) % size == 0
    parts, op = self.chunk(size, scatter_dim), getattr(dist.ReduceOp, reduceOp.upper())
    return differentiable.reduce_scatter(self.new_zeros(parts[0].shape), parts, op, group)


def all_to_all_single(self, output_split_sizes, input_split_sizes, group, tag=""):
    rows = self.size(0) if output_split_sizes is None else sum(output_split_sizes)
    output = self.new_zeros((rows, *self.shape[1:]))
    return differentiable.all_to_all_single(output, self, output_split_sizes, input_split_sizes, group)


all_gather_tensor = all_gather_tensor_autograd = all_gather_single
reduce_scatter_tensor = reduce_scatter_tensor_autograd = reduce_scatter_single
all_to_all_single_autograd = all_to_all_single
