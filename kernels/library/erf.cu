// erff and erf of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(erf, erf)
