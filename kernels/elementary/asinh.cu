// asinhf and asinh of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(asinh, asinh)
