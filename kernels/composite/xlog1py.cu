// x log1p(y), and 0 where x is 0 unless y is NaN.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "times_log.cuh"

template <class T> __device__ T xlog1py(T x, T y) { return times_log(x, log1p(y), exact_sum(T(1), y)); }

BINARY_KERNELS(xlog1py, xlog1py)
