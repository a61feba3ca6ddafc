// The normal distribution function. The tail is a scaled erfc times a Gaussian (normal.cuh), since
// (1 + erf) / 2 cancels for x < 0.
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "normal.cuh"

template <class T> __device__ T ndtr(T x) { return normal_cdf_times(x, T(1)); }

UNARY_KERNELS(ndtr, ndtr)
