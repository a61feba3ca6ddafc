// logf and log of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(log, log)
