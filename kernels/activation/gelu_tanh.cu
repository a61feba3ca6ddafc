// x/2 (1 + tanh(u)) is x sigmoid(2u), which does not cancel in the left tail. There exp magnifies the
// rounding of 2u = 2 sqrt(2/pi) (x + 0.044715 x^3), so that is formed in two terms.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "logistic.cuh"

template <class T> __device__ T gelu_tanh(T x) {
    constexpr TwoTerm<T> linear = two_term<T>(0x1.9884533d43651p+0, -0x1.cbc0d30ebfd15p-54);
    constexpr TwoTerm<T> cubic = two_term<T>(0x1.2444f2a4d8b4bp-4, -0x1.6c843a29d1c70p-61);
    // Past 32 the sigmoid is 0 or 1 in every format.
    const T t = fabs(x) > 32 ? copysign(T(32), x) : x;
    return logistic_times((linear + cubic * exact_product(t, t)) * t, x);
}

UNARY_KERNELS(gelu_tanh, gelu_tanh)
