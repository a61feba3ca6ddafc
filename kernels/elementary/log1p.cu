// log1pf and log1p of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(log1p, log1p)
