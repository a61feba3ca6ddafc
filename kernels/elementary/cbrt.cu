// cbrtf and cbrt of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(cbrt, cbrt)
