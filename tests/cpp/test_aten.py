import pytest

from tests.cpp.aten_tree import CPU, CUDA, DECOMPOSITIONS, FILES, FUNCTION, NATIVE, OPINFOS, YAML
from tests.cpp.support import faults, line_of, rules, swapped, verdicts
from tests.support import check_source, review_sources


def test_forwards_come_from_the_repository_and_its_backward_operators_are_checked():
    names = ["bend", "ripple", "slant", "bend_backward (CPU)", "bend_backward (CUDA)", "slant_backward"]
    assert verdicts(check_source(FILES)) == dict.fromkeys(names, "verified")


@pytest.mark.parametrize(
    ("path", "old", "new", "operator"),
    [
        (YAML, "1 + self.cos()", "1 - self.cos()", "ripple"),
        (CPU, "1 - y * y", "1 + y * y", "bend_backward (CPU)"),
        (CUDA, "rate / c / c", "rate / c * c", "bend_backward (CUDA)"),
        (DECOMPOSITIONS, "6 * grad_output", "3 * grad_output", "slant_backward"),
    ],
)
def test_a_fault_is_reported_on_its_line(path, old, new, operator):
    report = review_sources(FILES, swapped(FILES, old, new))
    assert verdicts(report) == {operator: "wrong"}
    assert {(one.path, one.line) for one in faults(report)} == {(path, line_of(FILES[path], old))}


def test_the_samples_of_an_opinfo_are_probed():
    files = swapped(FILES, "slant_backward(grad, self, dim)", "slant_backward(grad, self, dim) * (dim < 3)")
    assert verdicts(check_source(files))["slant"] == "wrong"
    del files[OPINFOS]
    assert verdicts(check_source(files))["slant"] == "verified"


def test_an_undefined_gradient_is_zero():
    files = swapped(FILES, "grad * (1 + self.cos())", "Tensor()")
    assert verdicts(check_source(files))["ripple"] == "wrong"


def test_defaults_come_from_the_header():
    helper = "Tensor lifted(const Tensor& x, double by{})"
    files = swapped(FILES, "(1 + self.cos())", "lifted(self.cos())")
    files["torch/csrc/autograd/FunctionsManual.cpp"] = helper.format("") + " { return x + by; }"
    for default, verdict in [(" = 1", "verified"), (" = 2", "wrong")]:
        files["torch/csrc/autograd/FunctionsManual.h"] = helper.format(default) + ";"
        assert verdicts(check_source(files))["ripple"] == verdict


def remarks(base, head):
    return {
        (one.rule, one.operator, one.path)
        for one in review_sources(base, head).findings
        if "test" in one.rule
    }


def test_a_new_entry_needs_an_opinfo():
    base = swapped(FILES, "- name: ripple(Tensor self) -> Tensor\n  self: grad * (1 + self.cos())\n", "")
    assert remarks(base, FILES) == set()
    assert remarks(base, swapped(FILES, '    OpInfo("ripple"),\n', "")) == {
        ("missing-gradient-test", "ripple", YAML)
    }


def test_a_formula_that_becomes_differentiable_should_be_tested_twice():
    formula = "bend_backward(grad, self, depth)"
    composed = swapped(FILES, formula, "grad * depth * (1 - result * result)")
    assert remarks(FILES, composed) == {("missing-higher-order-test", "bend", OPINFOS)}
    assert remarks(FILES, swapped(composed, ", supports_gradgrad=False", "")) == set()
    assert remarks(FILES, swapped(FILES, formula, formula + " * 1")) == set()


def test_a_kernel_with_no_operator_is_unchecked():
    files = {path: text for path, text in FILES.items() if path != NATIVE + "Bend.cpp"}
    assert verdicts(check_source(files))["bend_backward_kernel"] == "unchecked"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("rate * x.sin() * y", "x.sin() * y * rate", set()),
        ("saved[0].cos()", "saved[0].sin()", {"wrong-gradient"}),
        ("torch::Tensor(), for_y", "for_y", {"backward-contract"}),
        ("torch::Tensor(), for_y", "for_y, torch::Tensor()", {"backward-contract"}),
    ],
)
def test_an_autograd_function_in_cpp(old, new, expected):
    report = review_sources({"blend.cpp": FUNCTION}, swapped({"blend.cpp": FUNCTION}, old, new))
    assert verdicts(report) == {"Blend": "wrong" if expected else "verified"}
    assert rules(report) == {("Blend", rule) for rule in expected}


def test_a_function_that_launches_a_compiled_kernel_is_unchecked():
    (result,) = check_source({"blend.cpp": FUNCTION.replace("x.sin()", "launch_blend(x)")}).operators
    assert (result.verdict, "`launch_blend`" in result.reason) == ("unchecked", True)
