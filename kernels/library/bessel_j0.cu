// j0f and j0 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(bessel_j0, j0)
