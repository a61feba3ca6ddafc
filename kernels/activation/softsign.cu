// x / (1 + |x|), and its limit at the infinities.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"

template <class T> __device__ T softsign(T x) { return isinf(x) ? copysign(T(1), x) : x / (1 + fabs(x)); }

UNARY_KERNELS(softsign, softsign)
