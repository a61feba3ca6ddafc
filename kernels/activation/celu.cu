// x if x > 0, else alpha expm1(x / alpha). For alpha < 0 the exponential grows and magnifies the
// rounding of the quotient, and a tiny alpha can bring it back from overflow: hence two terms and a
// separate exponent.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "scaled.cuh"

template <class T> __device__ T celu(T x, T alpha) {
    if (x > 0 || isnan(x)) return x;
    if (isnan(alpha)) return alpha;
    if (x == 0 || isinf(alpha)) return x;
    const T rough = x / alpha;
    if (fabs(rough) < by_type<T>(0x1p-13f, 0x1p-28)) return fma(x, rough / 2, x);
    if (fabs(rough) > EXP_SATURATION) return rough < 0 ? -alpha : -infinity<T>();

    const Scaled<T> divisor = to_scaled(alpha);
    const TwoTerm<T> quotient = TwoTerm<T>{ldexp(x, -divisor.exponent), 0} / divisor.mantissa;
    const Scaled<T> product = (scaled_exp(quotient) + Scaled<T>{{-1, 0}, 0}) * divisor.mantissa;
    return ldexp(product.mantissa.rounded(), product.exponent + divisor.exponent);
}

BINARY_KERNELS(celu, celu)
