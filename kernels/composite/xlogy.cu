// x log(y), and 0 where x is 0 unless y is NaN.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"

template <class T> __device__ T xlogy(T x, T y) { return x == 0 && !isnan(y) ? 0 : x * log(y); }

BINARY_KERNELS(xlogy, xlogy)
