// expm1f and expm1 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(expm1, expm1)
