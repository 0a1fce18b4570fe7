"""The parts of Python's standard library that compute. Nothing here reaches outside the interpreter."""

from __future__ import annotations

import cmath
import itertools
import math
import string
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

from analyzers.interpreter.arrays import Array, Record
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import DefaultDict, counted, get_item, iterate, to_dict, to_index
from analyzers.interpreter.library import Conventions
from analyzers.interpreter.natives import to_number
from analyzers.interpreter.operations import BINARY, binary, compare, same, unary
from analyzers.interpreter.outcomes import OverBudget
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Namespace,
    Object,
    Partial,
    Stream,
)
from analyzers.vocabulary import (
    conventions,
    enums,
    functions,
    importing,
    python_builtins,
    python_classes,
    records,
)
from analyzers.vocabulary.copying import deep_copy, shallow_copy
from analyzers.vocabulary.lifting import Lifting
from analyzers.vocabulary.wrappers import IDLE, SILENT, identity, wraps

LIBRARY = Conventions(
    aliases={"typing_extensions": ("typing",), "six.moves": ("builtins", "functools")},
    checks=conventions.CHECKS,
    dtype_attributes=conventions.DTYPE_ATTRIBUTES,
    scalar_maker=conventions.SCALAR_MAKER,
    receivers=conventions.RECEIVERS,
    handles=conventions.HANDLES,
)

REAL_FUNCTIONS: list[Callable[..., Any]] = [
    math.acos, math.acosh, math.asin, math.asinh, math.atan, math.atan2, math.atanh, math.cbrt, math.ceil,
    math.copysign, math.cos, math.cosh, math.degrees, math.erf, math.erfc, math.exp, math.exp2, math.expm1,
    math.fabs, math.floor, math.fmod, math.gamma, math.gcd, math.hypot, math.isclose, math.isfinite,
    math.isinf, math.isnan, math.isqrt, math.ldexp, math.lgamma, math.log, math.log1p, math.log2,
    math.log10, math.pow, math.radians, math.sin, math.sinh, math.sqrt, math.tan, math.tanh, math.trunc,
]  # fmt: skip


on_numbers = Lifting(None, read=to_number).on_values


def on_small_integers(function: Callable[..., int]) -> Callable[..., int]:
    def bounded(*arguments: Any) -> int:
        numbers = [to_index(argument) for argument in arguments]
        if max(numbers) > 500:
            raise OverBudget("it computes an integer that is too large")
        return function(*numbers)

    return bounded


def fold(function: Any, items: Any, *initial: Any) -> Any:
    return reduce(lambda total, item: call(function, total, item), iterate(items), *initial)


def on_iterables(function: Callable[..., Iterator[Any]], count: int | None = None) -> Callable[..., Stream]:
    """An itertools function whose first `count` arguments (by default all) are iterables."""

    def lifted(*arguments: Any, **keywords: Any) -> Stream:
        iterables = [iterate(argument) for argument in arguments[:count]]
        return Stream(counted(function(*iterables, *arguments[len(iterables) :], **keywords)))

    return lifted


def group_by(items: Any, key: Any = None) -> Stream:
    groups: list[tuple[Any, list[Any]]] = []
    for item in iterate(items):
        label = item if key is None else call(key, item)
        if not groups or not same(groups[-1][0], label):
            groups.append((label, []))
        groups[-1][1].append(item)
    return Stream((label, Stream(iter(members))) for label, members in groups)


def accumulate(items: Any, func: Any = None, initial: Any = None) -> Stream:
    combine = partial(binary, "+") if func is None else partial(call, func)
    return Stream(itertools.accumulate(iterate(items), combine, initial=initial))


def default_dict(factory: Any = None) -> DefaultDict:
    table = DefaultDict()
    table.factory = factory
    return table


class Deque(Object):
    """As far as a cache uses one."""

    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        self.items: list[Any] = []
        self.limit = None if maxlen is None else to_index(maxlen)
        for item in iterate(iterable):
            self.append(item)

    def append(self, item: Any) -> None:
        self.items.append(item)
        if self.limit is not None and len(self.items) > self.limit:
            del self.items[0]

    def attribute(self, name: str) -> Any:
        return Builtin("deque.append", self.append) if name == "append" else MISSING

    def iterate(self) -> Iterator[Any]:
        return iter(list(self.items))

    def truth(self) -> bool:
        return bool(self.items)


def number_type(name: str, kinds: Any) -> Builtin:
    return Builtin(name, identity, accepts=lambda value: isinstance(value, kinds))


def getter(name: str, read: Callable[[Any, Any], Any]) -> Callable[..., Builtin]:
    def make(*keys: Any) -> Builtin:
        if len(keys) == 1:
            return Builtin(name, lambda value: read(value, keys[0]))
        return Builtin(name, lambda value: tuple(read(value, key) for key in keys))

    return make


for part in (python_builtins, python_classes, functions, records, enums, importing):
    part.define(LIBRARY)
