// truncf and trunc of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(trunc, trunc)
