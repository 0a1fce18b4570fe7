"""The collectives and the point-to-point calls, each as the pieces that it sends and receives."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import signature
from itertools import accumulate, pairwise
from math import prod
from typing import Any

from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import iterate, set_item
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.ranks import Post, this_rank
from analyzers.interpreter.values import Namespace
from analyzers.vocabulary.lifting import known, to_int, to_ints
from analyzers.vocabulary.torch.distributed import exchange as parts
from analyzers.vocabulary.torch.distributed.exchange import (
    SUM,
    Piece,
    Receipt,
    Transfer,
    Work,
    dense,
    exchange,
    piece,
    reduction,
    site,
)
from analyzers.vocabulary.torch.distributed.groups import Group, group_of, peer
from analyzers.vocabulary.torch.table import modelled, require


def among_members(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the function a `Group`. On a rank outside that group, the call does nothing."""
    declared = signature(function)

    @wraps(function)
    def called(*arguments: Any, **keywords: Any) -> Any:
        given = declared.bind(*arguments, **keywords).arguments
        group = given["group"] = group_of(given.get("group"))
        return function(**given) if group.place >= 0 else None

    return called


def one_each(values: Any, group: Group, like: Array | None = None) -> list[Array]:
    arrays = [parts.tensor(one) for one in iterate(known(values))]
    require(len(arrays) == group.size, f"a list of {len(arrays)} tensors is given for {group.size} ranks")
    same_dtype(like or arrays[0], *arrays)
    return arrays


def same_dtype(*arrays: Array) -> None:
    if len({array.dtype for array in arrays}) > 1:
        # The dtype of the inputs is gradvet's choice, and the code may be meant for another.
        raise Raised("RuntimeError", "the tensors of a collective differ in dtype", inferred=True)


def to_all(group: Group, array: Array) -> dict[int, Piece]:
    return dict.fromkeys(range(group.size), piece(array))


def from_all(group: Group, count: int) -> dict[int, int]:
    return dict.fromkeys(range(group.size), count)


def apart(buffers: list[Array]) -> list[Receipt]:
    return [Receipt(buffer, {place: buffer.data.size}) for place, buffer in enumerate(buffers)]


def cut(array: Array, counts: list[int]) -> dict[int, Piece]:
    return dict(enumerate(piece(array, *ends) for ends in pairwise([0, *accumulate(counts)])))


def all_reduce(tensor: Any, op: Any = SUM, group: Any = None, async_op: Any = False) -> Work | None:
    terms, combine = reduction(op, dense(tensor))
    receipt = Receipt(tensor, from_all(group, tensor.data.size), combine)
    return exchange("all_reduce", terms, group, to_all(group, tensor), [receipt]).begun(async_op)


def reduce(
    tensor: Any,
    dst: Any = None,
    op: Any = SUM,
    group: Any = None,
    async_op: Any = False,
    group_dst: Any = None,
) -> Work | None:
    root, (terms, combine) = peer(group, dst, group_dst), reduction(op, dense(tensor))
    receipts = [Receipt(tensor, from_all(group, tensor.data.size), combine)] * (group.place == root)
    terms += f" to rank {group.members[root]}"
    return exchange("reduce", terms, group, {root: piece(tensor)}, receipts).begun(async_op)


def broadcast(
    tensor: Any, src: Any = None, group: Any = None, async_op: Any = False, group_src: Any = None
) -> Work | None:
    root = peer(group, src, group_src)
    receipts = [Receipt(dense(tensor), {root: tensor.data.size})] * (group.place != root)
    terms = f" from rank {group.members[root]}"
    return exchange("broadcast", terms, group, to_all(group, tensor), receipts).begun(async_op)


def all_gather(tensor_list: Any, tensor: Any, group: Any = None, async_op: Any = False) -> Work | None:
    buffers = one_each(tensor_list, group, parts.tensor(tensor))
    return exchange("all_gather", "", group, to_all(group, tensor), apart(buffers)).begun(async_op, [tensor])


def all_gather_single(
    output_tensor: Any, input_tensor: Any, group: Any = None, async_op: Any = False
) -> Work | None:
    same_dtype(dense(output_tensor), dense(input_tensor))
    count = input_tensor.data.size
    require(output_tensor.data.size == count * group.size, "the output must hold one input for each rank")
    receipt = Receipt(output_tensor, from_all(group, count))
    transfer = exchange("all_gather", "", group, to_all(group, input_tensor), [receipt])
    return transfer.begun(async_op, [input_tensor])


