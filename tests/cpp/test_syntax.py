import subprocess
import sys

from analyzers.syntax import tree
from analyzers.syntax.cpp.preprocess import comments, preprocess
from analyzers.syntax.outline import outline
from tests.cpp.support import file_of

SOURCE = """\
#include "other.h"
namespace a { namespace b {
#define TWICE(x) \\
  (2 * (x))
const float LIMIT = 3;  // a } in a comment
enum Mode { kFast, kSlow = 4 };
template <typename T, typename std::enable_if<(1 > 0), int>::type = 0>
struct shape : public base<T> {
  T f(T x) { return x; }
};
template <>
double shape::f<double>(double x) { return x; }
DEFINE_FUNCTOR(cube, a * a * a);
THING_REGISTER(_backward_cube)
ADD_ALIAS(cube)
.describe(R"doc(a " and a } and // no comment)doc")
.set([](int x) { return x; });
inline int count() { return 1; }
}}
"""


def test_the_outline_names_each_statement_and_its_lines():
    units = [(unit.line, unit.end_line, set(unit.defines)) for unit in outline("x.h", SOURCE)]
    assert units == [
        (3, 4, {"TWICE"}),
        (5, 5, {"LIMIT"}),
        (6, 6, {"Mode", "kFast", "kSlow"}),
        (7, 10, {"shape"}),
        (11, 12, {"shape"}),
        (13, 13, {"cube"}),
        (14, 17, {"_backward_cube"}),
        (18, 18, {"count"}),
    ]


def test_a_statement_mentions_its_code_and_quoted_names_but_not_its_prose():
    (unit,) = outline("x.cc", 'int f() { /* one */ return g("two", "three four"); }')
    assert unit.mentions == {"int", "f", "return", "g", "two"}


def test_the_outline_of_yaml_has_one_unit_for_each_entry():
    text = "# head\n- name: a\n  # why\n  self: grad\n\n# next\n- name: b\n  self: grad\n"
    assert [(unit.line, unit.end_line) for unit in outline("d.yaml", text)] == [(2, 4), (7, 8)]


def test_the_outline_loads_neither_numpy_nor_a_parser():
    program = (
        "import sys; from analyzers.syntax.outline import outline; outline('a.h', 'int f() {}');"
        "sys.exit(any(name in sys.modules for name in ('numpy', 'tree_sitter')))"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_one_branch_is_kept_and_nothing_moves():
    text = "#if defined(GPU) && X > 1\nint a;\n#elif !USE_MKL\n  int b;\n#else\nint c;\n#endif\nint d;"
    code = preprocess("x.h", text).code
    assert code.split() == ["int", "b;", "int", "d;"]
    assert (code.index("b;"), len(code)) == (text.index("b;"), len(text))


def test_comments_have_their_places_and_strings_hold_none():
    text = 'f("// no"); // one\n/* two\n   lines */ g();'
    found = comments("x.cc", text)
    assert [each.text for each in found] == [" one", " two\n   lines "]
    assert [tree.source_of(each.span, text) for each in found] == ["// one", "/* two\n   lines */"]


def test_code_in_a_macro_argument_keeps_its_own_span():
    text = "#define FUNCTION(name, value) double name(double a) { return (value); }\n"
    text += "FUNCTION(f, /* é */ 2.0f *\n  g(a));"
    (definition,) = file_of(text).find("f", ())
    (product,) = [node for node in tree.walk(definition.node) if isinstance(node, tree.Binary)]
    assert [tree.source_of(node.span, text) for node in (product, product.left, product.right)] == [
        "2.0f *\n  g(a)",
        "2.0f",
        "g(a)",
    ]
