import math

import pytest

from analyzers.interpreter.outcomes import Stop, Unsupported
from tests.cpp.support import run_cpp

BODIES = [
    ("return 1 / 2 * x + 7 / -2;", -3.0),
    ("return 1.f / 2 * x + 7 % -4;", 4.5),
    ("double half = 1; return half / 2;", 0.5),
    ("int whole = x + 0.9; return whole;", 3),
    ("float y(static_cast<float>(x)); return y * y;", 9.0),
    ("return (x > 1 && 5) + (0 || x) + !x;", 2),
    ("double y = 1; { double y = 5; y += x; } return y;", 1.0),
    ("double s = 0; for (int i = 0; i < 5; ++i) { if (i == 1) continue; s += i; } return s;", 9.0),
    ("int i = 1; int j = i++; return 10 * i + j;", 21),
    (
        "int r = 0; switch (3) { case 1: r = 1; case 3: r += 2; case 4: r += 4; break; default: r = 9; }"
        "return r;",
        6,
    ),
    ("switch (7) { case 1: return 1; default: return 2; }", 2),
    ("std::vector<double> v{1, 2}; v.push_back(x); return v[2] + v.size();", 6.0),
    ("auto g = [&](double k) { return k * x; }; return g(2);", 6.0),
    ("return std::round(2.5) + ::fmod(-7.0, x) + 0x10 + 010;", 26.0),
    ("return x / 0.0;", math.inf),
    ('CHECK_GT(x, 0) << "never " << x; return x;', 3.0),
]


@pytest.mark.parametrize(("body", "expected"), BODIES)
def test_a_function_means_what_it_does_in_cpp(body, expected):
    assert run_cpp(f"double f(double x) {{ {body} }}", 3.0) == expected


def test_each_element_takes_its_own_branch():
    source = "double f(double x) { if (x < 0) return -1; return x > 4 ? std::sqrt(x) : x; }"
    assert run_cpp(source, [9, -2, 3, 16, -5]) == [3, -1, 3, 4, -1]


def test_a_loop_may_run_for_longer_on_some_elements():
    source = "double f(double x) { int n = 0; while (x > 1) { x /= 2; n++; } return n; }"
    assert run_cpp(source, [1, 8, 3]) == [0, 3, 2]


def test_overloads_and_specialisations_are_chosen_by_type():
    source = """
        struct pick {
          template <typename T, typename std::enable_if<std::is_integral<T>::value, int>::type = 0>
          static T Map(T a) { return 1; }
          template <typename T, typename std::enable_if<!std::is_integral<T>::value, int>::type = 0>
          static T Map(T a) { return 2; }
          static bool Map(bool a) { return 0; }
        };
        template <typename T> struct scale { T by = 10; T operator()(T a) const { return a * by; } };
        template <> struct scale<float> { float operator()(float a) const { return -a; } };
        double f(double x) { return scale<double>()(pick::Map(x)) + scale<float>()(pick::Map(4)); }
    """
    assert run_cpp(source, 0.5) == 19


def test_names_are_found_through_includes_and_namespaces():
    files = {
        "lib/numbers.h": "namespace a { const double K = 2; enum { kA = 5, kB }; }"
        "namespace b { const double K = 3; }",
        "lib/all.h": '#include "numbers.h"\n#define PASTE(x, y) x##y',
        "main.cc": '#include "lib/all.h"\ndouble f() { return PASTE(1, 0) * b::K + a::K + a::kB; }',
    }
    assert run_cpp(files) == 38


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("double f(double x) { return mystery(x); }", "`mystery` is not understood"),
        ("double f(double x) { return x +* ; }", "does not parse"),
        ("double f(double x) { double y; return y * x; }", "before it is set"),
        ("void g(double* y) { *y = 1; } double f(double x) { g(&x); return x; }", "through a pointer"),
        ("void g(double& y) { y = 1; } double f(double x) { g(x); return x; }", "through a pointer"),
    ],
)
def test_what_cannot_be_read_is_named(source, reason):
    with pytest.raises(Unsupported, match=reason):
        run_cpp(source, 1.0)


@pytest.mark.parametrize(
    "source",
    [
        "double f(double x) { return f(x); }",
        "double f(double x) { while (true) {} }",
        "double f(double x) { return " + "(" * 3000 + "x" + ")" * 3000 + "; }",
        "struct a : a {}; double f(double x) { return a::b * x; }",
        "#define M0 x x x x x x x x x x\n"
        + "".join(f"#define M{n + 1} {f'M{n} ' * 10}\n" for n in range(9))
        + "double f(double x) { return M9; }",
    ],
    ids=["recursion", "loop", "brackets", "inheritance", "macros"],
)
def test_endless_code_is_stopped(source):
    with pytest.raises(Stop):
        run_cpp(source, 1.0)
