// atanf and atan of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(atan, atan)
