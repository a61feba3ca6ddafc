// exp2f and exp2 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(exp2, exp2)
