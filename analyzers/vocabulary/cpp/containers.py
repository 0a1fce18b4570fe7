"""C++'s sequences as lists, with their iterators and algorithms."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cmp_to_key
from typing import Any

from analyzers.interpreter.calls import call
from analyzers.interpreter.operations import binary, compare, same, truth
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import check_size
from analyzers.interpreter.values import Object

_COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt}


@dataclass
class _Iterator(Object):
    items: Any
    position: int
    #: It counts from the back.
    is_reversed: bool = False

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if isinstance(other, _Iterator) and not reflected and operator in (*_COMPARISONS, "-"):
            distance = self.position - other.position
            return distance if operator == "-" else _COMPARISONS[operator](distance, 0)
        if operator not in ("+", "-") or reflected or not isinstance(other, int):
            raise Unsupported("this use of an iterator is not understood")
        return replace(self, position=self.position + (other if operator == "+" else -other))

    def until(self, end: _Iterator) -> list[Any]:
        return list(self.items[:: -1 if self.is_reversed else 1][self.position : end.position])

    def write(self, values: list[Any]) -> None:
        for place, value in enumerate(values, self.position):
            self.items[~place if self.is_reversed else place] = value


def item_at(place: _Iterator) -> Any:
    return place.items[~place.position if place.is_reversed else place.position]


def vector(items: Any = (), fill: Any = None) -> list[Any]:
    if isinstance(items, _Iterator):
        return items.until(fill)
    if isinstance(items, int):
        check_size(items)
        return [fill] * items
    if not isinstance(items, list | tuple):
        raise TypeError
    return list(items)


def _append(items: list[Any], item: Any) -> None:
    check_size(len(items) + 1)
    items.append(item)


def _insert(items: list[Any], place: _Iterator, first: Any, *rest: Any) -> None:
    new = vector(first, *rest) if rest else [first]
    check_size(len(items) + len(new))
    items[place.position : place.position] = new


def _erase(items: list[Any], start: _Iterator, end: _Iterator | None = None) -> None:
    del items[start.position : end.position if end else start.position + 1]


def _resize(items: list[Any], size: int, fill: Any = None) -> None:
    items[:] = [*items, *vector(size, fill)][:size]


def _sort(start: _Iterator, end: _Iterator, less: Any = None) -> None:
    def order(left: Any, right: Any) -> int:
        return -truth(compare("<", left, right) if less is None else call(less, left, right))

    start.write(sorted(start.until(end), key=cmp_to_key(order)))


def _accumulate(start: _Iterator, end: _Iterator, total: Any, combine: Any = None) -> Any:
    for item in start.until(end):
        total = binary("+", total, item) if combine is None else call(combine, total, item)
    return total


def _find(start: _Iterator, end: _Iterator, value: Any) -> _Iterator:
    places = (at for at, item in enumerate(start.until(end), start.position) if same(item, value))
    return replace(start, position=next(places, end.position))


ALGORITHMS: dict[str, Callable[..., Any]] = {
    "std::sort": _sort,
    "std::accumulate": _accumulate,
    "std::find": _find,
    "std::reverse": lambda start, end: start.write(start.until(end)[::-1]),
    "std::iota": lambda start, end, first: start.write([first + at for at in range(len(start.until(end)))]),
    "std::copy": lambda start, end, target: target.write(start.until(end)),
    "std::transform": lambda start, end, target, function: target.write(
        [call(function, each) for each in start.until(end)]
    ),
    "std::any_of": lambda start, end, test: any(truth(call(test, each)) for each in start.until(end)),
    "std::all_of": lambda start, end, test: all(truth(call(test, each)) for each in start.until(end)),
}


def on_lists(function: Callable[..., Any]) -> Callable[..., Any]:
    """A method of the standard containers. NotImplemented hands other values to their own method."""
    return lambda owner, *rest: (
        function(owner, *rest) if isinstance(owner, list | tuple | dict) else NotImplemented
    )


_METHODS: dict[str, Callable[..., Any]] = {
    "size": len,
    "empty": lambda items: not items,
    "at": lambda items, key: items[key],
    "front": lambda items: items[0],
    "back": lambda items: items[-1],
    "push_back emplace_back": _append,
    "pop_back": lambda items: items.pop(),
    "insert": _insert,
    "erase": _erase,
    "resize": _resize,
    "reserve": lambda items, count: None,
    "begin cbegin": lambda items: _Iterator(items, 0),
    "end cend": lambda items: _Iterator(items, len(items)),
    "rbegin": lambda items: _Iterator(items, 0, True),
    "rend": lambda items: _Iterator(items, len(items), True),
}
METHODS = {name: on_lists(method) for names, method in _METHODS.items() for name in names.split()}
