// The normal distribution function. The tail is a scaled erfc times a Gaussian (normal.cuh), since
// (1 + erf) / 2 cancels for x < 0.
//
// Worst f32 input: -0x1.1e77bep+2, 1.81 ULP.
// Worst f64 input found: -0x1.16f4c58a99d3bp+1, 1.82 ULP.
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "normal.cuh"

template <class T> __device__ T ndtr(T x) { return normal_cdf_times(x, T(1)); }

UNARY_KERNELS(ndtr, ndtr)
