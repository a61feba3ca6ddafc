// exp10f and exp10 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(exp10, exp10)
