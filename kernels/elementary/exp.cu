// expf and exp of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(exp, exp)
