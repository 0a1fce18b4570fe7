"""A small source tree in the shape of PyTorch's, with operators that no vocabulary knows."""

YAML = "tools/autograd/derivatives.yaml"
NATIVE = "aten/src/ATen/native/"
CPU, CUDA = NATIVE + "cpu/Bend.cpp", NATIVE + "cuda/BendKernel.cu"
DECOMPOSITIONS = "torch/_decomp/decompositions.py"
OPINFOS = "torch/testing/_internal/common_methods_invocations.py"

FILES = {
    YAML: """
- name: bend(Tensor self, Scalar depth=2) -> Tensor
  self: bend_backward(grad, self, depth)

- name: ripple(Tensor self) -> Tensor
  self: grad * (1 + self.cos())

- name: slant(Tensor self, int dim) -> Tensor
  self: slant_backward(grad, self, dim)
""",
    NATIVE + "native_functions.yaml": """
- func: bend(Tensor self, Scalar depth=2) -> Tensor
  tags: pointwise
  dispatch:
    CPU, CUDA: bend

- func: bend_backward(Tensor grad_output, Tensor self, Scalar depth) -> Tensor
  dispatch:
    CPU, CUDA: bend_backward

- func: ripple(Tensor self) -> Tensor
  dispatch:
    CPU: ripple_on_cpu

- func: slant(Tensor self, int dim) -> Tensor
  dispatch:
    CompositeExplicitAutograd: slant

- func: slant_backward(Tensor grad_output, Tensor self, int dim) -> Tensor
  dispatch:
    CPU: slant_backward_on_cpu
""",
    NATIVE + "Bend.cpp": """
namespace at::native {
DEFINE_DISPATCH(bend_backward_stub);

Tensor bend(const Tensor& self, const Scalar& depth) {
  return at::tanh(self * depth);
}

Tensor bend_backward(const Tensor& grad_output, const Tensor& self, const Scalar& depth) {
  Tensor result;
  auto iter = TensorIterator::borrowing_binary_op(result, grad_output, self);
  bend_backward_stub(iter.device_type(), iter, depth);
  return iter.output();
}

Tensor slant(const Tensor& self, int64_t dim) {
  return self.square().sum(dim, true) * 3;
}
}
""",
    CPU: """
namespace at::native {
void bend_backward_kernel(TensorIteratorBase& iter, const Scalar& depth) {
  AT_DISPATCH_FLOATING_TYPES(iter.dtype(), "bend_backward", [&]() {
    auto steep = depth.to<scalar_t>();
    cpu_kernel(iter, [=](scalar_t dy, scalar_t x) -> scalar_t {
      scalar_t y = std::tanh(steep * x);
      return dy * steep * (1 - y * y);
    });
  });
}
REGISTER_DISPATCH(bend_backward_stub, &bend_backward_kernel);
}
""",
    CUDA: """
namespace at::native {
void bend_backward_kernel(TensorIteratorBase& iter, const Scalar& depth) {
  AT_DISPATCH_FLOATING_TYPES(iter.dtype(), "bend_backward", [&]() {
    auto rate = depth.to<scalar_t>();
    gpu_kernel(iter, [=] GPU_LAMBDA(scalar_t dy, scalar_t x) -> scalar_t {
      scalar_t c = ::cosh(rate * x);
      return dy * rate / c / c;
    });
  });
}
REGISTER_DISPATCH(bend_backward_stub, &bend_backward_kernel);
}
""",
    DECOMPOSITIONS: """
import torch

aten = torch.ops.aten


@register_decomposition(aten.ripple)
def ripple(self):
    return self + torch.sin(self)


@register_decomposition(aten.slant_backward)
def slant_backward(grad_output, self, dim):
    return 6 * grad_output * self
""",
    OPINFOS: """
def sample_inputs_slant(op_info, device, dtype, requires_grad):
    yield SampleInput(make_tensor((2, 3, 2, 3), dtype=dtype), 3)


op_db = [
    OpInfo("bend", supports_gradgrad=False),
    OpInfo("ripple"),
    OpInfo("slant", sample_inputs_func=sample_inputs_slant),
]
""",
}  # fmt: skip

FUNCTION = """
#include <torch/torch.h>
using torch::autograd::AutogradContext;

struct Blend : public torch::autograd::Function<Blend> {
  static torch::Tensor forward(AutogradContext* ctx, torch::Tensor x, double rate, torch::Tensor y) {
    ctx->save_for_backward({x, y});
    ctx->saved_data["rate"] = rate;
    return rate * x.sin() * y;
  }

  static torch::autograd::tensor_list backward(AutogradContext* ctx, torch::autograd::tensor_list grads) {
    auto saved = ctx->get_saved_variables();
    auto scaled = grads[0] * ctx->saved_data["rate"].toDouble();
    torch::Tensor for_y;
    if (ctx->needs_input_grad(1)) {
      for_y = scaled * torch::sin(saved[0]);
    }
    return {scaled * saved[0].cos() * saved[1], torch::Tensor(), for_y};
  }
};
"""
