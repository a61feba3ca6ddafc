// sinf and sin of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(sin, sin)
