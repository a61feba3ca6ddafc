// y1f and y1 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(bessel_y1, y1)
