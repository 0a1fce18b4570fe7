"""The parts of Python's standard library that compute. Nothing here reaches outside the interpreter."""

from __future__ import annotations

import cmath
import itertools
import math
import string
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from analyzers.interpreter.arrays import Array, Record, map_leaves
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.classes import declared_fields
from analyzers.interpreter.containers import DefaultDict, counted, get_item, iterate, to_dict, to_index
from analyzers.interpreter.execution import Managed
from analyzers.interpreter.library import Library
from analyzers.interpreter.natives import to_number
from analyzers.interpreter.operations import BINARY, binary, compare, same, unary
from analyzers.interpreter.outcomes import OverBudget, Unsupported
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Function,
    Instance,
    Namespace,
    Opaque,
    Partial,
    Stream,
)
from analyzers.vocabulary import python_builtins
from analyzers.vocabulary.lifting import Lifting
from analyzers.vocabulary.wrappers import IDLE, SILENT, identity, passes_through, unwrapped, wraps

LIBRARY = Library(aliases={"typing_extensions": ("typing",), "six.moves": ("builtins", "functools")})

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


def named_tuple(name: str, fields: Any, **options: Any) -> Builtin:
    names = fields.replace(",", " ").split() if isinstance(fields, str) else list(iterate(fields))

    def build(*arguments: Any, **keywords: Any) -> Record:
        return Record([*arguments, *(keywords[field] for field in names[len(arguments) :])], names)

    return Builtin(
        name, build, accepts=lambda value: isinstance(value, Record) and list(value.names) == names
    )


def default_dict(factory: Any = None) -> DefaultDict:
    table = DefaultDict()
    table.factory = factory
    return table


def data_class(cls: Any = None, **options: Any) -> Any:
    if not isinstance(cls, Class):
        return Builtin("dataclasses.dataclass", data_class)
    cls.fields = declared_fields(cls)
    return cls


def data_field(default: Any = MISSING, default_factory: Any = None, **options: Any) -> Any:
    if default is MISSING and default_factory is None:
        raise Unsupported("a field with no default is not given")
    return call(default_factory) if default is MISSING else default


def shallow_copy(value: Any, /, **changes: Any) -> Any:
    if isinstance(value, Instance):
        return replace(value, attributes={**value.attributes, **changes})
    if isinstance(value, Array):
        return value.like(value.tensor)
    return value.copy() if isinstance(value, list | dict | set) else value


def context_manager(function: Function) -> Builtin:
    return Builtin(
        "contextmanager", lambda *arguments, **keywords: Managed(function, list(arguments), keywords)
    )


def signature(function: Any) -> Namespace:
    """Only the names, which is what a decorator usually asks for."""
    source = unwrapped(function) if isinstance(function, Function) else None
    if source is None:
        raise Unsupported("this call of `inspect.signature` is not understood")
    unknown = Opaque("the details of a signature are not modelled")
    return Namespace({"parameters": {one.name: unknown for one in source.node.parameters}, "bind": unknown})


def number_type(name: str, kinds: Any) -> Builtin:
    return Builtin(name, identity, accepts=lambda value: isinstance(value, kinds))


def getter(name: str, read: Callable[[Any, Any], Any]) -> Callable[..., Builtin]:
    def make(*keys: Any) -> Builtin:
        if len(keys) == 1:
            return Builtin(name, lambda value: read(value, keys[0]))
        return Builtin(name, lambda value: tuple(read(value, key) for key in keys))

    return make


python_builtins.define(LIBRARY)
LIBRARY.define("math", {function.__name__: on_numbers(function) for function in REAL_FUNCTIONS})
LIBRARY.define(
    "math", {one.__name__: on_small_integers(one) for one in (math.comb, math.factorial, math.perm)}
)
LIBRARY.define("math", {"prod": lambda items, start=1: reduce(partial(binary, "*"), iterate(items), start)})
LIBRARY.define("cmath", {one.__name__: on_numbers(one) for one in (cmath.exp, cmath.log, cmath.sqrt)})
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
        "abc.abstractmethod": identity,
        "collections.OrderedDict": lambda items=(), **more: {**to_dict(items), **more},
        "collections.defaultdict": default_dict,
        "collections.namedtuple": named_tuple,
        "contextlib.contextmanager": context_manager,
        "contextlib.nullcontext": lambda *arguments: IDLE,
        "copy.copy": shallow_copy,
        "copy.deepcopy": lambda value: map_leaves(shallow_copy, shallow_copy(value)),
        "dataclasses.dataclass": data_class,
        "dataclasses.field": data_field,
        "dataclasses.replace": shallow_copy,
        "enum.auto": lambda: Namespace(),
        "enum.unique": identity,
        "functools.cache": passes_through,
        "functools.cached_property": lambda function: replace(function, binds="property"),
        "functools.lru_cache": passes_through,
        "functools.partial": lambda function, /, *arguments, **keywords: Partial(
            function, arguments, keywords
        ),
        "functools.reduce": fold,
        "functools.update_wrapper": lambda wrapper, wrapped, *rest, **options: wraps(wrapped, wrapper),
        "functools.wraps": lambda wrapped, *rest, **options: Builtin(
            "functools.wraps", partial(wraps, wrapped)
        ),
        "inspect.signature": signature,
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
