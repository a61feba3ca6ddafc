// x hardsigmoid(x). The flat parts return early, so that neither -inf nor a huge x meets a product.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"

template <class T> __device__ T hardswish(T x) {
    if (x <= -3) return T(-0.0);
    if (x >= 3) return x;
    return x * ((x + 3) / 6);
}

UNARY_KERNELS(hardswish, hardswish)
