"""Programs about Python's object model. Each defines `main`, and may call `outcome`."""

PRELUDE = """
import abc, contextlib, copy, dataclasses, enum, functools, inspect, math, typing
from collections import OrderedDict, namedtuple
def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return type(error).__name__
"""
PROGRAMS = {
    "properties": """
        class A:
            @property
            def x(self): return self._x
            @x.setter
            def x(self, value): self._x = 2 * value
            @x.deleter
            def x(self): del self._x
            fixed = property(lambda self: 1)
            @functools.cached_property
            def once(self): return []
        def main():
            a = A()
            a.x = 1
            a.x += 1
            a.__dict__["x"] = "hidden"
            a.once.append(a.x)
            del a.x
            return a.once, hasattr(a, "x"), outcome(setattr, a, "fixed", 2), sorted(vars(a))
    """,
    "descriptors": """
        class Lazy:
            def __set_name__(self, owner, name): self.name = name
            def __get__(self, instance, owner): return self.name, instance is None, owner.__name__
        class Strict(Lazy):
            def __set__(self, instance, value): instance.__dict__[self.name] = -value
        class A:
            lazy, strict = Lazy(), Strict()
        def main():
            a = A()
            before = a.lazy
            a.lazy = a.strict = 3
            return before, a.lazy, a.strict, A.strict, a.__dict__, outcome(delattr, a, "strict")
    """,
    "attribute hooks": """
        class Tree:
            def __init__(self): object.__setattr__(self, "parts", {})
            def __setattr__(self, name, value):
                if isinstance(value, Tree): self.parts[name] = value
                else: super().__setattr__(name, value)
            def __getattr__(self, name):
                if name in self.parts: return self.parts[name]
                raise AttributeError(name)
            def __delattr__(self, name): del self.parts[name]
        class Loud:
            def __getattribute__(self, name): return name.upper()
        class Slim:
            __slots__ = ("a",)
        def main():
            t = Tree()
            t.left, t.right = Tree(), Tree()
            t.left.size = 2
            del t.right
            slots = outcome(setattr, Slim(), "a", 1), outcome(setattr, Slim(), "b", 1)
            return list(t.parts), t.left.size, getattr(t, "right", 0), Loud().abc, slots
    """,
    "making classes": """
        class Base(object):
            seen = []
            def __init_subclass__(cls, tag="", **rest):
                super().__init_subclass__(**rest)
                Base.seen.append((cls.__name__, tag))
            def __class_getitem__(cls, key): return key + 1
            def __new__(cls, n): return super().__new__(cls) if n else "none"
            def __init__(self, n): self.n = n
        class Meta(type):
            def __call__(cls, *given): return [super().__call__(*given).n]
            def __len__(cls): return 7
            @property
            def title(cls): return cls.__name__ + "!"
        class Shape(metaclass=abc.ABCMeta):
            @abc.abstractmethod
            def area(self): ...
        def main():
            class A(Base, tag="a"): pass
            class B(Base, metaclass=Meta): pass
            class Square(Shape):
                def area(self): return 4
            return Base.seen, A[1], A(0), A(2).n, B(3), len(B), B.title, outcome(Shape), Square().area()
    """,
    "exceptions": """
        class Bad(ValueError):
            def __init__(self, code):
                super().__init__(f"code {code}")
                self.code = code
        class Swallow:
            def __enter__(self): return self
            def __exit__(self, kind, error, traceback):
                self.saw = kind.__name__, str(error)
                return issubclass(kind, ValueError)
        def overridden():
            try: raise Bad(1)
            finally: return "finally"
        def main():
            log, kinds = [], (KeyError, ValueError)
            try:
                try: {}["k"]
                except LookupError as inner: raise Bad(3) from inner
            except kinds as error:
                log += [str(error), repr(error), error.code, error.args, type(error.__cause__).__name__]
            with Swallow() as swallow:
                raise Bad(4)
            try: assert not log, "full"
            except AssertionError as error: log.append(str(error))
            with contextlib.suppress(ZeroDivisionError):
                1 / 0
            return log, swallow.saw, overridden()
    """,
    "errors of plain values": """
        def main():
            return [outcome(one) for one in (
                lambda: [1][2], lambda: [].pop(), lambda: {}.pop(1), lambda: 1 % 0, lambda: math.log(0),
                lambda: math.exp(1e9), lambda: int("x"), lambda: max([]), lambda: (1,).index(2),
                lambda: list(zip([1], [], strict=True)), lambda: None.x, lambda: next(iter(())),
            )]
    """,
    "generators": """
        def echo(log):
            try:
                got = yield 1
                while got: got = yield got * 2
                return "done"
            except KeyError: yield "caught"
            finally: log.append("end")
        def outer(log): log.append((yield from echo(log)))
        def naturals(n=0):
            while True: yield (n := n + 1)
        def main():
            log = []
            g = outer(log)
            log += ["made", next(g), g.send(4)]
            log.append(next(g, "over"))
            h = outer(log)
            log += [next(h), h.throw(KeyError("k"))]
            h.close()
            for item in echo(log): break
            return log + ["after"], list(zip("ab", naturals())), outcome(next, h)
    """,
    "context managers": """
        @contextlib.contextmanager
        def guard(log):
            log.append("in")
            try: yield log
            except KeyError: log.append("swallowed")
            finally: log.append("out")
        def main():
            log = []
            with guard(log): raise KeyError
            @guard(log)
            def fails(): raise ValueError
            def returns():
                with guard(log) as same: return len(same)
            return outcome(fails), returns(), log
    """,
    "iterators": """
        class Down:
            def __init__(self, n): self.n = n
            def __iter__(self): return self
            def __next__(self):
                if not self.n: raise StopIteration
                self.n -= 1
                return self.n
        class Old:
            def __getitem__(self, at): return "ab"[at]
        def main():
            source = [1]
            lazy = (x for x in source)
            source = [2]
            return list(Down(3)), next(iter(Down(2))), list(Old()), list(lazy)
    """,
    "dataclasses": """
        @dataclasses.dataclass
        class A:
            x: int
            items: list = dataclasses.field(default_factory=list)
            twice: int = dataclasses.field(init=False)
            def __post_init__(self): self.twice = 2 * self.x
        @dataclasses.dataclass(frozen=True, order=True)
        class P:
            a: int = 1
        @dataclasses.dataclass(frozen=True, order=True)
        class Q(P):
            b: int = dataclasses.field(default=2, kw_only=True)
        def main():
            a, b = A(1), A(1)
            equal = a == b, a != b, a in [b]
            a.items.append(Q())
            names = [one.name for one in dataclasses.fields(Q)]
            frozen = outcome(setattr, Q(), "a", 2), outcome(Q, 1, 2), Q(b=1) < Q(), Q.b
            return equal, b.items, dataclasses.asdict(a), repr(dataclasses.replace(b, x=4)), names, frozen
    """,
    "enums": """
        class Mode(enum.Enum):
            SUM = enum.auto()
            MEAN = enum.auto()
            AVERAGE = 2
            def other(self): return Mode(3 - self.value)
        class Axis(enum.IntEnum):
            ROWS = 0
            COLUMNS = 1
        class Name(str, enum.Enum):
            A = "a"
        def main():
            modes = [(one.name, one.value) for one in Mode], Mode["MEAN"] is Mode.AVERAGE
            modes += (str(Mode.SUM.other()),)
            axes = "xy"[Axis.COLUMNS], Axis.COLUMNS + 1, Axis(0).name, bool(Axis.ROWS), Axis.ROWS == 0
            names = Name.A == "a", Name("a").upper(), {"a": 1}[Name.A], isinstance(Name.A, str)
            return modes, axes, names, outcome(Mode, 9), Mode.SUM == 1, isinstance(Axis.ROWS, enum.Enum)
    """,
    "named tuples": """
        class Point(namedtuple("Point", "x y", defaults=[5])):
            @property
            def total(self): return self.x + self.y
            def __add__(self, other): return self.total + other
        class Size(typing.NamedTuple):
            rows: int
            columns: int = 3
            def area(self): return self.rows * self.columns
        def main():
            p = Point(1)
            sizes = repr(Size._make([2, 4])), Size(2).area(), outcome(Size)
            return p._replace(y=2).total, p + 1, p._asdict(), sizes
    """,
    "subclasses of containers": """
        class Bag(dict):
            def __getattr__(self, name): return self[name]
            def __setitem__(self, key, value): super().__setitem__(key, value + 1)
            def __missing__(self, key): return key
        class Stack(list):
            def top(self): return self[-1]
        class Ordered(OrderedDict): pass
        def main():
            bag, stack = Bag(a=1), Stack([1, 2])
            bag["b"] = 1
            stack.append(3)
            kinds = isinstance(bag, dict), bool(Stack()), stack == [1, 2, 3]
            return bag.a, bag.zz, {**bag}, len(bag), stack.top(), [*stack], kinds, list(Ordered(k=1).items())
    """,
    "functions": """
        def checked(function):
            @functools.wraps(function)
            def wrapper(*given, **named):
                bound = inspect.signature(function).bind(*given, **named)
                before = dict(bound.arguments), bound.args, bound.kwargs
                bound.apply_defaults()
                return before, dict(bound.arguments), function(*bound.args, **bound.kwargs)
            return wrapper
        @checked
        def f(a, b=2, *rest, c=3): return a + b + c
        @functools.lru_cache(maxsize=None)
        def shared(key): return []
        def main():
            shared(1).append(0)
            nested = [[1]]
            copy.deepcopy(nested)[0].append(2)
            return f(1, c=0), f.__name__, shared(1), shared(2), nested
    """,
    "formats": r"""
        def main():
            x, width = 3.14159, 7
            return (
                f"{x:.2f}|{x:>{width}.1e}|{'a'!r}|{width=}\t{{}}",
                "{0:03d} {k!r} {{}} {1[0]}".format(4, [5], k="v"),
                "%5.1f%% %r" % (x, "a"), "%(a)s" % {"a": 1}, str({"a": (1,)}),
            )
    """,
}
