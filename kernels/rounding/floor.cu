// floorf and floor of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(floor, floor)
