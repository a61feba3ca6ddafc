// x ndtr(x). The left tail comes from the scaled complementary error function, where 1 + erf cancels.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "normal.cuh"

template <class T> __device__ T gelu(T x) { return normal_cdf_times(x, x); }

UNARY_KERNELS(gelu, gelu)
