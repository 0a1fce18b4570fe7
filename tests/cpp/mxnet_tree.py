"""A small operator library in MXNet's style. Every gradient in it is right."""

FUNCTORS = """
namespace mxnet { namespace op { namespace mshadow_op {
#define ONE_ARGUMENT(name, value) \\
  struct name { template <typename DType> MSHADOW_XINLINE static DType Map(DType a) { return DType(value); } }
const float THIRD = 0.33333333f;

ONE_ARGUMENT(cube, THIRD * a * a * a);
ONE_ARGUMENT(cube_grad, a * a);
ONE_ARGUMENT(grow, math::exp(2 * a));
ONE_ARGUMENT(grow_grad, 2 * a);  // of the output

struct bend {
  template <typename DType>
  MSHADOW_XINLINE static DType Map(DType a, DType b) {
    if (a > DType(0)) return a;
    return b * math::sin(a);
  }
};
struct bend_grad {
  template <typename DType>
  MSHADOW_XINLINE static DType Map(DType a, DType b) { return a > DType(0) ? DType(1) : b * math::cos(a); }
};
struct bend_rgrad {
  template <typename DType>
  MSHADOW_XINLINE static DType Map(DType a, DType b) { return a > DType(0) ? DType(0) : math::sin(a); }
};
}}}
"""

BUILDER = """
namespace mxnet { namespace util {
class NodeOpGen {
  const nnvm::NodePtr& anchor;

 public:
  explicit NodeOpGen(const nnvm::NodePtr& node) : anchor{node} {}
  nnvm::NodeEntry mul(const nnvm::NodeEntry& p, const nnvm::NodeEntry& q) {
    return nnvm::NodeEntry{op::MakeNode("elemwise_mul", anchor->attrs.name, {p, q}, nullptr, &anchor)};
  }
  nnvm::NodeEntry mul(double factor, const nnvm::NodeEntry& p) {
    std::unordered_map<std::string, std::string> options = {{"scalar", std::to_string(factor)}};
    return nnvm::NodeEntry{op::MakeNode("_mul_scalar", anchor->attrs.name, {p}, &options, &anchor)};
  }
  nnvm::NodeEntry div(const nnvm::NodeEntry& p, const nnvm::NodeEntry& q) {
    return nnvm::NodeEntry{op::MakeNode("elemwise_div", anchor->attrs.name, {p, q}, nullptr, &anchor)};
  }
};
}}
"""

REGISTRATIONS = """
#include "../mshadow_op.h"
#include "../../nnvm/builder.h"
namespace mxnet { namespace op {

MXNET_OPERATOR_REGISTER_UNARY_WITH_RSP(cube, cpu, mshadow_op::cube)
.describe(R"code(A third of the cube; see f(x).)code" ADD_FILELINE)
.set_attr<nnvm::FGradient>("FGradient", ElemwiseGradUseIn{"_backward_cube"});

MXNET_OPERATOR_REGISTER_BINARY_WITH_SPARSE_CPU(_backward_cube, unary_bwd<mshadow_op::cube_grad>)
.set_attr<nnvm::FGradient>("FGradient",
    [](const nnvm::NodePtr& n, const std::vector<nnvm::NodeEntry>& ograds) {
      auto upstream = n->inputs[0];
      auto x = n->inputs[1];
      auto op = mxnet::util::NodeOpGen{n};
      auto slope = op.mul(x, x);
      auto curvature = op.mul(2.0, x);
      std::vector<nnvm::NodeEntry> ret;
      ret.emplace_back(op.mul(ograds[0], slope));
      ret.emplace_back(op.mul(ograds[0], op.mul(upstream, curvature)));
      return ret;
    });

MXNET_OPERATOR_REGISTER_UNARY(grow)
.set_attr<FCompute>("FCompute<cpu>", UnaryOp::Compute<cpu, mshadow_op::grow>)
.set_attr<nnvm::FGradient>("FGradient", ElemwiseGradUseOut{"_backward_grow"});

MXNET_OPERATOR_REGISTER_BINARY(_backward_grow)
.set_attr<FCompute>("FCompute<cpu>", ElemwiseBinaryOp::Compute<cpu, unary_bwd<mshadow_op::grow_grad>>)
.set_attr<nnvm::FGradient>("FGradient",
    [](const nnvm::NodePtr& n, const std::vector<nnvm::NodeEntry>& ograds) {
      const std::unordered_map<std::string, std::string> two = {{"scalar", "2"}};
      auto doubled = MakeNode("_mul_scalar", "a", {ograds[0]}, &two, &n);
      std::vector<nnvm::NodeEntry> ret;
      ret.emplace_back(MakeNode("elemwise_mul", "b", {nnvm::NodeEntry{doubled}, n->inputs[1]}, nullptr, &n));
      ret.emplace_back(MakeNode("elemwise_mul", "c", {nnvm::NodeEntry{doubled}, n->inputs[0]}, nullptr, &n));
      return ret;
    });

MXNET_OPERATOR_REGISTER_BINARY_BROADCAST(bend)
.set_attr<FCompute>("FCompute<cpu>", BinaryBroadcastCompute<cpu, mshadow_op::bend>)
.set_attr<nnvm::FGradient>("FGradient", ElemwiseGradUseIn{"_backward_bend"});

NNVM_REGISTER_OP(_backward_bend)
.set_num_inputs(3)
.set_num_outputs(2)
.set_attr<FCompute>("FCompute<cpu>",
                    BinaryBroadcastBackwardUseIn<cpu, mshadow_op::bend_grad, mshadow_op::bend_rgrad>);

MXNET_OPERATOR_REGISTER_BINARY_SCALAR(bend_scalar)
.set_attr<FCompute>("FCompute<cpu>", BinaryScalarOp::Compute<cpu, mshadow_op::bend>)
.set_attr<nnvm::FGradient>("FGradient", ElemwiseGradUseIn{"_backward_bend_scalar"});

MXNET_OPERATOR_REGISTER_BINARY(_backward_bend_scalar)
.set_attr<FCompute>("FCompute<cpu>", BinaryScalarOp::Backward<cpu, mshadow_op::bend_grad>);
}}
"""

HEADER, SOURCE = "src/operator/mshadow_op.h", "src/operator/tensor/unary.cc"
TREE = {HEADER: FUNCTORS, SOURCE: REGISTRATIONS, "src/nnvm/builder.h": BUILDER}
