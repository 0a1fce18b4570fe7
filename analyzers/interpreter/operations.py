"""Operators, comparisons and truth."""

from __future__ import annotations

import operator as host
from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.interpreter import attributes, calls, containers, failures, natives, objects, plumbing, texts
from analyzers.interpreter.arrays import Array, DType, Record, result_dtype, tensor_of
from analyzers.interpreter.outcomes import OutOfReach, OverBudget, Raised, Unsupported
from analyzers.interpreter.state import check_size, run
from analyzers.interpreter.values import MISSING, Builtin, Class, Instance, Module, Object, Opaque, Value
from analyzers.limits import INTEGER_BITS
from autograd_core import Tensor, ops

OnTensors = Callable[..., Tensor]
OVERLOADING = (Object, Instance, Record)
NATIVE = (int, float, complex, str, tuple, list, set, dict, range, slice, type(None))


def c_divide(left: Any, right: Any) -> Any:
    a, b = tensor_of(left), tensor_of(right)
    quotient = ops.divide(a, b)
    if a.data.dtype.kind in "ib" and b.data.dtype.kind in "ib":
        if not b.data.all():
            raise Raised("ZeroDivisionError", "integer division by zero")
        return ops.astype(ops.trunc(quotient), int)
    return quotient


def on_integers(function: Callable[..., Any]) -> OnTensors:
    return lambda *operands: Tensor(function(*(operand.data for operand in operands)))


#: Symbol: the name of its special method, and what it does to host values and to tensors.
BINARY: dict[str, tuple[str, Callable[[Any, Any], Any], OnTensors]] = {
    "+": ("add", host.add, ops.add),
    "-": ("sub", host.sub, ops.subtract),
    "*": ("mul", host.mul, ops.multiply),
    "/": ("truediv", host.truediv, ops.divide),
    "//": ("floordiv", host.floordiv, ops.floor_divide),
    "%": ("mod", host.mod, ops.remainder),
    "**": ("pow", host.pow, ops.power),
    "@": ("matmul", host.matmul, ops.matmul),
    "&": ("and", host.and_, on_integers(host.and_)),
    "|": ("or", host.or_, on_integers(host.or_)),
    "^": ("xor", host.xor, on_integers(host.xor)),
    "<<": ("lshift", host.lshift, on_integers(host.lshift)),
    ">>": ("rshift", host.rshift, on_integers(host.rshift)),
    "c/": ("cdiv", lambda a, b: c_divide(a, b).item(), c_divide),
    "c%": ("cmod", lambda a, b: ops.fmod(a, b).item(), ops.fmod),
    "<": ("lt", host.lt, ops.less),
    "<=": ("le", host.le, ops.less_equal),
    ">": ("gt", host.gt, ops.greater),
    ">=": ("ge", host.ge, ops.greater_equal),
    "==": ("eq", host.eq, ops.equal),
    "!=": ("ne", host.ne, ops.not_equal),
}
MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
#: Symbol: the special method of the left operand, and that of the right one.
SPECIAL = {
    symbol: (f"__{name}__", f"__{MIRRORED.get(name, 'r' + name)}__")
    for symbol, (name, _, _) in BINARY.items()
}
UNARY: dict[str, tuple[str, Callable[[Any], Any], OnTensors]] = {
    "-": ("__neg__", host.neg, ops.negative),
    "+": ("__pos__", host.pos, ops.identity),
    "~": ("__invert__", host.invert, on_integers(host.invert)),
}


def binary(symbol: str, left: Any, right: Any) -> Any:
    try:
        if isinstance(left, OVERLOADING) or isinstance(right, OVERLOADING):
            result = overloaded(symbol, left, right)
            if result is not NotImplemented:
                return result
        if isinstance(left, Array) or isinstance(right, Array):
            return array_binary(symbol, left, right)
        return native_binary(symbol, left, right)
    except Exception as error:
        if run.guesses and (unknown := next(filter(plumbing.is_unknown, (left, right)), None)):
            return plumbing.result_of(unknown, [left, right])
        stop = failures.translate(error, f"this use of `{symbol}`", [left, right], suits(symbol, left, right))
        if stop is not error and isinstance(stop, Raised):
            check = failures.check_product if symbol == "@" else failures.check_broadcast
            stop = check([left, right]) or stop
        raise stop from None


def suits(symbol: str, *operands: Any) -> bool:
    """Whether the operator is surely meant for these values."""
    return symbol not in ("&", "|", "^", "<<", ">>", "~") and all(
        isinstance(one, Array) and one.dtype.kind == "f" for one in operands
    )