def gather(
    tensor: Any,
    gather_list: Any = None,
    dst: Any = None,
    group: Any = None,
    async_op: Any = False,
    group_dst: Any = None,
) -> Work | None:
    root = peer(group, dst, group_dst, default=0)
    if bool(known(gather_list)) != (group.place == root):
        raise Raised("ValueError", "`gather_list` must be given on the destination rank, and only there")
    receipts = apart(one_each(gather_list, group, parts.tensor(tensor))) if gather_list else []
    terms = f" to rank {group.members[root]}"
    return exchange("gather", terms, group, {root: piece(dense(tensor))}, receipts).begun(async_op, [tensor])


def scatter(
    tensor: Any,
    scatter_list: Any = None,
    src: Any = None,
    group: Any = None,
    async_op: Any = False,
    group_src: Any = None,
) -> Work | None:
    root = peer(group, src, group_src, default=0)
    if bool(known(scatter_list)) != (group.place == root):
        raise Raised("ValueError", "`scatter_list` must be given on the source rank, and only there")
    sources = one_each(scatter_list, group, dense(tensor)) if scatter_list else []
    sends = {place: piece(dense(one)) for place, one in enumerate(sources)}
    receipt = Receipt(dense(tensor), {root: tensor.data.size})
    terms = f" from rank {group.members[root]}"
    return exchange("scatter", terms, group, sends, [receipt]).begun(async_op, sources)


def reduce_scatter(
    output: Any, input_list: Any, op: Any = SUM, group: Any = None, async_op: Any = False
) -> Work | None:
    terms, combine = reduction(op, dense(output))
    sources = one_each(input_list, group, output)
    receipt = Receipt(output, from_all(group, output.data.size), combine)
    transfer = exchange("reduce_scatter", terms, group, dict(enumerate(map(piece, sources))), [receipt])
    return transfer.begun(async_op, sources)


def reduce_scatter_single(
    output: Any, input: Any, op: Any = SUM, group: Any = None, async_op: Any = False
) -> Work | None:
    same_dtype(dense(output), dense(input))
    count, (terms, combine) = output.data.size, reduction(op, output)
    require(input.data.size == count * group.size, "the input must hold one output for each rank")
    receipt = Receipt(output, from_all(group, count), combine)
    transfer = exchange("reduce_scatter", terms, group, cut(input, [count] * group.size), [receipt])
    return transfer.begun(async_op, [input])


def all_to_all(
    output_tensor_list: Any, input_tensor_list: Any, group: Any = None, async_op: Any = False
) -> Work | None:
    sources = [dense(one) for one in one_each(input_tensor_list, group)]
    buffers = [dense(one) for one in one_each(output_tensor_list, group, sources[0])]
    transfer = exchange("all_to_all", "", group, dict(enumerate(map(piece, sources))), apart(buffers))
    return transfer.begun(async_op, sources)


