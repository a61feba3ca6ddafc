// acosf and acos of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(acos, acos)
