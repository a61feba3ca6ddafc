// log2f and log2 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(log2, log2)
