// rintf and rint of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(rint, rint)
