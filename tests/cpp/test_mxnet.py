import pytest

from tests.cpp.mxnet_tree import FUNCTORS, HEADER, REGISTRATIONS, SOURCE, TREE
from tests.cpp.support import faults, line_of, rules, swapped, verdicts
from tests.support import check_source, review_sources


def test_right_gradients_are_verified_to_the_order_that_is_written():
    report = check_source(TREE)
    assert verdicts(report) == dict.fromkeys(["cube", "grow", "bend", "bend_scalar"], "verified")
    assert {each.name: list(each.orders) for each in report.operators} == {
        "cube": [1, 2],
        "grow": [1, 2],
        "bend": [1],
        "bend_scalar": [1],
    }
    assert not faults(report)


@pytest.mark.parametrize(
    ("old", "new", "operator", "rule"),
    [
        ("cube_grad, a * a", "cube_grad, -a * a", "cube", "wrong-gradient"),
        ("cube_grad, a * a", "cube_grad, 1 / 2 * 2 * a * a", "cube", "wrong-gradient"),
        ("ElemwiseGradUseOut", "ElemwiseGradUseIn", "grow", "wrong-gradient"),
        ("bend_grad, mshadow_op::bend_rgrad", "bend_rgrad, mshadow_op::bend_grad", "bend", "wrong-gradient"),
        ("BinaryScalarOp::Backward", "BinaryScalarOp::Compute", "bend_scalar", "wrong-gradient"),
        ("BinaryBroadcastBackwardUseIn", "ElemwiseBinaryOp::BackwardUseIn", "bend", "backward-contract"),
        ('UseIn{"_backward_bend"}', 'UseNone{"_backward_bend"}', "bend", "backward-contract"),
        ("op.mul(2.0, x)", "op.mul(-2.0, x)", "cube", "wrong-higher-order"),
        ("op.mul(ograds[0], slope)", "op.mul(ograds[0], x)", "cube", "wrong-higher-order"),
        ('{"scalar", "2"}', '{"scalar", "4"}', "grow", "wrong-higher-order"),
        (
            "slope = op.mul(x, x)",
            "slope = op.div(nnvm::NodeEntry{n}, upstream)",
            "cube",
            "nonfinite-gradient",
        ),
        ("{nnvm::NodeEntry{doubled}, n->inputs[0]}", "{n->inputs[0]}", "grow", "backward-contract"),
    ],
)
def test_a_fault_is_found_in_just_the_operator_that_a_change_reaches(old, new, operator, rule):
    report = review_sources(TREE, swapped(TREE, old, new))
    assert [each.name for each in report.operators] == [operator]
    assert {name for name, _ in rules(report)} == {operator}
    assert rule in {each for _, each in rules(report)}


def test_the_usual_macros_and_helpers_need_not_be_in_the_repository():
    functors = FUNCTORS.replace("\nONE_ARGUMENT", "\nMXNET_UNARY_MATH_OP")
    report = check_source({HEADER: functors, SOURCE: REGISTRATIONS})
    assert [list(each.orders) for each in report.operators if each.name == "cube"] == [[1, 2]]


def test_a_changed_functor_marks_every_operator_that_uses_it():
    report = review_sources(TREE, swapped(TREE, ": b * math::cos(a)", ": math::cos(a) * b"))
    assert verdicts(report) == {"bend": "verified", "bend_scalar": "verified"}


def test_a_wrong_second_derivative_is_reported_inside_its_lambda():
    (finding,) = faults(review_sources(TREE, swapped(TREE, "op.mul(2.0, x)", "op.mul(-2.0, x)")))
    assert finding.path == SOURCE
    assert (
        line_of(REGISTRATIONS, "auto upstream") - 1
        <= finding.line
        <= line_of(REGISTRATIONS, "upstream, curv")
    )


def test_a_wrong_functor_is_reported_where_it_is_written():
    (finding,) = faults(review_sources(TREE, swapped(TREE, "cube_grad, a * a", "cube_grad, 2 * a * a")))
    assert (finding.path, finding.line) == (HEADER, line_of(FUNCTORS, "cube_grad"))


def test_a_backward_that_belongs_to_another_operator_is_reported_where_it_is_named():
    (finding,) = faults(review_sources(TREE, swapped(TREE, '{"_backward_cube"}', '{"_backward_grow"}')))
    assert (finding.path, finding.line) == (SOURCE, line_of(REGISTRATIONS, '{"_backward_cube"}'))


def test_a_specialisation_for_one_precision_is_checked_too():
    special = "template <> MSHADOW_XINLINE float cube_grad::Map<float>(float a) { return a; }\nstruct bend {"
    report = review_sources(TREE, swapped(TREE, "struct bend {", special))
    assert rules(report) == {("cube", "wrong-gradient")}


