"""Operator classes that switch on a type, and the function pairs of MXNet's first years."""

from tests.cpp.support import faults, line_of, swapped, verdicts
from tests.support import check_source

LAYER = """
namespace gate { enum Kind { kLinear, kSine }; }
struct GateParam : public dmlc::Parameter<GateParam> {
  int act_type;
  float slope;
  DMLC_DECLARE_PARAMETER(GateParam) {
    DMLC_DECLARE_FIELD(act_type).add_enum("linear", gate::kLinear).add_enum("sine", gate::kSine);
    DMLC_DECLARE_FIELD(slope).set_default(0.5f);
  }
};
struct kink { static real_t Map(real_t a, real_t b) { return a > 0 ? a : a * b; } };
struct kink_grad { static real_t Map(real_t a, real_t b) { return a > 0 ? 1 : b; } };
struct sine { static real_t Map(real_t a) { return sinf(a); } };
struct cosine { static real_t Map(real_t a) { return cosf(a); } };

template <typename xpu>
class GateOp : public Operator {
 public:
  explicit GateOp(GateParam p) { param_ = p; }
  virtual void Forward(const OpContext& ctx, const std::vector<TBlob>& in, const std::vector<OpReqType>& req,
                       const std::vector<TBlob>& out, const std::vector<TBlob>& aux) {
    Tensor<xpu, 2> x = in[0].FlatTo2D<xpu, real_t>(), y = out[0].FlatTo2D<xpu, real_t>();
    if (param_.act_type == gate::kSine) {
      y = F<sine>(x);
    } else {
      Assign(y, req[0], F<kink>(x, param_.slope));
    }
  }
  virtual void Backward(const OpContext& ctx, const std::vector<TBlob>& head, const std::vector<TBlob>& in,
                        const std::vector<TBlob>& out, const std::vector<OpReqType>& req,
                        const std::vector<TBlob>& result, const std::vector<TBlob>& aux) {
    Tensor<xpu, 2> x, y, g, dx;
    x = in[0].FlatTo2D<xpu, real_t>();
    y = out[0].FlatTo2D<xpu, real_t>();
    g = head[0].FlatTo2D<xpu, real_t>();
    dx = result[0].FlatTo2D<xpu, real_t>();
    switch (param_.act_type) {
      case gate::kSine: {
        dx = g * F<cosine>(x);
        break;
      }
      case gate::kLinear: {
        Assign(dx, req[0], F<kink_grad>(x, param_.slope) * g);
        break;
      }
    }
  }

 private:
  GateParam param_;
};
class GateProp : public OperatorProperty {
  GateParam param_;
};
"""
CLASS = {
    "gate-inl.h": LAYER,
    "gate.cc": """
        #include "./gate-inl.h"
        template <> Operator* CreateOp<cpu>(GateParam param) { return new GateOp<cpu>(param); }
        MXNET_REGISTER_OP_PROPERTY(Gate, GateProp).describe("Gates.");
    """,
}

FUNCTIONS = {
    "simple-inl.h": """
        struct power { static real_t Map(real_t a) { return expf(a); } };
        template <typename xpu>
        void Run(const TBlob& src, const EnvArguments& env, TBlob* ret, OpReqType req, RunContext ctx) {
          mshadow::Tensor<xpu, 1> out = ret->FlatTo1D<xpu, real_t>();
          ASSIGN_DISPATCH(out, req, F<power>(src.FlatTo1D<xpu, real_t>() * env.scalar));
        }
        template <typename xpu>
        void Back(const OutputGrad& head, const OutputValue& saved, const EnvArguments& env, TBlob* result,
                  OpReqType req, RunContext ctx) {
          mshadow::Tensor<xpu, 1> out = result->FlatTo1D<xpu, real_t>();
          ASSIGN_DISPATCH(out, req, head.data.FlatTo1D() * saved.data.FlatTo1D() * env.scalar);
        }
        MXNET_REGISTER_SIMPLE_OP(rise, XPU)
        .set_enable_scalar(true)
        .set_function(XPU::kDevMask, Run<XPU>, kInplaceInOut)
        .set_gradient(XPU::kDevMask, Back<XPU>, kInplaceOutIn);
    """
}


def test_each_case_of_a_class_is_an_operator():
    assert verdicts(check_source(CLASS)) == {"Gate(linear)": "verified", "Gate(sine)": "verified"}


def test_a_branch_on_the_output_is_wrong_for_a_negative_slope():
    report = check_source(swapped(CLASS, "F<kink_grad>(x,", "F<kink_grad>(y,"))
    assert verdicts(report) == {"Gate(linear)": "wrong", "Gate(sine)": "verified"}
    (finding,) = faults(report)
    assert "slope" in finding.message
    assert finding.path == "gate-inl.h"
    assert abs(finding.line - line_of(LAYER, "F<kink_grad>")) <= 1


def test_a_bound_on_an_attribute_rules_negative_values_out():
    files = swapped(CLASS, "F<kink_grad>(x,", "F<kink_grad>(y,")
    files = swapped(files, "set_default(0.5f)", "set_default(0.5f).set_lower_bound(0.1)")
    assert verdicts(check_source(files))["Gate(linear)"] == "verified"


def test_the_types_of_a_simple_gradient_say_what_it_is_given():
    assert verdicts(check_source(FUNCTIONS)) == {"rise": "verified"}
    assert verdicts(check_source(swapped(FUNCTIONS, "OutputValue", "Input0"))) == {"rise": "wrong"}
