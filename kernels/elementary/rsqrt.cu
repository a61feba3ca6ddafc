// rsqrtf and rsqrt of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(rsqrt, rsqrt)