LIBRARY.define("math", {function.__name__: on_numbers(function) for function in REAL_FUNCTIONS})
LIBRARY.define(
    "math", {one.__name__: on_small_integers(one) for one in (math.comb, math.factorial, math.perm)}
)
LIBRARY.define("math", {"prod": lambda items, start=1: reduce(partial(binary, "*"), iterate(items), start)})
LIBRARY.define("cmath", {one.__name__: on_numbers(one) for one in (cmath.exp, cmath.log, cmath.sqrt)})
for _name, _value in LIBRARY.names.items():
    if _name.startswith(("math.", "cmath.")):
        _value.is_pythons = True
LIBRARY.define("operator", {name: partial(binary, symbol) for symbol, (name, _, _) in BINARY.items()})
LIBRARY.define(
    "operator",
    {
        "and_": partial(binary, "&"),
        "or_": partial(binary, "|"),
        "is_": partial(compare, "is"),
        "is_not": partial(compare, "is not"),
        "neg": partial(unary, "-"),
        "not_": partial(unary, "not"),
        "index": to_index,
        "getitem": get_item,
        "itemgetter": getter("itemgetter", get_item),
        "attrgetter": getter("attrgetter", python_builtins.get_named),
    },
)
LIBRARY.define(
    "itertools",
    {
        "accumulate": accumulate,
        "chain": on_iterables(itertools.chain),
        "chain.from_iterable": lambda parts: Stream(
            item for part in iterate(parts) for item in iterate(part)
        ),
        "combinations": on_iterables(itertools.combinations, 1),
        "count": lambda start=0, step=1: Stream(itertools.count(to_index(start), to_index(step))),
        "cycle": on_iterables(itertools.cycle),
        "groupby": group_by,
        "islice": on_iterables(itertools.islice, 1),
        "permutations": on_iterables(itertools.permutations, 1),
        "product": on_iterables(itertools.product),
        "repeat": on_iterables(itertools.repeat, 0),
        "starmap": lambda function, rows: Stream(call(function, *iterate(row)) for row in iterate(rows)),
        "zip_longest": on_iterables(itertools.zip_longest),
    },
)
LIBRARY.define(
    "",
    {
        "collections.OrderedDict": lambda items=(), **more: OrderedDict({**to_dict(items), **more}),
        "collections.defaultdict": default_dict,
        "collections.deque": Deque,
        "copy.copy": shallow_copy,
        "copy.deepcopy": deep_copy,
        "functools.partial": lambda function, /, *arguments, **keywords: Partial(
            function, arguments, keywords
        ),
        "functools.reduce": fold,
        "functools.update_wrapper": lambda wrapper, wrapped, *rest, **options: wraps(wrapped, wrapper),
        "functools.wraps": lambda wrapped, *rest, **options: Builtin(
            "functools.wraps", partial(wraps, wrapped)
        ),
        "threading.Lock": lambda: IDLE,
        "threading.RLock": lambda: IDLE,
        "threading.local": lambda: Namespace(),
        "textwrap.dedent": identity,
        "logging.getLogger": lambda *arguments: SILENT,
        # Reviewed code sees an empty environment.
        "os.environ.get": lambda name, default=None: default,
        "os.getenv": lambda name, default=None: default,
        "types.SimpleNamespace": lambda **values: Namespace(values),
        "typing.cast": lambda kind, value: value,
        "typing.final": identity,
        "typing.no_type_check": identity,
        "typing.overload": identity,
        "typing.override": identity,
        "warnings.catch_warnings": lambda **options: IDLE,
    },
)
LIBRARY.names.update(
    {
        **{f"logging.{level}": SILENT for level in ("debug", "info", "warning", "warn", "error")},
        **{f"warnings.{action}": SILENT for action in ("warn", "simplefilter", "filterwarnings")},
        **{f"math.{name}": value for name, value in vars(math).items() if isinstance(value, float)},
        "numbers.Number": number_type("numbers.Number", int | float | complex),
        "numbers.Complex": number_type("numbers.Complex", int | float | complex),
        "numbers.Real": number_type("numbers.Real", int | float),
        "numbers.Integral": number_type("numbers.Integral", int),
        "string.ascii_letters": string.ascii_letters,
        "string.ascii_lowercase": string.ascii_lowercase,
        "string.ascii_uppercase": string.ascii_uppercase,
        "sys.float_info": Namespace(
            {"epsilon": sys.float_info.epsilon, "max": sys.float_info.max, "min": sys.float_info.min}
        ),
        "sys.maxsize": 2**63 - 1,
        "sys.version_info": Record((3, 12, 0), ("major", "minor", "micro")),
        "typing.TYPE_CHECKING": False,
    }
)
for package in ("collections", "collections.abc", "typing"):
    for short, accepted in [
        ("Sequence", lambda value: isinstance(value, tuple | list | range | str)),
        ("Mapping", lambda value: isinstance(value, dict)),
        (
            "Iterable",
            lambda value: isinstance(value, tuple | list | range | str | dict | set | Array | Stream),
        ),
        ("Callable", python_builtins.is_callable),
        (
            "Sized",
            lambda value: find_attribute(value, "__len__") is not MISSING or isinstance(value, tuple | list),
        ),
    ]:
        LIBRARY.names[f"{package}.{short}"] = Builtin(f"{package}.{short}", identity, accepts=accepted)
