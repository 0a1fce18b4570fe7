import pytest

from analyzers.dialects.hints import parse_inputs
from analyzers.dialects.inputs import Fixed, Floats, Integers, Mask, Several
from analyzers.rules.unconfirmed_gradient import CROSS_ENTROPY
from tests.support import check_source
from tests.torch_dialect.sources import function, judged, unary

PICKY = ("x, size", "assert x.numel() == 70 + x.size(0) == size; ctx.size = size; return x * size")


def test_syntax():
    assert parse_inputs(
        'x=positive(3, 4), y=real(low=1, high=2), i=index(5, high=3), m=mask, p=(real, 2), k=0|"a"'
    ) == {
        "x": [Floats((3, 4), "positive")],
        "y": [Floats((), (1.0, 2.0))],
        "i": [Integers((5,), 0, 3)],
        "m": [Mask()],
        "p": [Several((Floats(), Fixed(2)))],
        "k": [Fixed(0), Fixed("a")],
    }


def test_the_reason_shows_a_hint_and_a_hint_gets_it_checked():
    operator, _ = judged(function(*PICKY, "return g * ctx.size, None"))
    assert operator.verdict == "unchecked"
    assert "# gradvet: inputs x=real(" in operator.reason
    hint = "# gradvet: inputs x=real(7, 11), size=77"
    assert judged(function(*PICKY, "return g * ctx.size, None", above=hint))[0].verdict == "verified"
    assert judged(function(*PICKY, "return g / ctx.size, None", above=hint))[0].verdict == "wrong"


def test_a_hint_rules_inputs_out():
    assert (
        judged(unary("x * x.abs()", "2 * g * x", above="# gradvet: inputs x=positive"))[0].verdict
        == "verified"
    )


def test_a_docstring_rules_inputs_out():
    source = unary("x.softmax(-1)", "y * (g - (g * y).sum(1, True))")
    assert (
        judged(source.replace("        y =", '        """x: shape (N, C)"""\n        y ='))[0].verdict
        == "verified"
    )


@pytest.mark.parametrize(
    ("hint", "says"),
    [
        ("x=reel(3)", "`reel` is not one of"),
        ("z=real(3)", "names `z`"),
        ("x=real(100000, 100000)", "at most"),
        ("x=__import__('os').system('true')", "neither a literal"),
        ("x=real(3, dtype=int8)", "is one of float16"),
        ("x is positive", "write it as"),
    ],
)
def test_a_bad_hint_is_explained(hint, says):
    operator, _ = judged(unary("x * x", "2 * g * x", above=f"# gradvet: inputs {hint}"))
    assert operator.verdict == "unchecked"
    assert says in operator.reason


@pytest.mark.parametrize(("rules", "count"), [("[wrong-gradient]", 0), ("", 0), ("[naming-consistency]", 1)])
def test_ignore(rules, count):
    assert len(check_source(unary("x * x", "g * x", above=f"# gradvet: ignore{rules}")).findings) == count


CONFIG = "\nclass Config:\n    def __init__(self, width):\n        self.shape = {'scale': 1 / width}\n"
SCALED = "ctx.k = config.shape['scale']; return x * ctx.k"


@pytest.mark.parametrize(
    ("hint", "parameters", "forward", "rest"),
    [
        ("inputs config=Config(4)", "x, config", SCALED, ", None"),
        ("inputs config=object(shape={'scale': 0.25})", "x, config", SCALED, ", None"),
        (
            "inputs f=lambda n: n / 8",
            "x, f",
            "ctx.k = f(2); assert ctx.k == 0.25; return x * ctx.k",
            ", None",
        ),
        (
            "inputs x=real(2, dtype=bfloat16), to=torch.float16",
            "x, to",
            "assert x.dtype == torch.bfloat16 and to == torch.float16; ctx.k = 2; return x * 2",
            ", None",
        ),
        ("inputs x=real(2, 128, 128)", "x", "assert x.numel() == 2**15; ctx.k = 2; return x * 2", ""),
        ("assume ext.ops.double = lambda x: x + x", "x", "ctx.k = 2; return ext.ops.double(x)", ""),
        ("assume double = lambda x: x + x", "x", "ctx.k = 2; return double(x)", ""),
    ],
)
def test_a_hint_rescues(hint, parameters, forward, rest):
    def verdict(gradient):
        above = f"import ext\nfrom ext import double\n# gradvet: {hint}"
        source = function(parameters, forward, f"return {gradient}{rest}", above=above) + CONFIG
        (operator,) = check_source(source, select=["unconfirmed-gradient"]).operators
        return operator.verdict, "stand-in" in "".join(operator.assumes)

    assert verdict("g * ctx.k") == ("verified", hint.startswith("assume"))
    assert verdict("-g * ctx.k")[0] == "wrong"


HIDDEN = """
import importlib

def distil(student, teacher):
    loss = getattr(importlib.import_module("ops"), "Cross" + "Entropy")
    return loss.apply(student, teacher.softmax(-1))
"""


@pytest.mark.parametrize(
    ("hint", "verdict", "says"),
    [
        ("", "unchecked", "invented"),
        ("caller distil", "verified", ""),
        ("caller train.py::distil", "verified", ""),
        ("caller distill", "unchecked", "not found"),
    ],
)
def test_a_hint_names_a_caller(hint, verdict, says):
    source = CROSS_ENTROPY.replace("class ", f"# gradvet: {hint}\nclass " if hint else "class ")
    (operator,) = check_source({"ops.py": source, "train.py": HIDDEN}).operators
    assert operator.verdict == verdict
    assert says in (operator.reason or "")
