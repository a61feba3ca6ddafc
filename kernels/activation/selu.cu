// scale elu(x, alpha). Each factor is applied as v + (factor - 1) v, which stores it more exactly.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"

template <class T> __device__ T selu(T x) {
    constexpr T scale_less_1 = 0.0507009873554804934193349852946;
    constexpr T scale_alpha_less_1 = 0.7580993408473768599402175208123;
    if (x > 0) return fma(x, scale_less_1, x);
    const T decay = expm1(x);
    return fma(decay, scale_alpha_less_1, decay);
}

UNARY_KERNELS(selu, selu)
