import pytest

from tests.cpp.support import faults, line_of, rules, swapped, verdicts
from tests.support import check_source, review_sources

ENTRIES = r"""
# Formulas of the tests' own.
- name: tan(Tensor self) -> Tensor
  self: grad / self.cos().square().conj()
  result: auto_element_wise

- name: hypot(Tensor self, Tensor other) -> Tensor
  self, other: hypot_pair(grad, self, other, result, grad_input_mask)
  result: "(self_p * self_t + /* the other leg */ other_p * other_t) / result"

- name: ldexp.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad * at::exp2(other.to(self.scalar_type()))
  other: std::log(2.0) * result * grad

- name: cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  self: >
    grad.flip({dim})
        .cumsum(dim).flip({dim})
  result: auto_linear

- name: div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
  dispatch:
    Default:
      self: "rounding_mode == \"floor\" || rounding_mode == \"trunc\"
        ? at::zeros(self.sizes(), grad.options()) : grad / other"

- name: scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  self: grad.scatter(dim, index, zeros_like(src))
  src: at::gather(grad, dim, index)

- name: argmax(Tensor self) -> Tensor
  self: non_differentiable

- name: _private_kernel(Tensor self) -> Tensor
  self: grad
"""
HELPERS = """
namespace torch::autograd::generated::details {
std::tuple<Tensor, Tensor> hypot_pair(const Tensor& grad, const Tensor& a, const Tensor& b,
                                      const Tensor& length, std::array<bool, 2> wanted) {
  if (!grad.defined()) return {Tensor(), Tensor()};
  auto scaled = grad / length;
  return std::make_tuple(wanted[0] ? scaled * a : Tensor(), wanted[1] ? scaled * b : Tensor());
}
}
"""
YAML, CPP = "tools/autograd/derivatives.yaml", "torch/csrc/autograd/FunctionsManual.cpp"
FILES = {YAML: ENTRIES, CPP: HELPERS}


def test_right_formulas_are_verified_and_an_unknown_forward_is_not():
    report = check_source(FILES)
    assert verdicts(report) == {
        **dict.fromkeys(["tan", "hypot", "ldexp", "cumsum", "div", "scatter"], "verified"),
        "_private_kernel": "unchecked",
    }
    assert not [each for each in faults(report) if each.severity == "error"]


@pytest.mark.parametrize(
    ("old", "new", "operator", "path"),
    [
        ("self.cos().square()", "self.cos()", "tan", YAML),
        ("result: auto_element_wise", "result: auto_linear", "tan", YAML),
        ("other_p * other_t", "other_t", "hypot", YAML),
        ("scaled * b", "scaled * a", "hypot", None),
        ("at::exp2(other.to(self.scalar_type()))", "at::pow(2, other)", "ldexp", YAML),
        (".cumsum(dim).flip({dim})", ".cumsum(dim)", "cumsum", YAML),
    ],
)
def test_a_fault_is_found_in_just_the_entry_that_a_change_reaches(old, new, operator, path):
    report = review_sources(FILES, swapped(FILES, old, new))
    assert verdicts(report) == {operator: "wrong"}
    assert (operator, "backward-contract" if "auto_linear" in new else "wrong-gradient") in rules(report)
    assert path is None or {each.path for each in faults(report)} == {path}


def test_a_fault_is_reported_on_the_line_of_its_formula():
    (finding,) = faults(review_sources(FILES, swapped(FILES, "std::log(2.0) *", "std::log(3.0) *")))
    assert finding.line == line_of(ENTRIES, "std::log")


def test_complex_inputs_are_tried_for_the_operators_that_promise_them():
    files = swapped(FILES, ".square().conj()", ".square()")
    assert verdicts(check_source(files))["tan"] == "verified"
    files["tools/autograd/gen_variable_type.py"] = 'GRADIENT_IMPLEMENTED_FOR_COMPLEX = {"tan"}'
    assert verdicts(check_source(files))["tan"] == "wrong"


def test_a_missing_helper_or_broken_yaml_costs_only_its_own_entry():
    report = check_source({YAML: ENTRIES.replace("self: grad\n", "self: [grad\n")})
    reasons = {each.name: each.reason for each in report.operators if each.verdict == "unchecked"}
    assert reasons.keys() == {"hypot", "_private_kernel"}
    assert "`hypot_pair`" in reasons["hypot"]
    assert "not valid YAML" in reasons["_private_kernel"]