def overloaded(symbol: str, left: Any, right: Any) -> Any:
    turns = [(False, left, right), (True, right, left)]
    parent, child, mirrored = objects.class_of(left), objects.class_of(right), SPECIAL[symbol][1]
    if parent and child and parent in child.lineage[1:] and mirrored in child.members:
        turns.reverse()
    for reflected, own, other in turns:
        result: Any = NotImplemented
        if isinstance(own, Object):
            result = own.operate(symbol, other, bool(reflected))
        elif (method := containers.special(own, SPECIAL[symbol][reflected])) is not MISSING:
            result = calls.call(method, other)
        elif symbol == "!=" and (method := containers.special(own, "__eq__")) is not MISSING:
            result = calls.call(method, other)
            result = result if result is NotImplemented else not truth(result)
        if result is not NotImplemented:
            return result
    return NotImplemented


def array_binary(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, str) and symbol == "%":
        return texts.format_percent(left, right)
    reflected = not isinstance(left, Array) or (
        isinstance(right, Array) and right.flavor.rank > left.flavor.rank
    )
    own, other = (right, left) if reflected else (left, right)
    if symbol == "*" and isinstance(other, list | tuple) and own.ndim == 0 and own.dtype.kind == "i":
        return native_binary(symbol, other, containers.to_index(own))
    if symbol in ("==", "!=") and not isinstance(other, Array | int | float | complex | list | tuple):
        return native_binary(symbol, None, other) if isinstance(other, Opaque | Module) else symbol == "!="
    method = own.flavor.methods.get(SPECIAL[symbol][reflected])
    if method and (result := method(own, other)) is not NotImplemented:
        return result
    a, b = tensor_of(left), tensor_of(right)
    if a.size * b.size > 10**6 and symbol != "@":
        check_size(np.prod(np.broadcast_shapes(a.shape, b.shape), dtype=float))
    result = BINARY[symbol][2](a, b)
    return Array(result, own.flavor, result_dtype(result.data.dtype.kind, (left, right)))


