// lgammaf and lgamma of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(lgamma, lgamma)
