// log(sigmoid(x)), as -logaddexp(-x, 0).
// nvcc-flags: -fmad=false
#include "log_add_exp.cuh"
#include "elementwise.cuh"

template <class T> __device__ T logsigmoid(T x) { return -log_add_exp(-x, T(0)); }

UNARY_KERNELS(logsigmoid, logsigmoid)
