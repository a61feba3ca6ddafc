// atanhf and atanh of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(atanh, atanh)
