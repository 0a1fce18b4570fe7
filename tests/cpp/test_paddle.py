import pytest

from tests.cpp.support import faults, rules, swapped, verdicts
from tests.support import check_source, review_sources

HEADER = """
namespace phi { namespace funcs {
template <typename T> struct Mirror {
  HOSTDEVICE ComplexType<T> operator()(const ComplexType<T>& z) const {
    return ComplexType<T>(z.real, -z.imag);
  }
};

template <typename T> struct CubicFunctor {
  template <typename Device, typename X, typename Out>
  void operator()(Device d, X x, Out out) const { out.device(d) = x * x.square(); }
};
template <typename T> struct CubicGradFunctor {
  template <typename Device, typename X, typename Out, typename dOut, typename dX>
  void operator()(Device d, X x, Out out UNUSED, dOut dout, dX dx) const {
    dx.device(d) = dout * static_cast<T>(3) * x.square();
  }
  static constexpr ActBwdOpFwdDeps FwdDeps() { return kDepOut; }
};
template <typename T> struct CubicGradFunctor<ComplexType<T>> {
  template <typename Device, typename X, typename Out, typename dOut, typename dX>
  void operator()(Device d, X x, Out out UNUSED, dOut dout, dX dx) const {
    dx.device(d) = dout * (static_cast<ComplexType<T>>(3) * x * x).unaryExpr(Mirror<T>());
  }
};
template <typename T> struct CubicGradGradFunctor {
  template <typename Device>
  void operator()(const Device& dev, const DenseTensor* X, const DenseTensor* dOut, const DenseTensor* ddX,
                  DenseTensor* dX, DenseTensor* ddOut) const {
    auto* d = dev.eigen_device();
    auto x = EigenVector<T>::Flatten(GET_DATA_SAFELY(X, "Input", "X", "Cubic"));
    auto g = EigenVector<T>::Flatten(*dOut);
    auto h = EigenVector<T>::Flatten(*ddX);
    if (dX) EigenVector<T>::Flatten(*dX).device(*d) = T(6) * x * g * h;
    if (ddOut) EigenVector<T>::Flatten(*ddOut).device(*d) = T(3) * x * x * h;
  }
};
template <typename T> struct CubicTripleGradFunctor {
  template <typename Device>
  void operator()(const Device& dev, const DenseTensor* X, const DenseTensor* ddX, const DenseTensor* dOut,
                  const DenseTensor* d_DDOut, const DenseTensor* d_dx_New, DenseTensor* d_d_Out,
                  DenseTensor* d_x_New, DenseTensor* d_DDx) const {
    auto x = *X, g = *dOut, h = *ddX, p = *d_dx_New, q = *d_DDOut;
    d_x_New->device(dev) = T(6) * h * (g * p + x * q);
    d_d_Out->device(dev) = T(6) * x * h * p;
    d_DDx->device(dev) = T(6) * x * g * p + T(3) * x * x * q;
  }
};

template <typename T> struct RampFunctor {
  float alpha;
  template <typename Device, typename X, typename Out>
  void operator()(Device d, X x, Out out) const { out.device(d) = (x > T(0)).select(x, T(alpha) * x); }
};
template <typename T> struct RampGradFunctor {
  float alpha;
  template <typename Device, typename X, typename Out, typename dOut, typename dX>
  void operator()(Device d, X x, Out out, dOut dout, dX dx) const {
    auto above = (x > T(0)).template cast<T>();
    dx.device(d) = dout * (above + (T(1) - above) * T(alpha));
  }
};

#if defined(__NVCC__) || defined(__HIPCC__)
template <typename T> struct CudaDecayFunctor {
  using MPType = typename phi::dtype::MPTypeTrait<T>::Type;
  __device__ __forceinline__ T operator()(const T arg_x) const { return exp(-static_cast<MPType>(arg_x)); }
};
template <typename T> struct CudaDecayGradFunctor {
  T minus_one = static_cast<T>(-1.0f);
  __device__ __forceinline__ T operator()(const T dout, const T arg_out) const {
    return minus_one * dout * arg_out;
  }
};
#endif

template <typename T> struct QuotientFunctor {
  HOSTDEVICE T operator()(const T a, const T b) const { return a / b; }
};
template <typename T> struct QuotGradYFunctor {
  HOSTDEVICE T operator()(const T x, const T y, const T dout) const { return -dout * (x / y) / y; }
};
template <typename InT, typename OutT> struct QuotGradXYFunctor {
  HOSTDEVICE phi::Array<OutT, 2> operator()(const InT a, const InT b, const InT c) {
    phi::Array<OutT, 2> both;
    both[0] = a / c;
    both[1] = -a * b / c;
    return both;
  }
};
}}
"""
FILES = {"funcs/functors.h": HEADER}


