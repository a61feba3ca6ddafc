// log(x / (1 - x)). Around the zero at 1/2 the odds are near 1, so log1p takes their excess over 1,
// whose numerator is exact.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"

template <class T> __device__ T logit(T x) {
    if (x < T(0.25)) return log(x / (1 - x));
    const T magnitude = log1p(fabs(2 * x - 1) / fmin(x, 1 - x));
    return x < T(0.5) ? -magnitude : magnitude;
}

UNARY_KERNELS(logit, logit)