def split_counts(array: Array, sizes: Any, group: Group) -> list[int]:
    require(array.ndim, "a tensor with no axes cannot be split among ranks")
    rows = list(to_ints(known(sizes))) if sizes is not None else []
    rows = rows or [array.shape[0] // group.size] * group.size
    fits = len(rows) == group.size and sum(rows) == array.shape[0] and min(rows) >= 0
    require(fits, f"{array.shape[0]} rows cannot be split as {rows} among {group.size} ranks")
    return [count * prod(array.shape[1:]) for count in rows]


def all_to_all_single(
    output: Any,
    input: Any,
    output_split_sizes: Any = None,
    input_split_sizes: Any = None,
    group: Any = None,
    async_op: Any = False,
) -> Work | None:
    same_dtype(dense(output), dense(input))
    receipt = Receipt(output, dict(enumerate(split_counts(output, output_split_sizes, group))))
    sends = cut(input, split_counts(input, input_split_sizes, group))
    return exchange("all_to_all", "", group, sends, [receipt]).begun(async_op, [input])


def barrier(group: Any = None, async_op: Any = False, device_ids: Any = None) -> Work | None:
    return exchange("barrier", "", group, {}, []).begun(async_op)


def shared(name: str, value: Any, group: Group) -> list[Any]:
    """Each member's plain value."""
    modelled(not leaves(value), f"`{name}` of tensors")
    transfer = exchange(name, "", group, {}, [])
    transfer.meeting.posts[this_rank().index].contents = copied(value)
    transfer.begun(False)
    return [copied(transfer.meeting.posts[member].contents) for member in group.members]


def copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: copied(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(copied, value))
    modelled(isinstance(value, int | float | str | None), "sending such an object")
    return value


def all_gather_object(object_list: Any, obj: Any, group: Any = None) -> None:
    for place, value in enumerate(shared("all_gather_object", obj, group)):
        set_item(object_list, place, value)


def broadcast_object_list(
    object_list: Any, src: Any = None, group: Any = None, device: Any = None, group_src: Any = None
) -> None:
    root = peer(group, src, group_src, default=0)
    for place, value in enumerate(shared("broadcast_object_list", object_list, group)[root]):
        set_item(object_list, place, value)


def message(name: str, tensor: Any, group: Group, other: int, tag: Any) -> Transfer:
    rank, is_sent = this_rank(), name == "send"
    ends = (rank.index, group.members[other])[:: 1 if is_sent else -1]
    modelled(other != group.place, "a message from a rank to itself")
    words = f"`{name}` {'to' if is_sent else 'from'} rank {group.members[other]}"
    post = Post(words, site(), {other: piece(dense(tensor))})
    meeting = rank.join((group.members, ends, to_int(tag)), ends, post, is_collective=False)
    return Transfer(
        name, group, meeting, [Receipt(tensor, {other: tensor.data.size})] * (not is_sent), site()
    )


def isend(tensor: Any, dst: Any = None, group: Any = None, tag: Any = 0, group_dst: Any = None) -> Any:
    return message("send", tensor, group, peer(group, dst, group_dst), tag).begun(True)


def irecv(tensor: Any, src: Any = None, group: Any = None, tag: Any = 0, group_src: Any = None) -> Any:
    return message("recv", tensor, group, peer(group, src, group_src), tag).begun(True)


def send(tensor: Any, dst: Any = None, group: Any = None, tag: Any = 0, group_dst: Any = None) -> None:
    isend(tensor, dst, group, tag, group_dst).wait()


def recv(tensor: Any, src: Any = None, group: Any = None, tag: Any = 0, group_src: Any = None) -> int:
    irecv(tensor, src, group, tag, group_src).wait()
    return int(group.members[peer(group, src, group_src)])


def planned(
    op: Any, tensor: Any, peer: Any = None, group: Any = None, tag: Any = 0, group_peer: Any = None
) -> Namespace:
    fields = {"op": op, "tensor": tensor, "peer": peer, "group": group, "tag": tag, "group_peer": group_peer}
    return Namespace(fields, ("torch.distributed.P2POp",))


def batch_isend_irecv(p2p_op_list: Any) -> list[Work]:
    plans = list(iterate(p2p_op_list))
    modelled(plans and all(isinstance(one, Namespace) for one in plans), "this batch of messages")
    return [call(*one.values.values()) for one in plans]


ON_GROUPS: dict[str, Callable[..., Any]] = {
    "all_reduce": all_reduce,
    "reduce": reduce,
    "broadcast": broadcast,
    "all_gather": all_gather,
    "all_gather_single all_gather_into_tensor _all_gather_base": all_gather_single,
    "gather": gather,
    "scatter": scatter,
    "reduce_scatter": reduce_scatter,
    "reduce_scatter_single reduce_scatter_tensor _reduce_scatter_base": reduce_scatter_single,
    "all_to_all": all_to_all,
    "all_to_all_single": all_to_all_single,
    "barrier": barrier,
    "all_gather_object": all_gather_object,
    "broadcast_object_list": broadcast_object_list,
    "isend": isend,
    "irecv": irecv,
    "send": send,
    "recv": recv,
}
TABLE: dict[str, Callable[..., Any]] = {
    **{names: among_members(function) for names, function in ON_GROUPS.items()},
    "P2POp": planned,
    "batch_isend_irecv": batch_isend_irecv,
}
