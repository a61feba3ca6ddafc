// cosf and cos of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(cos, cos)
