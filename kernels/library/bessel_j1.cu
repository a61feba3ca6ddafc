// j1f and j1 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(bessel_j1, j1)
