// x log(y), and 0 where x is 0 unless y is NaN.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "times_log.cuh"

template <class T> __device__ T xlogy(T x, T y) { return times_log<T>(x, log(y), {y, 0}); }

BINARY_KERNELS(xlogy, xlogy)
