// clamp(x + 3, 0, 6) / 6. Near -3 the sum is exact, which x / 6 + 1/2 would not be.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"

template <class T> __device__ T hardsigmoid(T x) {
    if (x <= -3) return 0;
    if (x >= 3) return 1;
    return (x + 3) / 6;
}

UNARY_KERNELS(hardsigmoid, hardsigmoid)