def test_the_guard_for_a_remainder_by_zero_is_no_fault():
    files = swapped(TREE, "if (a > DType(0)) return a;", "if (b == 0) return 0;")
    files = swapped(files, "b * math::sin(a)", "::fmod(a, b)")
    files = swapped(files, "a > DType(0) ? DType(1) : b * math::cos(a)", "1")
    files = swapped(files, "a > DType(0) ? DType(0) : math::sin(a)", "-::trunc(a / b)")
    assert set(verdicts(check_source(files)).values()) == {"verified"}
    assert rules(review_sources(TREE, files)) == set()


def test_a_shared_backward_has_its_second_derivative_reported_once():
    alias = """
        MXNET_OPERATOR_REGISTER_UNARY_WITH_RSP(_npi_cube, cpu, mshadow_op::cube)
        .set_attr<nnvm::FGradient>("FGradient", ElemwiseGradUseIn{"_backward_cube"});
    """
    files = swapped({**TREE, "src/operator/numpy/np_unary.cc": alias}, "op.mul(2.0, x)", "op.mul(3.0, x)")
    report = check_source(files)
    assert verdicts(report)["_npi_cube"] == "verified"
    assert rules(report) == {("cube", "wrong-higher-order")}


ON_GPU = """
NNVM_REGISTER_OP(bend_scalar)
.set_attr<FCompute>("FCompute<gpu>", BinaryScalarOp::Compute<gpu, mshadow_op::bend>);
NNVM_REGISTER_OP(_backward_bend_scalar)
.set_attr<FCompute>("FCompute<gpu>", BinaryScalarOp::Backward<gpu, mshadow_op::bend_grad>);
"""


def test_gpu_wiring_is_an_operator_of_its_own_only_where_it_differs():
    same = {**TREE, "src/operator/tensor/unary.cu": ON_GPU}
    assert "bend_scalar (GPU)" not in verdicts(check_source(same))
    report = review_sources(same, swapped(same, "gpu, mshadow_op::bend_grad", "gpu, mshadow_op::bend_rgrad"))
    assert verdicts(report) == {"bend_scalar (GPU)": "wrong"}
    added = review_sources(TREE, swapped(same, "gpu, mshadow_op::bend_grad", "gpu, mshadow_op::bend_rgrad"))
    assert [one.rule for one in added.findings] == ["wrong-gradient"], "the CPU operator's tests cover it"


def test_functions_that_are_compiled_at_run_time_are_read_from_their_strings():
    files = {
        **TREE,
        "src/operator/tensor/unary.cu": """
            NNVM_REGISTER_OP(grow).set_attr<FCompute>("FCompute<gpu>", UnaryRTCCompute{"grow"});
            NNVM_REGISTER_OP(_backward_grow)
            .set_attr<FCompute>("FCompute<gpu>", ElemwiseBinaryRTCCompute{"backward_grow"});
        """,
        "src/common/cuda/rtc/backward_functions-inl.h": """
            const char text[] = R"code(
            namespace op {
            template <typename T> __device__ inline T grow(const T x) { return ::exp(x + x); }
            template <typename T, typename G>
            __device__ inline mixed_type<T, G> backward_grow(const G g, const T y) { return g * (y + y); }
            }
            )code";
        """,
    }
    assert verdicts(check_source(files))["grow (GPU)"] == "verified"
    assert verdicts(review_sources(files, swapped(files, "(y + y)", "y"))) == {"grow (GPU)": "wrong"}


def operator_with(kernel, gradient):
    return {
        "src/operator/own.cc": f"""
            struct own_kernel {{
              template <typename DType>
              static void Map(int i, DType* out, const DType* in) {{ out[i] = {kernel}; }}
            }};
            template <typename xpu>
            void OwnForward(const NodeAttrs& attrs, const OpContext& ctx, const std::vector<TBlob>& inputs,
                            const std::vector<OpReqType>& req, const std::vector<TBlob>& outputs) {{
              MSHADOW_TYPE_SWITCH(inputs[0].type_flag_, DType, {{
                Kernel<own_kernel, xpu>::Launch(ctx.get_stream<xpu>(), inputs[0].Size(),
                                                outputs[0].dptr<DType>(), inputs[0].dptr<DType>());
              }});
            }}
            NNVM_REGISTER_OP(own)
            .set_attr<FInferShape>("FInferShape", ElemwiseShape<1, 1>)
            .set_attr<FCompute>("FCompute<cpu>", OwnForward<cpu>)
            .set_attr<FGradient>("FGradient", ElemwiseGradUseNone{{"{gradient}"}});
        """
    }


@pytest.mark.parametrize(
    ("kernel", "gradient", "verdict"),
    [
        ("1 - in[i]", "negative", "verified"),
        ("1 - in[i]", "_copy", "wrong"),
        ("in[i]", "negative", "surrogate"),
    ],
)
def test_a_kernel_that_keeps_to_its_own_element_is_read(kernel, gradient, verdict):
    assert verdicts(check_source(operator_with(kernel, gradient))) == {"own": verdict}


def test_any_other_kernel_is_unchecked_and_says_why():
    (operator,) = check_source(operator_with("in[i + 1]", "negative")).operators
    assert operator.verdict == "unchecked"
    assert "hand-written kernel" in operator.reason
