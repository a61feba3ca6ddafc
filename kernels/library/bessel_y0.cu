// y0f and y0 of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(bessel_y0, y0)