def native_binary(symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("==", "!="):
        return plainly_same(left, right) == (symbol == "==")
    if symbol == "|" and any(isinstance(side, Builtin | Class | Module) for side in (left, right)):
        return (left, right)  # A union of types.
    if isinstance(left, str) and symbol == "%":
        return texts.format_percent(left, right)
    if not (isinstance(left, NATIVE) and isinstance(right, NATIVE)):
        raise failures.unknown_among(left, right) or Unsupported(f"this use of `{symbol}` is not understood")
    guard_growth(symbol, left, right)
    try:
        return BINARY[symbol][1](left, right)
    except (ZeroDivisionError, OverflowError, ValueError) as error:
        raise failures.as_raised(error) from None
    except TypeError:
        names = f"{attributes.type_name(left)} and {attributes.type_name(right)}"
        is_plain = all(isinstance(side, tuple | list) for side in (left, right))
        if not run.trace.has_scalars or left is None or right is None or is_plain:
            raise Raised("TypeError", f"`{symbol}` does not apply to {names}") from None
        # Where the interpreter has a plain number, NumPy may have a scalar that takes a sequence.
        raise Unsupported(f"`{symbol}` on {names} is not understood") from None


def guard_growth(symbol: str, left: Any, right: Any) -> None:
    """Stops an operation whose result would be huge, before the host starts on it."""
    if isinstance(left, int) and isinstance(right, int):
        size = left.bit_length()
        bits = {"**": (size - 1) * right, "<<": size + right, "*": size + right.bit_length()}.get(symbol, 0)
        if bits > INTEGER_BITS:
            raise OverBudget(f"it computes an integer of more than {INTEGER_BITS} bits")
    elif symbol in ("*", "+") and not isinstance(left, float) and not isinstance(right, float):
        sizes = [len(side) if isinstance(side, str | tuple | list) else side for side in (left, right)]
        if all(isinstance(size, int) for size in sizes):
            check_size(sizes[0] * sizes[1] if symbol == "*" else sizes[0] + sizes[1])


def in_place(symbol: str, target: Any, value: Any) -> Any:
    """The result of `target += value`, which for mutable values is `target` itself."""
    name = f"__i{BINARY[symbol][0]}__"
    if isinstance(target, list) and symbol == "+":
        natives.extend(target, value)
        return target
    if type(target) in (set, dict) and type(value) is type(target):
        result = binary(symbol, target, value)
        target.clear()
        target.update(result)
        return target
    if (method := containers.special(target, name)) is not MISSING:
        return calls.call(method, value)
    if not isinstance(target, Array) or not target.flavor.mutable:
        return binary(symbol, target, value)
    if name in target.flavor.methods:
        return calls.call(attributes.get_attribute(target, name), value)
    result = binary(symbol, target, value)
    if not (target.ndim or target.flavor.mutable_scalars) or result.flavor is not target.flavor:
        return result
    if "bifc".index(result.dtype.kind) > "bifc".index(target.dtype.kind):
        raise Raised("RuntimeError", f"a {result.dtype.name} result cannot be stored as {target.dtype.name}")
    target.write(result.tensor)
    return target


def unary(symbol: str, operand: Any) -> Any:
    if symbol == "not":
        is_lanewise = isinstance(operand, Object) and operand.is_lanewise
        return operand.operate(symbol, MISSING, False) if is_lanewise else not truth(operand)
    name, on_host, on_tensor = UNARY[symbol]
    try:
        if isinstance(operand, Array):
            method = operand.flavor.methods.get(name)
            return method(operand) if method else operand.like(on_tensor(operand.tensor))
        if isinstance(operand, int | float | complex):
            return on_host(operand)
        if (
            isinstance(operand, Object)
            and (result := operand.operate(symbol, MISSING, False)) is not NotImplemented
        ):
            return result
        if operand is None or isinstance(operand, tuple | list | str):
            raise Raised("TypeError", f"`{symbol}` does not apply to {attributes.type_name(operand)}")
        return calls.call(attributes.get_attribute(operand, name))
    except Exception as error:
        raise failures.translate(
            error, f"this use of `{symbol}`", [operand], suits(symbol, operand)
        ) from None


def compare(symbol: str, left: Any, right: Any) -> Any:
    run.trace.reads_dtype |= isinstance(left, DType)
    if symbol not in BINARY and run.guesses:
        unknown = [one for one in (left, right) if isinstance(one, Opaque)]
        if unknown or (plumbing.is_unknown(right) and symbol.endswith("in")):
            return plumbing.result_of(unknown[0] if unknown else right, [left, right])
    if symbol in ("is", "is not"):
        return identical(left, right) == (symbol == "is")
    if symbol in ("in", "not in"):
        return contains(right, left) == (symbol == "in")
    for array, bound in ((left, right), (right, left)):
        if isinstance(array, Array):
            run.note_threshold(array.tensor, bound.tensor if isinstance(bound, Array) else bound)
    return binary(symbol, left, right)


def identical(left: Any, right: Any) -> bool:
    for side in (left, right):
        if isinstance(side, Opaque):
            raise Unsupported(side.why)
    by_value = type(left) is type(right) and type(left) in (Module, DType, int, str)
    return bool(left == right) if by_value else left is right


def same(left: Any, right: Any) -> bool:
    """`left == right` as one truth value."""
    if isinstance(left, Instance) or isinstance(right, Instance):
        return left is right or truth(binary("==", left, right))
    return plainly_same(left, right)


def plainly_same(left: Any, right: Any) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        run.spend()
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    if isinstance(left, Array) or isinstance(right, Array):
        return left is right or truth(binary("==", left, right))
    if isinstance(left, tuple | list) and isinstance(right, tuple | list):
        run.spend()
        alike = isinstance(left, list) == isinstance(right, list) and len(left) == len(right)
        return alike and all(map(same, left, right))
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Opaque) or (isinstance(one, Module) and isinstance(other, int | float | str)):
            raise OutOfReach(one.name) if isinstance(one, Module) else Unsupported(one.why)
        if isinstance(one, DType) and isinstance(other, str | Builtin):
            name = other if isinstance(other, str) else other.name
            plain = {"builtins.float": "float64", "builtins.int": "int64", "builtins.bool": "bool"}
            return one.name == plain.get(name, name)
    return bool(left == right)


def contains(container: Any, item: Any) -> bool:
    if isinstance(container, str) and isinstance(item, str):
        return item in container
    if isinstance(container, dict):
        return containers.to_key(item) in container
    if (method := containers.special(container, "__contains__")) is not MISSING:
        return truth(calls.call(method, item))
    if isinstance(container, Array):
        equal = binary("==", container, item)
        return bool(equal.data.any() if isinstance(equal, Array) else equal)
    if isinstance(container, Object) and (held := container.holds(item)) is not None:
        return held
    return any(same(member, item) for member in containers.iterate(container))


def truth(value: Value) -> bool:
    if isinstance(value, NATIVE):
        return bool(value)
    if isinstance(value, Array):
        if method := value.flavor.methods.get("__bool__"):
            return bool(method(value))
        if value.data.size != 1:
            raise Raised("RuntimeError", "the truth of an array with several elements is ambiguous")
        return bool(value.data.item())
    if plumbing.is_unknown(value):
        return plumbing.guessed_truth(value)
    if isinstance(value, Object):
        return value.truth()
    for name in ("__bool__", "__len__"):
        if (method := containers.special(value, name)) is not MISSING:
            return truth(calls.call(method))
    return True