def test_right_functors_are_verified_to_the_order_that_is_written():
    report = check_source(FILES)
    assert {each.name: (each.verdict, max(each.orders, default=0)) for each in report.operators} == {
        "CubicGradFunctor": ("verified", 3),
        "CubicGradFunctor(complex)": ("verified", 1),
        "RampGradFunctor": ("verified", 1),
        "CudaDecayGradFunctor": ("verified", 1),
        "QuotGradYFunctor": ("verified", 1),
        "QuotGradXYFunctor": ("verified", 1),
    }
    assert not faults(report)


@pytest.mark.parametrize(
    ("old", "new", "operator", "rule"),
    [
        ("static_cast<T>(3)", "static_cast<T>(2)", "CubicGradFunctor", "wrong-gradient"),
        (".unaryExpr(Mirror<T>())", "", "CubicGradFunctor(complex)", "wrong-gradient"),
        ("-z.imag", "z.imag", "CubicGradFunctor(complex)", "wrong-gradient"),
        ("T(6) * x * g * h", "T(6) * x * h", "CubicGradFunctor", "wrong-higher-order"),
        ("g * p + x * q", "g * p - x * q", "CubicGradFunctor", "wrong-higher-order"),
        ("above = (x >", "above = (out >", "RampGradFunctor", "wrong-gradient"),
        ("exp(-static_cast", "exp(static_cast", "CudaDecayGradFunctor", "wrong-gradient"),
        ("-dout * (x / y)", "dout * (x / y)", "QuotGradYFunctor", "wrong-gradient"),
    ],
)
def test_a_fault_is_found_in_just_the_operator_that_a_change_reaches(old, new, operator, rule):
    report = review_sources(FILES, swapped(FILES, old, new))
    assert verdicts(report) == {operator: "wrong"}
    assert rules(report) == {(operator, rule)}


def test_a_sibling_for_negative_values_takes_them_over():
    start, end = HEADER.index("template <typename T> struct RampGrad"), HEADER.index("#if defined")
    sibling = HEADER[start:end].replace("RampGrad", "RampGradNegativeAlpha")
    files = swapped(swapped(FILES, "above = (x >", "above = (out >"), "#if defined", sibling + "#if defined")
    found = verdicts(check_source(files))
    assert found["RampGradFunctor"] == found["RampGradNegativeAlphaFunctor"] == "verified"


def test_a_gradient_with_no_forward_is_unchecked():
    report = check_source(swapped(FILES, "struct RampFunctor", "struct SlopeFunctor"))
    (operator,) = [each for each in report.operators if each.verdict == "unchecked"]
    assert operator.name == "RampGradFunctor"
    assert "no forward" in operator.reason


def test_attributes_keep_to_what_the_api_allows():
    header = """
        template <typename T> struct CudaSoftFunctor {
          float beta, threshold;
          T operator()(const T x) const { return x * beta > threshold ? x : log1p(exp(x * beta)) / beta; }
        };
        template <typename T> struct CudaSoftGradFunctor {
          float beta, threshold;
          T operator()(const T dout, const T x) const { return dout / (1 + exp(-x * beta)); }
        };
    """
    assert verdicts(check_source({"soft.h": header})) == {"CudaSoftGradFunctor": "verified"}
