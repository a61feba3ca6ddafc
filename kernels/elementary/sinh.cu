// sinhf and sinh of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(sinh, sinh)
