// log(1 + exp(x)), as logaddexp(x, 0): there is no threshold past which it switches to x.
// nvcc-flags: -fmad=false
#include "log_add_exp.cuh"
#include "elementwise.cuh"

template <class T> __device__ T softplus(T x) { return log_add_exp(x, T(0)); }

UNARY_KERNELS(softplus, softplus)
