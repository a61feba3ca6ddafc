// log10f and log10 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(log10, log10)
