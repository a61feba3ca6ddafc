// x if x > 0, else alpha expm1(x).
// nvcc-flags: -fmad=false
#include "elementwise.cuh"

template <class T> __device__ T elu(T x, T alpha) { return x > 0 ? x : alpha * expm1(x); }

BINARY_KERNELS(elu, elu)
